// The names and operands of vector loads and stores.
#include "../program.h"
#include "../row_steps.h"
#include "access.h"

namespace gfxsim {
namespace {

using Kind = Access::Kind;

constexpr Field whole{}, low_half{0, 16}, high_half{16, 16};

struct Shape {
    Kind kind;
    std::string_view names;     // Behind the segment's prefix: gfx11's, then the older one.
    std::string_view ds_names;  // The same behind ds_.
    u8 bytes;
    bool sign_extend = false;
    Field field = whole;
};

constexpr Shape shapes[] = {
    {Kind::load, "load_u8 load_ubyte", "load_u8 read_u8", 1},
    {Kind::load, "load_i8 load_sbyte", "load_i8 read_i8", 1, true},
    {Kind::load, "load_u16 load_ushort", "load_u16 read_u16", 2},
    {Kind::load, "load_i16 load_sshort", "load_i16 read_i16", 2, true},
    {Kind::load, "load_b32 load_dword", "load_b32 read_b32", 4},
    {Kind::load, "load_b64 load_dwordx2", "load_b64 read_b64", 8},
    {Kind::load, "load_b96 load_dwordx3", "load_b96 read_b96", 12},
    {Kind::load, "load_b128 load_dwordx4", "load_b128 read_b128", 16},
    {Kind::load, "load_d16_u8 load_ubyte_d16", "load_u8_d16 read_u8_d16", 1, false, low_half},
    {Kind::load, "load_d16_i8 load_sbyte_d16", "load_i8_d16 read_i8_d16", 1, true, low_half},
    {Kind::load, "load_d16_b16 load_short_d16", "load_u16_d16 read_u16_d16", 2, false, low_half},
    {Kind::load, "load_d16_hi_u8 load_ubyte_d16_hi", "load_u8_d16_hi read_u8_d16_hi", 1, false, high_half},
    {Kind::load, "load_d16_hi_i8 load_sbyte_d16_hi", "load_i8_d16_hi read_i8_d16_hi", 1, true, high_half},
    {Kind::load, "load_d16_hi_b16 load_short_d16_hi", "load_u16_d16_hi read_u16_d16_hi", 2, false, high_half},
    {Kind::store, "store_b8 store_byte", "store_b8 write_b8", 1},
    {Kind::store, "store_b16 store_short", "store_b16 write_b16", 2},
    {Kind::store, "store_b32 store_dword", "store_b32 write_b32", 4},
    {Kind::store, "store_b64 store_dwordx2", "store_b64 write_b64", 8},
    {Kind::store, "store_b96 store_dwordx3", "store_b96 write_b96", 12},
    {Kind::store, "store_b128 store_dwordx4", "store_b128 write_b128", 16},
    {Kind::store, "store_d16_hi_b8 store_byte_d16_hi", "store_b8_d16_hi write_b8_d16_hi", 1, false,
     high_half},
    {Kind::store, "store_d16_hi_b16 store_short_d16_hi", "store_b16_d16_hi write_b16_d16_hi", 2, false,
     high_half},
};

// The lanes' values go to LDS at m0, side by side, and to no register.
void translate_load_to_lds(Translator& t, Segment segment, const Shape& shape) {
    Access load = decode_access(t, segment, Kind::load, shape.bytes, 0, 0);
    load.data = t.temporary(4);
    emit_load(t, load, shape.sign_extend);

    const Rows addresses = t.temporary(1);
    emit_lds_addresses(t, addresses, shape.bytes);
    emit_store(t, {load.site,
                   {},
                   addresses,
                   t.constant(0),
                   load.offset,
                   0,
                   load.data,
                   Segment::ds,
                   Kind::store,
                   std::max<u8>(shape.bytes, 4),
                   0,
                   false,
                   false});
}

void translate_load(Translator& t, Segment segment, const Shape& shape) {
    Access access = decode_access(t, segment, Kind::load, shape.bytes, 1, 0);
    const Rows destination = t.vector_destination(t.operand(0));
    access.data = shape.field.bits == 32 ? destination : t.temporary(1);
    emit_load(t, access, shape.sign_extend);
    if (access.data == destination) return;
    const bool keeps = t.program().instruction_set().loads_keep_other_half();
    emit_insert(t, destination, access.data, shape.field, keeps ? Surround::preserve : Surround::zero,
                sgpr::exec);
}

void translate_store(Translator& t, Segment segment, const Shape& shape) {
    const bool data_first = segment == Segment::buffer;
    Access access = decode_access(t, segment, Kind::store, shape.bytes, data_first, !data_first);
    access.data = t.vector_source(t.operand(!data_first));
    if (shape.field.bits != 32) access.data = emit_extract(t, access.data, shape.field, false);
    emit_store(t, access);
}

void translate_transfer(Translator& t, const Definition& definition) {
    const auto variant = std::bit_cast<MemoryVariant>(definition.variant);
    const Shape& shape = shapes[variant.row];
    if (variant.option || t.modifiers().take_flag("lds"))
        return translate_load_to_lds(t, variant.segment, shape);
    (shape.kind == Kind::load ? translate_load : translate_store)(t, variant.segment, shape);
}

// LDS instructions with two addresses. The variant is how many elements a unit of their offsets is.
template <Kind kind, unsigned bytes>
void translate_two(Translator& t, const Definition& definition) {
    constexpr unsigned rows = bytes / 4;
    Access first = decode_access(t, Segment::ds, kind, bytes, kind == Kind::load, 2), second = first;
    first.offset = i32(t.modifiers().take_number("offset0").value_or(0) * definition.variant * bytes);
    second.offset = i32(t.modifiers().take_number("offset1").value_or(0) * definition.variant * bytes);
    first.data = kind == Kind::load ? t.vector_destination(t.operand(0)) : t.vector_source(t.operand(1));
    second.data = kind == Kind::load ? t.after(first.data, rows) : t.vector_source(t.operand(2));

    const auto emit = [&](const Access& access) {
        kind == Kind::load ? emit_load(t, access, false) : emit_store(t, access);
    };
    if (second.offset == first.offset + i32(bytes) && second.data == t.after(first.data, rows)) {
        first.bytes *= 2;
        return emit(first);
    }
    const bool overwrites_address = first.low == first.data || first.low == t.after(first.data, rows - 1);
    if (kind == Kind::load && overwrites_address) std::swap(first, second);
    emit(first);
    emit(second);
}

template <unsigned bytes>
void define_two_addresses(InstructionSet& set, std::string_view type) {
    set.custom(with_affixes("ds_", "load_2addr read2", type), translate_two<Kind::load, bytes>, 1);
    set.custom(with_affixes("ds_", "store_2addr write2", type), translate_two<Kind::store, bytes>, 1);
    set.custom(with_affixes("ds_", "load_2addr_stride64 read2st64", type), translate_two<Kind::load, bytes>,
               64);
    set.custom(with_affixes("ds_", "store_2addr_stride64 write2st64", type),
               translate_two<Kind::store, bytes>, 64);
}

}  // namespace

void emit_lds_addresses(Translator& t, Rows to, unsigned bytes) {
    t.emit([to, stride = bytes > 4 ? 16u : 4u](Wave& wave) {
        compute_row(wave, wave.write(to),
                    [&](std::size_t lane) { return wave.scalars[sgpr::m0] + u32(lane) * stride; });
    });
}

void define_loads_and_stores(InstructionSet& set) {
    for (const auto& [segment, prefix] : segment_names) {
        for (u8 row = 0; row < std::size(shapes); ++row) {
            set.custom(
                with_affixes(prefix, segment == Segment::ds ? shapes[row].ds_names : shapes[row].names),
                translate_transfer, std::bit_cast<u32>(MemoryVariant{segment, row}));
        }
    }
    for (u8 row = 0; shapes[row].field.bits == 32; ++row) {
        const std::string_view names = shapes[row].names;
        set.custom(with_affixes("global_load_lds", names.substr(names.rfind('_'))), translate_transfer,
                   std::bit_cast<u32>(MemoryVariant{Segment::global, row, true}));
    }
    define_two_addresses<4>(set, "_b32");
    define_two_addresses<8>(set, "_b64");
}

}  // namespace gfxsim
