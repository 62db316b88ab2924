// Texture objects over linear memory. tex1Dfetch reads them through a buffer resource descriptor.
#include "hip/streams.h"

namespace gfxsim {
namespace {

using BufferDescriptor = std::array<std::uint32_t, 4>;

struct Texture {
    ~Texture() { device().release(address_of(words)); }

    alignas(
        16) std::uint32_t words[HIP_TEXTURE_OBJECT_SIZE_DWORD];  // First, since the handle points to them.
    hipResourceDesc resource;
    hipTextureDesc sampling;
};

using Textures = Handles<Texture, hipTextureObject_t>;

// The hardware's numbers. On RDNA a layout's formats stand in a row, in this order but without the gaps.
enum class NumberFormat : std::uint32_t { unorm = 0, snorm = 1, uint = 4, sint = 5, floating = 7 };

struct ChannelLayout {
    int bits, channels;
    std::uint32_t gfx9_data_format, gfx10_uint_format, gfx11_uint_format;
};

constexpr ChannelLayout channel_layouts[] = {
    {8, 1, 1, 5, 5},     {8, 2, 3, 18, 18},  {8, 4, 10, 60, 46},  {16, 1, 2, 11, 11},  {16, 2, 5, 27, 27},
    {16, 4, 12, 69, 55}, {32, 1, 4, 20, 20}, {32, 2, 11, 62, 48}, {32, 4, 14, 75, 61},
};

const ChannelLayout& channel_layout_of(const hipChannelFormatDesc& format) {
    for (const ChannelLayout& layout : channel_layouts) {
        const auto bits = [&](int channel) { return channel < layout.channels ? layout.bits : 0; };
        if (format.x == bits(0) && format.y == bits(1) && format.z == bits(2) && format.w == bits(3))
            return layout;
    }
    throw Refusal{hipErrorInvalidValue};
}

NumberFormat number_format_of(const hipChannelFormatDesc& format, const hipTextureDesc& sampling) {
    require(format.f != hipChannelFormatKindNone && (format.f != hipChannelFormatKindFloat || format.x > 8));
    if (format.f == hipChannelFormatKindFloat) return NumberFormat::floating;
    const bool normalized = sampling.readMode == hipReadModeNormalizedFloat && format.x < 32;
    if (format.f == hipChannelFormatKindSigned) return normalized ? NumberFormat::snorm : NumberFormat::sint;
    return normalized ? NumberFormat::unorm : NumberFormat::uint;
}

std::uint32_t format_bits(const ChannelLayout& layout, NumberFormat number_format) {
    const Family family = configuration().target.family;
    const auto number = static_cast<std::uint32_t>(number_format);
    if (family < Family::gfx10) return number << 12 | layout.gfx9_data_format << 15;
    const std::uint32_t uint_format =
        family == Family::gfx10 ? layout.gfx10_uint_format : layout.gfx11_uint_format;
    return (uint_format + std::min(number, 6u) - static_cast<std::uint32_t>(NumberFormat::uint)) << 12;
}

BufferDescriptor buffer_descriptor(const hipResourceDesc& resource, const hipTextureDesc& sampling) {
    const auto& linear = resource.res.linear;
    const Address begin = address_of(linear.devPtr);
    const Block* block = device().block_at(begin);
    require(block && linear.sizeInBytes > 0 && block->holds(begin, linear.sizeInBytes));
    const ChannelLayout& layout = channel_layout_of(linear.desc);
    const std::uint32_t stride = layout.bits / 8 * layout.channels;
    // A channel that the texture lacks reads as 0, and a missing alpha as 1.
    constexpr std::uint32_t first_channel = 4;
    std::uint32_t selectors = 0;
    for (int channel = 0; channel < 4; ++channel) {
        selectors |= (channel < layout.channels ? first_channel + channel : channel == 3) << 3 * channel;
    }
    return {static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(begin >> 32) | stride << 16,
            static_cast<std::uint32_t>(linear.sizeInBytes / stride),
            selectors | format_bits(layout, number_format_of(linear.desc, sampling))};
}

}  // namespace
}  // namespace gfxsim

using namespace gfxsim;

hipChannelFormatDesc hipCreateChannelDesc(int x, int y, int z, int w, hipChannelFormatKind kind) {
    return {x, y, z, w, kind};
}

hipError_t hipCreateTextureObject(hipTextureObject_t* result, const hipResourceDesc* resource,
                                  const hipTextureDesc* sampling, const hipResourceViewDesc* view) {
    return api([&] {
        require(result && resource && sampling);
        require(has_texture_units(), hipErrorNotSupported);
        if (resource->resType != hipResourceTypeLinear)
            unsupported("textures over arrays and pitched memory");
        require(!view);
        const BufferDescriptor descriptor = buffer_descriptor(*resource, *sampling);
        const std::shared_ptr<Texture> texture(new Texture{{}, *resource, *sampling});
        std::ranges::copy(descriptor, texture->words);
        device().expose(
            {address_of(texture->words), sizeof texture->words, Allocation::Kind::runtime, false});
        *result = Textures::add(texture);
    });
}

hipError_t hipDestroyTextureObject(hipTextureObject_t texture) {
    return api([&] {
        if (!texture) return;
        synchronize_device(current_gpu());
        Textures::remove(texture);
    });
}

hipError_t hipGetTextureObjectResourceDesc(hipResourceDesc* resource, hipTextureObject_t texture) {
    return api([&] { given(resource) = Textures::get(texture).resource; });
}

hipError_t hipGetTextureObjectTextureDesc(hipTextureDesc* sampling, hipTextureObject_t texture) {
    return api([&] { given(sampling) = Textures::get(texture).sampling; });
}
