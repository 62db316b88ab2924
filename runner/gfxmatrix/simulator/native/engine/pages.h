// Zeroed memory that costs only the pages touched.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>

namespace gfxsim {

class Pages {
  public:
    explicit Pages(std::size_t bytes, int protection = PROT_READ | PROT_WRITE)
        : bytes_(bytes),
          data_(mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
        if (data_ == MAP_FAILED) throw std::bad_alloc();
    }
    Pages(const Pages&) = delete;
    Pages& operator=(const Pages&) = delete;
    ~Pages() { munmap(data_, bytes_); }

    std::byte* data() const { return static_cast<std::byte*>(data_); }
    std::size_t size() const { return bytes_; }
    void discard() { madvise(data_, bytes_, MADV_DONTNEED); }

  private:
    std::size_t bytes_;
    void* data_;
};

}  // namespace gfxsim
