#include "order.h"

namespace gfxsim::sanitizer {

void WaveOrder::start(Shared& shared, unsigned index, const Counters& counters) {
    known_ = {};
    known_.before.of[index] = forever;
    shared_ = &shared;
    counters_ = &counters;
    index_ = index;
    arrivals_ = 0;
    leaving_ = nullptr;
    awaited_grid_ = nullptr;
    release_ = 0;
    vouches_for_all_ = true;
    first_cached_store_ = just_waited_for_ = held_back_ = forever;
    release_is_stale_ = has_fenced_ = has_just_fenced_ = false;
}

void WaveOrder::leave_barrier() {
    if (leaving_) known_.join(*std::exchange(leaving_, nullptr));
    if (awaited_grid_) learn(*std::exchange(awaited_grid_, nullptr)), see_all();
    has_learnt();
}

// A compiler drops the wait of a later release if a barrier's has left nothing to wait for, so that counts.
void WaveOrder::arrive() {
    catch_up();
    just_waited_for_ = held_back_ = forever;
    const Reach own = reach(shared_->now);
    Knowledge& barrier = shared_->barriers[arrivals_++ % 2];
    barrier.join(known_, shared_->now);
    barrier.completed.of[index_] = std::max(barrier.completed.of[index_], own.completed);
    barrier.written_back.of[index_] = std::max(barrier.written_back.of[index_], own.written_back);
}

// Barriers no longer wait for it, so all that it did lies before the next one.
void WaveOrder::end() {
    if (shared_->waves > 1) arrive();
    shared_->awaited.of[index_] = forever;
}

const LocalClock* WaveOrder::await_barrier() {
    leaving_ = &shared_->barriers[(arrivals_ - 1) % 2];
    const Time count = Time(arrivals_);
    const u32 late = simd::mask_where([&](unsigned wave) { return shared_->awaited.of[wave] < count; });
    shared_->awaited.of[index_] = count;
    return (late & ~(1u << index_)) << (most_waves - shared_->waves) ? nullptr : &leaving_->before;
}

void WaveOrder::meet_grid(GridClock& meeting, Releases& releases) {
    catch_up();
    meeting.join(releases.clock_of(release(releases), shared_->number));
    meeting.join({shared_->number, index_, reach(shared_->now)});
    awaited_grid_ = &meeting;
}

// The waves of a workgroup share one path to memory, so what the others did before is complete too.
void WaveOrder::waited_for_stores(Counters::Completed completed) {
    catch_up();
    just_waited_for_ = std::min(completed.first_write, held_back_);
    held_back_ = forever;
    has_fenced_ |= completed.first_write != forever && !completed.any_result;
    if (std::exchange(vouches_for_all_, true)) return;
    const Time own = known_.completed.of[index_];
    known_.completed.join(known_.before);
    known_.completed.of[index_] = own;
    release_is_stale_ = true;
}

void WaveOrder::write_back() {
    catch_up();
    const Time own = known_.written_back.of[index_];
    known_.written_back.join(known_.before);
    known_.written_back.of[index_] = own;
    first_cached_store_ = forever;
    release_is_stale_ = has_fenced_ = true;
}

void WaveOrder::invalidate(Scope scope) {
    catch_up();
    if (scope != Scope::device) {
        held_back_ = std::min(held_back_, just_waited_for_);
        return;
    }
    just_waited_for_ = held_back_ = forever;
    known_.visible = known_.ordered;
    has_fenced_ = has_just_fenced_ = true;
}

void WaveOrder::begin_global(const WatchedAccess& access) {
    just_waited_for_ = forever;
    if (access.needs_write_back) first_cached_store_ = std::min(first_cached_store_, shared_->now);
}

// A fence and then a ticket is how CUDA's guide finds the last block, and it has no second fence. That works
// because the cache was emptied a moment ago.
void WaveOrder::end_global(const WatchedAccess& access, Time now) {
    if (access.is_atomic()) note_atomic(now);
    if (!access.returns() || access.segment == Segment::scalar) return;
    if (std::exchange(has_just_fenced_, false) && access.is_atomic()) known_.visible = known_.ordered;
}

void WaveOrder::learn(const WaveOrder& writer, Time time) {
    known_.before.join(writer.known_.before, time);
    known_.completed.join(writer.known_.completed, time);
    known_.ordered.join(writer.known_.ordered);
    known_.visible.join(writer.known_.visible);
    has_learnt();
}

void WaveOrder::learn(const GridClock& clock) {
    const GridClock old = known_.ordered;
    known_.ordered.join(clock);
    if (known_.ordered.is(old)) return;
    clock.tell(shared_->number, known_.before);
    has_learnt();
}

void WaveOrder::note_atomic(Time now) { shared_->atomics.join(known_.before, now); }

u32 WaveOrder::release(Releases& releases) {
    if (std::exchange(release_is_stale_, false) ||
        (release_ && release_generation_ != releases.generation())) {
        release_ = releases.add(known_, shared_->waves);
        release_generation_ = releases.generation();
    }
    return release_;
}

Reach WaveOrder::reach(Time now) const {
    const Time completed = std::min(std::min(counters_->oldest(), held_back_) - 1, now);
    return {completed, std::min(completed, first_cached_store_ - 1)};
}

}  // namespace gfxsim::sanitizer
