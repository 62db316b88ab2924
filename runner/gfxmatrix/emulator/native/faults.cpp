// Turns the signals that a kernel raises into device errors, and makes the bounds check exact to the byte.
// A buffer's last 1 to 15 bytes lie in its guard page (see Allocation). When a kernel touches them, the page
// is opened for that one instruction. That is slow, and needs x86's trap flag; so after kSteppedAccesses, or
// at once on aarch64, it stays open until the kernel ends, and only writes are found, by the poison they
// change.
#include <pthread.h>
#include <signal.h>

#include "runtime.h"

namespace gfxemu {

unsigned open_tail_count;

namespace {

#if defined(__x86_64__)
constexpr unsigned kSteppedAccesses = 32;
void set_single_step(void* context, bool on) {
    constexpr greg_t kTrapFlag = 0x100;
    greg_t& flags = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_EFL];
    flags = on ? flags | kTrapFlag : flags & ~kTrapFlag;
}
#else
constexpr unsigned kSteppedAccesses = 0;
void set_single_step(void*, bool) {}
#endif

constexpr int kSignals[] = {SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE, SIGABRT};
struct sigaction previous_action[NSIG];
stack_t previous_stack;
alignas(16) char signal_stack[128 << 10];
pthread_t device_thread;

constexpr unsigned kMaxTails = 4096;
Allocation* touched[kMaxTails];  // those whose tail this kernel has reached
Allocation* left_open[kMaxTails];
Allocation* stepping[2];  // one instruction can have two memory operands
unsigned touched_count, stepping_count;

[[noreturn]] void fail_access(const char* address) {
    const Allocation* near = allocation_near(address);
    if (!near) fail_kernel(hipErrorIllegalAddress, "access to %p, which is in no allocation", address);
    const char* problem = near->freed             ? "access to a freed allocation"
                          : address < near->begin ? "access before the start of an allocation"
                                                  : "access past the end of an allocation";
    fail_kernel(hipErrorIllegalAddress, "%s: offset %td of %zu bytes", problem, address - near->begin,
                near->bytes);
}

void check_tail(const Allocation& allocation) {
    uint64_t margin[2];
    memcpy(margin, allocation.end(), sizeof margin);
    if ((margin[0] & margin[1]) == 0x0101010101010101u * kPoison) return;
    for (const char* byte = allocation.end();; ++byte)
        if (static_cast<unsigned char>(*byte) != kPoison) fail_access(byte);
}

void on_bad_access(const siginfo_t& info, void* context) {
    const char* address = static_cast<const char*>(info.si_addr);
    if (info.si_code == SI_KERNEL || (info.si_signo == SIGBUS && info.si_code == BUS_ADRALN))
        fail_kernel(hipErrorIllegalAddress, "access through a misaligned or wild pointer");
    if (is_stack_guard(address)) fail_kernel(hipErrorLaunchFailure, "stack overflow");
    Allocation* near = allocation_near(address);
    if (!near || near->freed || address < near->tail() || address >= near->end()) fail_access(address);

    near->open_tail(true);
    if (near->tail_accesses == 0) {
        if (touched_count == kMaxTails) return;
        touched[touched_count++] = near;
    }
    if (++near->tail_accesses > kSteppedAccesses || stepping_count == 2) {
        left_open[open_tail_count++] = near;
        return;
    }
    stepping[stepping_count++] = near;
    set_single_step(context, true);
}

void on_step(void* context) {
    set_single_step(context, false);
    while (stepping_count) {
        const Allocation& allocation = *stepping[--stepping_count];
        check_tail(allocation);  // a wide store may start inside and end outside
        allocation.open_tail(false);
    }
}

void on_signal(int number, siginfo_t* info, void* context) {
    if (!pthread_equal(pthread_self(), device_thread) || (info->si_code == SI_USER)) {
        sigaction(number, &previous_action[number], nullptr);  // not the kernel's doing
        raise(number);
    } else if (number == SIGSEGV || number == SIGBUS)
        on_bad_access(*info, context);
    else if (number == SIGTRAP && stepping_count)
        on_step(context);
    else if (number == SIGFPE)
        fail_kernel(hipErrorLaunchFailure, "integer division by zero");
    else if (number == SIGABRT)
        fail_kernel(hipErrorLaunchFailure, "trap: abort() or a failed assertion");
    else
        fail_kernel(hipErrorLaunchFailure, "trap");
}

}  // namespace

void check_open_tails() {
    for (unsigned i = 0; i < open_tail_count; ++i) check_tail(*left_open[i]);
}

FaultHandlers::FaultHandlers() {
    device_thread = pthread_self();
    const stack_t stack = {signal_stack, 0, sizeof signal_stack};
    sigaltstack(&stack, &previous_stack);
    struct sigaction action = {};
    action.sa_sigaction = on_signal;
    action.sa_flags =
        SA_SIGINFO | SA_ONSTACK | SA_NODEFER;  // fail_kernel never returns to unblock the signal
    for (int number : kSignals) sigaction(number, &action, &previous_action[number]);
}

FaultHandlers::~FaultHandlers() {
    for (int number : kSignals) sigaction(number, &previous_action[number], nullptr);
    sigaltstack(&previous_stack, nullptr);
    for (unsigned i = 0; i < touched_count; ++i) {
        touched[i]->open_tail(false);
        touched[i]->tail_accesses = 0;
    }
    touched_count = open_tail_count = stepping_count = 0;
}

}  // namespace gfxemu
