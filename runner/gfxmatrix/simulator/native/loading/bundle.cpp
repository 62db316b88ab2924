#include "loading/bundle.h"

#include <dlfcn.h>

#include <algorithm>
#include <sstream>

namespace gfxsim {
namespace {

constexpr std::string_view plain_magic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr std::string_view compressed_magic = "CCOB";
constexpr std::uint64_t largest_bundle = 1ull << 36;
enum class Compression : std::uint16_t { zlib, zstd };

// Loaded on demand, because a machine that has these libraries seldom has their headers.
template <class Signature>
Signature* library_function(const char* library, const char* name) {
    void* handle = dlopen(library, RTLD_LAZY);
    void* function = handle ? dlsym(handle, name) : nullptr;
    if (!function) throw UnsupportedCode(std::string("compressed bundles without ") + library);
    return reinterpret_cast<Signature*>(function);
}

// These two fill `output` exactly, and return how much of the input that took.
std::size_t unpack_zlib(Bytes input, const Pages& output) {
    unsigned long written = output.size(), consumed = input.size();
    const auto uncompress =
        library_function<int(void*, unsigned long*, const void*, unsigned long*)>("libz.so.1", "uncompress2");
    if (uncompress(output.characters(), &written, input.data(), &consumed) != 0 || written != output.size()) {
        throw DamagedCode("the bundle's zlib stream is corrupt");
    }
    return consumed;
}

std::size_t unpack_zstd(Bytes input, const Pages& output) {
    using std::size_t;
    const char* library = "libzstd.so.1";
    const auto measure =
        library_function<size_t(const void*, size_t)>(library, "ZSTD_findFrameCompressedSize");
    const auto unpack =
        library_function<size_t(void*, size_t, const void*, size_t)>(library, "ZSTD_decompress");
    const size_t frame = measure(input.data(), input.size());  // Errors are huge numbers.
    if (frame > input.size() ||
        unpack(output.characters(), output.size(), input.data(), frame) != output.size()) {
        throw DamagedCode("the bundle's zstd stream is corrupt");
    }
    return frame;
}

// The processor, then the features.
std::vector<std::string> parts_of(const std::string& target_id) {
    std::vector<std::string> parts;
    std::istringstream stream(target_id + ":");
    for (std::string part; std::getline(stream, part, ':');) parts.push_back(part);
    return parts;
}

}  // namespace

bool Bundle::begins(Bytes bytes) {
    return bytes.starts_with(plain_magic) || bytes.starts_with(compressed_magic);
}

Bundle::Bundle(Bytes bytes) {
    if (bytes.starts_with(compressed_magic)) {
        decompress(bytes);
        read_entries(Bytes(decompressed_));
    } else {
        stored_size_ = read_entries(bytes);
    }
}

void Bundle::decompress(Bytes bytes) {
    const char* what = "the compressed bundle";
    const auto version = bytes.read<std::uint16_t>(4, what);
    std::uint64_t header = 0, size = 0;
    if (version == 1) {
        header = 20;
        size = bytes.read<std::uint32_t>(8, what);
    } else if (version == 2) {
        header = 24;
        size = bytes.read<std::uint32_t>(12, what);
    } else if (version == 3) {
        header = 32;
        size = bytes.read<std::uint64_t>(16, what);
    } else {
        throw UnsupportedCode("compressed bundles of version " + std::to_string(version));
    }
    if (size == 0 || size > largest_bundle)
        throw DamagedCode("the compressed bundle states an impossible size");
    const auto method = bytes.read<Compression>(6, what);
    if (method > Compression::zstd) throw DamagedCode("the bundle names an unknown compression");
    decompressed_ = Pages(size);
    const auto unpack = method == Compression::zlib ? unpack_zlib : unpack_zstd;
    stored_size_ = header + unpack(bytes.from(header, what), decompressed_);
}

std::size_t Bundle::read_entries(Bytes bytes) {
    if (!bytes.starts_with(plain_magic)) throw DamagedCode("it is neither an offload bundle nor an ELF file");
    const char* what = "the bundle's table";
    std::uint64_t position = plain_magic.size(), end = 0;
    const auto next = [&] { return bytes.read<std::uint64_t>(std::exchange(position, position + 8), what); };
    for (std::uint64_t left = next(); left > 0; --left) {
        const std::uint64_t offset = next(), size = next(), name_size = next();
        const std::string_view name = bytes.part(position, name_size, what).text();
        if (name.empty()) throw DamagedCode("an entry of the bundle has no name");
        position += name_size;
        const Bytes code = bytes.part(offset, size, "a code object of the bundle");
        end = std::max(end, offset + size);
        if (!name.starts_with("host")) entries_.push_back({target_id_in(name), code});
    }
    return std::max(end, position);
}

std::string target_id_in(std::string_view name) {
    const std::size_t processor = name.find("gfx");
    return std::string(name.substr(processor != name.npos ? processor : name.rfind('-') + 1));
}

const Bundle::Entry* best_entry(const std::vector<Bundle::Entry>& entries, const std::string& device,
                                const std::string& generic_target) {
    const std::vector<std::string> offered = parts_of(device);
    const auto is_offered = [&](const std::string& part) { return std::ranges::count(offered, part) > 0; };
    const Bundle::Entry* generic = nullptr;
    for (const Bundle::Entry& entry : entries) {
        const std::vector<std::string> needed = parts_of(entry.target);
        if (!std::all_of(needed.begin() + 1, needed.end(), is_offered)) continue;
        if (needed[0] == offered[0]) return &entry;
        if (!generic_target.empty() && needed[0] == generic_target) generic = &entry;
    }
    return generic;
}

}  // namespace gfxsim
