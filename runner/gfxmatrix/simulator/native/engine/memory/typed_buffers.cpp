// Buffer loads that convert from the format that the descriptor names. Linear textures are read with these.
#include <algorithm>

#include "../program.h"
#include "access.h"

namespace gfxsim {
namespace {

// gfx9's numbers.
enum class Number : u8 { unorm, snorm, uscaled, sscaled, uint, sint, floating = 7 };

struct Layout {
    u8 bits, channels;
    u8 gfx9_data_format;
    u8 gfx10_uint_format,
        gfx11_uint_format;  // A layout's other numbers stand around this one, without a gap.
};

constexpr Layout layouts[] = {
    {8, 1, 1, 5, 5},     {8, 2, 3, 18, 18},  {8, 4, 10, 60, 46},  {16, 1, 2, 11, 11},  {16, 2, 5, 27, 27},
    {16, 4, 12, 69, 55}, {32, 1, 4, 20, 20}, {32, 2, 11, 62, 48}, {32, 3, 13, 72, 58}, {32, 4, 14, 75, 61}};

struct Format {
    Layout layout;
    Number number;
};

std::optional<Format> format_of(const BufferDescriptor& buffer) {
    const int field = buffer.words[3] >> 12 & (buffer.family >= Family::gfx11 ? 63 : 127);
    for (const Layout& layout : layouts) {
        int number = field & 7;
        if (buffer.family >= Family::gfx10) {
            number = 4 + field -
                     (buffer.family == Family::gfx10 ? layout.gfx10_uint_format : layout.gfx11_uint_format);
            number += number >= 6;
        } else if (field >> 3 != layout.gfx9_data_format) {
            continue;
        }
        const int first = layout.bits == 32 ? 4 : 0, last = layout.bits == 8 ? 5 : 7;
        if (number >= first && number <= last && number != 6) return Format{layout, Number(number)};
    }
    return std::nullopt;
}

u32 converted(u32 raw, Format format) {
    const unsigned unused = 32 - format.layout.bits;
    const i32 as_signed = i32(raw << unused) >> unused;
    const u32 largest = ~0u >> unused;
    switch (format.number) {
        case Number::unorm:
            return std::bit_cast<u32>(f32(raw) / f32(largest));
        case Number::snorm:
            return std::bit_cast<u32>(std::max(f32(as_signed) / f32(largest / 2), -1.0f));
        case Number::uscaled:
            return std::bit_cast<u32>(f32(raw));
        case Number::sscaled:
            return std::bit_cast<u32>(f32(as_signed));
        case Number::sint:
            return u32(as_signed);
        case Number::floating:
            return unused ? std::bit_cast<u32>(widen(f16{u16(raw)})) : raw;
        case Number::uint:
            break;
    }
    return raw;
}

void load_texels(Wave& wave, Access access, unsigned components) {
    const BufferDescriptor buffer(wave, access.descriptor);
    const std::optional<Format> format = format_of(buffer);
    if (!format)
        throw WaveFault{Fault::Kind::unsupported, "the simulator lacks this buffer's format", access.site};
    const unsigned channel_bytes = format->layout.bits / 8;
    access.bytes = u8(channel_bytes * format->layout.channels);
    const bool is_integer = format->number == Number::uint || format->number == Number::sint;
    const u32 one = is_integer ? 1 : std::bit_cast<u32>(1.0f);

    for_each_lane(wave.exec(), [&](unsigned lane) {
        std::byte texel[16]{};
        access.read(wave, lane, texel);
        // What the descriptor's selectors choose from: 0, 1, and from 4 on the channels.
        u32 choices[8] = {0, one, 0, 0, 0, 0, 0, one};
        for (unsigned channel = 0; channel < format->layout.channels; ++channel) {
            u32 raw = 0;
            std::memcpy(&raw, texel + channel * channel_bytes, channel_bytes);
            choices[4 + channel] = converted(raw, *format);
        }
        for (unsigned component = 0; component < components; ++component) {
            wave.write(access.data)[component * wave.size + lane] =
                choices[buffer.words[3] >> 3 * component & 7];
        }
    });
}

}  // namespace

void define_typed_buffers(InstructionSet& set) {
    set.custom(with_affixes("buffer_load_format_", "x xy xyz xyzw"), [](Translator& t, const Definition&) {
        Access access = decode_access(t, Segment::buffer, Access::Kind::load, 1, 1, 0);
        access.data = t.vector_destination(t.operand(0));
        t.note(access);
        t.emit(
            [access, components = t.operand(0).count](Wave& wave) { load_texels(wave, access, components); });
    });
}

}  // namespace gfxsim
