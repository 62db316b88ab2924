// A view of bytes that came from a file, and so may say anything. Every read is checked.
#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

#include "engine/pages.h"

namespace gfxsim {

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) {
    return (value + unit - 1) / unit * unit;
}

struct DamagedCode : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Well formed, but of a kind that the simulator cannot load.
struct UnsupportedCode : std::runtime_error {
    using std::runtime_error::runtime_error;
};

class Bytes {
  public:
    Bytes() = default;
    Bytes(const void* data, std::size_t size) : view_(static_cast<const char*>(data), size) {}
    explicit Bytes(const Pages& pages) : Bytes(pages.data(), pages.size()) {}

    const char* data() const { return view_.data(); }
    std::size_t size() const { return view_.size(); }
    std::string_view text() const { return view_; }
    bool starts_with(std::string_view magic) const { return view_.starts_with(magic); }

    // `what` names the part in the error.
    Bytes part(std::uint64_t offset, std::uint64_t length, const char* what) const {
        if (offset > size() || length > size() - offset) {
            throw DamagedCode(std::string(what) + " is cut short or out of bounds");
        }
        return {data() + offset, length};
    }

    Bytes from(std::uint64_t offset, const char* what) const { return part(offset, size() - offset, what); }

    template <class T>
    T read(std::uint64_t offset, const char* what) const {
        T value;
        std::memcpy(&value, part(offset, sizeof value, what).data(), sizeof value);
        return value;
    }

    std::string_view c_string(std::uint64_t offset, const char* what) const {
        const std::string_view rest = from(offset, what).text();
        const std::size_t end = rest.find('\0');
        if (end == rest.npos) throw DamagedCode(std::string(what) + " has no end");
        return rest.substr(0, end);
    }

  private:
    std::string_view view_;
};

}  // namespace gfxsim
