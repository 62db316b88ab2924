// Zeroed memory that costs only the pages touched.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

namespace gfxsim {

class Pages {
  public:
    Pages() = default;
    explicit Pages(std::size_t size, std::uint64_t preferred_address = 0,
                   int protection = PROT_READ | PROT_WRITE)
        : size_(size),
          data_(mmap(reinterpret_cast<void*>(preferred_address), size, protection,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
        if (data_ == MAP_FAILED) throw std::bad_alloc();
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

    std::byte* data() const { return static_cast<std::byte*>(data_); }
    char* characters() const { return static_cast<char*>(data_); }
    std::uint64_t address() const { return reinterpret_cast<std::uint64_t>(data_); }
    std::size_t size() const { return size_; }
    void discard() { madvise(data_, size_, MADV_DONTNEED); }

  private:
    std::size_t size_ = 0;
    void* data_ = nullptr;
};

}  // namespace gfxsim
