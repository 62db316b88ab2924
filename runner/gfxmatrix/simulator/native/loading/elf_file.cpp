#include "loading/elf_file.h"

#include <algorithm>

namespace gfxsim {

ElfFile::ElfFile(Bytes bytes) : bytes_(bytes), header_(bytes.read<Elf64_Ehdr>(0, "the ELF header")) {
    if (!begins(bytes) || header_.e_ident[EI_CLASS] != ELFCLASS64)
        throw DamagedCode("it is no 64-bit ELF file");
    const char* end = bytes.data() + sizeof header_;
    const auto reach = [&](Bytes part) {
        end = std::max(end, part.data() + part.size());
        return part;
    };
    segments_ = rows_of<Elf64_Phdr>(
        reach(bytes.part(header_.e_phoff, header_.e_phnum * sizeof(Elf64_Phdr), "the table of segments")));
    sections_ = rows_of<Elf64_Shdr>(
        reach(bytes.part(header_.e_shoff, header_.e_shnum * sizeof(Elf64_Shdr), "the table of sections")));
    for (const Elf64_Phdr& segment : segments_) reach(contents(segment));
    for (const Elf64_Shdr& section : sections_) reach(contents(section));
    bytes_ = Bytes(bytes.data(), end - bytes.data());
}

Bytes ElfFile::contents(const Elf64_Phdr& segment) const {
    return bytes_.part(segment.p_filesz ? segment.p_offset : 0, segment.p_filesz, "a segment");
}

Bytes ElfFile::contents(const Elf64_Shdr& section) const {
    if (section.sh_type == SHT_NOBITS) return Bytes(bytes_.data(), 0);
    return bytes_.part(section.sh_offset, section.sh_size, "a section");
}

Bytes ElfFile::string_table(std::uint32_t index) const {
    if (index >= sections_.size()) throw DamagedCode("a table of names is missing");
    return contents(sections_[index]);
}

std::optional<Bytes> ElfFile::section_named(std::string_view name) const {
    for (const Elf64_Shdr& section : sections_) {
        if (string_table(header_.e_shstrndx).c_string(section.sh_name, "a section's name") == name) {
            return contents(section);
        }
    }
    return std::nullopt;
}

std::vector<Bytes> ElfFile::notes(std::string_view owner, std::uint32_t type) const {
    std::vector<Bytes> found;
    for (const Elf64_Phdr& segment : segments_) {
        if (segment.p_type != PT_NOTE) continue;
        const Bytes notes = contents(segment);
        for (std::uint64_t position = 0; position < notes.size();) {
            const auto note = notes.read<Elf64_Nhdr>(position, "a note");
            const std::uint64_t name = position + sizeof note, body = name + round_up(note.n_namesz, 4);
            if (note.n_type == type && notes.part(name, note.n_namesz, "a note").starts_with(owner)) {
                found.push_back(notes.part(body, note.n_descsz, "a note"));
            }
            position = body + round_up(note.n_descsz, 4);
        }
    }
    return found;
}

std::vector<ElfFile::Symbol> ElfFile::symbols(std::uint32_t table_type) const {
    std::vector<Symbol> found;
    const auto table = std::ranges::find(sections_, table_type, &Elf64_Shdr::sh_type);
    if (table == sections_.end()) return found;
    const Bytes names = string_table(table->sh_link);
    for (const Elf64_Sym& entry : rows_of<Elf64_Sym>(contents(*table))) {
        found.push_back({names.c_string(entry.st_name, "a symbol's name"), entry});
    }
    return found;
}

}  // namespace gfxsim
