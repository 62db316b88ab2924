#include "counters.h"

#include <charconv>

namespace gfxsim::sanitizer {
namespace {

u8 count_behind(std::string_view text, std::string_view opening) {
    u8 count = Wait::any;
    if (const std::size_t at = text.find(opening); at != text.npos)
        std::from_chars(text.data() + at + opening.size(), text.data() + text.size(), count);
    return count;
}

}  // namespace

std::optional<Wait> wait_in(const Instruction& instruction, const Site& site, Family family) {
    constexpr u8 any = Wait::any;
    const std::string_view name = instruction.name;
    if (!name.starts_with("s_wait")) return std::nullopt;
    const u8 low = site.immediate() & 63, high = site.immediate() >> 8 & 63;
    // gfx12 keeps the old instruction, but ignores its operand.
    if (name == "s_wait_idle" || (name == "s_waitcnt" && family >= Family::gfx12)) return Wait{{0, 0, 0, 0}};
    if (name == "s_waitcnt") {
        const u8 shared = count_behind(site.text, "lgkmcnt(");
        return Wait{{count_behind(site.text, "vmcnt("), any, shared, shared ? any : u8(0)}};
    }
    if (name == "s_waitcnt_lgkmcnt") return Wait{{any, any, low, low ? any : u8(0)}};
    if (name == "s_waitcnt_vmcnt" || name == "s_wait_loadcnt") return Wait{{low, any, any, any}};
    if (name == "s_waitcnt_vscnt" || name == "s_wait_storecnt") return Wait{{any, low, any, any}};
    if (name == "s_wait_dscnt") return Wait{{any, any, low, any}};
    if (name == "s_wait_kmcnt") return Wait{{any, any, any, low ? any : u8(0)}};
    if (name == "s_wait_loadcnt_dscnt") return Wait{{high, any, low, any}};
    if (name == "s_wait_storecnt_dscnt") return Wait{{any, high, low, any}};
    return std::nullopt;
}

std::string wait_for(Counter counter, Family family) {
    if (family < Family::gfx12)
        return counter == vector_loads ? "s_waitcnt vmcnt(0)" : "s_waitcnt lgkmcnt(0)";
    return counter == vector_loads   ? "s_wait_loadcnt 0"
           : counter == lds_accesses ? "s_wait_dscnt 0"
                                     : "s_wait_kmcnt 0";
}

Time Counters::oldest() const {
    Time time = forever;
    for (const Queue* queue : {&queues_[vector_loads], &queues_[vector_stores]}) {
        unsigned position = queue->head;
        while (position != queue->tail && queue->at(position).time == forever) ++position;
        if (position != queue->tail) time = std::min(time, queue->at(position).time);
    }
    return time;
}

std::pair<Counter, const Site*> Counters::loader_of(Register which) const {
    for (unsigned counter = 0; counter < counter_count; ++counter) {
        const Queue& queue = queues_[counter];
        for (unsigned position = queue.head; position != queue.tail; ++position) {
            if (queue.at(position).result.has(which)) return {Counter(counter), queue.at(position).site};
        }
    }
    return {};
}

void Counters::forget(RegisterRange range) {
    for (Queue& queue : queues_) {
        for (unsigned position = queue.head; position != queue.tail; ++position) {
            RegisterRange& result = queue.at(position).result;
            if (result.overlaps(range)) pending.remove(std::exchange(result, {}));
        }
    }
}

}  // namespace gfxsim::sanitizer
