#include "device/launch.h"

#include "device/device.h"
#include "device/dispatch_memory.h"
#include "device/reports.h"
#include "device/source_lines.h"

namespace gfxsim {
namespace {

class KernelRun {
  public:
    explicit KernelRun(Launch launch) : launch_(std::move(launch)) {}

    Step advance() {
        if (!execution_) start();
        const Progress progress = execution_->advance();
        if (const Fault* fault = std::get_if<Fault>(&progress)) fail(*fault);
        return std::holds_alternative<Unfinished>(progress) ? Step::worked : Step::done;
    }

  private:
    void start() {
        if (std::getenv("GFXMATRIX_LAST_KERNEL")) record_last_kernel(describe(launch_));
        memory_.emplace(launch_);
        execution_ = device().machine().start(memory_->dispatch());
    }

    void fail(const Fault& fault) const {
        const WavePlace& place = fault.place;
        std::string where = "\n  in " + describe(launch_) + "\n  workgroup " + describe(place.workgroup) +
                            ", wave " + std::to_string(place.wave);
        if (fault.lane) where += ", lane " + std::to_string(*fault.lane);
        if (!fault.instruction.empty()) where += ": " + fault.instruction;
        where += describe(source_of(device().code(), {place.pc}).at(place.pc));
        if (fault.kind == Fault::Kind::unsupported) {
            unsupported("what a kernel needs on " + configuration().target.processor + ": " + fault.message +
                        where);
        }
        device().raise(fault.kind, fault.message + where);
    }

    Launch launch_;
    std::optional<DispatchMemory> memory_;
    std::unique_ptr<Execution> execution_;
};

}  // namespace

std::string describe(const Dim3& size) {
    return "(" + std::to_string(size[0]) + ", " + std::to_string(size[1]) + ", " + std::to_string(size[2]) +
           ")";
}

std::string describe(const Launch& launch) {
    const Dim3 grid{launch.workgroups(0), launch.workgroups(1), launch.workgroups(2)};
    return readable_name(launch.kernel->name) + ", grid " + describe(grid) + ", block " +
           describe(launch.workgroup_size);
}

Work kernel_work(Launch launch) {
    return [run = std::make_shared<KernelRun>(std::move(launch))] { return run->advance(); };
}

}  // namespace gfxsim
