#include <algorithm>

#include "memory/address_space.h"
#include "program.h"
#include "scheduler.h"

namespace gfxsim {
namespace {

class Simulator final : public Machine {
  public:
    Simulator(Target target, Settings settings, Disassembler& disassembler)
        : target_(std::move(target)),
          seed_(settings.seed),
          instruction_set_(target_),
          wave32_(instruction_set_, disassembler, settings, 32),
          wave64_(instruction_set_, disassembler, settings, 64),
          resources_(settings.observer ? 1 : settings.host_threads) {}

    void map(Allocation allocation) override { memory_.map(allocation); }

    void unmap(Address begin) override {
        const std::optional<Allocation> allocation = memory_.unmap(begin);
        if (!allocation || allocation->kind != Allocation::Kind::code) return;
        for (Program* program : {&wave32_, &wave64_}) program->forget(begin, begin + allocation->bytes);
    }

    // Registers are not counted, so this can be more than a GPU holds.
    u32 occupancy(Address descriptor, u32 threads, u32 dynamic_lds_bytes) const override {
        const KernelDescriptor kernel(descriptor, target_);
        const u32 waves = std::max((threads + kernel.wave_size() - 1) / kernel.wave_size(), 1u);
        return std::min(
            target_.waves_per_compute_unit / waves,
            target_.lds_bytes_per_compute_unit / std::max(kernel.lds_bytes(dynamic_lds_bytes), 1u));
    }

    std::unique_ptr<Execution> start(const Dispatch& dispatch) override {
        const KernelDescriptor kernel(dispatch.descriptor, target_);
        const Dim3& size = dispatch.workgroup_size;
        const u32 on_each_unit =
            occupancy(dispatch.descriptor, size[0] * size[1] * size[2], dispatch.dynamic_lds_bytes);
        return schedule({dispatch, kernel, kernel.wave_size() == 32 ? wave32_ : wave64_, memory_, seed_},
                        u64(std::max(on_each_unit, 1u)) * target_.compute_units, resources_);
    }

  private:
    const Target target_;
    const u64 seed_;
    const InstructionSet instruction_set_;
    Program wave32_, wave64_;
    AddressSpace memory_;
    Resources resources_;
};

}  // namespace

std::unique_ptr<Machine> Machine::create(Target target, Settings settings, Disassembler& disassembler) {
    return std::make_unique<Simulator>(std::move(target), settings, disassembler);
}

}  // namespace gfxsim
