#include "recipes.h"

namespace gfxsim {
namespace {

using namespace x86;
using Value = Strip::Value;

Value shift_count(Strip& s, unsigned source, u32 largest = 31) {
    return s.compute(vpandd, s.source(source), largest);
}

Value shifted_left(Strip& s, Value value, unsigned count) {
    return s.compute(vpsllvd, value, shift_count(s, count));
}

// The host's shifts give zero for every count from 32 up.
std::pair<Value, Value> shifted_pair(Strip& s, Opcode forward, Opcode back, Value from, Value into,
                                     Value count) {
    const Value carried = s.compute(vpord, s.compute(back, from, s.compute(vpsubd, 32u, count)),
                                    s.compute(forward, from, s.compute(vpsubd, count, 32u)));
    return {s.compute(forward, from, count), s.compute(vpord, s.compute(forward, into, count), carried)};
}

void add_plain(Recipes& recipes) {
    const std::pair<const char*, Opcode> of_two[] = {
        {"v_add_u32", vpaddd},  {"v_sub_u32", vpsubd}, {"v_mul_lo_u32", vpmulld}, {"v_and_b32", vpandd},
        {"v_or_b32", vpord},    {"v_xor_b32", vpxord}, {"v_min_u32", vpminud},    {"v_min_i32", vpminsd},
        {"v_max_u32", vpmaxud}, {"v_max_i32", vpmaxsd}};
    for (const auto& [name, opcode] : of_two)
        recipes.vector(name, [opcode = opcode](Strip& s) { s.result(opcode, s.source(0), s.source(1)); });

    const std::tuple<const char*, Opcode, Opcode> of_three[] = {
        {"v_add3_u32", vpaddd, vpaddd},   {"v_xad_u32", vpxord, vpaddd},    {"v_or3_b32", vpord, vpord},
        {"v_xor3_b32", vpxord, vpxord},   {"v_and_or_b32", vpandd, vpord},  {"v_min3_u32", vpminud, vpminud},
        {"v_max3_u32", vpmaxud, vpmaxud}, {"v_min3_i32", vpminsd, vpminsd}, {"v_max3_i32", vpmaxsd, vpmaxsd}};
    for (const auto& [name, first, second] : of_three) {
        recipes.vector(name, [first = first, second = second](Strip& s) {
            s.result(second, s.compute(first, s.source(0), s.source(1)), s.source(2));
        });
    }

    recipes.vector("v_mov_b32", [](Strip& s) { s.result(s.source(0)); });
    recipes.vector("v_mov_b64", [](Strip& s) { s.result(s.source(0), s.high_source(0)); });
    recipes.vector("v_pk_mov_b32", [](Strip& s) { s.result(s.source(0), s.source(1)); });
    recipes.vector("v_not_b32", [](Strip& s) { s.result(vpxord, s.source(0), ~0u); });
    recipes.vector("v_cndmask_b32",
                   [](Strip& s) { s.result(s.choose(s.flags_in(), s.source(0), s.source(1))); });
    const auto product_of_24_bits = [](Strip& s) {
        return s.compute(vpmulld, s.compute(vpandd, s.source(0), 0xffffffu),
                         s.compute(vpandd, s.source(1), 0xffffffu));
    };
    recipes.vector("v_mul_u32_u24", [=](Strip& s) { s.result(product_of_24_bits(s)); });
    recipes.vector("v_mad_u32_u24", [=](Strip& s) { s.result(vpaddd, product_of_24_bits(s), s.source(2)); });
}

void add_shifts(Recipes& recipes) {
    const std::pair<const char*, Opcode> shifts[] = {
        {"v_lshlrev_b32", vpsllvd}, {"v_lshrrev_b32", vpsrlvd}, {"v_ashrrev_i32", vpsravd}};
    for (const auto& [name, opcode] : shifts)
        recipes.vector(name,
                       [opcode = opcode](Strip& s) { s.result(opcode, s.source(1), shift_count(s, 0)); });
    recipes.vector("v_lshl_add_u32",
                   [](Strip& s) { s.result(vpaddd, shifted_left(s, s.source(0), 1), s.source(2)); });
    recipes.vector("v_lshl_or_b32",
                   [](Strip& s) { s.result(vpord, shifted_left(s, s.source(0), 1), s.source(2)); });
    recipes.vector("v_add_lshl_u32", [](Strip& s) {
        s.result(vpsllvd, s.compute(vpaddd, s.source(0), s.source(1)), shift_count(s, 2));
    });
    recipes.vector("v_bfe_u32", [](Strip& s) {
        s.result(vpandnd, shifted_left(s, ~0u, 2), s.compute(vpsrlvd, s.source(0), shift_count(s, 1)));
    });
    recipes.vector("v_lshlrev_b64", [](Strip& s) {
        const auto [low, high] =
            shifted_pair(s, vpsllvd, vpsrlvd, s.source(1), s.high_source(1), shift_count(s, 0, 63));
        s.result(low, high);
    });
    recipes.vector("v_lshrrev_b64", [](Strip& s) {
        const auto [high, low] =
            shifted_pair(s, vpsrlvd, vpsllvd, s.high_source(1), s.source(1), shift_count(s, 0, 63));
        s.result(low, high);
    });
    recipes.vector("v_lshl_add_u64", [](Strip& s) {
        const auto [low, high] =
            shifted_pair(s, vpsllvd, vpsrlvd, s.source(0), s.high_source(0), shift_count(s, 1, 7));
        const Value sum = s.compute(vpaddd, low, s.source(2)),
                    upper = s.compute(vpaddd, high, s.high_source(2));
        s.result(sum,
                 s.choose(s.compare(vpcmpud, Relation::less, sum, low), upper, s.compute(vpaddd, upper, 1u)));
    });
}

void add_carries(Recipes& recipes) {
    recipes.vector("v_add_co_u32", [](Strip& s) {
        const Value sum = s.compute(vpaddd, s.source(0), s.source(1));
        s.flags(s.compare(vpcmpud, Relation::less, sum, s.source(0)));
        s.result(sum);
    });
    recipes.vector("v_sub_co_u32", [](Strip& s) {
        s.flags(s.compare(vpcmpud, Relation::less, s.source(0), s.source(1)));
        s.result(vpsubd, s.source(0), s.source(1));
    });
    const auto wraps = [](Strip& s, Value a, Value b, Mask carry) {
        return s.either(s.compare(vpcmpud, Relation::less, a, b),
                        s.compare(vpcmpud, Relation::equal, a, b, carry));
    };
    recipes.vector("v_addc_co_u32", [=](Strip& s) {
        const Mask carry = s.flags_in();
        const Value plain = s.compute(vpaddd, s.source(0), s.source(1));
        const Value sum = s.choose(carry, plain, s.compute(vpaddd, plain, 1u));
        s.flags(wraps(s, sum, s.source(0), carry));
        s.result(sum);
    });
    recipes.vector("v_subb_co_u32", [=](Strip& s) {
        const Mask borrow = s.flags_in();
        const Value plain = s.compute(vpsubd, s.source(0), s.source(1));
        s.flags(wraps(s, s.source(0), s.source(1), borrow));
        s.result(s.choose(borrow, plain, s.compute(vpsubd, plain, 1u)));
    });
}

Mask compare_pairs(Strip& s, Opcode opcode, Relation relation) {
    const auto highs = [&](Relation wanted) {
        return s.compare(opcode, wanted, s.high_source(0), s.high_source(1));
    };
    const Mask by_lows = s.compare(vpcmpud, relation, s.source(0), s.source(1), highs(Relation::equal));
    if (relation == Relation::equal) return by_lows;
    return s.either(by_lows, highs(relation == Relation::at_most ? Relation::less : relation));
}

void add_compares(Recipes& recipes) {
    const auto add = [&](const std::string& name, Opcode opcode, Relation relation) {
        recipes.vector(name,
                       [=](Strip& s) { s.flags(s.compare(opcode, relation, s.source(0), s.source(1))); });
    };
    const std::pair<std::string, Relation> of_integers[] = {{"v_cmp_eq", Relation::equal},
                                                            {"v_cmp_ne", Relation::not_equal},
                                                            {"v_cmp_lt", Relation::less},
                                                            {"v_cmp_le", Relation::at_most}};
    for (const auto& [stem, its_relation] : of_integers) {
        for (const Opcode opcode : {vpcmpd, vpcmpud}) {
            const std::string name = stem + (opcode == vpcmpd ? "_i" : "_u");
            const Relation relation = its_relation;
            add(name + "32", opcode, relation);
            recipes.vector(name + "64", [=](Strip& s) { s.flags(compare_pairs(s, opcode, relation)); });
            recipes.vector(name + "16", [=](Strip& s) {
                s.flags(s.compare(opcode, relation, s.raised_source(0), s.raised_source(1)));
            });
        }
    }
    const std::pair<std::string, Relation> of_floats[] = {
        {"eq", Relation::equal},        {"lt", Relation::less},       {"le", Relation::at_most},
        {"u", Relation::unordered},     {"neq", Relation::not_equal}, {"nlt", Relation::not_less},
        {"nle", Relation::not_at_most}, {"o", Relation::ordered}};
    for (const auto& [stem, relation] : of_floats) add("v_cmp_" + stem + "_f32", vcmpps, relation);
}

void add_floats(Recipes& recipes) {
    const std::pair<const char*, Opcode> of_two[] = {
        {"v_add_f32", vaddps}, {"v_sub_f32", vsubps}, {"v_mul_f32", vmulps}};
    for (const auto& [name, opcode] : of_two)
        recipes.vector(name, [opcode = opcode](Strip& s) {
            s.float_result(s.compute(opcode, s.source(0), s.source(1)));
        });
    recipes.vector("v_fma_f32",
                   [](Strip& s) { s.float_result(s.multiply_add(s.source(0), s.source(1), s.source(2))); });
}

void add_row_steps(Recipes& recipes) {
    recipes.add(run_spread,
                [](CodeWriter& writer, const Step* step) { writer.put_off(StepWith<Spread>::of(step)); });
    recipes.add(run_extract, [](CodeWriter& writer, const Step* step) {
        const Extract& extract = StepWith<Extract>::of(step);
        LaneOperands operands{};
        operands.destination = extract.to;
        operands.sources[0] = extract.from;
        operands.active = sgpr::ones;
        Strip::write(writer, operands, [&](Strip& s) {
            s.result(extract.sign_extends ? vpsravd : vpsrlvd, s.compute(vpsllvd, s.source(0), extract.up),
                     extract.down);
        });
    });
}

}  // namespace

void add_vector_recipes(Recipes& recipes) {
    for (const auto add : {add_plain, add_shifts, add_carries, add_compares, add_floats, add_row_steps})
        add(recipes);
}

}  // namespace gfxsim
