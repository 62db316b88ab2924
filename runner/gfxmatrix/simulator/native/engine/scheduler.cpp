#include "scheduler.h"

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <deque>
#include <utility>

namespace gfxsim {
namespace {

// In instructions.
constexpr u64 advance_length = 500'000;
constexpr u64 round_length = 1'000'000;  // Aimed at, while workgroups end in the round in which they start.
constexpr u64 worth_sharing = 40'000;    // Less than this is done before another thread is awake.
constexpr u64 visit_cost = 50;           // Of a workgroup's place in a round.

// In workgroups. Those that stay should fit in the host's caches together.
constexpr u64 usual_round = 32, largest_round = 8192;
// Some start in every round, and many once none ends, since those that are resident may be waiting for them.
constexpr u64 fewest_newcomers = 4;

// The program may have set its threads to round otherwise, or to flush denormals.
class DefaultFloatEnvironment {
  public:
    DefaultFloatEnvironment() {
        std::fegetenv(&saved_);
        std::fesetenv(FE_DFL_ENV);
    }
    ~DefaultFloatEnvironment() {
        std::fesetenv(&saved_);
        simd::rest_vector_unit();
    }

  private:
    std::fenv_t saved_;
};

class Scheduler final : public Execution {
  public:
    Scheduler(Grid grid, u64 capacity, Resources& resources)
        : grid_(std::move(grid)),
          resources_(resources),
          capacity_(std::max<u64>(capacity, 1)),
          total_(u64(grid_.workgroups[0]) * grid_.workgroups[1] * grid_.workgroups[2]) {}

    Progress advance() override {
        const DefaultFloatEnvironment environment;
        for (u64 spent = 0; !fault_;) {
            if (residents_.empty() && started_ == total_) return Finished{};
            if (spent >= advance_length) return Unfinished{};
            const u64 before = instructions_;
            choose_round();
            run_apart();
            const bool needs_host = take_turns();
            spent += needs_host ? advance_length : instructions_ - before + visit_cost * round_.size();
        }
        return *fault_;
    }

    std::vector<WaveStatus> resident_waves() const override {
        std::vector<WaveStatus> statuses;
        for (const auto& workgroup : residents_) workgroup->describe(statuses);
        return statuses;
    }

    u64 instructions_run() const override { return instructions_; }

  private:
    // A workgroup's place in a round. A newcomer's holds none before it starts, and after it has ended.
    struct alignas(64) Visit {
        std::unique_ptr<Workgroup> workgroup;
        u64 instructions = 0, clock = 0;
        bool signalled_host = false;

        void collect() {
            instructions += std::exchange(workgroup->instructions, 0);
            signalled_host |= std::exchange(workgroup->signalled_host, false);
            clock = workgroup->clock;
        }
    };

    void choose_round() {
        u64 wanted = usual_round;
        if (residents_.empty() && mean_instructions_ && !any_stayed_) {
            wanted = std::clamp(round_length / (*mean_instructions_ + visit_cost), usual_round,
                                std::clamp(2 * u64(round_.size()), usual_round, largest_round));
        }
        returning_ = std::min<u64>(residents_.size(), usual_round);
        const u64 newcomers =
            std::min({std::max(wanted - returning_, any_ended_ ? fewest_newcomers : usual_round),
                      total_ - started_, capacity_ - residents_.size()});
        round_.clear();
        round_.resize(returning_ + newcomers);
        for (u64 index = 0; index < returning_; ++index, residents_.pop_front()) {
            round_[index].workgroup = std::move(residents_.front());
        }
    }

    void visit(u64 index, unsigned member) {
        Visit& visit = round_[index];
        const bool is_newcomer = !visit.workgroup;
        if (is_newcomer) {
            visit.workgroup = take_spare(member);
            visit.workgroup->start(grid_, started_ + index - returning_);
        }
        visit.workgroup->run_apart(resources_.clock);
        visit.collect();
        // A resident's storage may be another thread's.
        if (is_newcomer && visit.workgroup->has_ended()) put_spare(std::move(visit.workgroup));
    }

    void run_apart() {
        std::atomic<u64> next = 0;
        if (!mean_instructions_) {
            visit(next++, 0);
            mean_instructions_ = round_[0].instructions;
        }
        // A few batches for each thread, so that short workgroups do not fight over the counter.
        const u64 batch = 1 + round_.size() / (64 * resources_.crew.size());
        const auto work = [&](unsigned member) {
            for (u64 first; (first = next.fetch_add(batch, std::memory_order_relaxed)) < round_.size();) {
                for (u64 index = first; index < std::min<u64>(first + batch, round_.size()); ++index)
                    visit(index, member);
            }
        };
        const u64 left = round_.size() - next;
        left > 1 && left** mean_instructions_ >= worth_sharing ? resources_.crew.share(work) : work(0);
        started_ += round_.size() - returning_;

        u64 sum = 0;
        for (const Visit& visit : round_) sum += visit.instructions;
        mean_instructions_ = sum / round_.size();
    }

    // Ends the round, and says whether the runtime should have the floor.
    bool take_turns() {
        const u64 first = grid_.seed ? scrambled(grid_.seed, instructions_) % round_.size() : 0;
        for (u64 step = 0; step < round_.size(); ++step) {
            Visit& visit = round_[(first + step) % round_.size()];
            if (!visit.workgroup) continue;
            visit.workgroup->take_turn();
            visit.collect();
        }
        bool signalled = false, all_wait = true;
        any_stayed_ = any_ended_ = false;
        for (Visit& visit : round_) {
            const bool has_ended = !visit.workgroup || visit.workgroup->has_ended();
            any_ended_ |= has_ended;
            instructions_ += visit.instructions;
            resources_.clock = std::max(resources_.clock, visit.clock);
            signalled |= visit.signalled_host;
            all_wait &= !has_ended && visit.workgroup->only_waits();
            if (!visit.workgroup) continue;
            any_stayed_ = true;
            if (!fault_) fault_ = visit.workgroup->fault;
            has_ended ? put_spare(std::move(visit.workgroup))
                      : residents_.push_back(std::move(visit.workgroup));
        }
        return signalled || (all_wait && residents_.size() == returning_);
    }

    std::unique_ptr<Workgroup> take_spare(unsigned member) {
        auto& own = resources_.spare[member].workgroups;
        if (own.empty()) own.push_back(std::make_unique<Workgroup>());
        std::unique_ptr<Workgroup> workgroup = std::move(own.back());
        own.pop_back();
        workgroup->host_thread = member;
        return workgroup;
    }

    void put_spare(std::unique_ptr<Workgroup> workgroup) {
        auto& own = resources_.spare[workgroup->host_thread].workgroups;
        own.push_back(std::move(workgroup));
    }

    Grid grid_;
    Resources& resources_;
    const u64 capacity_, total_;
    u64 started_ = 0, instructions_ = 0;
    std::deque<std::unique_ptr<Workgroup>> residents_;  // The longest unvisited first.
    std::vector<Visit> round_;
    u64 returning_ = 0;                     // The round's first visits are to residents.
    std::optional<u64> mean_instructions_;  // Of a visit in the last round's first phase.
    bool any_stayed_ = false;               // Past that phase.
    bool any_ended_ = false;
    std::optional<Fault> fault_;
};

}  // namespace

std::unique_ptr<Execution> schedule(Grid grid, u64 capacity, Resources& resources) {
    return std::make_unique<Scheduler>(std::move(grid), capacity, resources);
}

}  // namespace gfxsim
