#include "device/launch.h"

#include "device/device.h"
#include "device/dispatch_memory.h"
#include "device/findings.h"
#include "device/host_calls.h"
#include "device/reports.h"
#include "device/source_lines.h"
#include "device/wave_watch.h"

namespace gfxsim {
namespace {

// The machine knew nothing of memory that was hidden from it, so its own account of where that lies is wrong.
std::string with_owner(const Fault& fault, int gpu) {
    const std::size_t at = fault.message.find(" at 0x");
    if (fault.kind != Fault::Kind::memory || at == std::string::npos) return fault.message;
    const Block* block = device().block_at(std::stoull(fault.message.substr(at + 4), nullptr, 16));
    if (!block || !device().is_hidden(*block)) return fault.message;
    return fault.message.substr(0, fault.message.find(',', at)) + ", in the memory of device " +
           std::to_string(block->gpu()) + ", to which device " + std::to_string(gpu) + " has no peer access";
}

class KernelRun {
  public:
    explicit KernelRun(Launch launch) : launch_(std::move(launch)) {}

    WorkState advance() {
        device().run_as(launch_.gpu);
        if (!execution_) start();
        if (machine_ != &device().machine()) unsupported("a way to fork a process while its kernel runs");
        if (findings_) findings_->resume();
        const Progress progress = execution_->advance();
        const bool ended = !std::holds_alternative<Unfinished>(progress);
        if (findings_) findings_->report(progress);
        answer_waves(ended);
        if (const Fault* fault = std::get_if<Fault>(&progress)) fail(*fault);
        if (!ended) watch_->look_if_due(launch_, *execution_);
        return ended ? WorkState::done : WorkState::worked;
    }

  private:
    void start() {
        if (std::getenv("GFXMATRIX_LAST_KERNEL")) record_last_kernel(describe(launch_));
        memory_.emplace(launch_);
        machine_ = &device().machine();
        execution_ = machine_->start(memory_->dispatch());
        watch_.emplace();
        if (Sanitizer* sanitizer = device().sanitizer())
            findings_.emplace(*sanitizer, launch_, memory_->dispatch().packet);
    }

    void answer_waves(bool ended) const try {
        serve_host_calls();
        const std::optional<PrintBuffer>& buffer = memory_->print_buffer();
        if (ended && buffer) buffer->print(launch_.kernel->code_object->printf_formats());
    } catch (const DamagedCode& error) {
        device().raise(Fault::Kind::illegal, std::string(error.what()) + "\n  in " + describe(launch_));
    }

    void fail(const Fault& fault) const {
        const WavePlace& place = fault.place;
        std::string where = "\n  in " + describe(launch_) + "\n  workgroup " + describe(place.workgroup) +
                            ", wave " + std::to_string(place.wave);
        if (fault.lane) where += ", lane " + std::to_string(*fault.lane);
        if (!fault.instruction.empty()) where += ": " + fault.instruction;
        where += describe(source_of(device().code(), {place.pc}).at(place.pc));
        if (fault.kind == Fault::Kind::unsupported) give_up(Problem::unsupported, fault.message + where);
        device().raise(fault.kind, with_owner(fault, launch_.gpu) + where);
    }

    Launch launch_;
    std::optional<DispatchMemory> memory_;
    Machine* machine_ = nullptr;
    std::unique_ptr<Execution> execution_;
    std::optional<WaveWatch> watch_;
    std::optional<LaunchFindings> findings_;
};

}  // namespace

std::string describe(const Dim3& size) {
    return "(" + std::to_string(size[0]) + ", " + std::to_string(size[1]) + ", " + std::to_string(size[2]) +
           ")";
}

std::string describe(const Launch& launch) {
    const Dim3 grid{launch.workgroups(0), launch.workgroups(1), launch.workgroups(2)};
    static std::unordered_map<std::string, std::string>
        names;  // A template's takes longer than a small launch.
    std::string& name = names[launch.kernel->name];
    if (name.empty()) name = readable_name(launch.kernel->name);
    return name + ", grid " + describe(grid) + ", block " + describe(launch.workgroup_size);
}

Work kernel_work(Launch launch) {
    return [run = std::make_shared<KernelRun>(std::move(launch))] { return run->advance(); };
}

}  // namespace gfxsim
