#include "sanitizer.h"

#include "instrumenter.h"
#include "state.h"

namespace gfxsim::sanitizer {
namespace {

class Checks final : public Sanitizer, Instrumenter {
  public:
    Observer& observer() override { return *this; }

    void map(Allocation allocation) override { regions_.map(allocation); }
    void unmap(Address begin) override {
        const std::optional<Allocation> allocation = regions_.unmap(begin);
        if (allocation && allocation->kind == Allocation::Kind::code)
            forget(begin, begin + allocation->bytes);
    }
    void hand_out(Address begin) override { regions_.hand_out(begin); }
    void filled(Address address, u64 bytes) override { regions_.filled(address, bytes); }
    void copied(Address to, Address from, u64 bytes) override { regions_.copied(to, from, bytes); }

    std::unique_ptr<LaunchCheck> check_launch(Dim3 grid, u32 lds_bytes, Address packet) override {
        return std::make_unique<Running>(*this, grid, lds_bytes, packet);
    }

  private:
    class Running final : public LaunchCheck {
      public:
        Running(Checks& checks, Dim3 grid, u32 lds_bytes, Address packet) : checks_(checks) {
            if (checks.running_.empty()) checks.records_.forget_all(checks.regions_);
            state_.regions = &checks.regions_;
            state_.records = &checks.records_;
            state_.serial = ++checks.launches_;
            state_.first_stamp = checks.records_.next_stamp();
            state_.lds_bytes = lds_bytes;
            state_.grid = grid;
            state_.packet = packet;
            checks.running_.push_back(&state_);
        }
        ~Running() override { std::erase(checks_.running_, &state_); }

        void resume() override {
            checks_.current_ = &state_;
            if (checks_.records_.is_crowded()) checks_.records_.collect(checks_.regions_, checks_.running_);
        }
        std::vector<Finding> take_findings() override { return state_.log.take(); }

      private:
        Checks& checks_;
        LaunchState state_;
    };

    void started(Workgroup& workgroup) override {
        if (spare_.empty()) spare_.push_back(std::make_unique<WorkgroupState>());
        WorkgroupState& state = *(current_->residents[&workgroup] = std::move(spare_.back()));
        spare_.pop_back();
        state.start(*current_, workgroup);
    }

    void ended(Workgroup& workgroup) override {
        spare_.push_back(std::move(current_->residents[&workgroup]));
    }

    Regions regions_;
    Records records_;
    u32 launches_ = 0;
    std::vector<LaunchState*> running_;
    LaunchState* current_ = nullptr;
    std::vector<std::unique_ptr<WorkgroupState>> spare_;
};

}  // namespace
}  // namespace gfxsim::sanitizer

std::unique_ptr<gfxsim::Sanitizer> gfxsim::Sanitizer::create() {
    return std::make_unique<sanitizer::Checks>();
}
