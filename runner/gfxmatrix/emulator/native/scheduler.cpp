// Runs a grid: block after block, wave after wave, one fiber per lane. A lane runs until it must wait for
// others, then switches straight to the next one. A wave goes as far as it can, to a barrier or to its
// end, before another moves at all: the widest skew that hardware allows, so that a missing barrier shows.
#include <stdarg.h>

#include <initializer_list>

#include "../../build/native/support/last_kernel.h"
#include "runtime.h"

namespace gfxemu {

dim3 thread_index, block_index, block_size, grid_size;
unsigned lacking_features;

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
    int source;  // the lane to read, kVote or kCheckMask
};
constexpr int kVote = -1, kCheckMask = -2;

struct Block {
    const Kernel* kernel;
    size_t shared_bytes;
    size_t static_bytes;  // of the __shared__ variables that it has come to
    hipError_t refusal;
    unsigned threads, waves;
    unsigned turn;     // how many waves have run since the last barrier
    Lane* wave;        // the running wave's first lane
    uint64_t ready;    // its lanes that can run
    uint64_t waiting;  // and those at a wave operation or a region's end
    unsigned free_stacks;
} block;

Lane lanes[kMaxThreads];
Lane* current;
uint16_t free_stack[kMaxThreads];
void* launcher;

uint64_t bit(int lane) { return uint64_t{1} << lane; }
#define FOR_LANES(lane, mask)                          \
    for (uint64_t left = mask; left; left &= left - 1) \
        if (Lane& lane = block.wave[__builtin_ctzll(left)]; true)

bool same_site(Site a, Site b) {
    return a.line == b.line && (a.file == b.file || strcmp(a.file, b.file) == 0);
}

void select(Lane& lane) {
    current = &lane;
    thread_index = lane.index;
}

// Even blocks run waves 1, 0, 2, 3..., so that wave 0 is neither first nor last; odd blocks run backwards.
void start_wave() {
    unsigned wave = block.turn++;
    if ((blockIdx.x + blockIdx.y + blockIdx.z) % 2)
        wave = block.waves - 1 - wave;
    else if (block.waves > 2 && wave < 2)
        wave ^= 1;
    block.wave = lanes + wave * kLanes;
    block.ready = kAllLanes >> (kLanes - min(kLanes, int(block.threads - wave * kLanes)));
    FOR_LANES(lane, block.ready) if (lane.state == State::finished) block.ready &= ~bit(lane.id);
}

// The lanes that `leader` goes on with.
uint64_t group_of(const Lane& leader) {
    uint64_t group = 0;
    FOR_LANES(lane, block.waiting) {
        if (lane.state != leader.state) continue;
        const bool together = leader.state == State::at_region_end ? lane.depth == leader.depth
                              : leader.mask != kActiveLanes
                                  ? lane.mask == leader.mask
                                  : lane.path == leader.path && same_site(lane.site, leader.site) &&
                                        (lane.source == kCheckMask) == (leader.source == kCheckMask);
        if (together) group |= bit(lane.id);
    }
    return group;
}

[[noreturn]] void fail_for_leaving_out(Lane& lane, uint64_t mask) {
    select(lane);
    fail_kernel(hipErrorLaunchFailure, "the mask %#lx at %s:%d leaves out lane %d of %d, which uses it", mask,
                lane.site.file, lane.site.line, lane.id, kLanes);
}

void check_masks(uint64_t group) {
    FOR_LANES(lane, group) {
        if (lane.value == group) continue;
        if (!(lane.value & bit(lane.id))) fail_for_leaving_out(lane, lane.value);
        select(lane);
        uint64_t peers = 0;
        FOR_LANES(other, group) peers |= uint64_t{other.value == lane.value} << other.id;
        if (const uint64_t absent = lane.value & ~peers)
            fail_kernel(hipErrorLaunchFailure,
                        "the mask %#lx at %s:%d names lane %d, which does not make the call with it",
                        lane.value, lane.site.file, lane.site.line, __builtin_ctzll(absent));
    }
}

// The innermost lanes go first, and at one depth an operation goes before the region's end.
const Lane& most_urgent(uint64_t candidates) {
    const auto urgency = [](const Lane& lane) {
        return 2 * lane.depth + (lane.state == State::at_operation);
    };
    const Lane* leader = nullptr;
    FOR_LANES(lane, candidates) if (!leader || urgency(lane) > urgency(*leader)) leader = &lane;
    return *leader;
}

// On CUDA, an operation waits for the lanes that its mask names, for as long as any other can move.
uint64_t next_group() {
    for (uint64_t candidates = block.waiting; candidates;) {
        const Lane& leader = most_urgent(candidates);
        const uint64_t group = group_of(leader);
        if (leader.state != State::at_operation || !(leader.mask & block.waiting & ~group)) return group;
        candidates &= ~group;
    }
    return group_of(most_urgent(block.waiting));
}

void release_group() {
    const uint64_t group = next_group();
    const Lane* leader = block.wave + __builtin_ctzll(group);
    block.waiting &= ~group;
    block.ready = group;
    if (leader->state == State::at_region_end) return;
    if (leader->source == kCheckMask) return check_masks(group);

    uint64_t votes = 0;
    FOR_LANES(lane, group) votes |= (lane.value & 1) << lane.id;
    FOR_LANES(lane, group) {
        if (lane.mask != kActiveLanes && !(lane.mask & bit(lane.id))) fail_for_leaving_out(lane, lane.mask);
        if (lane.source == kVote)
            lane.result = votes;
        else
            lane.result = group & bit(lane.source) ? block.wave[lane.source].value : ~uint64_t{0};
    }
}

// Called when no wave can move. Returns false if that is because the block has finished. As in hardware,
// threads that have returned drop out, and waves may meet at different barriers; one wave's lanes may not.
bool release_barrier() {
    const Lane* first = nullptr;  // of the latest wave that waits
    uint64_t count = 0;
    for (unsigned i = 0; i < block.threads; ++i) {
        Lane& lane = lanes[i];
        if (lane.state != State::at_barrier) continue;
        count += lane.value;
        if (!first || first < &lane - lane.id) first = &lane;
        if (same_site(lane.site, first->site)) continue;
        select(lane);
        fail_kernel(hipErrorLaunchFailure,
                    "not all threads reach the barrier at %s:%d: this one waits at %s:%d", first->site.file,
                    first->site.line, lane.site.file, lane.site.line);
    }
    if (!first) return false;
    for (unsigned i = 0; i < block.threads; ++i) lanes[i].result = count;
    block.turn = 0;
    return true;
}

// Makes the next lane that can run the current one. Returns false when the block has finished.
bool advance() {
    if (open_tail_count) check_open_tails();
    while (!block.ready) {
        if (block.waiting)
            release_group();
        else if (block.turn < block.waves || release_barrier())
            start_wave();
        else
            return false;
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
            fail_kernel(
                hipErrorIllegalAddress,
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

uint64_t meet(uint64_t mask, uint64_t value, int source, Site site) {
    current->site = site;
    current->mask = mask;
    current->value = value;
    current->source = source;
    return wait(State::at_operation);
}

[[noreturn]] void abandon_kernel() {
    void* discarded;
    gfxemu_switch(&discarded, launcher);
    __builtin_unreachable();
}

void run_block() {
    ++blocks_started;
    memset(dynamic_shared, kPoison, block.shared_bytes + kSharedMargin);
    for (unsigned i = 0; i < block.threads; ++i) {
        lanes[i].fiber = nullptr;
        lanes[i].state = State::running;
        free_stack[i] = block.threads - 1 - i;
    }
    block.free_stacks = block.threads;
    block.static_bytes = 0;
    block.turn = 0;
    advance();
    resume_current(&launcher);
}

}  // namespace

hipError_t run_grid(const Kernel& kernel, dim3 grid, dim3 threads, size_t shared_bytes) {
    gfxmatrix::record_launch(kernel.body_type, grid, threads);

    grid_size = grid;
    block_size = threads;
    lacking_features = limits().lacking_features;
    block = {};
    block.kernel = &kernel;
    block.shared_bytes = shared_bytes;
    block.threads = threads.x * threads.y * threads.z;
    block.waves = (block.threads + kLanes - 1) / kLanes;
    for (unsigned i = 0; i < block.threads; ++i) {
        lanes[i] = {};
        lanes[i].index = {i % threads.x, i / threads.x % threads.y, i / threads.x / threads.y};
        lanes[i].id = i % kLanes;
    }
    const FaultHandlers handlers;
    const uint64_t blocks = uint64_t{grid.x} * grid.y * grid.z;
    for (uint64_t i = 0; i < blocks && !sticky_error() && !block.refusal; ++i) {
        block_index = dim3(i % grid.x, i / grid.x % grid.y, i / grid.x / grid.y);
        run_block();
    }
    current = nullptr;
    lacking_features = 0;
    return block.refusal;
}

// A kernel's static variables are only known as it runs, so this is where such a launch is refused.
void claim_shared(size_t bytes) {
    if (!current) return;
    block.static_bytes += bytes;
    if (block.static_bytes + block.shared_bytes <= shared_bytes_allowed()) return;
    block.refusal = hipErrorInvalidValue;
    abandon_kernel();
}

void fail_for_lack_of(const char* what) {
    fail_kernel(hipErrorLaunchFailure, "device code for %s cannot use %s", limits().arch, what);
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
    abandon_kernel();
}

int lane_id() { return current->id; }

int barrier(bool predicate, Site site) {
    current->site = site;
    current->value = predicate;
    return wait(State::at_barrier);
}

uint64_t exchange(uint64_t mask, uint64_t value, int source, Site site) {
    return meet(mask, value, source & (kLanes - 1), site);
}

uint64_t poll_lanes(uint64_t mask, bool predicate, Site site) { return meet(mask, predicate, kVote, site); }

void check_mask(uint64_t mask, Site site) { meet(kActiveLanes, mask, kCheckMask, site); }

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
