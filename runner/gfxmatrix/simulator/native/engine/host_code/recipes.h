// Host code for the commonest steps. A recipe belongs to a handler, and must do exactly what that does.
#pragma once

#include <unordered_map>

#include "strip.h"

namespace gfxsim {

class Recipes {
  public:
    using Recipe = std::function<void(CodeWriter&, const Step*)>;

    explicit Recipes(const InstructionSet&);

    const Recipe* find(Handler handler) const {
        const auto found = by_handler_.find(handler);
        return found == by_handler_.end() ? nullptr : &found->second;
    }

    void add(Handler handler, Recipe recipe) { by_handler_.emplace(handler, std::move(recipe)); }
    // These two serve every instruction that shares the named one's function.
    void vector(const std::string& name, Strip::Recipe);
    void scalar(const std::string& name, std::function<void(CodeWriter&, const ScalarOperands&)>);

  private:
    const InstructionSet& instruction_set_;
    std::unordered_map<Handler, Recipe> by_handler_;
};

void add_vector_recipes(Recipes&);
void add_scalar_recipes(Recipes&);

}  // namespace gfxsim
