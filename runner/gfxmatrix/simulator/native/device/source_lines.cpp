#include "device/source_lines.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "device/configuration.h"

namespace gfxsim {
namespace {

// The symbolizer answers with a function and a "file:line:column" for each frame, then an empty line.
SourceStack read_stack(HelperProcess& symbolizer, const std::string& binary = "") {
    SourceStack stack;
    for (std::string function; !(function = symbolizer.receive_line().value_or("")).empty();) {
        std::string place = symbolizer.receive_line().value_or("");
        place = place.substr(0, place.rfind(':'));
        const std::size_t colon = place.rfind(':');
        const auto line = static_cast<unsigned>(std::strtoul(place.c_str() + (colon + 1), nullptr, 10));
        if (!place.starts_with("??") && (line || binary.empty())) {
            stack.push_back({readable_name(function), place.substr(0, colon), line});
        } else if (!binary.empty()) {
            stack.push_back({function == "??" ? "" : readable_name(function), binary, 0});
        }
    }
    return stack;
}

// What the compiler merged from several lines has line 0, as the start of a loop often does. Such an
// instruction takes the line of the next one that has any.
SourceStack stack_at(HelperProcess& symbolizer, Address address) {
    constexpr Address farthest = 512;
    SourceStack own;
    for (Address ahead = 0; ahead < farthest; ahead += 4) {
        symbolizer.send(std::to_string(address + ahead) + "\n");
        SourceStack stack = read_stack(symbolizer);
        if (ahead == 0) own = stack;
        if (stack.empty() || stack.back().function != own.back().function) break;
        stack.front().is_borrowed = ahead > 0;
        if (stack.front().line != 0) return stack;
    }
    return own;
}

void symbolize(const CodeObject& object, const std::vector<Address>& pcs,
               std::map<Address, SourceStack>& stacks) {
    const std::string& contents = object.debug_file();
    std::vector<std::string> command = symbolizer_command();
    if (contents.empty() || command.empty()) return;
    const int file = memfd_create("code object", MFD_CLOEXEC);
    if (write(file, contents.data(), contents.size()) == static_cast<ssize_t>(contents.size())) {
        command.insert(command.end(), {"--obj=/proc/self/fd/3", "--inlines", "--no-demangle"});
        HelperProcess symbolizer(command, file);
        for (const Address pc : pcs) stacks[pc] = stack_at(symbolizer, object.file_address(pc));
    }
    close(file);
}

// Behind a toolchain's loader, /proc/self/exe is that loader.
std::string own_program() {
    return getauxval(AT_BASE) ? std::filesystem::read_symlink("/proc/self/exe").string()
                              : program_invocation_name;
}

}  // namespace

std::map<Address, SourceStack> source_of(const LoadedCode& code, const std::set<Address>& pcs) {
    std::map<const CodeObject*, std::vector<Address>> by_object;
    std::map<Address, SourceStack> stacks;
    for (const Address pc : pcs) {
        stacks[pc] = {};
        if (const CodeObject* object = code.holding(pc)) by_object[object].push_back(pc);
    }
    for (const auto& [object, addresses] : by_object) symbolize(*object, addresses, stacks);
    return stacks;
}

SourceStack host_source_of(const std::vector<void*>& callers) {
    std::vector<std::string> command = symbolizer_command();
    if (command.empty()) return {};
    command.insert(command.end(), {"--inlines", "--no-demangle"});
    HelperProcess symbolizer(command);
    SourceStack stack;
    for (void* caller : callers) {
        Dl_info found{};
        link_map* object = nullptr;
        if (!dladdr1(caller, &found, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP)) continue;
        const std::string file = *object->l_name ? object->l_name : own_program();
        char offset[24];
        std::snprintf(offset, sizeof offset, "%#lx", reinterpret_cast<Address>(caller) - 1 - object->l_addr);
        symbolizer.send("\"" + file + "\" " + offset + "\n");
        for (const SourceFrame& frame : read_stack(symbolizer, file)) {
            if (frame.function.empty() && !stack.empty()) continue;
            stack.push_back(frame);
            if (frame.function.empty()) stack.back().function = std::string("its code at ") + offset;
            if (frame.function == "main" || frame.function.ends_with("::TestBody")) return stack;
        }
    }
    return stack;
}

std::string describe(const SourceStack& stack) {
    if (symbolizer_command().empty())
        return "\n    For the source line, add llvm-symbolizer to the toolchain.";
    if (stack.empty()) return "\n    For the source line, compile with -gline-tables-only.";
    std::string text;
    for (const SourceFrame& frame : stack) {
        text += text.empty() ? "\n    at " : "\n    inlined from ";
        text += frame.file + (frame.line ? ":" + std::to_string(frame.line) : "") + " in " + frame.function;
    }
    return text;
}

std::string readable_name(const std::string& symbol) {
    char* demangled =
        symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr) : nullptr;
    if (!demangled) return symbol;
    std::string name = demangled;
    std::free(demangled);
    // The parameters are the last parentheses.
    int depth = 0;
    for (std::size_t end = name.rfind(')') + 1; end-- > 0;) {
        depth += (name[end] == ')') - (name[end] == '(');
        if (depth > 0) continue;
        name.erase(end);
        break;
    }
    return name.starts_with("void ") ? name.substr(5) : name;
}

}  // namespace gfxsim
