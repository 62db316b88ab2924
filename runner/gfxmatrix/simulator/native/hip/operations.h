// What a stream can be asked to do. A graph's nodes hold the same things.
#pragma once

#include <functional>
#include <variant>

#include "device/launch.h"
#include "hip/api.h"

namespace gfxsim {

struct Event;
struct Graph;

struct Nothing {};

struct KernelCall {
    Launch launch;
    const void* function;                       // As the program named it.
    std::vector<void*> argument_pointers = {};  // Filled only when the program asks for a node's parameters.
};

struct Copy {
    hipMemcpy3DParms shape;
};

struct Fill {
    hipMemsetParams rows;
    std::size_t slices = 1;
    std::size_t slice_pitch = 0;
};

struct HostCall {
    hipHostNodeParams parameters;
    std::function<void()> run;
};

struct EventRecord {
    std::shared_ptr<Event> event;
};

struct EventWait {
    std::shared_ptr<Event> event;
};

struct ChildGraph {
    std::shared_ptr<Graph> graph;
};

// A graph's allocation has its address from the start, so these two only take their places in the order.
struct GraphAllocation {
    hipMemAllocNodeParams parameters;
};

struct GraphRelease {
    void* pointer;
};

// Work that no kind of node describes. It may be run many times.
struct OtherWork {
    Work work;
};

using Operation = std::variant<Nothing, KernelCall, Copy, Fill, HostCall, EventRecord, EventWait, ChildGraph,
                               GraphAllocation, GraphRelease, OtherWork>;

// Returns the task that ends with the operation.
TaskPtr schedule(const Operation&, std::vector<TaskPtr> dependencies);

// These check their arguments as HIP does.
KernelCall kernel_call(const hipKernelNodeParams&);
Copy checked_copy(const hipMemcpy3DParms&);
Copy linear_copy(void* to, const void* from, std::size_t bytes, hipMemcpyKind);
Copy copy_to_symbol(const void* symbol, const void* from, std::size_t bytes, std::size_t offset,
                    hipMemcpyKind);
Copy copy_from_symbol(void* to, const void* symbol, std::size_t bytes, std::size_t offset, hipMemcpyKind);
Fill checked_fill(const Fill&);
HostCall host_call(const hipHostNodeParams&);

void perform(const Copy&);
void perform(const Fill&);

}  // namespace gfxsim
