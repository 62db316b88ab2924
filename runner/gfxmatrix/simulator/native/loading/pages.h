// Zeroed memory that costs nothing until it is touched.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <new>
#include <utility>

#include "loading/bytes.h"

namespace gfxsim {

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) {
    return (value + unit - 1) / unit * unit;
}

// The engine has a class of this name, and the linker must not take one's functions for the other's.
inline namespace loading {

class Pages {
  public:
    Pages() = default;
    explicit Pages(std::size_t size, std::uint64_t preferred_address = 0) : size_(size) {
        void* mapped = mmap(reinterpret_cast<void*>(preferred_address), size, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (mapped == MAP_FAILED) throw std::bad_alloc();
        data_ = static_cast<char*>(mapped);
    }
    Pages(Pages&& other) noexcept { *this = std::move(other); }
    Pages& operator=(Pages&& other) noexcept {
        std::swap(data_, other.data_);
        std::swap(size_, other.size_);
        return *this;
    }
    ~Pages() {
        if (data_) munmap(data_, size_);
    }

    char* data() const { return data_; }
    std::uint64_t address() const { return reinterpret_cast<std::uint64_t>(data_); }
    std::size_t size() const { return size_; }
    Bytes bytes() const { return {data_, size_}; }

  private:
    char* data_ = nullptr;
    std::size_t size_ = 0;
};

}  // namespace loading
}  // namespace gfxsim
