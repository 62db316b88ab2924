// The scalar unit: how its instructions are lowered, and those that work on integers.
#include <algorithm>

#include "instruction_set.h"

namespace gfxsim {
namespace {

// Applies abs, neg and the flushing of denormals to an f16 or an f32.
void emit_float_fix(Translator& t, ScalarRegister to, ScalarSource from, ValueType type,
                    const Operand& modified, bool flush) {
    if (!type.is_float() || type.bits() > 32) throw Unsupported("the operand " + std::string(modified.text));
    const u32 sign = 1u << (type.bits() - 1), exponent = type.bits() == 16 ? 0x7c00 : 0x7f800000;
    t.emit([=, cleared = modified.absolute * sign, flipped = modified.negate * sign](Wave& wave) {
        const u32 value = (wave.read32(from) & ~cleared) ^ flipped;
        wave.scalars[to] = flush && !(value & exponent) ? value & sign : value;
    });
}

// Most scalar instructions set SCC to whether their result is not zero.
template <class T>
Flagged<T> tested(T value) {
    return {value, value != 0};
}

Flagged<u32> with_carry(u64 wide) { return {u32(wide), wide >> 32 != 0}; }
Flagged<i32> with_overflow(i64 wide) { return {i32(wide), wide != i32(wide)}; }

template <class T>
constexpr unsigned width = 8 * sizeof(T);

template <class T>
T bit_field(T value, u32 control) {
    const unsigned offset = control % width<T>, bits = std::min(control >> 16 & 0x7f, width<T>);
    if (bits == 0) return 0;
    return T(std::make_unsigned_t<T>(value >> offset) << (width<T> - bits)) >> (width<T> - bits);
}

template <class T>
T reversed_bits(T value) {
    T result = 0;
    for (unsigned bit = 0; bit < width<T>; ++bit) result |= (value >> bit & 1) << (width<T> - 1 - bit);
    return result;
}

// Bit 4n of the result says whether any of bits 4n to 4n+3 is set.
template <class T>
T any_in_quads(T value) {
    return (value | value >> 1 | value >> 2 | value >> 3) & T(0x1111111111111111);
}

void translate_saveexec(Translator& t, const Definition& definition) {
    const ValueType type = definition.operation.signature.result;
    const ScalarSource source = t.scalar_source(t.operand(1), type);
    const ScalarRegister saved = t.scalar_destination(t.operand(0));
    t.emit(definition.operation.handler, ScalarOperands{{source}, {}, saved});
}

// The result goes to EXEC. The destination gets the old EXEC (saveexec) or the new one (wrexec).
template <class T, class Function, bool saves_old>
const Step* run_saveexec(Wave& wave, const Step* step) {
    const ScalarOperands& operands = StepWith<ScalarOperands>::of(step);
    const auto write = [&](ScalarRegister to, T value) {
        sizeof(T) == 8 ? wave.set_pair(to, value) : void(wave.scalars[to] = u32(value));
    };
    const T old = detail::scalar_value<T>(wave, {.index = sgpr::exec});
    const T result = Function{}(detail::scalar_value<T>(wave, operands.sources[0]), old);
    write(operands.destination, saves_old ? old : result);
    write(sgpr::exec, result);
    wave.scalars[sgpr::scc] = result != 0;
    return StepWith<ScalarOperands>::go_on(wave, step);
}

template <class T, bool saves_old = true, class Function>
void define_saveexec(InstructionSet& set, std::string_view stems, Function) {
    const std::string suffix = (saves_old ? "_saveexec_b" : "_wrexec_b") + std::to_string(width<T>);
    set.custom(with_affixes("s_", stems, suffix), translate_saveexec).operation = {
        run_saveexec<T, Function, saves_old>, {Encoding<T>::type, true, 0, {}}};
}

template <class T, class Function>
void define_logic(InstructionSet& set, std::string_view stems, Function function) {
    set.scalar(with_affixes("s_", stems, sizeof(T) == 8 ? "_b64" : "_b32"),
               [](T a, T b) { return tested<T>(Function{}(a, b)); });
    define_saveexec<T>(set, stems, function);
}

// The instructions that exist for 32 and for 64 bits.
template <class T>
void define_bitwise(InstructionSet& set) {
    using Signed = std::make_signed_t<T>;
    const std::string bits = std::to_string(width<T>), b = "_b" + bits, u = "_u" + bits, i = "_i" + bits;
    define_logic<T>(set, "and", [](T x, T y) { return x & y; });
    define_logic<T>(set, "or", [](T x, T y) { return x | y; });
    define_logic<T>(set, "xor", [](T x, T y) { return x ^ y; });
    define_logic<T>(set, "nand", [](T x, T y) { return ~(x & y); });
    define_logic<T>(set, "nor", [](T x, T y) { return ~(x | y); });
    define_logic<T>(set, "xnor", [](T x, T y) { return ~(x ^ y); });
    constexpr auto and_not_first = [](T x, T y) { return ~x & y; };
    constexpr auto and_not_second = [](T x, T y) { return x & ~y; };
    define_logic<T>(set, "andn2 and_not1", and_not_second);
    define_logic<T>(set, "orn2 or_not1", [](T x, T y) { return x | ~y; });
    define_saveexec<T>(set, "andn1 and_not0", and_not_first);
    define_saveexec<T>(set, "orn1 or_not0", [](T x, T y) { return ~x | y; });
    define_saveexec<T, false>(set, "andn1 and_not0", and_not_first);
    define_saveexec<T, false>(set, "andn2 and_not1", and_not_second);

    set.scalar("s_mov" + b, [](T x) { return x; });
    set.scalar("s_cmov" + b, [](T x, bool scc, T old) { return scc ? x : old; }).accumulates();
    set.scalar("s_cselect" + b, [](T x, T y, bool scc) { return scc ? x : y; });
    set.scalar("s_not" + b, [](T x) { return tested<T>(~x); });
    set.scalar("s_lshl" + b, [](T x, u32 shift) { return tested<T>(x << shift % width<T>); });
    set.scalar("s_lshr" + b, [](T x, u32 shift) { return tested<T>(x >> shift % width<T>); });
    set.scalar("s_ashr" + i, [](Signed x, u32 shift) { return tested<Signed>(x >> shift % width<T>); });
    set.scalar("s_bfm" + b,
               [](u32 size, u32 shift) { return ((T(1) << size % width<T>)-1) << shift % width<T>; });
    set.scalar("s_bfe" + u, [](T x, u32 control) { return tested(bit_field(x, control)); });
    set.scalar("s_bfe" + i, [](Signed x, u32 control) { return tested(bit_field(x, control)); });
    set.scalar("s_brev" + b, [](T x) { return reversed_bits(x); });
    set.scalar("s_bcnt0_i32" + b, [](T x) { return tested<i32>(std::popcount(T(~x))); });
    set.scalar("s_bcnt1_i32" + b, [](T x) { return tested<i32>(std::popcount(x)); });
    set.scalar("s_ff0_i32" + b, [](T x) { return T(~x) ? std::countr_one(x) : -1; });
    set.scalar(with_affixes("s_", "ff1_i32 ctz_i32", b), [](T x) { return x ? std::countr_zero(x) : -1; });
    set.scalar("s_flbit_i32" + b + " s_clz_i32" + u, [](T x) { return x ? std::countl_zero(x) : -1; });
    set.scalar(with_affixes("s_", "flbit_i32 cls_i32", sizeof(T) == 8 ? i : ""), [](Signed x) {
        const T differing = T(x ^ x >> (width<T> - 1));
        return differing ? std::countl_zero(differing) : -1;
    });
    set.scalar("s_bitset0" + b, [](u32 bit, T old) { return old & ~(T(1) << bit % width<T>); }).accumulates();
    set.scalar("s_bitset1" + b, [](u32 bit, T old) { return old | T(1) << bit % width<T>; }).accumulates();
    set.scalar("s_bitcmp0" + b, [](T x, u32 bit) { return (x >> bit % width<T> & 1) == 0; });
    set.scalar("s_bitcmp1" + b, [](T x, u32 bit) { return (x >> bit % width<T> & 1) == 1; });
    set.scalar("s_wqm" + b, [](T x) { return tested<T>(any_in_quads(x) * 15); });
    set.scalar("s_quadmask" + b, [](T x) {
        T quads = 0;
        for (unsigned quad = 0; quad < width<T> / 4; ++quad)
            quads |= (any_in_quads(x) >> 4 * quad & 1) << quad;
        return tested(quads);
    });
}

// `Second` is 16 bits wide for the forms with an immediate.
template <class First, class Second>
void define_compares(InstructionSet& set, const std::string& prefix, const std::string& type) {
    set.scalar(prefix + "eq" + type, [](First a, Second b) { return a == b; });
    set.scalar(prefix + "lg" + type, [](First a, Second b) { return a != b; });
    set.scalar(prefix + "lt" + type, [](First a, Second b) { return a < b; });
    set.scalar(prefix + "le" + type, [](First a, Second b) { return a <= b; });
    set.scalar(prefix + "gt" + type, [](First a, Second b) { return a > b; });
    set.scalar(prefix + "ge" + type, [](First a, Second b) { return a >= b; });
}

void define_sums_and_products(InstructionSet& set) {
    set.scalar("s_add_u32 s_add_co_u32", [](u32 a, u32 b) { return with_carry(u64(a) + b); });
    set.scalar("s_sub_u32 s_sub_co_u32", [](u32 a, u32 b) { return with_carry(u64(a) - b); });
    set.scalar("s_addc_u32 s_add_co_ci_u32",
               [](u32 a, u32 b, bool scc) { return with_carry(u64(a) + b + scc); });
    set.scalar("s_subb_u32 s_sub_co_ci_u32",
               [](u32 a, u32 b, bool scc) { return with_carry(u64(a) - b - scc); });
    set.scalar("s_add_i32 s_add_co_i32", [](i32 a, i32 b) { return with_overflow(i64(a) + b); });
    set.scalar("s_sub_i32 s_sub_co_i32", [](i32 a, i32 b) { return with_overflow(i64(a) - b); });
    set.scalar("s_addk_i32 s_addk_co_i32", [](i16 a, i32 old) { return with_overflow(i64(old) + a); })
        .accumulates();
    set.scalar("s_add_nc_u64", [](u64 a, u64 b) { return a + b; });
    set.scalar("s_sub_nc_u64", [](u64 a, u64 b) { return a - b; });
    set.scalar("s_lshl1_add_u32", [](u32 a, u32 b) { return with_carry((u64(a) << 1) + b); });
    set.scalar("s_lshl2_add_u32", [](u32 a, u32 b) { return with_carry((u64(a) << 2) + b); });
    set.scalar("s_lshl3_add_u32", [](u32 a, u32 b) { return with_carry((u64(a) << 3) + b); });
    set.scalar("s_lshl4_add_u32", [](u32 a, u32 b) { return with_carry((u64(a) << 4) + b); });
    set.scalar("s_mul_i32", [](u32 a, u32 b) { return a * b; });
    set.scalar("s_mulk_i32", [](i16 a, u32 old) { return u32(a) * old; }).accumulates();
    set.scalar("s_mul_u64", [](u64 a, u64 b) { return a * b; });
    set.scalar("s_mul_hi_u32", [](u32 a, u32 b) { return u32(u64(a) * b >> 32); });
    set.scalar("s_mul_hi_i32", [](i32 a, i32 b) { return i32(i64(a) * b >> 32); });
    set.scalar("s_abs_i32", [](u32 a) { return tested(i32(a) < 0 ? -a : a); });
    set.scalar("s_absdiff_i32", [](u32 a, u32 b) { return tested(i32(a - b) < 0 ? b - a : a - b); });
    set.scalar("s_min_u32", [](u32 a, u32 b) { return Flagged<u32>{std::min(a, b), a < b}; });
    set.scalar("s_min_i32", [](i32 a, i32 b) { return Flagged<i32>{std::min(a, b), a < b}; });
    set.scalar("s_max_u32", [](u32 a, u32 b) { return Flagged<u32>{std::max(a, b), a >= b}; });
    set.scalar("s_max_i32", [](i32 a, i32 b) { return Flagged<i32>{std::max(a, b), a >= b}; });
}

}  // namespace

void translate_scalar(Translator& t, const Definition& definition) {
    const Signature& signature = definition.operation.signature;
    const bool has_destination = signature.result.kind != ValueType::Kind::flag;
    ScalarOperands operands{{}, take_context(t, definition), sgpr::discard};
    unsigned next = has_destination;
    for (unsigned slot = 0; slot < signature.source_count; ++slot) {
        const ValueType type = signature.sources[slot];
        if (type.kind == ValueType::Kind::flag) continue;
        const bool is_old_value = definition.reads_destination && slot + 1 == signature.source_count;
        const Operand& operand = t.operand(is_old_value ? 0 : next++);
        ScalarSource& source = operands.sources[slot] = t.scalar_source(operand.unmodified(), type);
        const bool flush = flushes(definition, type, t.mode().flushes_inputs(type.element_bits));
        if (flush || operand.negate || operand.absolute) {
            emit_float_fix(t, sgpr::temporary + slot, source, type, operand, flush);
            source = {.index = ScalarRegister(sgpr::temporary + slot)};
        }
    }
    if (next != t.operand_count()) throw Unsupported(t.instruction().name + " with so many operands");
    if (has_destination) operands.destination = t.scalar_destination(t.operand(0));

    emit_host_rounding(t, signature.result, true);
    t.emit(definition.operation.handler, operands);
    emit_host_rounding(t, signature.result, false);
    if (flushes(definition, signature.result, t.mode().flushes_results(signature.result.element_bits))) {
        emit_float_fix(t, operands.destination, {.index = operands.destination}, signature.result,
                       t.operand(0), true);
    }
}

void define_scalar_integers(InstructionSet& set) {
    define_bitwise<u32>(set);
    define_bitwise<u64>(set);
    define_sums_and_products(set);
    define_compares<u32, u32>(set, "s_cmp_", "_u32");
    define_compares<i32, i32>(set, "s_cmp_", "_i32");
    define_compares<u32, u16>(set, "s_cmpk_", "_u32");
    define_compares<i32, i16>(set, "s_cmpk_", "_i32");
    set.scalar("s_cmp_eq_u64", [](u64 a, u64 b) { return a == b; });
    set.scalar("s_cmp_lg_u64", [](u64 a, u64 b) { return a != b; });

    set.scalar("s_movk_i32 s_sext_i32_i16", [](i16 a) { return i32(a); });
    set.scalar("s_cmovk_i32", [](i16 a, bool scc, i32 old) { return scc ? a : old; }).accumulates();
    set.scalar("s_sext_i32_i8", [](u32 a) { return i32(i8(a)); });
    set.scalar("s_pack_ll_b32_b16", [](u32 a, u32 b) { return (a & 0xffff) | b << 16; });
    set.scalar("s_pack_lh_b32_b16", [](u32 a, u32 b) { return (a & 0xffff) | (b & 0xffff0000); });
    set.scalar("s_pack_hl_b32_b16", [](u32 a, u32 b) { return a >> 16 | b << 16; });
    set.scalar("s_pack_hh_b32_b16", [](u32 a, u32 b) { return a >> 16 | (b & 0xffff0000); });
    set.scalar("s_bitreplicate_b64_b32", [](u32 a) {
        u64 doubled = 0;
        for (unsigned bit = 0; bit < 32; ++bit) doubled |= u64(a >> bit & 1) * 3 << 2 * bit;
        return doubled;
    });
}

}  // namespace gfxsim
