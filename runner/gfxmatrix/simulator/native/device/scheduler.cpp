#include "device/scheduler.h"

#include <signal.h>

#include <thread>
#include <utility>

namespace gfxsim {
namespace {

// A host that never waits must not fill the memory with its queue.
constexpr std::size_t most_queued_tasks = 16384;

void sleep_unlocked(Clock::duration duration) {
    runtime_mutex().unlock();
    std::this_thread::sleep_for(duration);
    runtime_mutex().lock();
}

void let_others_in(bool has_work) { sleep_unlocked(std::chrono::microseconds(has_work ? 0 : 200)); }

}  // namespace

void FairMutex::lock() {
    std::unique_lock guard(mutex_);
    const std::uint64_t ticket = next_ticket_++;
    turn_changed_.wait(guard, [&] { return serving_ == ticket; });
}

void FairMutex::unlock() {
    const std::lock_guard guard(mutex_);
    ++serving_;
    turn_changed_.notify_all();
}

FairMutex& runtime_mutex() {
    static FairMutex mutex;
    return mutex;
}

TaskPtr Scheduler::submit(Work work, const std::vector<TaskPtr>& dependencies) {
    while (unfinished_ > most_queued_tasks && step()) {
    }
    const auto task = std::make_shared<Task>();
    task->work_ = std::move(work);
    for (const TaskPtr& dependency : dependencies) {
        if (!dependency || dependency->done_) continue;
        dependency->dependents_.push_back(task);
        ++task->unfinished_dependencies_;
    }
    ++unfinished_;
    host_last_seen_ = Clock::now();
    if (task->unfinished_dependencies_ > 0) return task;
    if (!task->work_) {
        finish(*task);
        return task;
    }
    ready_.push_back(task);
    if (!std::exchange(has_background_thread_, true))
        std::thread([this] { work_while_host_is_away(); }).detach();
    return task;
}

void Scheduler::wait(TaskPtr task) {
    while (task && !task->done_) {
        const bool has_work = step();
        host_last_seen_ = Clock::now();
        if (!task->done_) let_others_in(has_work);
    }
}

bool Scheduler::poll(const TaskPtr& task) {
    if (!task || task->done_) return true;
    step();
    host_last_seen_ = Clock::now();
    return false;
}

// Returns whether anything may be left to do but wait.
bool Scheduler::step() {
    if (ready_.empty()) return false;
    const std::size_t chosen = ready_.size() == 1 ? 0 : random_() % ready_.size();
    const TaskPtr task = ready_[chosen];
    const WorkState result = task->work_ && !discarding_ ? task->work_() : WorkState::done;
    if (result == WorkState::done) {
        ready_.erase(ready_.begin() + chosen);
        finish(*task);
    }
    blocked_in_a_row_ = result == WorkState::blocked ? blocked_in_a_row_ + 1 : 0;
    return blocked_in_a_row_ <= 4 * ready_.size();
}

// The marks that follow a task end with it: an event is complete as soon as the work before it is.
void Scheduler::finish(Task& first) {
    std::vector<TaskPtr> marks;
    const auto finish_one = [&](Task& task) {
        task.work_ = nullptr;
        task.done_ = true;
        task.finished_at_ = Clock::now();
        --unfinished_;
        for (TaskPtr& dependent : std::exchange(task.dependents_, {})) {
            if (--dependent->unfinished_dependencies_ > 0) continue;
            (dependent->work_ ? ready_ : marks).push_back(std::move(dependent));
        }
    };
    finish_one(first);
    for (std::size_t next = 0; next < marks.size(); ++next) finish_one(*marks[next]);
}

void Scheduler::work_while_host_is_away() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);  // The program's handlers belong on the program's threads.
    const std::lock_guard guard(runtime_mutex());
    while (unfinished_ > 0 || Clock::now() < host_last_seen_ + patience) {
        const Clock::duration left = host_last_seen_ + patience - Clock::now();
        left > Clock::duration::zero() ? sleep_unlocked(left) : let_others_in(step());
    }
    has_background_thread_ = false;
}

}  // namespace gfxsim
