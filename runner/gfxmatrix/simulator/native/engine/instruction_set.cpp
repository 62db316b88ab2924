#include "instruction_set.h"

#include <deque>
#include <unordered_map>

namespace gfxsim {

struct InstructionSet::Table {
    std::deque<Definition> definitions;
    std::deque<std::string> names;
    std::unordered_map<std::string_view, const Definition*> by_name{4096};
};

InstructionSet::InstructionSet(const Target& target)
    : family_(target.family), has_sram_ecc_(target.has_sram_ecc), table_(std::make_unique<Table>()) {
    for (const auto define : {define_arithmetic, define_scalar_integers, define_control,
                              define_hardware_registers, define_moves, define_cross_lane, define_memory}) {
        define(*this);
    }
}

InstructionSet::~InstructionSet() = default;

const Definition* InstructionSet::find(std::string_view name) const {
    const auto found = table_->by_name.find(name);
    return found == table_->by_name.end() ? nullptr : found->second;
}

Definition& InstructionSet::custom(std::string_view names, void (*translate)(Translator&, const Definition&),
                                   u32 variant) {
    Definition& definition = add(names, translate, {});
    definition.variant = variant;
    return definition;
}

Definition& InstructionSet::add(std::string_view names, void (*translate)(Translator&, const Definition&),
                                const Operation& operation) {
    Definition& definition = table_->definitions.emplace_back();
    definition.translate = translate;
    definition.operation = operation;
    for (std::string_view rest = table_->names.emplace_back(names); !rest.empty();) {
        const std::string_view name = rest.substr(0, rest.find(' '));
        rest.remove_prefix(std::min(name.size() + 1, rest.size()));
        if (!table_->by_name.emplace(name, &definition).second) {
            throw std::logic_error(std::string(name) + " is defined twice");
        }
    }
    return definition;
}

std::string with_affixes(std::string_view prefix, std::string_view stems, std::string_view suffix) {
    std::string names(prefix);
    for (const char c : stems) {
        c == ' ' ? names.append(suffix).append(" ").append(prefix) : names += c;
    }
    return names += suffix;
}

}  // namespace gfxsim
