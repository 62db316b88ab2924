#include "hip/streams.h"

#include <algorithm>

#include "hip/modules.h"

namespace gfxsim {
namespace {

constexpr int least_priority = 1;
constexpr int greatest_priority = -1;
constexpr Address legacy_handle = 1;
thread_local bool null_means_per_thread = false;

Stream& null_stream(int gpu) {
    static std::array<Stream, most_gpus> streams;
    streams[gpu].gpu = gpu;
    streams[gpu].is_null = true;
    return streams[gpu];
}

Stream& per_thread_stream() {
    thread_local std::array<hipStream_t, most_gpus> of_each_gpu{};
    hipStream_t& own = of_each_gpu[current_gpu()];
    if (!Streams::all().contains(own)) own = Streams::add(std::make_shared<Stream>());
    return Streams::get(own);
}

template <class Word>
hipError_t wait_for_value(hipStream_t stream, void* pointer, Word value, unsigned flags, Word mask) {
    return api([&] {
        require(pointer && flags <= hipStreamWaitValueNor);
        stream_of(stream).submit(OtherWork{[=] {
            const Word found = __atomic_load_n(static_cast<Word*>(pointer), __ATOMIC_ACQUIRE) & mask;
            const bool met = flags == hipStreamWaitValueGte   ? found >= value
                             : flags == hipStreamWaitValueEq  ? found == value
                             : flags == hipStreamWaitValueAnd ? (found & value) != 0
                                                              : (~(found | value) & mask) != 0;
            return met ? WorkState::done : WorkState::blocked;
        }});
    });
}

template <class Word>
hipError_t write_value(hipStream_t stream, void* pointer, Word value) {
    return api([&] {
        require(device().block_at(address_of(pointer)));
        stream_of(stream).submit(OtherWork{[=] {
            __atomic_store_n(static_cast<Word*>(pointer), value, __ATOMIC_RELEASE);
            if (Sanitizer* sanitizer = device().sanitizer())
                sanitizer->filled(address_of(pointer), sizeof value);
            return WorkState::done;
        }});
    });
}

}  // namespace

PerThreadDefault::PerThreadDefault() { null_means_per_thread = true; }
PerThreadDefault::~PerThreadDefault() { null_means_per_thread = false; }

Stream& stream_of(hipStream_t handle) {
    if (handle == hipStreamPerThread || (!handle && null_means_per_thread)) return per_thread_stream();
    return address_of(handle) <= legacy_handle ? null_stream(current_gpu()) : Streams::get(handle);
}

std::vector<TaskPtr> Stream::predecessors() const {
    std::vector<TaskPtr> tasks{last};
    if (is_null) {
        for (const auto& [handle, other] : Streams::all()) {
            if (other->gpu == gpu && other->flags != hipStreamNonBlocking) tasks.push_back(other->last);
        }
    } else if (flags != hipStreamNonBlocking) {
        tasks.push_back(null_stream(gpu).last);
    }
    return tasks;
}

void Stream::submit(Operation operation) {
    // A kernel runs on its stream's device, whichever is the current one.
    if (auto* call = std::get_if<KernelCall>(&operation); call && call->launch.gpu != gpu) {
        call->launch.gpu = gpu;
        call->launch.kernel = &kernel_of(call->function, gpu);
    }
    if (capture) {
        require(!capture->invalidated, hipErrorStreamCaptureInvalidated);
        last_nodes = {&capture->graph->add(std::move(operation), last_nodes)};
    } else {
        last = schedule(operation, predecessors());
    }
}

void Stream::synchronize() {
    refuse_while_captured(*this);
    device().scheduler().wait(is_null ? schedule(Nothing{}, predecessors()) : last);
}

void Stream::depend_on(const std::vector<Node*>& nodes) {
    for (Node* node : nodes) {
        if (std::ranges::count(last_nodes, node) == 0) last_nodes.push_back(node);
    }
}

void synchronize_device(int gpu) {
    std::vector<TaskPtr> tasks{null_stream(gpu).last};
    for (const auto& [handle, stream] : Streams::all()) {
        if (stream->gpu == gpu) tasks.push_back(stream->last);
    }
    device().scheduler().wait(schedule(Nothing{}, tasks));
}

void synchronize_all_devices() {
    for (int gpu = 0; gpu < gpu_count(); ++gpu) synchronize_device(gpu);
}

}  // namespace gfxsim

using namespace gfxsim;

hipError_t hipStreamCreateWithPriority(hipStream_t* result, unsigned flags, int priority) {
    return api([&] {
        require(result && (flags == hipStreamDefault || flags == hipStreamNonBlocking));
        const auto stream = std::make_shared<Stream>();
        stream->flags = flags;
        stream->priority = std::clamp(priority, greatest_priority, least_priority);
        *result = Streams::add(stream);
    });
}

hipError_t hipStreamCreateWithFlags(hipStream_t* result, unsigned flags) {
    return hipStreamCreateWithPriority(result, flags, 0);
}

hipError_t hipStreamCreate(hipStream_t* result) { return hipStreamCreateWithFlags(result, hipStreamDefault); }

// All compute units serve every stream here: the mask changes only speed.
hipError_t hipExtStreamCreateWithCUMask(hipStream_t* result, uint32_t words, const uint32_t* mask) {
    return words > 0 && mask ? hipStreamCreate(result) : remember(hipErrorInvalidValue);
}

hipError_t hipStreamDestroy(hipStream_t stream) {
    return api([&] {
        require(stream && stream != hipStreamPerThread, hipErrorInvalidHandle);
        device().scheduler().wait(Streams::get(stream).last);
        Streams::remove(stream);
    });
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
    return api([&] { stream_of(stream).synchronize(); });
}

hipError_t hipStreamQuery(hipStream_t handle) {
    return api([&] {
        Stream& stream = stream_of(handle);
        refuse_while_captured(stream);
        const TaskPtr task = stream.is_null ? schedule(Nothing{}, stream.predecessors()) : stream.last;
        require(device().scheduler().poll(task), hipErrorNotReady);
    });
}

hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
    return api([&] {
        store_if_wanted(least, least_priority);
        store_if_wanted(greatest, greatest_priority);
    });
}

hipError_t hipStreamGetFlags(hipStream_t stream, unsigned* flags) {
    return api([&] { given(flags) = stream_of(stream).flags; });
}

hipError_t hipStreamGetPriority(hipStream_t stream, int* priority) {
    return api([&] { given(priority) = stream_of(stream).priority; });
}

hipError_t hipStreamGetDevice(hipStream_t stream, hipDevice_t* ordinal) {
    return api([&] { given(ordinal) = stream_of(stream).gpu; });
}

int hipGetStreamDeviceId(hipStream_t stream) {
    int ordinal = -1;
    return hipStreamGetDevice(stream, &ordinal) == hipSuccess ? ordinal : -1;
}

hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void* data) {
    return api([&] { stream_of(stream).submit(host_call({function, data})); });
}

hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t callback, void* data,
                                unsigned flags) {
    return api([&] {
        require(callback && flags == 0);
        refuse_while_captured(stream_of(stream));
        stream_of(stream).submit(HostCall{{}, [=] { callback(stream, hipSuccess, data); }});
    });
}

hipError_t hipStreamWaitValue32(hipStream_t stream, void* pointer, uint32_t value, unsigned flags,
                                uint32_t mask) {
    return wait_for_value(stream, pointer, value, flags, mask);
}

hipError_t hipStreamWaitValue64(hipStream_t stream, void* pointer, uint64_t value, unsigned flags,
                                uint64_t mask) {
    return wait_for_value(stream, pointer, value, flags, mask);
}

hipError_t hipStreamWriteValue32(hipStream_t stream, void* pointer, uint32_t value, unsigned) {
    return write_value(stream, pointer, value);
}

hipError_t hipStreamWriteValue64(hipStream_t stream, void* pointer, uint64_t value, unsigned) {
    return write_value(stream, pointer, value);
}
