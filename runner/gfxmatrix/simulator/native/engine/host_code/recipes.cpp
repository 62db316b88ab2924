#include "recipes.h"

namespace gfxsim {

Recipes::Recipes(const InstructionSet& instruction_set) : instruction_set_(instruction_set) {
    add_vector_recipes(*this);
    add_scalar_recipes(*this);
}

void Recipes::vector(const std::string& name, Strip::Recipe recipe) {
    add(instruction_set_.find(name)->operation.handler,
        [recipe = std::move(recipe)](CodeWriter& writer, const Step* step) {
            Strip::write(writer, StepWith<LaneOperands>::of(step), recipe);
        });
}

void Recipes::scalar(const std::string& name,
                     std::function<void(CodeWriter&, const ScalarOperands&)> recipe) {
    add(instruction_set_.find(name)->operation.handler,
        [recipe = std::move(recipe)](CodeWriter& writer, const Step* step) {
            writer.write_spreads();
            recipe(writer, StepWith<ScalarOperands>::of(step));
        });
}

}  // namespace gfxsim
