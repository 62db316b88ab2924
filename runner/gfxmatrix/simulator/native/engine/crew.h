// Host threads that help the caller with a batch of independent tasks.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace gfxsim {

class Crew {
  public:
    // `size` counts the caller. The others start when they are first needed.
    explicit Crew(unsigned size) : size_(size ? size : 1) {}
    ~Crew();

    unsigned size() const { return size_; }
    // Calls `work(0)` here, and `work(member)` on each other thread that wakes before that returns. It
    // returns when all those calls have, and passes on what one of them threw.
    void share(const std::function<void(unsigned member)>& work);

  private:
    void help(unsigned member);

    unsigned size_;
    std::vector<std::thread> threads_;
    std::mutex mutex_;
    std::condition_variable offered_, done_;
    const std::function<void(unsigned)>* work_ = nullptr;
    std::exception_ptr thrown_;
    std::atomic<unsigned> batch_ = 0, busy_ = 0;  // Changed only under the mutex.
    bool closing_ = false;
};

}  // namespace gfxsim
