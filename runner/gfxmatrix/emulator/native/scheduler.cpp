// Runs a grid: block after block, wave after wave, one fiber per lane. A lane runs until it must wait for
// others, then switches straight to the next one. A wave goes as far as it can, to a barrier or to its
// end, before another moves at all: the widest skew that hardware allows, so that a missing barrier shows.
#include <stdarg.h>

#include <initializer_list>

#include "../../build/native/support/last_kernel.h"
#include "runtime.h"

dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace gfxemu {

constexpr size_t kSharedMargin = 1024;  // checked for writes past the dynamic size
alignas(256) unsigned char dynamic_shared[kMaxSharedBytes + kSharedMargin];
uint64_t blocks_started;

namespace {

enum class State : uint8_t { running, at_operation, at_region_end, at_barrier, finished };

struct Lane {
    void* fiber;  // null until it starts
    dim3 index;
    State state;
    uint8_t id;  // within its wave
    uint16_t stack;
    int depth;      // how many regions it is in
    uint64_t path;  // a hash of which
    Site site;
    uint64_t mask, value, result;
    int source;  // the lane to read, or kVote
};
constexpr int kVote = -1;

struct Block {
    const Kernel* kernel;
    size_t shared_bytes;
    unsigned threads, waves;
    unsigned turn;   // how many waves have run since the last barrier
    Lane* wave;      // the running wave's first lane
    uint64_t ready;  // its lanes that can run
    uint64_t waiting;  // and those at a wave operation or a region's end
    unsigned free_stacks;
} block;

Lane lanes[kMaxThreads];
Lane* current;
uint16_t free_stack[kMaxThreads];
void* launcher;

uint64_t bit(int lane) { return uint64_t{1} << lane; }
#define FOR_LANES(lane, mask) \
    for (uint64_t left = mask; left; left &= left - 1) if (Lane& lane = block.wave[__builtin_ctzll(left)]; true)

bool same_site(Site a, Site b) { return a.line == b.line && (a.file == b.file || strcmp(a.file, b.file) == 0); }

void select(Lane& lane) {
    current = &lane;
    threadIdx = lane.index;
}

// Even blocks run waves 1, 0, 2, 3..., so that wave 0 is neither first nor last; odd blocks run backwards.
void start_wave() {
    unsigned wave = block.turn++;
    if ((blockIdx.x + blockIdx.y + blockIdx.z) % 2) wave = block.waves - 1 - wave;
    else if (block.waves > 2 && wave < 2) wave ^= 1;
    block.wave = lanes + wave * warpSize;
    block.ready = ~uint64_t{0} >> (64 - min(warpSize, block.threads - wave * warpSize));
}

// The lanes that `leader` goes on with.
uint64_t group_of(const Lane& leader) {
    uint64_t group = 0;
    FOR_LANES(lane, block.waiting) {
        if (lane.state != leader.state) continue;
        const bool together = leader.state == State::at_region_end ? lane.depth == leader.depth
                              : leader.mask != kActiveLanes
                                  ? lane.mask == leader.mask
                                  : lane.path == leader.path && same_site(lane.site, leader.site);
        if (together) group |= bit(lane.id);
    }
    return group;
}

// The innermost lanes go first, and at one depth an operation goes before the region's end.
void release_group() {
    const auto urgency = [](const Lane& lane) { return 2 * lane.depth + (lane.state == State::at_operation); };
    const Lane* leader = nullptr;
    FOR_LANES(lane, block.waiting) if (!leader || urgency(lane) > urgency(*leader)) leader = &lane;

    const uint64_t group = group_of(*leader);
    block.waiting &= ~group;
    block.ready = group;
    if (leader->state == State::at_region_end) return;

    uint64_t votes = 0;
    FOR_LANES(lane, group) votes |= (lane.value & 1) << lane.id;
    FOR_LANES(lane, group) {
        if (lane.mask != kActiveLanes && !(lane.mask & bit(lane.id))) {
            select(lane);
            fail_kernel(hipErrorLaunchFailure, "the mask %#lx at %s:%d leaves out lane %d of %d, which uses it",
                        lane.mask, lane.site.file, lane.site.line, lane.id, warpSize);
        }
        if (lane.source == kVote) lane.result = votes;
        else lane.result = group & bit(lane.source) ? block.wave[lane.source].value : ~uint64_t{0};
    }
}

// Called when no wave can move. Returns false if that is because the block has finished.
bool release_barrier() {
    const Lane* first = nullptr;
    for (unsigned i = 0; i < block.threads && !first; ++i)
        if (lanes[i].state == State::at_barrier) first = &lanes[i];
    if (!first) return false;

    uint64_t count = 0;
    for (unsigned i = 0; i < block.threads; ++i) {
        Lane& lane = lanes[i];
        count += lane.value;
        if (lane.state == State::at_barrier && same_site(lane.site, first->site)) continue;
        select(lane);
        if (lane.state == State::finished)
            fail_kernel(hipErrorLaunchFailure, "not all threads reach the barrier at %s:%d: this one has returned",
                        first->site.file, first->site.line);
        fail_kernel(hipErrorLaunchFailure, "not all threads reach the barrier at %s:%d: this one waits at %s:%d",
                    first->site.file, first->site.line, lane.site.file, lane.site.line);
    }
    for (unsigned i = 0; i < block.threads; ++i) lanes[i].result = count;
    block.turn = 0;
    return true;
}

// Makes the next lane that can run the current one. Returns false when the block has finished.
bool advance() {
    if (open_tail_count) check_open_tails();
    while (!block.ready) {
        if (block.waiting) release_group();
        else if (block.turn < block.waves || release_barrier()) start_wave();
        else return false;
    }
    select(block.wave[__builtin_ctzll(block.ready)]);
    block.ready &= block.ready - 1;
    return true;
}

void run_lanes();

void resume_current(void** suspended) {
    if (!current->fiber) {
        current->stack = free_stack[--block.free_stacks];
        current->fiber = new_fiber(current->stack, run_lanes, &launcher);
    }
    gfxemu_switch(suspended, current->fiber);
}

// A fiber's body. A lane that ends hands its stack to the next, so a kernel that never waits never switches.
void run_lanes() {
    void* discarded;
    for (const uint16_t stack = current->stack;; current->stack = stack) {
        block.kernel->run_thread(block.kernel->arguments);
        current->state = State::finished;
        if (!advance()) break;
        if (current->fiber) {
            free_stack[block.free_stacks++] = stack;
            resume_current(&discarded);
        }
    }
    for (size_t i = block.shared_bytes; i < block.shared_bytes + kSharedMargin; ++i)
        if (dynamic_shared[i] != kPoison)
            fail_kernel(hipErrorIllegalAddress,
                        "a thread of this block wrote past the end of dynamic shared memory: offset %zu of %zu bytes",
                        i, block.shared_bytes);
    gfxemu_switch(&discarded, launcher);
}

uint64_t wait(State state) {
    Lane& self = *current;
    self.state = state;
    if (state != State::at_barrier) block.waiting |= bit(self.id);
    advance();
    if (current != &self) resume_current(&self.fiber);
    return self.result;
}

void run_block() {
    ++blocks_started;
    memset(dynamic_shared, kPoison, block.shared_bytes + kSharedMargin);
    for (unsigned i = 0; i < block.threads; ++i) {
        lanes[i].fiber = nullptr;
        free_stack[i] = block.threads - 1 - i;
    }
    block.free_stacks = block.threads;
    block.turn = 0;
    advance();
    resume_current(&launcher);
}

}  // namespace

void run_grid(const Kernel& kernel, dim3 grid, dim3 threads, size_t shared_bytes) {
    gfxmatrix::record_launch(kernel.body_type, grid, threads);

    gridDim = grid;
    blockDim = threads;
    block = {&kernel, shared_bytes, threads.x * threads.y * threads.z};
    block.waves = (block.threads + warpSize - 1) / warpSize;
    for (unsigned i = 0; i < block.threads; ++i) {
        lanes[i] = {nullptr, {i % threads.x, i / threads.x % threads.y, i / threads.x / threads.y}};
        lanes[i].id = i % warpSize;
    }
    const FaultHandlers handlers;
    const uint64_t blocks = uint64_t{grid.x} * grid.y * grid.z;
    for (uint64_t i = 0; i < blocks && sticky_error() == hipSuccess; ++i) {
        blockIdx = dim3(i % grid.x, i / grid.x % grid.y, i / grid.x / grid.y);
        run_block();
    }
    current = nullptr;
}

void fail_kernel(hipError_t error, const char* format, ...) {
    char cause[768], text[1792];
    va_list values;
    va_start(values, format);
    vsnprintf(cause, sizeof cause, format, values);
    va_end(values);
    const gfxmatrix::KernelName name(block.kernel->body_type);
    snprintf(text, sizeof text, "%s, in kernel %s, block (%u, %u, %u), thread (%u, %u, %u)", cause, name.text,
             blockIdx.x, blockIdx.y, blockIdx.z, threadIdx.x, threadIdx.y, threadIdx.z);
    set_sticky_error(error, text);
    void* discarded;
    gfxemu_switch(&discarded, launcher);
    __builtin_unreachable();
}

int lane_id() { return current->id; }

int barrier(bool predicate, Site site) {
    current->site = site;
    current->value = predicate;
    return wait(State::at_barrier);
}

uint64_t exchange(uint64_t mask, uint64_t value, int source, Site site) {
    current->site = site;
    current->mask = mask;
    current->value = value;
    current->source = source == kVote ? kVote : source & (warpSize - 1);
    return wait(State::at_operation);
}

uint64_t ballot(uint64_t mask, bool predicate, Site site) { return exchange(mask, predicate, kVote, site); }

// A __host__ __device__ function may enter a region outside any kernel.
Region::Region(unsigned id) {
    if (!current) return;
    outer_path = current->path;
    current->path = (outer_path + id + 1) * 0x9e3779b97f4a7c15;
    ++current->depth;
}

Region::~Region() {
    if (!current) return;
    wait(State::at_region_end);
    current->path = outer_path;
    --current->depth;
}

}  // namespace gfxemu
