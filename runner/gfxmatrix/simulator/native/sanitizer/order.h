// Happens-before, as the hardware keeps it. Within a workgroup a barrier orders everything. Between
// workgroups the writer must wait for its stores before it sets a flag, and the reader must invalidate its
// cache once it has seen that flag. This is what compilers make of fences, and of release and acquire.
#pragma once

#include "counters.h"
#include "releases.h"
#include "watched_access.h"

namespace gfxsim::sanitizer {

class WaveOrder {
  public:
    // Before a workgroup's next wave has left one barrier, another may have arrived at the next.
    struct Shared {
        Knowledge barriers[2];
        LocalClock atomics;  // All that was known to the waves that made any.
        LocalClock awaited;  // How many barriers each wave has come to wait at.
        Time now = 0;
        u64 number = 0;
        unsigned waves = 0;
    };

    void start(Shared&, unsigned index, const Counters&);

    // Steps run before their instruction, so a wave learns what a barrier told it at its next event.
    GFXSIM_INLINE void catch_up() {
        if (leaving_ || awaited_grid_) [[unlikely]] {
            leave_barrier();
        }
    }
    GFXSIM_INLINE Time tick() {
        catch_up();
        return shared_->now += shared_->now < forever - 1;
    }

    void arrive();
    void end();
    // For the last wave to get there, gives what all will know behind the barrier.
    const LocalClock* await_barrier();
    void meet_grid(GridClock&, Releases&);
    void waited_for_stores(Counters::Completed);
    void write_back();
    void invalidate(Scope);
    // Before each access to global memory is checked, and after.
    void begin_global(const WatchedAccess&);
    void end_global(const WatchedAccess&, Time);

    // Having seen the write of a wave in the workgroup, any atomic there, or a write with this clock.
    void learn(const WaveOrder& writer, Time);
    void learn_from_atomics() { known_.before.join(shared_->atomics), has_learnt(); }
    void learn(const GridClock&);
    void note_atomic(Time);
    // grid.sync() promises this, though the device library may have its fence before the wait and not behind
    // it.
    void see_all() { known_.visible = known_.ordered; }

    const Knowledge& known() const { return known_; }
    bool has_fenced() const { return has_fenced_; }
    u32 release(Releases&);
    // How far a write that it issues now vouches for its own accesses.
    Reach reach(Time now) const;

  private:
    void leave_barrier();
    void has_learnt() { release_is_stale_ = true, vouches_for_all_ = false; }

    Knowledge known_;  // Its own entry in `before` is `forever`.
    Shared* shared_;
    const Counters* counters_;
    unsigned index_, arrivals_;
    const Knowledge* leaving_;
    const GridClock* awaited_grid_;
    u32 release_, release_generation_;
    bool release_is_stale_, vouches_for_all_;
    Time first_cached_store_;  // That is not written back.
    Time just_waited_for_;     // The first store of a wait that may turn out to be a workgroup's fence,
    Time held_back_;           // which releases nothing to the device.
    bool has_fenced_, has_just_fenced_;
};

}  // namespace gfxsim::sanitizer
