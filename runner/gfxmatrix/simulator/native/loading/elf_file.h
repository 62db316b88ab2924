// The tables of a 64-bit ELF file.
#pragma once

#include <elf.h>

#include <optional>
#include <vector>

#include "loading/bytes.h"

namespace gfxsim {

class ElfFile {
  public:
    struct Symbol {
        std::string_view name;
        Elf64_Sym entry;
    };

    static bool begins(Bytes bytes) { return bytes.starts_with(ELFMAG); }

    // The bytes may go on past the file's end, and must outlive it.
    explicit ElfFile(Bytes);

    Bytes bytes() const { return bytes_; }
    const Elf64_Ehdr& header() const { return header_; }
    const std::vector<Elf64_Phdr>& segments() const { return segments_; }
    const std::vector<Elf64_Shdr>& sections() const { return sections_; }

    Bytes contents(const Elf64_Phdr& segment) const;
    Bytes contents(const Elf64_Shdr& section) const;
    std::optional<Bytes> section_named(std::string_view) const;
    std::vector<Bytes> notes(std::string_view owner, std::uint32_t type) const;
    // Of SHT_SYMTAB or SHT_DYNSYM, in the table's order.
    std::vector<Symbol> symbols(std::uint32_t table_type) const;

  private:
    Bytes string_table(std::uint32_t index) const;

    Bytes bytes_;
    Elf64_Ehdr header_;
    std::vector<Elf64_Phdr> segments_;
    std::vector<Elf64_Shdr> sections_;
};

template <class Row>
std::vector<Row> rows_of(Bytes table) {
    std::vector<Row> rows(table.size() / sizeof(Row));
    if (!rows.empty()) std::memcpy(rows.data(), table.data(), rows.size() * sizeof(Row));
    return rows;
}

}  // namespace gfxsim
