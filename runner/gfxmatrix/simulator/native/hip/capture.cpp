// Recording the work of streams as a graph.
#include <algorithm>
#include <set>

#include "hip/streams.h"

namespace gfxsim {
namespace {

thread_local hipStreamCaptureMode thread_mode = hipStreamCaptureModeGlobal;

void begin_capture(Stream& stream, std::shared_ptr<Graph> graph, hipStreamCaptureMode mode) {
    static unsigned long long last_id = 0;
    require(mode <= hipStreamCaptureModeRelaxed);
    require(!stream.is_null, hipErrorStreamCaptureUnsupported);
    require(!stream.capture, hipErrorIllegalState);
    stream.capture = std::make_shared<Capture>(
        Capture{++last_id, std::move(graph), &stream, mode, std::this_thread::get_id()});
}

// Whether the origin has waited for all that the other streams of its capture did.
bool others_have_joined(const Stream& origin) {
    std::set<const Node*> reached;
    for (std::vector<Node*> left = origin.last_nodes; !left.empty();) {
        const Node* node = left.back();
        left.pop_back();
        if (reached.insert(node).second)
            left.insert(left.end(), node->dependencies.begin(), node->dependencies.end());
    }
    return std::ranges::all_of(Streams::all(), [&](const auto& each) {
        const Stream& stream = *each.second;
        return stream.capture != origin.capture ||
               std::ranges::all_of(stream.last_nodes,
                                   [&](const Node* node) { return reached.contains(node); });
    });
}

}  // namespace

void refuse_while_captured(Stream& stream) {
    if (!stream.capture) return;
    stream.capture->invalidated = true;
    throw Refusal{hipErrorStreamCaptureUnsupported};
}

void refuse_during_strict_capture() {
    if (thread_mode == hipStreamCaptureModeRelaxed) return;
    for (const auto& [handle, stream] : Streams::all()) {
        const Capture* capture = stream->capture.get();
        if (!capture || capture->mode == hipStreamCaptureModeRelaxed) continue;
        const bool both_global = capture->mode == hipStreamCaptureModeGlobal && thread_mode == capture->mode;
        if (both_global || capture->thread == std::this_thread::get_id()) refuse_while_captured(*stream);
    }
}

}  // namespace gfxsim

using namespace gfxsim;

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode) {
    return api([&] {
        const auto graph = std::make_shared<Graph>();
        begin_capture(stream_of(stream), graph, mode);
        Graphs::add(graph);
    });
}

#if HIP_SINCE(6, 2)
hipError_t hipStreamBeginCaptureToGraph(hipStream_t stream, hipGraph_t graph,
                                        const hipGraphNode_t* dependencies, const hipGraphEdgeData* edges,
                                        size_t count, hipStreamCaptureMode mode) {
    return api([&] {
        require(!edges, hipErrorNotSupported);
        const std::vector<Node*> nodes = nodes_of(Graphs::get(graph), dependencies, count);
        begin_capture(stream_of(stream), Graphs::share(graph), mode);
        stream_of(stream).depend_on(nodes);
    });
}
#endif

hipError_t hipStreamEndCapture(hipStream_t handle, hipGraph_t* graph) {
    return api([&] {
        Stream& origin = stream_of(handle);
        const std::shared_ptr<Capture> capture = origin.capture;
        require(capture, hipErrorIllegalState);
        require(capture->origin == &origin, hipErrorStreamCaptureUnmatched);
        require(capture->mode == hipStreamCaptureModeRelaxed || capture->thread == std::this_thread::get_id(),
                hipErrorStreamCaptureWrongThread);
        given(graph) = nullptr;
        const bool joined = others_have_joined(origin);
        for (const auto& [each, stream] : Streams::all()) {
            if (stream->capture != capture) continue;
            stream->capture = nullptr;
            stream->last_nodes.clear();
        }
        require(!capture->invalidated, hipErrorStreamCaptureInvalidated);
        require(joined, hipErrorStreamCaptureUnjoined);
        *graph = Graphs::handle_of(capture->graph.get());
    });
}

hipError_t hipStreamGetCaptureInfo_v2(hipStream_t handle, hipStreamCaptureStatus* status,
                                      unsigned long long* id, hipGraph_t* graph,
                                      const hipGraphNode_t** dependencies, size_t* count) {
    return api([&] {
        const Stream& stream = stream_of(handle);
        given(status) = hipStreamCaptureStatusNone;
        if (!stream.capture) return;
        *status =
            stream.capture->invalidated ? hipStreamCaptureStatusInvalidated : hipStreamCaptureStatusActive;
        store_if_wanted(id, stream.capture->id);
        store_if_wanted(graph, Graphs::handle_of(stream.capture->graph.get()));
        store_if_wanted(dependencies, reinterpret_cast<const hipGraphNode_t*>(stream.last_nodes.data()));
        store_if_wanted(count, stream.last_nodes.size());
    });
}

hipError_t hipStreamGetCaptureInfo(hipStream_t stream, hipStreamCaptureStatus* status,
                                   unsigned long long* id) {
    return hipStreamGetCaptureInfo_v2(stream, status, id, nullptr, nullptr, nullptr);
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
    return hipStreamGetCaptureInfo(stream, status, nullptr);
}

hipError_t hipStreamUpdateCaptureDependencies(hipStream_t handle, hipGraphNode_t* dependencies, size_t count,
                                              unsigned flags) {
    return api([&] {
        Stream& stream = stream_of(handle);
        require(stream.capture, hipErrorIllegalState);
        require(flags <= hipStreamSetCaptureDependencies);
        const std::vector<Node*> nodes = nodes_of(*stream.capture->graph, dependencies, count);
        if (flags == hipStreamSetCaptureDependencies) stream.last_nodes.clear();
        stream.depend_on(nodes);
    });
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
    return api([&] {
        require(given(mode) <= hipStreamCaptureModeRelaxed);
        std::swap(*mode, thread_mode);
    });
}
