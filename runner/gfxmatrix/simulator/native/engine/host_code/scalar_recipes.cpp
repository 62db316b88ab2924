#include "../control.h"
#include "recipes.h"

namespace gfxsim {
namespace {

using namespace x86;

void set_scc(CodeWriter& writer, Condition condition) {
    writer.code.set_if(condition, Gpr::rdx);
    writer.store(Width::word, sgpr::scc, Gpr::rdx);
}

// The host's carry is then SCC, and its zero flag the opposite.
void test_scc(CodeWriter& writer) {
    writer.load(Width::word, Gpr::rdx, {.index = sgpr::scc});
    writer.code.negate(Gpr::rdx);
}

void load_sources(CodeWriter& writer, Width width, const ScalarOperands& operands) {
    writer.load(width, Gpr::rax, operands.sources[0]);
    writer.load(width, Gpr::rcx, operands.sources[1]);
}

void add_logic(Recipes& recipes, Width width, const std::string& stem, Arithmetic operation,
               bool inverts_second) {
    const std::string suffix = width == Width::pair ? "_b64" : "_b32";
    const auto combine = [=](CodeWriter& writer, ScalarRegister to) {
        if (inverts_second) writer.code.invert(width, Gpr::rcx);
        writer.code.compute(width, operation, Gpr::rax, Gpr::rcx);
        writer.store(width, to, Gpr::rax);
        set_scc(writer, Condition::not_equal);
    };
    recipes.scalar(stem + suffix, [=](CodeWriter& writer, const ScalarOperands& operands) {
        load_sources(writer, width, operands);
        combine(writer, operands.destination);
    });
    recipes.scalar(stem + "_saveexec" + suffix, [=](CodeWriter& writer, const ScalarOperands& operands) {
        writer.load(width, Gpr::rax, operands.sources[0]);
        writer.load(width, Gpr::rcx, {.index = sgpr::exec});
        writer.store(width, operands.destination, Gpr::rcx);
        combine(writer, sgpr::exec);
    });
}

void add_bitwise(Recipes& recipes, Width width) {
    const std::string bits = width == Width::pair ? "64" : "32";
    add_logic(recipes, width, "s_and", Arithmetic::and_, false);
    add_logic(recipes, width, "s_or", Arithmetic::or_, false);
    add_logic(recipes, width, "s_xor", Arithmetic::xor_, false);
    add_logic(recipes, width, "s_andn2", Arithmetic::and_, true);
    add_logic(recipes, width, "s_orn2", Arithmetic::or_, true);
    recipes.scalar("s_mov_b" + bits, [=](CodeWriter& writer, const ScalarOperands& operands) {
        writer.load(width, Gpr::rax, operands.sources[0]);
        writer.store(width, operands.destination, Gpr::rax);
    });
    recipes.scalar("s_cselect_b" + bits, [=](CodeWriter& writer, const ScalarOperands& operands) {
        load_sources(writer, width, operands);
        test_scc(writer);
        writer.code.move_if(Condition::equal, Gpr::rax, Gpr::rcx);
        writer.store(width, operands.destination, Gpr::rax);
    });
    const std::pair<std::string, Shift> shifts[] = {
        {"s_lshl_b", Shift::left}, {"s_lshr_b", Shift::right}, {"s_ashr_i", Shift::right_signed}};
    for (const auto& [stem, shift] : shifts) {
        recipes.scalar(stem + bits, [=, shift = shift](CodeWriter& writer, const ScalarOperands& operands) {
            writer.load(width, Gpr::rax, operands.sources[0]);
            writer.load(Width::word, Gpr::rcx, operands.sources[1]);
            writer.code.shift_by_rcx(width, shift, Gpr::rax);
            writer.store(width, operands.destination, Gpr::rax);
            writer.code.compute(width, Arithmetic::or_, Gpr::rax, Gpr::rax);  // A shift by 0 sets no flag.
            set_scc(writer, Condition::not_equal);
        });
    }
}

void add_sums(Recipes& recipes) {
    const auto add = [&](const char* name, Arithmetic operation, Condition scc) {
        recipes.scalar(name, [=](CodeWriter& writer, const ScalarOperands& operands) {
            load_sources(writer, Width::word, operands);
            if (operation == Arithmetic::add_carry || operation == Arithmetic::subtract_borrow)
                test_scc(writer);
            writer.code.compute(Width::word, operation, Gpr::rax, Gpr::rcx);
            writer.store(Width::word, operands.destination, Gpr::rax);
            set_scc(writer, scc);
        });
    };
    add("s_add_u32", Arithmetic::add, Condition::below);
    add("s_sub_u32", Arithmetic::subtract, Condition::below);
    add("s_addc_u32", Arithmetic::add_carry, Condition::below);
    add("s_subb_u32", Arithmetic::subtract_borrow, Condition::below);
    add("s_add_i32", Arithmetic::add, Condition::overflow);
    add("s_sub_i32", Arithmetic::subtract, Condition::overflow);
    recipes.scalar("s_mul_i32", [](CodeWriter& writer, const ScalarOperands& operands) {
        load_sources(writer, Width::word, operands);
        writer.code.multiply(Gpr::rax, Gpr::rcx);
        writer.store(Width::word, operands.destination, Gpr::rax);
    });
    recipes.scalar("s_movk_i32", [](CodeWriter& writer, const ScalarOperands& operands) {
        writer.load(Width::word, Gpr::rax, operands.sources[0]);
        writer.code.extend_half(Gpr::rax, true);
        writer.store(Width::word, operands.destination, Gpr::rax);
    });
}

void add_compares_of_scalars(Recipes& recipes) {
    const auto add = [&](const std::string& ending, Condition condition) {
        for (const bool is_short : {false, true}) {
            const bool is_signed = ending.ends_with("i32");
            recipes.scalar((is_short ? "s_cmpk_" : "s_cmp_") + ending,
                           [=](CodeWriter& writer, const ScalarOperands& operands) {
                               load_sources(writer, Width::word, operands);
                               if (is_short) writer.code.extend_half(Gpr::rcx, is_signed);
                               writer.code.compute(Width::word, Arithmetic::compare, Gpr::rax, Gpr::rcx);
                               set_scc(writer, condition);
                           });
        }
    };
    const std::tuple<std::string, Condition, Condition> relations[] = {
        {"eq", Condition::equal, Condition::equal},   {"lg", Condition::not_equal, Condition::not_equal},
        {"lt", Condition::below, Condition::less},    {"le", Condition::not_above, Condition::not_greater},
        {"gt", Condition::above, Condition::greater}, {"ge", Condition::not_below, Condition::not_less}};
    for (const auto& [stem, if_unsigned, if_signed] : relations) {
        add(stem + "_u32", if_unsigned);
        add(stem + "_i32", if_signed);
    }
}

// Only a branch that is not taken stays in host code.
void add_branches(Recipes& recipes) {
    for (const bool when_set : {false, true}) {
        recipes.add(branch_handler(when_set), [=](CodeWriter& writer, const Step* step) {
            const auto [first, last] = branch_condition(step);
            writer.load(Width::word, Gpr::rax, {.index = first});
            writer.code.compute(Width::word, Arithmetic::or_, Gpr::rax, writer.scalar(last));
            writer.hand_back_if(when_set ? Condition::not_equal : Condition::equal);
        });
    }
}

}  // namespace

void add_scalar_recipes(Recipes& recipes) {
    add_bitwise(recipes, Width::word);
    add_bitwise(recipes, Width::pair);
    add_sums(recipes);
    add_compares_of_scalars(recipes);
    add_branches(recipes);
}

}  // namespace gfxsim
