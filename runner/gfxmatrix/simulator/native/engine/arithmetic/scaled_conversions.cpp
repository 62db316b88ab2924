// gfx950's conversions to and from floats of 8, 6 and 4 bits that share a power of two as their scale.
#include "../row_steps.h"
#include "arithmetic.h"
#include "elements.h"

namespace gfxsim {
namespace {

constexpr unsigned most_elements = 32;

struct ScaledConversion {
    ElementList from[2];  // The result takes elements from these in turn, if the second has any.
    ElementList to;
    Rows scale;

    void operator()(Wave& wave) const {
        f32 sources[2][most_elements * max_wave_size], results[most_elements * max_wave_size];
        for (const unsigned source : {0, 1}) read_elements(wave, from[source], sources[source]);
        const unsigned turns = from[1].count ? 2 : 1;
        for (unsigned index = 0; index < to.count; ++index) {
            for (unsigned lane = 0; lane < wave.size; ++lane) {
                results[index * wave.size + lane] =
                    rescaled(sources[index % turns][index / turns * wave.size + lane],
                             from_bits<f32>(wave.read(scale)[lane]));
            }
        }
        write_elements(wave, to, results, wave.exec());
    }

    // Only the scale's exponent counts. Narrowing divides by it, and keeps finite values finite until they
    // are rounded.
    f32 rescaled(f32 value, f32 by) const {
        constexpr f64 largest = std::numeric_limits<f32>::max();
        if (!is_finite(by)) return from_bits<f32>(Format<f32>::invalid);
        if (!is_finite(value)) return value;
        const i32 exponent = exponent_of(by) - Format<f32>::bias;
        if (to.element.bits >= 16) return f32(value * power_of_two<f64>(exponent));
        return f32(bounded(value * power_of_two<f64>(-exponent), -largest, largest));
    }
};

Rows source_with_signs(Translator& t, unsigned position, Element element, unsigned count) {
    const Operand& operand = t.operand(position);
    const unsigned registers = element.registers(count);
    if (element.bits != 32 || count != 1) return t.spread_source(operand, element.register_type(), registers);
    constexpr u64 sign = Format<f32>::sign;
    const Rows rows = t.spread_source(operand.unmodified(), element.register_type(), 1);
    return emit_change_signs(t, rows, 1, operand.absolute * sign, operand.negate * sign);
}

// The name ends in the destination's and the source's types. The variant is the number of elements.
void translate_scaled(Translator& t, const Definition& definition) {
    const std::string_view name = t.instruction().name, stem = name.substr(0, name.rfind('_'));
    const Element from = Element::named(name.substr(stem.size() + 1), t.family());
    const Element to = Element::named(stem.substr(stem.rfind('_') + 1), t.family());
    const unsigned sources = t.operand_count() - 2;
    const u8 count = u8(definition.variant), each = u8(count / sources);

    // op_sel counts, in units of all the elements together, where in their register the narrow ones lie.
    const u32 op_sel = u32(t.modifiers().take_number("op_sel").value_or(0));
    const auto place = [&](Element element, u32 selector) {
        const unsigned bits = count * element.bits;
        return u8(bits == 8 ? 8 * (selector & 3) : bits == 16 ? 16 * (selector & 1) : 0);
    };
    const bool to_byte = count * to.bits == 8;
    ScaledConversion conversion{};
    for (unsigned source = 0; source < sources; ++source) {
        conversion.from[source] = {source_with_signs(t, 1 + source, from, each), from, each,
                                   place(from, op_sel)};
    }
    conversion.scale = source_with_signs(t, 1 + sources, Element::named("f32", t.family()), 1);
    conversion.to = {t.vector_destination(t.operand(0)), to, count,
                     place(to, op_sel >> (to_byte ? 2 : sources + 1))};
    t.emit(conversion);
}

}  // namespace

void define_scaled_conversions(InstructionSet& set) {
    const auto define = [&](const char* packing, const std::string& to, const std::string& from, u32 count) {
        set.custom(std::string("v_cvt_scalef32_") + packing + to + "_" + from, translate_scaled, count);
    };
    for (const std::string wide : {"f32", "f16", "bf16"}) {
        for (const char* narrow : {"fp8", "bf8", "fp4"}) {
            define("pk_", wide, narrow, 2);
            define("pk_", narrow, wide, 2);
        }
        for (const char* narrow : {"fp6", "bf6"}) {
            define("pk32_", wide, narrow, most_elements);
            define(wide == "f32" ? "2xpk16_" : "pk32_", narrow, wide, most_elements);
        }
    }
    for (const char* wide : {"f32", "f16"}) {
        for (const char* narrow : {"fp8", "bf8"}) define("", wide, narrow, 1);
    }
}

}  // namespace gfxsim
