// The accesses that a wave has issued and not yet waited for. The machine completes each at once, but a GPU
// promises only what s_waitcnt and its successors have asked for.
#pragma once

#include "clocks.h"
#include "registers.h"

namespace gfxsim::sanitizer {

// Each completes in order, but for the scalar one. Before gfx10 stores count as loads, and before gfx12 one
// wait serves LDS and scalar loads.
enum Counter : unsigned { vector_loads, vector_stores, lds_accesses, scalar_loads, counter_count };

// How many of each may still be under way.
struct Wait {
    static constexpr u8 any = 0xff;
    u8 left[counter_count] = {any, any, any, any};
};

std::optional<Wait> wait_in(const Instruction&, const Site&, Family);
// The instruction that waits for a counter, as one would write it.
std::string wait_for(Counter, Family);

class Counters {
  public:
    struct Issue {
        const Site* site;
        RegisterRange result;
        Time time;  // Of an access to global memory, or else `forever`.
        bool writes;
    };

    void clear() {
        pending = {};
        for (Queue& queue : queues_) queue.head = queue.tail = 0;
    }

    GFXSIM_INLINE void issue(Counter counter, const Issue& issue) {
        Queue& queue = queues_[counter];
        if (queue.size() == capacity) retire(queue);  // The wave would stall.
        if (pending.has_any(issue.result)) [[unlikely]] {
            forget(issue.result);
        }
        queue.at(queue.tail++) = issue;
        pending.add(issue.result);
    }

    // What a wait has completed.
    struct Completed {
        Time first_write = forever;
        bool any_result = false;
    };
    GFXSIM_INLINE Completed wait(Counter counter, unsigned left) {
        Completed completed;
        for (Queue& queue = queues_[counter]; queue.size() > left; retire(queue)) {
            const Issue& oldest = queue.at(queue.head);
            if (oldest.writes) completed.first_write = std::min(completed.first_write, oldest.time);
            completed.any_result |= oldest.result.count;
        }
        return completed;
    }

    // The time of the oldest access to global memory that is under way, or `forever`.
    Time oldest() const;
    std::pair<Counter, const Site*> loader_of(Register) const;
    // As if these had arrived.
    void forget(RegisterRange);

    RegisterSet pending;

  private:
    static constexpr unsigned capacity = 64;
    struct Queue {
        unsigned head = 0, tail = 0;
        Issue issues[capacity];

        unsigned size() const { return tail - head; }
        Issue& at(unsigned position) { return issues[position % capacity]; }
        const Issue& at(unsigned position) const { return issues[position % capacity]; }
    };

    GFXSIM_INLINE void retire(Queue& queue) { pending.remove(queue.at(queue.head++).result); }

    Queue queues_[counter_count];
};

}  // namespace gfxsim::sanitizer
