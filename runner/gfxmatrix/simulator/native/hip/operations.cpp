#include "hip/operations.h"

#include <future>
#include <thread>

#include "hip/graph.h"
#include "hip/streams.h"

namespace gfxsim {
namespace {

// On a thread of its own, as in HIP: the function may wait for the thread that is running the queue.
Work host_work(const HostCall& call) {
    return [run = call.run, finished = std::shared_future<void>()]() mutable {
        Clock::duration patience{};
        if (!finished.valid()) {
            std::packaged_task<void()> task(run);
            finished = task.get_future();
            std::thread(std::move(task)).detach();
            patience = Scheduler::patience;  // So that the order of other work does not depend on timing.
        }
        return finished.wait_for(patience) == std::future_status::ready ? WorkState::done
                                                                        : WorkState::blocked;
    };
}

template <class Transfer>
Work transfer_work(const Transfer& transfer) {
    return [transfer] {
        perform(transfer);
        return WorkState::done;
    };
}

Work work_of(const Operation& operation) {
    if (const auto* call = std::get_if<KernelCall>(&operation)) return kernel_work(call->launch);
    if (const auto* copy = std::get_if<Copy>(&operation)) return transfer_work(*copy);
    if (const auto* fill = std::get_if<Fill>(&operation)) return transfer_work(*fill);
    if (const auto* call = std::get_if<HostCall>(&operation)) return host_work(*call);
    if (const auto* other = std::get_if<OtherWork>(&operation)) return other->work;
    return {};
}

}  // namespace

TaskPtr schedule(const Operation& operation, std::vector<TaskPtr> dependencies) {
    if (const auto* child = std::get_if<ChildGraph>(&operation)) return child->graph->schedule(dependencies);
    if (const auto* wait = std::get_if<EventWait>(&operation)) dependencies.push_back(wait->event->task);
    const TaskPtr task = device().scheduler().submit(work_of(operation), dependencies);
    if (const auto* record = std::get_if<EventRecord>(&operation)) record->event->task = task;
    return task;
}

HostCall host_call(const hipHostNodeParams& parameters) {
    require(parameters.fn);
    return {parameters, [parameters] { parameters.fn(parameters.userData); }};
}

}  // namespace gfxsim
