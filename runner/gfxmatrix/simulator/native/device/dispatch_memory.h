// What a kernel finds in memory when it starts: its arguments, and the structures of the HSA ABI.
#pragma once

#include <optional>

#include "device/launch.h"
#include "device/printing.h"

namespace gfxsim {

class DispatchMemory {
  public:
    explicit DispatchMemory(const Launch&);
    DispatchMemory(const DispatchMemory&) = delete;
    ~DispatchMemory();

    const Dispatch& dispatch() const { return dispatch_; }
    const std::optional<PrintBuffer>& print_buffer() const { return print_buffer_; }

  private:
    struct alignas(64) Line {
        char bytes[64];
    };
    struct Structures;

    std::uint64_t hidden_argument(const Launch&, std::string_view kind);

    std::vector<Line> arguments_;
    std::unique_ptr<Structures> structures_;
    std::optional<PrintBuffer> print_buffer_;
    Dispatch dispatch_{};
};

}  // namespace gfxsim
