#include "device/leaks.h"

#include <dlfcn.h>
#include <execinfo.h>

#include <cstdlib>

#include "device/device.h"
#include "device/findings.h"
#include "device/reports.h"

namespace gfxsim {
namespace {

constexpr int deepest_call = 24;
constexpr std::size_t most_leaks = 32;

struct Outstanding {
    std::uint64_t bytes;
    Allocation::Kind kind;
    Clock::time_point made_at;
    std::vector<void*> callers;
};

std::map<Address, Outstanding> outstanding;

std::string in_seconds(Clock::time_point time) {
    return std::to_string(std::chrono::nanoseconds(time.time_since_epoch()).count()) + "e-9";
}

std::vector<void*> outside_simulator(std::vector<void*> callers) {
    const auto last_own = std::find_if(callers.rbegin(), callers.rend(), [](void* caller) {
        Dl_info found{};
        return dladdr(caller, &found) && found.dli_fname == own_library();
    });
    return {last_own.base(), callers.end()};
}

// The first handler to be registered is the last to run, behind the destructors of programs and libraries.
__attribute__((constructor)) void check_at_exit() {
    on_exit(
        [](int, void*) {
            const std::lock_guard guard(runtime_mutex());
            report_leaks();
        },
        nullptr);
}

}  // namespace

void note_allocation(Address begin, std::uint64_t bytes, Allocation::Kind kind) {
    std::vector<void*> callers(deepest_call);
    callers.resize(backtrace(callers.data(), deepest_call));
    outstanding[begin] = {bytes, kind, Clock::now(), std::move(callers)};
    record_allocation(in_seconds(outstanding[begin].made_at));
}

void note_release(Address begin) { outstanding.erase(begin); }

void forget_allocations() { outstanding.clear(); }

void report_leaks() {
    const std::map<Address, Outstanding> left = std::exchange(outstanding, {});
    if (left.empty() || device().fault()) return;  // After a fault, a program cannot free anything.
    std::map<std::vector<void*>, std::vector<const Outstanding*>> by_call;
    for (const auto& [begin, each] : left) by_call[each.callers].push_back(&each);
    std::size_t reported = 0;
    for (const auto& [callers, leaks] : by_call) {
        if (reported++ == most_leaks) break;
        std::uint64_t bytes = 0;
        for (const Outstanding* each : leaks) bytes += each->bytes;
        const Outstanding& first = *leaks.front();
        const char* memory = first.kind == Allocation::Kind::device ? "device"
                             : first.kind == Allocation::Kind::host ? "pinned"
                                                                    : "managed";
        const std::string action =
            "the host allocates " + std::to_string(bytes) + " bytes of " + memory + " memory" +
            (leaks.size() > 1 ? " in " + std::to_string(leaks.size()) + " calls" : "") +
            ", and never frees them";
        const bool is_last = reported == most_leaks && by_call.size() > most_leaks;
        record_finding(
            Finding::Kind::leak, {site_members(action, host_source_of(outside_simulator(callers)))},
            is_last ? std::to_string(by_call.size() - most_leaks) + " more calls leak, and are not shown."
                    : "",
            ", \"at\": " + in_seconds(first.made_at));
    }
}

}  // namespace gfxsim
