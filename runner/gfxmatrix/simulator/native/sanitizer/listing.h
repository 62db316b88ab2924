// The code around a load or an atomic. An atomic load is often the same instruction as a plain one, and only
// what it stands in tells them apart.
#pragma once

#include "engine/program.h"

namespace gfxsim::sanitizer {

// Whether `text` has, or starts with, any of the space-separated words.
bool mentions(std::string_view text, std::string_view words);
bool starts_with_any(std::string_view text, std::string_view words);

class Listing {
  public:
    Listing(Program&, Mode, const Site& access);

    bool polls() const;
    bool stores_back() const;

  private:
    struct Line {
        const Site* site;
        Instruction instruction;
    };

    bool loops_in_place(std::size_t access) const;
    bool changes(const Operand&, std::size_t first, std::size_t last) const;

    std::vector<Line> lines_;
    std::size_t access_;
};

}  // namespace gfxsim::sanitizer
