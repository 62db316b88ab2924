// Stacks and context switches. A switch saves only the callee-saved registers: swapcontext's system call
// would make it a hundred times slower.
#include <sys/mman.h>

#include "runtime.h"

extern "C" void gfxemu_start();

// gfxemu_start's unwind rule is "the caller's frame is the one that gfxemu_switch saved at *launcher",
// so a native stack taken in a hung kernel goes on into the test that launched it.
#if defined(__x86_64__)
constexpr int kFrameWords = 7, kEntryWord = 3, kLauncherWord = 4, kReturnWord = 6;
asm(R"(
    .pushsection .text
    .globl gfxemu_switch, gfxemu_start
    .hidden gfxemu_switch, gfxemu_start
    .type gfxemu_switch, @function
gfxemu_switch:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    ret
    .size gfxemu_switch, . - gfxemu_switch
    .type gfxemu_start, @function
gfxemu_start:
    .cfi_startproc
    .cfi_escape 0x0f, 5, 0x73, 0, 0x06, 0x23, 56
    .cfi_offset %rbp, -16
    .cfi_offset %rbx, -24
    call *%r12
    ud2
    .cfi_endproc
    .size gfxemu_start, . - gfxemu_start
    .popsection
)");
#elif defined(__aarch64__)
constexpr int kFrameWords = 20, kEntryWord = 1, kLauncherWord = 0, kReturnWord = 11;
asm(R"(
    .pushsection .text
    .balign 4
    .globl gfxemu_switch, gfxemu_start
    .hidden gfxemu_switch, gfxemu_start
    .type gfxemu_switch, %function
gfxemu_switch:
    sub sp, sp, 160
    stp x19, x20, [sp]; stp x21, x22, [sp, 16]; stp x23, x24, [sp, 32]
    stp x25, x26, [sp, 48]; stp x27, x28, [sp, 64]; stp x29, x30, [sp, 80]
    stp d8, d9, [sp, 96]; stp d10, d11, [sp, 112]; stp d12, d13, [sp, 128]; stp d14, d15, [sp, 144]
    mov x2, sp
    str x2, [x0]
    mov sp, x1
    ldp x19, x20, [sp]; ldp x21, x22, [sp, 16]; ldp x23, x24, [sp, 32]
    ldp x25, x26, [sp, 48]; ldp x27, x28, [sp, 64]; ldp x29, x30, [sp, 80]
    ldp d8, d9, [sp, 96]; ldp d10, d11, [sp, 112]; ldp d12, d13, [sp, 128]; ldp d14, d15, [sp, 144]
    add sp, sp, 160
    ret
    .size gfxemu_switch, . - gfxemu_switch
    .type gfxemu_start, %function
gfxemu_start:
    .cfi_startproc
    .cfi_escape 0x0f, 6, 0x83, 0, 0x06, 0x23, 0xa0, 1
    .cfi_offset x29, -80
    .cfi_offset x30, -72
    blr x20
    brk 0
    .cfi_endproc
    .size gfxemu_start, . - gfxemu_start
    .popsection
)");
#else
#error "The emulator runs on x86-64 and aarch64."
#endif

namespace gfxemu {
namespace {

constexpr size_t kGuardBytes = 256 << 10;
char* stacks[kMaxThreads];  // each begins with its guard

}  // namespace

void* new_fiber(unsigned stack, void (*entry)(), void** launcher) {
    char*& base = stacks[stack];
    if (!base) {
        void* mapped =
            mmap(nullptr, kGuardBytes + kStackBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (mapped == MAP_FAILED ||
            mprotect((char*)mapped + kGuardBytes, kStackBytes, PROT_READ | PROT_WRITE)) {
            perror("gfxmatrix emulator: no memory for a thread's stack");
            abort();
        }
        base = static_cast<char*>(mapped);
    }
    // Staggered, or the tops of all stacks would compete for the same cache sets.
    char* top = base + kGuardBytes + kStackBytes - stack % 64 * 320;
    void** frame = reinterpret_cast<void**>(top) - kFrameWords;
    memset(frame, 0, kFrameWords * sizeof(void*));
    frame[kEntryWord] = reinterpret_cast<void*>(entry);
    frame[kLauncherWord] = launcher;
    frame[kReturnWord] = reinterpret_cast<void*>(gfxemu_start);
    return frame;
}

bool is_stack_guard(const void* address) {
    for (const char* base : stacks)
        if (base && address >= base && address < base + kGuardBytes) return true;
    return false;
}

}  // namespace gfxemu
