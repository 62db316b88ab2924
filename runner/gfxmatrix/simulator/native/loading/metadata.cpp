#include "loading/metadata.h"

#include "loading/bundle.h"

namespace gfxsim {
namespace {

constexpr std::uint32_t metadata_note_type = 32;
constexpr std::uint32_t most_argument_bytes = 1 << 20;

// Reads values in their order and builds no tree: a library's metadata describes thousands of kernels.
class MessageReader {
  public:
    explicit MessageReader(Bytes bytes) : bytes_(bytes) {}

    std::uint32_t number() { return static_cast<std::uint32_t>(expect(Type::number)); }
    std::string_view text() { return take(expect(Type::text)).text(); }

    template <class Visit>
    void each_item(Visit visit) {
        for (std::uint64_t left = expect(Type::array); left > 0; --left) visit();
    }

    // `visit` gets each key. The values that it leaves unread are skipped.
    template <class Visit>
    void each_key(Visit visit) {
        for (std::uint64_t left = expect(Type::map); left > 0; --left) {
            const std::string_view key = text();
            const std::uint64_t before = position_;
            visit(key);
            if (position_ == before) skip();
        }
    }

  private:
    enum class Type { number, text, array, map };
    struct Head {
        Type type;
        std::uint64_t value;  // The number itself, or a length.
    };

    Bytes take(std::uint64_t length) {
        return bytes_.part(std::exchange(position_, position_ + length), length, "the metadata");
    }

    std::uint64_t big_endian(unsigned length) {
        std::uint64_t value = 0;
        for (const unsigned char byte : take(length).text()) value = value << 8 | byte;
        return value;
    }

    Head head() {
        const std::uint64_t tag = big_endian(1);
        if (tag < 0x80 || tag >= 0xe0) return {Type::number, tag};
        if (tag < 0x90) return {Type::map, tag - 0x80};
        if (tag < 0xa0) return {Type::array, tag - 0x90};
        if (tag < 0xc0) return {Type::text, tag - 0xa0};
        if (tag <= 0xc3) return {Type::number, tag == 0xc3};  // Nil, false and true.
        if (tag <= 0xc6) return {Type::text, big_endian(1 << (tag - 0xc4))};
        if (tag >= 0xca && tag <= 0xd3) return {Type::number, big_endian(1 << (tag & 3))};
        if (tag >= 0xde) return {Type::map, big_endian(2 << (tag - 0xde))};
        if (tag >= 0xdc) return {Type::array, big_endian(2 << (tag - 0xdc))};
        if (tag >= 0xd9) return {Type::text, big_endian(1 << (tag - 0xd9))};
        throw DamagedCode("the metadata holds a value of an unknown type");
    }

    std::uint64_t expect(Type type) {
        const Head found = head();
        if (found.type != type) throw DamagedCode("the metadata holds a value of the wrong type");
        return found.value;
    }

    void skip() {
        for (std::uint64_t left = 1; left > 0; --left) {
            const auto [type, value] = head();
            if (type == Type::text) take(value);
            if (type == Type::array) left += value;
            if (type == Type::map) left += 2 * value;
        }
    }

    Bytes bytes_;
    std::uint64_t position_ = 0;
};

KernelArgument read_argument(MessageReader& reader) {
    KernelArgument argument;
    reader.each_key([&](std::string_view key) {
        if (key == ".value_kind") argument.kind = reader.text();
        if (key == ".offset") argument.offset = reader.number();
        if (key == ".size") argument.bytes = reader.number();
    });
    return argument;
}

KernelMetadata read_kernel(MessageReader& reader) {
    KernelMetadata kernel;
    reader.each_key([&](std::string_view key) {
        if (key == ".name") kernel.name = reader.text();
        if (key == ".symbol") kernel.descriptor_symbol = reader.text();
        if (key == ".args") reader.each_item([&] { kernel.arguments.push_back(read_argument(reader)); });
        if (key == ".kernarg_segment_size") kernel.argument_bytes = reader.number();
        if (key == ".max_flat_workgroup_size") kernel.max_threads = reader.number();
        if (key == ".vgpr_count") kernel.vector_registers = reader.number();
        if (key == ".uniform_work_group_size") kernel.needs_whole_workgroups = reader.number();
    });
    if (kernel.argument_bytes > most_argument_bytes) {
        throw DamagedCode("the arguments of " + kernel.name + " have an impossible size");
    }
    for (const KernelArgument& argument : kernel.arguments) {
        if (argument.kind.empty() ||
            std::uint64_t{argument.offset} + argument.bytes > kernel.argument_bytes) {
            throw DamagedCode("an argument of " + kernel.name + " has no kind or is out of bounds");
        }
    }
    return kernel;
}

}  // namespace

Metadata read_metadata(const ElfFile& file) {
    // One for each object that was linked in: rocBLAS assembles every kernel apart.
    const std::vector<Bytes> notes = file.notes("AMDGPU", metadata_note_type);
    if (notes.empty()) throw DamagedCode("it has no metadata");
    Metadata metadata;
    for (const Bytes& note : notes) {
        MessageReader reader(note);
        reader.each_key([&](std::string_view key) {
            if (key == "amdhsa.target") metadata.target = target_id_in(reader.text());
            if (key == "amdhsa.kernels")
                reader.each_item([&] { metadata.kernels.push_back(read_kernel(reader)); });
            if (key == "amdhsa.printf")
                reader.each_item([&] { metadata.printf_formats.emplace_back(reader.text()); });
        });
    }
    return metadata;
}

}  // namespace gfxsim
