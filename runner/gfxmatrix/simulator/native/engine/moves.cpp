// Moves, selects and swaps within each lane, and moves to and from registers that m0 picks.
#include "instruction_set.h"
#include "row_steps.h"

namespace gfxsim {
namespace {

// Bits of a variant.
constexpr u32 relative_source = 1, relative_destination = 2;

void translate_vector_relative(Translator& t, const Definition& definition) {
    const Operand &to = t.operand(0), &from = t.operand(1);
    Rows value = t.spread_source(from, Encoding<u32>::type, 1);
    const Rows destination = t.vector_destination(to);
    if (definition.variant & relative_source) value = emit_indexed_read(t, from.index, ~0u, 1);
    if (definition.variant & relative_destination)
        return emit_indexed_write(t, to.index, ~0u, value, 1, sgpr::exec);
    emit_copy(t, destination, value, 1, sgpr::exec);
}

// Past the last register, a read gives s0 and a write is dropped.
void translate_scalar_relative(Translator& t, const Definition& definition) {
    const unsigned count = t.operand(0).count;
    const ScalarSource from =
        t.scalar_source(t.operand(1), count == 2 ? Encoding<u64>::type : Encoding<u32>::type);
    t.emit([=, to = t.scalar_destination(t.operand(0)), variant = definition.variant](Wave& wave) {
        const auto moved = [&](ScalarRegister base, ScalarRegister otherwise) {
            const u64 index = u64(base) + wave.scalars[sgpr::m0];
            return index + count <= sgpr::vcc ? ScalarRegister(index) : otherwise;
        };
        const u64 value = variant & relative_source ? wave.pair(moved(from.index, 0)) : wave.read64(from);
        const ScalarRegister target = variant & relative_destination ? moved(to, sgpr::discard) : to;
        count == 2 ? wave.set_pair(target, value) : void(wave.scalars[target] = u32(value));
    });
}

// The commonest instruction of all in sorts, and one that the host's masks do directly.
const Step* run_select(Wave& wave, const Step* step) {
    const LaneOperands& operands = StepWith<LaneOperands>::of(step);
    const u32 *when_clear = wave.read(operands.sources[0]), *when_set = wave.read(operands.sources[1]);
    const u32 *actives = &wave.scalars[operands.active], *masks = &wave.scalars[operands.flags_in];
    u32* to = wave.write(operands.destination);
    for_each_group(wave, [&](std::size_t first) {
        const u32 active = *actives++, mask = *masks++;
#pragma GCC unroll 8
        for (unsigned at = 0; at < simd::group; at += simd::width) {
            const simd::Vector chosen = simd::select(mask, at, simd::load(when_set + first + at),
                                                     simd::load(when_clear + first + at));
            simd::store_where(active, at, to + first + at, chosen);
        }
    });
    return StepWith<LaneOperands>::go_on(wave, step);
}

// The variant is the width.
void translate_swap(Translator& t, const Definition& definition) {
    Field fields[2];
    Rows values[2];
    for (unsigned side = 0; side < 2; ++side) {
        fields[side] = {u8(t.operand(side).half == Operand::Half::high ? 16 : 0), u8(definition.variant)};
        values[side] = emit_extract(t, t.vector_source(t.operand(side).unmodified()), fields[side], false);
    }
    for (unsigned side = 0; side < 2; ++side) {
        const Rows to = t.vector_destination(t.operand(side).unmodified());
        emit_insert(t, to, values[1 - side], fields[side], Surround::preserve, sgpr::exec);
    }
}

}  // namespace

void define_moves(InstructionSet& set) {
    set.vector("v_mov_b32 v_accvgpr_read_b32 v_accvgpr_write_b32 v_accvgpr_mov_b32", [](u32 a) { return a; });
    set.vector("v_mov_b16", [](u16 a) { return a; });
    set.vector("v_mov_b64", [](Words<u64> a) { return a; });
    constexpr ValueType word = Encoding<u32>::type;
    set.custom("v_cndmask_b32", translate_vector).operation = {
        run_select, {word, false, 3, {word, word, Encoding<bool>::type}}};
    set.vector("v_cndmask_b16", [](u16 a, u16 b, bool second) { return second ? b : a; });
    set.custom("v_swap_b32", translate_swap, 32);
    set.custom("v_swap_b16", translate_swap, 16);
    set.custom("v_movrels_b32", translate_vector_relative, relative_source);
    set.custom("v_movreld_b32", translate_vector_relative, relative_destination);
    set.custom("v_movrelsd_b32", translate_vector_relative, relative_source | relative_destination);
    set.custom("s_movrels_b32 s_movrels_b64", translate_scalar_relative, relative_source);
    set.custom("s_movreld_b32 s_movreld_b64", translate_scalar_relative, relative_destination);
}

}  // namespace gfxsim
