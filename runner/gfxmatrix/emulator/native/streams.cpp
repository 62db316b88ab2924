// Launches, streams, events and graphs. Work runs at once, in the order submitted; a capturing stream
// keeps it for replay instead.
#include <memory>
#include <vector>

#include "runtime.h"

using namespace gfxemu;

struct ihipGraph {
    std::vector<std::shared_ptr<Work>> nodes;
};
struct hipGraphExec : ihipGraph {};

struct Capture {
    ihipGraph graph;
    hipStream_t origin;
    hipStreamCaptureMode mode;
    bool invalidated, ended;
};

// Shared by the origin and the streams that joined it through an event.
struct Captured {
    std::shared_ptr<Capture> joined;
    Capture* capture() const { return joined && !joined->ended ? joined.get() : nullptr; }
};

struct ihipStream_t : Captured {};
struct ihipEvent_t : Captured {
    long long recorded_at;
};

namespace {

thread_local Captured begun_here;
thread_local Kernel staged;

struct KernelLaunch : Work {
    Kernel kernel;
    dim3 grid, block;
    size_t shared_bytes;

    KernelLaunch(Kernel kernel, dim3 grid, dim3 block, size_t shared_bytes)
        : kernel(kernel), grid(grid), block(block), shared_bytes(shared_bytes) {}
    hipError_t run() override { return run_grid(kernel, grid, block, shared_bytes); }
    ~KernelLaunch() override { kernel.destroy(kernel.arguments); }
};

hipError_t invalidate(Capture& capture) {
    capture.invalidated = true;
    return remember(hipErrorStreamCaptureUnsupported);
}

template <class Handle>
hipError_t create(Handle** handle) {
    if (!handle) return remember(hipErrorInvalidValue);
    *handle = new Handle{};
    return done();
}

template <class Handle>
hipError_t destroy(Handle* handle) {
    if (!handle) return remember(hipErrorInvalidHandle);
    delete handle;
    return done();
}

}  // namespace

void gfxemu::stage(const Kernel& kernel) { staged = kernel; }

void gfxemu::launch(dim3 grid, dim3 block, size_t shared_bytes, hipStream_t stream) {
    if (!staged.arguments) return;
    auto work = std::make_unique<KernelLaunch>(staged, grid, block, shared_bytes);
    staged = {};
    const DeviceLock lock;
    if (!remember(check_launch(grid, block, shared_bytes, work->kernel.max_threads)))
        submit_work(stream, work.release());
}

hipError_t gfxemu::check_can_block() {
    const DeviceLock lock;
    Capture* capture = begun_here.capture();
    if (capture && capture->mode != hipStreamCaptureModeRelaxed) return invalidate(*capture);
    return remember(sticky_error());
}

hipError_t gfxemu::submit_work(hipStream_t stream, Work* work) {
    const DeviceLock lock;
    const std::shared_ptr<Work> owned(work);
    if (const hipError_t error = stream ? remember(sticky_error()) : check_can_block()) return error;
    Capture* capture = stream ? stream->capture() : nullptr;
    if (capture) capture->graph.nodes.push_back(owned);
    return remember(capture ? hipSuccess : work->run());
}

hipError_t hipDeviceSynchronize() { return check_can_block(); }

hipError_t hipStreamCreate(hipStream_t* stream) { return create(stream); }
hipError_t hipStreamDestroy(hipStream_t stream) { return destroy(stream); }

hipError_t hipStreamSynchronize(hipStream_t stream) {
    const DeviceLock lock;
    return stream && stream->capture() ? invalidate(*stream->capture()) : remember(sticky_error());
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned) {
    if (!event) return remember(hipErrorInvalidHandle);
    if (stream && event->capture()) stream->joined = event->joined;
    return done();
}

hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void* argument) {
    return submit(stream, [=] { function(argument); });
}

hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t callback, void* argument, unsigned) {
    return submit(stream, [=] { callback(stream, hipSuccess, argument); });
}

hipError_t hipEventCreate(hipEvent_t* event) { return create(event); }
hipError_t hipEventDestroy(hipEvent_t event) { return destroy(event); }

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
    if (!event) return remember(hipErrorInvalidHandle);
    event->joined = stream ? stream->joined : nullptr;
    event->recorded_at = clock64();
    return done();
}

hipError_t hipEventSynchronize(hipEvent_t event) {
    return remember(event ? sticky_error() : hipErrorInvalidHandle);
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
    if (!start || !stop || !start->recorded_at || !stop->recorded_at) return remember(hipErrorInvalidHandle);
    *milliseconds = (stop->recorded_at - start->recorded_at) * 1e-6f;
    return done();
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode) {
    if (!stream) return remember(hipErrorStreamCaptureUnsupported);
    if (stream->capture()) return remember(hipErrorIllegalState);
    begun_here.joined = stream->joined = std::make_shared<Capture>(Capture{{}, stream, mode, false, false});
    return done();
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
    const DeviceLock lock;
    Capture* capture = stream ? stream->capture() : nullptr;
    if (!capture || capture->origin != stream) return remember(hipErrorIllegalState);
    capture->ended = true;
    ihipGraph captured = std::move(capture->graph);
    *graph = capture->invalidated ? nullptr : new ihipGraph(std::move(captured));
    return remember(capture->invalidated ? hipErrorStreamCaptureInvalidated : hipSuccess);
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
    const Capture* capture = stream ? stream->capture() : nullptr;
    *status = !capture               ? hipStreamCaptureStatusNone
              : capture->invalidated ? hipStreamCaptureStatusInvalidated
                                     : hipStreamCaptureStatusActive;
    return done();
}

hipError_t hipGraphGetNodes(hipGraph_t graph, hipGraphNode_t* nodes, size_t* count) {
    if (!graph || !count) return remember(hipErrorInvalidValue);
    *count = nodes ? min(*count, graph->nodes.size()) : graph->nodes.size();
    for (size_t i = 0; nodes && i < *count; ++i)
        nodes[i] = reinterpret_cast<hipGraphNode_t>(graph->nodes[i].get());
    return done();
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph, unsigned long long) {
    if (!executable || !graph) return remember(hipErrorInvalidValue);
    *executable = new hipGraphExec{*graph};
    return done();
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
    if (!executable) return remember(hipErrorInvalidValue);
    return submit(stream, [nodes = executable->nodes] {
        for (const auto& node : nodes)
            if (const hipError_t error = sticky_error() ? hipSuccess : node->run())
                set_sticky_error(error, "a kernel in a graph needs more shared memory than the device has");
    });
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) { return destroy(executable); }
hipError_t hipGraphDestroy(hipGraph_t graph) { return destroy(graph); }
