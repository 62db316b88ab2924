// Everything that moves values between lanes without memory: DPP, permutes, and reads and writes of one lane.
#include "program.h"
#include "row_steps.h"

namespace gfxsim {
namespace {

constexpr ValueType word = Encoding<u32>::type;
constexpr int no_lane = -1;

struct alignas(64) Row {
    u32 lanes[max_wave_size];
};

template <class Value>
Rows constant_row(Translator& t, Value value) {
    Row row;
    for (unsigned lane = 0; lane < t.wave_size(); ++lane) row.lanes[lane] = u32(value(lane));
    return t.program().constant({row.lanes, t.wave_size()});
}

// Each lane gets the value of the lane that `sources` names. `to` is not `values`.
GFXSIM_INLINE void pull(const Wave& wave, const u32* values, const u32* sources, u32* to) {
    for_each_group(wave,
                   [&](std::size_t first) { simd::permute(values, wave.size, sources + first, to + first); });
}

// The lanes whose source is active.
GFXSIM_INLINE u64 with_active_source(const Wave& wave, const u32* sources) {
    const u64 exec = wave.exec();
    if (exec == wave.all_lanes()) return exec;
    Row active, pulled;
    for_each_group(wave, [&](std::size_t first) { simd::expand(u32(exec >> first), active.lanes + first); });
    pull(wave, active.lanes, sources, pulled.lanes);
    u64 lanes = 0;
    for_each_group(wave,
                   [&](std::size_t first) { lanes |= u64(simd::mask_of(pulled.lanes + first)) << first; });
    return lanes;
}

// Pulls, with zero for the lanes outside `valid`, and writes the lanes in `written`.
GFXSIM_INLINE void pull_into(Wave& wave, Rows to, const u32* values, const u32* sources, u64 valid,
                             u64 written) {
    alignas(64) constexpr static u32 zeros[max_wave_size]{};
    Row pulled;
    pull(wave, values, sources, pulled.lanes);
    if (~valid & wave.all_lanes()) wave.write_where(~valid, pulled.lanes, zeros);
    wave.write_where(written, wave.write(to), pulled.lanes);
}

struct DppControl {
    std::string_view name;
    unsigned entry_bits;
    int (*source)(int lane, int n);
};

constexpr DppControl dpp_controls[] = {
    {"row_shr", 1, [](int lane, int n) { return lane % 16 >= n ? lane - n : no_lane; }},
    {"row_shl", 1, [](int lane, int n) { return lane % 16 + n < 16 ? lane + n : no_lane; }},
    {"row_ror", 1, [](int lane, int n) { return (lane & ~15) | ((lane - n) & 15); }},
    {"quad_perm", 2, [](int lane, int n) { return (lane & ~3) | (n >> 2 * (lane % 4) & 3); }},
    {"dpp8", 3, [](int lane, int n) { return (lane & ~7) | (n >> 3 * (lane % 8) & 7); }},
    {"row_bcast", 1, [](int lane, int n) { return lane <= n ? no_lane
                                                  : n == 15 ? (lane & ~15) - 1
                                                            : 31; }},
    {"row_mirror", 1, [](int lane, int) { return lane ^ 15; }},
    {"row_half_mirror", 1, [](int lane, int) { return lane ^ 7; }},
    {"row_share", 1, [](int lane, int n) { return (lane & ~15) | n; }},
    {"row_newbcast", 1, [](int lane, int n) { return (lane & ~15) | n; }},
    {"row_xmask", 1, [](int lane, int n) { return lane ^ n; }},
    {"wave_shl", 1, [](int lane, int) { return lane < 63 ? lane + 1 : no_lane; }},
    {"wave_shr", 1, [](int lane, int) { return lane - 1; }},
    {"wave_rol", 1, [](int lane, int) { return (lane + 1) & 63; }},
    {"wave_ror", 1, [](int lane, int) { return (lane - 1) & 63; }},
};

// ds_swizzle's patterns, which LLVM prints in several ways.
void translate_swizzle(Translator& t, const Definition&) {
    const unsigned pattern = t.site().immediate();
    t.modifiers().take_flag("offset");
    const Rows sources = constant_row(t, [pattern](unsigned lane) {
        if (pattern >= 0xe000) throw Unsupported("the FFT swizzle");
        if (pattern >= 0xc000) {
            const unsigned fixed = pattern & 31, distance = pattern >> 5 & 31;
            const unsigned rotated = pattern >> 10 & 1 ? lane - distance : lane + distance;
            return (lane & (fixed | 32)) | (rotated & ~fixed & 31);
        }
        if (pattern >= 0x8000) return (lane & ~3u) | (pattern >> 2 * (lane % 4) & 3);
        return (lane & 32) | ((((lane & pattern) | pattern >> 5) ^ pattern >> 10) & 31);
    });
    t.emit([=, from = t.vector_source(t.operand(1)), to = t.vector_destination(t.operand(0))](Wave& wave) {
        const u32* lanes = wave.read(sources);
        pull_into(wave, to, wave.read(from), lanes, with_active_source(wave, lanes), wave.exec());
    });
}

// The operands of ds_permute and ds_bpermute, whose addresses count bytes.
struct Permute {
    Rows to, addresses, values;
    u32 offset, reach;

    explicit Permute(Translator& t)
        : to(t.vector_destination(t.operand(0))),
          addresses(t.vector_source(t.operand(1))),
          values(t.vector_source(t.operand(2))),
          offset(u32(t.modifiers().take_number("offset").value_or(0))),
          // Before gfx12, RDNA permutes each half of a wave of 64 by itself.
          reach(t.family() == Family::gfx10 || t.family() == Family::gfx11 ? 32 : t.wave_size()) {}

    GFXSIM_INLINE void other_lanes(const Wave& wave, u32* lanes) const {
        const u32* bytes = wave.read(addresses);
        for_each_group(wave, [&](std::size_t first) {
            const i32 origin = i32(u32(first) & -reach);
            for (unsigned at = 0; at < simd::group; at += simd::width) {
                const simd::Unsigned address = simd::Unsigned(simd::load(bytes + first + at)) + offset;
                simd::store(lanes + first + at, simd::Vector(address >> 2 & (reach - 1)) | origin);
            }
        });
    }
};

void define_permutes(InstructionSet& set) {
    set.custom("ds_swizzle_b32", translate_swizzle);
    const auto backward = [](Translator& t, const Definition& definition) {
        t.emit([permute = Permute(t), fetches_inactive = bool(definition.variant)](Wave& wave) {
            Row sources;
            permute.other_lanes(wave, sources.lanes);
            const u64 valid = fetches_inactive ? ~u64(0) : with_active_source(wave, sources.lanes);
            pull_into(wave, permute.to, wave.read(permute.values), sources.lanes, valid, wave.exec());
        });
    };
    set.custom("ds_bpermute_b32", backward, false);
    set.custom("ds_bpermute_fi_b32", backward, true);
    set.custom("ds_permute_b32", [](Translator& t, const Definition&) {
        t.emit([permute = Permute(t)](Wave& wave) {
            Row targets, pushed{};
            permute.other_lanes(wave, targets.lanes);
            const u32* values = wave.read(permute.values);
            for_each_lane(wave.exec(),
                          [&](unsigned lane) { pushed.lanes[targets.lanes[lane]] = values[lane]; });
            wave.write_where(wave.exec(), wave.write(permute.to), pushed.lanes);
        });
    });
}

// The variant is 16 where a lane reads the other row of its pair. The selectors are four bits for each lane
// of a row in two scalars, or one in each lane of a vector.
void translate_permlane(Translator& t, const Definition& definition) {
    const bool is_variable = t.operand_count() == 3;
    const i64 op_sel = t.modifiers().take_number("op_sel").value_or(0);
    const Rows selectors = is_variable ? t.vector_source(t.operand(2)) : t.temporary(1);
    if (!is_variable) {
        t.emit([=, low = t.scalar_source(t.operand(2), word),
                high = t.scalar_source(t.operand(3), word)](Wave& wave) {
            const u32 first = wave.read32(low), second = wave.read32(high);
            compute_row(wave, wave.write(selectors), [&](std::size_t lane) {
                return (u32(lane) & 8 ? second : first) >> 4 * (u32(lane) & 7);
            });
        });
    }
    t.emit([=, from = t.vector_source(t.operand(1)), to = t.vector_destination(t.operand(0)),
            other_row = definition.variant, fetches_inactive = bool(op_sel & 1),
            zeroes = bool(op_sel & 2)](Wave& wave) {
        Row sources;
        const u32* within = wave.read(selectors);
        compute_row(wave, sources.lanes,
                    [&](std::size_t lane) { return ((u32(lane) & ~15u) ^ other_row) | (within[lane] & 15); });
        const u64 valid = fetches_inactive ? ~u64(0) : with_active_source(wave, sources.lanes);
        pull_into(wave, to, wave.read(from), sources.lanes, valid, wave.exec() & (zeroes ? ~u64(0) : valid));
    });
}

// gfx950 swaps the odd blocks of lanes of the first register with the even blocks of the second. The variant
// is the size of a block.
void translate_permlane_swap(Translator& t, const Definition& definition) {
    const unsigned block = definition.variant;
    const bool fetches_inactive = t.modifiers().take_flag("fi"),
               zeroes = t.modifiers().take_flag("bound_ctrl");
    const Rows sources = constant_row(t, [block](unsigned lane) { return lane ^ block; }),
               old_first = t.temporary(1);
    emit_copy(t, old_first, t.vector_source(t.operand(0)), 1, sgpr::ones);
    t.vector_source(t.operand(1));
    t.emit([=, first = t.vector_destination(t.operand(0)),
            second = t.vector_destination(t.operand(1))](Wave& wave) {
        const u64 odd = block == 16 ? 0xffff0000ffff0000 : 0xffffffff00000000;
        const u32* lanes = wave.read(sources);
        const u64 valid = fetches_inactive ? ~u64(0) : with_active_source(wave, lanes);
        const u64 written = wave.exec() & (zeroes ? ~u64(0) : valid);
        pull_into(wave, first, wave.read(second), lanes, valid, written & odd);
        pull_into(wave, second, wave.read(old_first), lanes, valid, written & ~odd);
    });
}

void define_permlanes(InstructionSet& set) {
    set.custom("v_permlane16_b32 v_permlane16_var_b32", translate_permlane, 0);
    set.custom("v_permlanex16_b32 v_permlanex16_var_b32", translate_permlane, 16);
    set.custom("v_permlane16_swap_b32", translate_permlane_swap, 16);
    set.custom("v_permlane32_swap_b32", translate_permlane_swap, 32);
    set.custom("v_permlane64_b32", [](Translator& t, const Definition&) {
        if (t.wave_size() == 32) return;
        t.emit([sources = constant_row(t, [](unsigned lane) { return lane ^ 32; }),
                from = t.vector_source(t.operand(1)), to = t.vector_destination(t.operand(0))](Wave& wave) {
            pull_into(wave, to, wave.read(from), wave.read(sources), ~u64(0), wave.exec());
        });
    });
}

// Counts a mask's bits below each lane. The variant is the first lane that the mask stands for.
void translate_mbcnt(Translator& t, const Definition& definition) {
    LaneOperands operands{};
    operands.sources[0] = t.spread_source(t.operand(1), word, 1);
    operands.sources[1] = t.spread_source(t.operand(2), word, 1);
    const auto below = [&](unsigned lane) { return u32(((u64(1) << lane) - 1) >> definition.variant); };
    operands.destination = t.vector_destination(t.operand(0));
    operands.active = sgpr::exec;
    if (t.operand(1).is_constant()) {  // As when a lane asks for its own number.
        const u32 mask = u32(t.constant_bits(t.operand(1), word));
        operands.sources[0] =
            constant_row(t, [&](unsigned lane) { return std::popcount(mask & below(lane)); });
        auto add = [](u32 counted, u32 start) { return counted + start; };
        return t.emit(lane_operation<decltype(add)>.handler, operands);
    }
    operands.sources[2] = constant_row(t, below);
    auto count = [](u32 mask, u32 start, u32 below) {
        u32 bits = mask & below;  // Not std::popcount, for which few CPUs have a vector instruction.
        bits -= bits >> 1 & 0x55555555;
        bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
        return start + (((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24);
    };
    t.emit(lane_operation<decltype(count)>.handler, operands);
}

void define_single_lanes(InstructionSet& set) {
    set.custom("v_readlane_b32", [](Translator& t, const Definition&) {
        t.emit([lane = t.scalar_source(t.operand(2), word), from = t.vector_source(t.operand(1)),
                to = t.scalar_destination(t.operand(0))](Wave& wave) {
            wave.scalars[to] = wave.read(from)[wave.read32(lane) & (wave.size - 1)];
        });
    });
    set.custom("v_readfirstlane_b32", [](Translator& t, const Definition&) {
        t.emit([from = t.spread_source(t.operand(1), word, 1), to = t.scalar_destination(t.operand(0))](
                   Wave& wave) { wave.scalars[to] = wave.read(from)[std::countr_zero(wave.exec()) % 64]; });
    });
    set.custom("v_writelane_b32", [](Translator& t, const Definition&) {
        t.emit([value = t.scalar_source(t.operand(1), word), lane = t.scalar_source(t.operand(2), word),
                to = t.vector_destination(t.operand(0))](Wave& wave) {
            wave.write(to)[wave.read32(lane) & (wave.size - 1)] = wave.read32(value);
        });
    });
    set.custom("v_mbcnt_lo_u32_b32", translate_mbcnt, 0);
    set.custom("v_mbcnt_hi_u32_b32", translate_mbcnt, 32);
}

}  // namespace

Rows emit_dpp(Translator& t, Rows from, unsigned rows) {
    Modifiers& modifiers = t.modifiers();
    const DppControl* control = dpp_controls;
    while (!modifiers.has(control->name)) {
        if (++control == std::end(dpp_controls)) throw Unsupported("this DPP control");
    }
    const int argument = int(*modifiers.take_number(control->name, control->entry_bits));
    const i64 row_mask = modifiers.take_number("row_mask").value_or(15);
    const i64 bank_mask = modifiers.take_number("bank_mask").value_or(15);
    // A lane without an active source reads zero, or else is not written.
    const bool zeroes = modifiers.take_flag("bound_ctrl") || control->name == "dpp8";
    const bool fetches_inactive = modifiers.take_number("fi").value_or(0);

    u64 in_range = 0, enabled = 0;
    const Rows sources = constant_row(t, [&](unsigned lane) {
        const int source = control->source(int(lane), argument);
        in_range |= u64(source != no_lane) << lane;
        enabled |= u64(row_mask >> lane / 16 & bank_mask >> lane / 4 % 4 & 1) << lane;
        return source;
    });
    const Rows to = t.temporary(rows);
    for (unsigned row = 0; row < rows; ++row) {
        t.emit([=, from = t.after(from, row), to = t.after(to, row)](Wave& wave) {
            const u32* lanes = wave.read(sources);
            const u64 valid = in_range & (fetches_inactive ? ~u64(0) : with_active_source(wave, lanes));
            pull_into(wave, to, wave.read(from), lanes, valid, ~u64(0));
            wave.set_pair(sgpr::dpp_mask, wave.exec() & enabled & (zeroes ? ~u64(0) : valid));
        });
    }
    return to;
}

void define_cross_lane(InstructionSet& set) {
    define_permutes(set);
    define_permlanes(set);
    define_single_lanes(set);
}

}  // namespace gfxsim
