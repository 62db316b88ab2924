// From instructions and symbols to the names that the programmer wrote.
#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "device/loaded_code.h"

namespace gfxsim {

struct SourceFrame {
    std::string function;
    std::string file;
    unsigned line;
    bool is_borrowed = false;  // The instruction has no line of its own, and this is a later one's.

    auto operator<=>(const SourceFrame& other) const {
        return std::tie(function, file, line) <=> std::tie(other.function, other.file, other.line);
    }
    bool operator==(const SourceFrame& other) const { return std::is_eq(*this <=> other); }
};

// The innermost inlined function first, and empty where the build has no line tables.
using SourceStack = std::vector<SourceFrame>;

// Starts the toolchain's symbolizer, so ask for all addresses at once.
std::map<Address, SourceStack> source_of(const LoadedCode&, const std::set<Address>& pcs);

// The same for the return addresses of a call in the host's code. Without line tables, a frame has the
// name of its program or library.
SourceStack host_source_of(const std::vector<void*>& callers);

// Indented lines, each after a line break.
std::string describe(const SourceStack&);

// "scale<float>", from the mangled name of "void scale<float>(float*, int)".
std::string readable_name(const std::string& symbol);

}  // namespace gfxsim
