#pragma once

#include <algorithm>
#include <cstdint>

namespace gfx {

// More blocks than a grid can have stay too many, so that the launch is refused and does not wrap.
inline unsigned blocks_for(int64_t threads, int block_threads) {
    return std::min<int64_t>((threads - 1) / block_threads + 1, UINT32_MAX);
}

}  // namespace gfx
