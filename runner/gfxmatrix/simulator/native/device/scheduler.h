// Runs tasks in the order that their dependencies allow.
//
// Work starts only when the host asks for it, by waiting or polling, and then runs on the thread that asks.
// So a run depends on the seed and not on timing, and a program that forgets to wait sees it every time.
// Only when the host stays away, as it does to watch pinned memory, does a background thread take over.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <random>
#include <vector>

namespace gfxsim {

using Clock = std::chrono::steady_clock;

// Threads get it in the order in which they asked, so one that runs a long kernel starves no other.
class FairMutex {
  public:
    void lock();
    void unlock();

  private:
    std::mutex mutex_;
    std::condition_variable turn_changed_;
    std::uint64_t next_ticket_ = 0;
    std::uint64_t serving_ = 0;
};

// Guards the device and all of the runtime's state. Callers of the scheduler hold it.
FairMutex& runtime_mutex();

enum class WorkState { done, worked, blocked };

// Does a bounded part of some work. It is called until it is done.
using Work = std::function<WorkState()>;

class Task {
  public:
    bool done() const { return done_; }
    Clock::time_point finished_at() const { return finished_at_; }

  private:
    friend class Scheduler;
    Work work_;
    std::size_t unfinished_dependencies_ = 0;
    std::vector<std::shared_ptr<Task>> dependents_;
    bool done_ = false;
    Clock::time_point finished_at_;
};

using TaskPtr = std::shared_ptr<Task>;

class Scheduler {
  public:
    // How long the host may stay away before work goes on without it.
    static constexpr std::chrono::milliseconds patience{100};

    explicit Scheduler(std::uint64_t seed) : random_(seed) {}

    // Empty work only marks a moment. Null dependencies are ignored.
    TaskPtr submit(Work, const std::vector<TaskPtr>& dependencies);

    // Lets go of the mutex between steps.
    void wait(TaskPtr);

    // Whether the task was done. If not, work goes on a little, so that polling ends.
    bool poll(const TaskPtr&);

    // From now on every task ends at once without its work, as on a device that has faulted.
    void discard_work(bool discard) { discarding_ = discard; }

    // In a forked child, which has no background thread.
    void after_fork() { has_background_thread_ = false; }

  private:
    bool step();
    void finish(Task&);
    void work_while_host_is_away();

    std::vector<TaskPtr> ready_;
    std::size_t unfinished_ = 0;
    std::size_t blocked_in_a_row_ = 0;
    std::minstd_rand random_;
    Clock::time_point host_last_seen_;
    bool has_background_thread_ = false;
    bool discarding_ = false;
};

}  // namespace gfxsim
