// printf on the device, which sends its format and its arguments to the host.
#pragma once

#include <string>
#include <vector>

#include "engine/engine.h"
#include "loading/bytes.h"

namespace gfxsim {

// A whole message of the printf host call. Returns how many characters it printed.
int print_message(Bytes message);

// Where kernels that were compiled with -mprintf-kind=buffered leave their calls.
class PrintBuffer {
  public:
    PrintBuffer();
    PrintBuffer(const PrintBuffer&) = delete;
    ~PrintBuffer();

    Address address() const { return address_; }
    void print(const std::vector<std::string>& formats_of_code_object) const;

  private:
    Address address_;
};

}  // namespace gfxsim
