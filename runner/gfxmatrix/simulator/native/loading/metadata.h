// What the compiler says of a code object's kernels, in a MessagePack note.
#pragma once

#include <string>
#include <vector>

#include "loading/elf_file.h"

namespace gfxsim {

struct KernelArgument {
    std::string kind;  // "by_value", "global_buffer", "hidden_block_count_x"
    std::uint32_t offset = 0;
    std::uint32_t bytes = 0;

    bool is_hidden() const { return kind.starts_with("hidden_"); }
};

struct KernelMetadata {
    std::string name;
    std::string descriptor_symbol;
    std::vector<KernelArgument> arguments;
    std::uint32_t argument_bytes = 0;
    std::uint32_t max_threads = 0;  // Its launch bounds.
    std::uint32_t vector_registers = 0;
    bool needs_whole_workgroups = false;
};

struct Metadata {
    std::string target;
    std::vector<KernelMetadata> kernels;
    std::vector<std::string> printf_formats;
};

Metadata read_metadata(const ElfFile&);

}  // namespace gfxsim
