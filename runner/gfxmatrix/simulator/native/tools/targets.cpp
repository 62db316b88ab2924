// gfxsim-targets FILE: prints the target of each code object in a program, library, bundle or code object.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstdio>

#include "loading/bundle.h"
#include "loading/metadata.h"

namespace {

using namespace gfxsim;

// The linker joins the bundles of all source files, with zeros between them.
void print_bundles(Bytes bytes) {
    for (std::size_t start; (start = bytes.text().find_first_not_of('\0')) != std::string_view::npos;) {
        const Bundle bundle(bytes.from(start, "a bundle"));
        for (const Bundle::Entry& entry : bundle.entries()) std::puts(entry.target.c_str());
        bytes = bytes.from(start + bundle.stored_size(), "a bundle");
    }
}

void print_targets(Bytes bytes) {
    if (Bundle::begins(bytes)) return print_bundles(bytes);
    if (!ElfFile::begins(bytes)) return;
    const ElfFile file(bytes);
    if (file.header().e_machine == EM_AMDGPU) {
        std::puts(read_metadata(file).target.c_str());
    } else if (const std::optional<Bytes> bundles = file.section_named(".hip_fatbin")) {
        print_bundles(*bundles);
    }
}

}  // namespace

int main(int count, char** arguments) try {
    if (count != 2) throw std::runtime_error("usage: gfxsim-targets FILE");
    struct stat status;
    const int file = open(arguments[1], O_RDONLY);
    if (file < 0 || fstat(file, &status) != 0) throw std::runtime_error(std::strerror(errno));
    if (status.st_size == 0) return 0;
    const void* data = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (data == MAP_FAILED) throw std::runtime_error(std::strerror(errno));
    print_targets(Bytes(data, status.st_size));
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
