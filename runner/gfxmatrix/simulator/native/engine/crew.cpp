#include "crew.h"

#include <chrono>
#include <utility>

namespace gfxsim {
namespace {

std::exception_ptr attempt(const std::function<void(unsigned)>& work, unsigned member) {
    try {
        work(member);
        return nullptr;
    } catch (...) {
        return std::current_exception();
    }
}

// Waking a thread takes about as long as a small round does, so it stays awake for a while.
template <class Condition>
void linger_until(Condition holds) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
    while (!holds() && std::chrono::steady_clock::now() < end) std::this_thread::yield();
}

}  // namespace

Crew::~Crew() {
    {
        const std::lock_guard lock(mutex_);
        closing_ = true;
    }
    offered_.notify_all();
    for (std::thread& thread : threads_) thread.join();
}

void Crew::share(const std::function<void(unsigned)>& work) {
    while (threads_.size() + 1 < size_)
        threads_.emplace_back(&Crew::help, this, unsigned(threads_.size() + 1));
    std::unique_lock lock(mutex_);
    work_ = &work;
    ++batch_;
    lock.unlock();
    offered_.notify_all();
    const std::exception_ptr thrown_here = attempt(work, 0);

    linger_until([&] { return busy_ == 0; });
    lock.lock();
    work_ = nullptr;
    done_.wait(lock, [&] { return busy_ == 0; });
    const std::exception_ptr thrown_there = std::exchange(thrown_, nullptr);
    if (thrown_here || thrown_there) std::rethrow_exception(thrown_here ? thrown_here : thrown_there);
}

void Crew::help(unsigned member) {
    std::unique_lock lock(mutex_);
    for (unsigned last_batch = 0;;) {
        offered_.wait(lock, [&] { return closing_ || (work_ && batch_ != last_batch); });
        if (closing_) return;
        last_batch = batch_;
        const auto& work = *work_;
        ++busy_;
        lock.unlock();
        const std::exception_ptr thrown = attempt(work, member);
        lock.lock();
        if (thrown) thrown_ = thrown;
        if (--busy_ == 0) done_.notify_one();
        lock.unlock();
        linger_until([&] { return batch_ != last_batch; });
        lock.lock();
    }
}

}  // namespace gfxsim
