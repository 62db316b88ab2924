// A workgroup: its waves, its LDS and its barrier. One host thread runs it at a time.
#pragma once

#include <memory>
#include <vector>

#include "kernel.h"
#include "pages.h"

namespace gfxsim {

struct Entry;

// Waves that have ended no longer count.
class Barrier {
  public:
    explicit Barrier(unsigned waves = 0) : members_(waves) {}

    // Says whether the wave is the first to arrive.
    bool arrive(Wave& wave) {
        const bool is_first = arrived_++ == 0;
        wave.barrier_phase = phase_ + 1;
        open_if_complete();
        return is_first;
    }
    void leave(const Wave& wave) {
        arrived_ -= holds(wave);
        --members_;
        open_if_complete();
    }
    bool holds(const Wave& wave) const { return wave.barrier_phase == phase_ + 1; }
    unsigned members() const { return members_; }

  private:
    void open_if_complete() {
        if (arrived_ == members_) arrived_ = 0, ++phase_;
    }

    unsigned members_, arrived_ = 0;
    u32 phase_ = 0;
};

// The global wave sync unit's barrier, at which one wave of each workgroup meets. It changes only in turns.
struct GridBarrier {
    u32 arrived = 0, phase = 0;
};

// What all workgroups of a dispatch have in common.
struct Grid {
    Grid(const Dispatch&, const KernelDescriptor&, Program&, const AddressSpace&, u64 seed);

    Dispatch dispatch;
    KernelDescriptor kernel;
    Program& program;
    const AddressSpace& memory;
    u64 seed;
    Dim3 workgroups;
    std::array<u32, sgpr::count> scalars;
    std::vector<u32> ids;  // Of a whole workgroup's lanes.
    GridBarrier grid_barrier;
};

// A number that looks random, from the seed and whatever else tells one choice from another.
inline u64 scrambled(u64 seed, u64 occasion) {
    u64 bits = (seed * 0x9e3779b97f4a7c15 ^ occasion) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 29) * 0x94d049bb133111eb;
    return bits ^ bits >> 32;
}

// Its storage serves one workgroup after another.
struct Workgroup {
    void start(Grid&, u64 number);

    // Runs the waves until they have ended, one needs its turn or sleeps, or the workgroup's slice is spent.
    // Other workgroups may run meanwhile.
    void run_apart(u64 now);
    // Runs the waves that need their turn, for a short while each. No other workgroup may run meanwhile.
    void take_turn();

    bool has_ended() const { return barrier.members() == 0; }
    bool only_waits() const;
    void describe(std::vector<WaveStatus>&) const;
    Dim3 id() const { return id_; }
    const std::vector<Wave*>& waves() const { return waves_; }

    u64 number = 0;            // In the grid's order.
    unsigned host_thread = 0;  // Whose storage it is.
    Barrier barrier;
    GridBarrier* grid_barrier = nullptr;
    u64 clock = 0;
    std::optional<Fault> fault;
    // Whoever counts these two clears them.
    u64 instructions = 0;
    bool signalled_host = false;

  private:
    void provide_memory(u32 lds_bytes, std::size_t scratch_bytes);
    void run(Wave&, i64 slice);
    bool can_run(const Wave&) const;

    Dim3 id_{};
    u64 seed_ = 0;
    std::vector<std::unique_ptr<Wave>> storage_;
    std::vector<Wave*> waves_;  // In the order in which they run.
    std::vector<std::byte> lds_;
    std::unique_ptr<Pages> scratch_;
};

}  // namespace gfxsim
