// A program that answers on its output what it is asked on its input. It ends when that input closes, and
// so with this process, however that ends.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gfxsim {

class HelperProcess {
  public:
    // `shared_file`, if any, is its descriptor 3. A program that cannot start gives no answer.
    explicit HelperProcess(std::vector<std::string> command, int shared_file = -1);
    HelperProcess(const HelperProcess&) = delete;
    // In a forked copy of its owner, this lets go of the helper and leaves it running.
    ~HelperProcess();

    void send(std::string_view);
    std::optional<std::string> receive_line();

  private:
    pid_t owner_;
    pid_t pid_ = 0;
    int socket_ = -1;
    std::string received_;
    std::size_t consumed_ = 0;
};

}  // namespace gfxsim
