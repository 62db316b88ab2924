// A code object, laid out in memory and relocated.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/engine.h"
#include "engine/pages.h"
#include "loading/metadata.h"

namespace gfxsim {

class CodeObject;

struct Kernel : KernelMetadata {
    const CodeObject* code_object;
    Address descriptor;
    std::uint32_t static_lds_bytes;
    std::uint32_t scratch_bytes_per_lane;
};

struct Variable {
    Address address;
    std::uint64_t bytes;
};

class CodeObject {
  public:
    // Throws DamagedCode or UnsupportedCode. It keeps no reference to the bytes.
    explicit CodeObject(Bytes);
    CodeObject(const CodeObject&) = delete;

    const std::string& target() const { return target_; }
    const std::vector<Allocation>& segments() const { return segments_; }
    const std::vector<std::string>& printf_formats() const { return printf_formats_; }
    const std::unordered_map<std::string, Kernel>& kernels() const { return kernels_; }
    const Kernel* kernel(const std::string& name) const;
    const Variable* variable(const std::string& name) const;

    // From `pc` to the end of its function; empty if `pc` is not in this object's instructions.
    Bytes instructions_from(Address pc) const;

    // The whole file if it has line tables, and else nothing.
    const std::string& debug_file() const { return debug_file_; }
    std::uint64_t file_address(Address address) const { return address - image_.address(); }

  private:
    void lay_out(const ElfFile&);
    void relocate(const ElfFile&);
    void read_symbols(const ElfFile&);
    void add_kernel(KernelMetadata);

    Pages image_;
    std::string target_;
    std::vector<Allocation> segments_;
    std::vector<Bytes> executable_segments_;
    std::map<Address, Address> function_ends_;
    std::unordered_map<std::string, Variable> variables_;
    std::unordered_map<std::string, Kernel> kernels_;
    std::vector<std::string> printf_formats_;
    std::string debug_file_;
};

}  // namespace gfxsim
