#include "loading/code_object.h"

#include <algorithm>

namespace gfxsim {
namespace {

constexpr std::uint64_t largest_image = 1ull << 36;
constexpr std::uint64_t image_spacing = 1 << 20;
constexpr std::uint64_t descriptor_bytes = 64;
enum class Relocation : std::uint32_t { none = 0, low32 = 1, high32 = 2, absolute = 3, relative = 13 };

void check_header(const Elf64_Ehdr& header) {
    if (header.e_machine != EM_AMDGPU) throw DamagedCode("it is not for an AMD GPU");
    if (header.e_type != ET_DYN) throw DamagedCode("it is not linked");
    const int version = header.e_ident[EI_ABIVERSION] + 2;
    if (version < 4 || version > 6)
        throw UnsupportedCode("code objects of version " + std::to_string(version));
}

}  // namespace

CodeObject::CodeObject(Bytes bytes) {
    const ElfFile file(bytes);
    check_header(file.header());
    lay_out(file);
    relocate(file);
    read_symbols(file);
    Metadata metadata = read_metadata(file);
    target_ = std::move(metadata.target);
    printf_formats_ = std::move(metadata.printf_formats);
    for (KernelMetadata& kernel : metadata.kernels) add_kernel(std::move(kernel));
    if (file.section_named(".debug_line")) debug_file_ = file.bytes().text();
}

void CodeObject::lay_out(const ElfFile& file) {
    std::vector<Elf64_Phdr> loaded;
    std::uint64_t end = 0;
    for (const Elf64_Phdr& segment : file.segments()) {
        if (segment.p_type != PT_LOAD || segment.p_memsz == 0) continue;
        if (segment.p_vaddr < end || segment.p_filesz > segment.p_memsz ||
            std::max(segment.p_vaddr, segment.p_memsz) > largest_image) {
            throw DamagedCode("a segment has an impossible place or size");
        }
        end = segment.p_vaddr + segment.p_memsz;
        loaded.push_back(segment);
    }
    if (loaded.empty()) throw DamagedCode("it has nothing to load");
    // Below 2^47, which gfx12 code takes for a sign and aarch64 would hand out. And the same in every run.
    static Address next_image = 0x1800'0000'0000;
    image_ = Pages(end, next_image);
    next_image += round_up(end, image_spacing) + image_spacing;
    for (const Elf64_Phdr& segment : loaded) {
        std::ranges::copy(file.contents(segment).text(), image_.characters() + segment.p_vaddr);
        const bool writable = segment.p_flags & PF_W;
        const auto kind = writable ? Allocation::Kind::variable : Allocation::Kind::code;
        segments_.push_back({image_.address() + segment.p_vaddr, segment.p_memsz, kind, writable});
        if (segment.p_flags & PF_X) {
            executable_segments_.emplace_back(image_.characters() + segment.p_vaddr, segment.p_memsz);
        }
    }
}

void CodeObject::relocate(const ElfFile& file) {
    const std::vector<ElfFile::Symbol> symbols = file.symbols(SHT_DYNSYM);
    const auto value_of = [&](std::uint64_t index) -> Address {
        if (index >= symbols.size()) throw DamagedCode("a relocation names no symbol");
        const auto& [name, entry] = symbols[index];
        if (entry.st_shndx == SHN_ABS) return entry.st_value;
        if (entry.st_shndx != SHN_UNDEF) return image_.address() + entry.st_value;
        if (ELF64_ST_BIND(entry.st_info) == STB_WEAK) return 0;
        throw DamagedCode("the symbol " + std::string(name) + " is undefined");
    };
    for (const Elf64_Shdr& section : file.sections()) {
        if (section.sh_type != SHT_RELA || !(section.sh_flags & SHF_ALLOC)) continue;
        for (const Elf64_Rela& entry : rows_of<Elf64_Rela>(file.contents(section))) {
            const auto type = static_cast<Relocation>(ELF64_R_TYPE(entry.r_info));
            if (type == Relocation::none) continue;
            if (type > Relocation::absolute && type != Relocation::relative) {
                throw DamagedCode("a relocation has the unknown type " +
                                  std::to_string(ELF64_R_TYPE(entry.r_info)));
            }
            Address value =
                type == Relocation::relative ? image_.address() : value_of(ELF64_R_SYM(entry.r_info));
            value += entry.r_addend;
            if (type == Relocation::high32) value >>= 32;
            const std::size_t width = type < Relocation::absolute ? 4 : 8;
            Bytes(image_).part(entry.r_offset, width, "a relocation");
            std::memcpy(image_.characters() + entry.r_offset, &value, width);
        }
    }
}

void CodeObject::read_symbols(const ElfFile& file) {
    for (const std::uint32_t table : {SHT_DYNSYM, SHT_SYMTAB}) {
        for (const auto& [name, entry] : file.symbols(table)) {
            const int type = ELF64_ST_TYPE(entry.st_info);
            if (entry.st_shndx == SHN_UNDEF || entry.st_shndx >= SHN_LORESERVE) continue;
            if (type != STT_FUNC && type != STT_OBJECT) continue;
            Bytes(image_).part(entry.st_value, entry.st_size, "a symbol");
            const Address address = image_.address() + entry.st_value;
            if (type == STT_FUNC) {
                function_ends_[address] = address + entry.st_size;
            } else {
                variables_.emplace(name, Variable{address, entry.st_size});
            }
        }
    }
}

void CodeObject::add_kernel(KernelMetadata metadata) {
    const Variable* symbol = variable(metadata.descriptor_symbol);
    if (!symbol || symbol->bytes != descriptor_bytes || symbol->address % descriptor_bytes != 0) {
        throw DamagedCode("the kernel " + metadata.name + " has no descriptor");
    }
    const Bytes descriptor(reinterpret_cast<const void*>(symbol->address), descriptor_bytes);
    const char* what = "a kernel descriptor";
    if (instructions_from(symbol->address + descriptor.read<std::uint64_t>(16, what)).size() == 0) {
        throw DamagedCode("the kernel " + metadata.name + " starts outside the code");
    }
    const std::string name = metadata.name;
    kernels_.emplace(
        name, Kernel{std::move(metadata), this, symbol->address, descriptor.read<std::uint32_t>(0, what),
                     descriptor.read<std::uint32_t>(4, what)});
}

const Kernel* CodeObject::kernel(const std::string& name) const {
    const auto found = kernels_.find(name);
    return found == kernels_.end() ? nullptr : &found->second;
}

const Variable* CodeObject::variable(const std::string& name) const {
    const auto found = variables_.find(name);
    return found == variables_.end() ? nullptr : &found->second;
}

Bytes CodeObject::instructions_from(Address pc) const {
    for (const Bytes& segment : executable_segments_) {
        const Address begin = reinterpret_cast<Address>(segment.data());
        if (pc < begin || pc - begin >= segment.size() || pc % 4 != 0) continue;
        // Where symbols were stripped, the next function that has one is the limit.
        Address end = begin + segment.size();
        auto next = function_ends_.upper_bound(pc);
        if (next != function_ends_.end()) end = std::min(end, next->first);
        if (next != function_ends_.begin() && pc < (--next)->second) end = std::min(end, next->second);
        return {reinterpret_cast<const void*>(pc), end - pc};
    }
    return {};
}

}  // namespace gfxsim
