// Streams, events, and the captures that turn a stream's work into a graph.
#pragma once

#include <thread>

#include "hip/graph.h"

namespace gfxsim {

struct Stream;

struct Capture {
    unsigned long long id;
    std::shared_ptr<Graph> graph;
    const Stream* origin;
    hipStreamCaptureMode mode;
    std::thread::id thread;
    bool invalidated = false;
};

struct Stream {
    // While the stream is captured, this adds a node to the graph.
    void submit(Operation);
    void synchronize();
    // What work submitted now would wait for, by the null stream's rules.
    std::vector<TaskPtr> predecessors() const;
    void depend_on(const std::vector<Node*>&);

    int gpu = current_gpu();
    bool is_null = false;
    unsigned flags = hipStreamDefault;
    int priority = 0;
    TaskPtr last;
    std::shared_ptr<Capture> capture;
    std::vector<Node*> last_nodes;
};

struct Event {
    int gpu = current_gpu();
    unsigned flags = hipEventDefault;
    TaskPtr task;  // Null until it is recorded.
    std::weak_ptr<Capture> capture;
    std::vector<Node*> nodes;
};

using Streams = Handles<Stream, hipStream_t, hipErrorContextIsDestroyed>;
using Events = Handles<Event, hipEvent_t, hipErrorInvalidHandle>;

// Also of the null, legacy and per-thread handles, which mean the current device's.
Stream& stream_of(hipStream_t);
void synchronize_device(int gpu);
void synchronize_all_devices();
void record_event(hipEvent_t, Stream&);

// While one of these lives, the null handle means the calling thread's own stream.
struct PerThreadDefault {
    PerThreadDefault();
    ~PerThreadDefault();
};

// For calls that cannot be part of a graph. They spoil the captures that forbid them.
void refuse_while_captured(Stream&);
void refuse_during_strict_capture();

}  // namespace gfxsim
