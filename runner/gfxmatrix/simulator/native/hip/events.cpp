#include "hip/streams.h"

namespace gfxsim {
namespace {

// An event that was recorded in a capture stands for nodes, and the host cannot wait for those.
TaskPtr task_of(hipEvent_t handle) {
    const Event& event = Events::get(handle);
    if (const std::shared_ptr<Capture> capture = event.capture.lock()) {
        capture->invalidated = true;
        throw Refusal{hipErrorCapturedEvent};
    }
    return event.task;
}

}  // namespace

void record_event(hipEvent_t handle, Stream& stream) {
    const std::shared_ptr<Event> event = Events::share(handle);
    require(event->gpu == stream.gpu, hipErrorInvalidHandle);
    event->capture = stream.capture;
    event->nodes = stream.last_nodes;
    if (!stream.capture) stream.submit(EventRecord{event});
}

}  // namespace gfxsim

using namespace gfxsim;

hipError_t hipEventCreateWithFlags(hipEvent_t* result, unsigned flags) {
    return api([&] {
        constexpr unsigned fence_flags = 0xe0000000;
        require(result && !(flags & ~(hipEventBlockingSync | hipEventDisableTiming | hipEventInterprocess |
                                      fence_flags)));
        const auto event = std::make_shared<Event>();
        event->flags = flags;
        *result = Events::add(event);
    });
}

hipError_t hipEventCreate(hipEvent_t* result) { return hipEventCreateWithFlags(result, hipEventDefault); }

hipError_t hipEventDestroy(hipEvent_t event) {
    return api([&] { Events::remove(event); });
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
    return api([&] { record_event(event, stream_of(stream)); });
}

extern "C" hipError_t hipEventRecordWithFlags(hipEvent_t event, hipStream_t stream, unsigned external) {
    if (!external) return hipEventRecord(event, stream);
    return api([&] { stream_of(stream).submit(EventRecord{Events::share(event)}); });
}

hipError_t hipEventSynchronize(hipEvent_t event) {
    return api([&] { device().scheduler().wait(task_of(event)); });
}

hipError_t hipEventQuery(hipEvent_t event) {
    return api([&] { require(device().scheduler().poll(task_of(event)), hipErrorNotReady); });
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
    return api([&] {
        require(milliseconds);
        const TaskPtr first = task_of(start), second = task_of(stop);
        const bool timed = !((Events::get(start).flags | Events::get(stop).flags) & hipEventDisableTiming);
        require(first && second && timed && Events::get(start).gpu == Events::get(stop).gpu,
                hipErrorInvalidHandle);
        require(device().scheduler().poll(first) && device().scheduler().poll(second), hipErrorNotReady);
        *milliseconds =
            std::chrono::duration<float, std::milli>(second->finished_at() - first->finished_at()).count();
    });
}

hipError_t hipStreamWaitEvent(hipStream_t stream_handle, hipEvent_t event_handle, unsigned external) {
    return api([&] {
        require(external <= 1);
        Stream& stream = stream_of(stream_handle);
        const std::shared_ptr<Event> event = Events::share(event_handle);
        const std::shared_ptr<Capture> capture = event->capture.lock();
        if (!capture || external) return stream.submit(EventWait{event});
        require(!stream.is_null, hipErrorStreamCaptureImplicit);
        require(!stream.capture || stream.capture == capture, hipErrorStreamCaptureMerge);
        stream.capture = capture;
        stream.depend_on(event->nodes);
    });
}
