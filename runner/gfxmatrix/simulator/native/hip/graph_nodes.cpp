// Each kind of node can be added, changed, changed in an executable graph, and read.
#include "hip/memory.h"
#include "hip/streams.h"

namespace gfxsim {
namespace {

// Where a new node goes.
struct Position {
    hipGraphNode_t* result;
    hipGraph_t graph;
    const hipGraphNode_t* dependencies;
    std::size_t count;
};

template <class Make>
hipError_t add_node(const Position& position, Make make) {
    return api([&] {
        require(position.result);
        Graph& graph = Graphs::get(position.graph);
        const std::vector<Node*> dependencies = nodes_of(graph, position.dependencies, position.count);
        *position.result = Nodes::handle_of(&graph.add(make(), dependencies));
    });
}

template <class Kind>
Kind& operation_of(Node& node) {
    return given(std::get_if<Kind>(&node.operation));
}

template <class Kind>
Kind& operation_of(hipGraphNode_t node) {
    return operation_of<Kind>(Nodes::get(node));
}

template <class Make>
hipError_t change_node(hipGraphNode_t node, Make make) {
    return api([&] { operation_of<decltype(make())>(node) = make(); });
}

template <class Make>
hipError_t change_node(hipGraphExec_t executable, hipGraphNode_t node, Make make) {
    return api([&] {
        operation_of<decltype(make())>(Executables::get(executable).copy_of(Nodes::get(node))) = make();
    });
}

// Each of these makes an operation later, under the runtime's mutex.
auto kernel_from(const hipKernelNodeParams* parameters) {
    return [=] { return kernel_call(given(parameters)); };
}
auto copy_from(const hipMemcpy3DParms* parameters) {
    return [=] { return checked_copy(given(parameters)); };
}
auto fill_from(const hipMemsetParams* parameters) {
    return [=] { return checked_fill({given(parameters)}); };
}
auto host_call_from(const hipHostNodeParams* parameters) {
    return [=] { return host_call(given(parameters)); };
}
auto child_from(hipGraph_t graph) {
    return [=] { return ChildGraph{Graphs::get(graph).copy()}; };
}
template <class Kind>
auto event_node_from(hipEvent_t event) {
    return [=] { return Kind{Events::share(event)}; };
}

}  // namespace
}  // namespace gfxsim

using namespace gfxsim;

#define POSITION hipGraphNode_t *result, hipGraph_t graph, const hipGraphNode_t *dependencies, size_t count
#define ADD_NODE(...) add_node({result, graph, dependencies, count}, __VA_ARGS__)

hipError_t hipGraphNodeGetType(hipGraphNode_t node, hipGraphNodeType* type) {
    // In the order of Operation's alternatives.
    constexpr hipGraphNodeType types[] = {
        hipGraphNodeTypeEmpty,     hipGraphNodeTypeKernel, hipGraphNodeTypeMemcpy,
        hipGraphNodeTypeMemset,    hipGraphNodeTypeHost,   hipGraphNodeTypeEventRecord,
        hipGraphNodeTypeWaitEvent, hipGraphNodeTypeGraph,  hipGraphNodeTypeMemAlloc,
        hipGraphNodeTypeMemFree,   hipGraphNodeTypeKernel};
    static_assert(std::size(types) == std::variant_size_v<Operation>);
    return api([&] { given(type) = types[Nodes::get(node).operation.index()]; });
}

hipError_t hipGraphAddEmptyNode(POSITION) {
    return ADD_NODE([] { return Nothing{}; });
}

hipError_t hipGraphAddKernelNode(POSITION, const hipKernelNodeParams* parameters) {
    return ADD_NODE(kernel_from(parameters));
}
hipError_t hipGraphKernelNodeSetParams(hipGraphNode_t node, const hipKernelNodeParams* parameters) {
    return change_node(node, kernel_from(parameters));
}
hipError_t hipGraphExecKernelNodeSetParams(hipGraphExec_t graph, hipGraphNode_t node,
                                           const hipKernelNodeParams* parameters) {
    return change_node(graph, node, kernel_from(parameters));
}
hipError_t hipGraphKernelNodeGetParams(hipGraphNode_t node, hipKernelNodeParams* parameters) {
    return api([&] {
        auto& [launch, function, pointers] = operation_of<KernelCall>(node);
        pointers.clear();
        for (const KernelArgument& argument : launch.kernel->arguments) {
            if (!argument.is_hidden()) pointers.push_back(launch.arguments.data() + argument.offset);
        }
        given(parameters) = {};
        parameters->func = const_cast<void*>(function);
        parameters->gridDim = {launch.workgroups(0), launch.workgroups(1), launch.workgroups(2)};
        parameters->blockDim = {launch.workgroup_size[0], launch.workgroup_size[1], launch.workgroup_size[2]};
        parameters->sharedMemBytes = launch.dynamic_lds_bytes;
        parameters->kernelParams = pointers.data();
    });
}

hipError_t hipGraphAddMemcpyNode(POSITION, const hipMemcpy3DParms* parameters) {
    return ADD_NODE(copy_from(parameters));
}
hipError_t hipGraphMemcpyNodeSetParams(hipGraphNode_t node, const hipMemcpy3DParms* parameters) {
    return change_node(node, copy_from(parameters));
}
hipError_t hipGraphExecMemcpyNodeSetParams(hipGraphExec_t graph, hipGraphNode_t node,
                                           hipMemcpy3DParms* parameters) {
    return change_node(graph, node, copy_from(parameters));
}
hipError_t hipGraphMemcpyNodeGetParams(hipGraphNode_t node, hipMemcpy3DParms* parameters) {
    return api([&] { given(parameters) = operation_of<Copy>(node).shape; });
}

#define LINEAR void *to, const void *from, size_t bytes, hipMemcpyKind kind
#define LINEAR_COPY [=] { return linear_copy(to, from, bytes, kind); }
hipError_t hipGraphAddMemcpyNode1D(POSITION, LINEAR) { return ADD_NODE(LINEAR_COPY); }
hipError_t hipGraphMemcpyNodeSetParams1D(hipGraphNode_t node, LINEAR) {
    return change_node(node, LINEAR_COPY);
}
hipError_t hipGraphExecMemcpyNodeSetParams1D(hipGraphExec_t graph, hipGraphNode_t node, LINEAR) {
    return change_node(graph, node, LINEAR_COPY);
}

#define TO_SYMBOL const void *symbol, const void *from, size_t bytes, size_t offset, hipMemcpyKind kind
#define COPY_TO_SYMBOL [=] { return copy_to_symbol(symbol, from, bytes, offset, kind); }
hipError_t hipGraphAddMemcpyNodeToSymbol(POSITION, TO_SYMBOL) { return ADD_NODE(COPY_TO_SYMBOL); }
hipError_t hipGraphMemcpyNodeSetParamsToSymbol(hipGraphNode_t node, TO_SYMBOL) {
    return change_node(node, COPY_TO_SYMBOL);
}
hipError_t hipGraphExecMemcpyNodeSetParamsToSymbol(hipGraphExec_t graph, hipGraphNode_t node, TO_SYMBOL) {
    return change_node(graph, node, COPY_TO_SYMBOL);
}

#define FROM_SYMBOL void *to, const void *symbol, size_t bytes, size_t offset, hipMemcpyKind kind
#define COPY_FROM_SYMBOL [=] { return copy_from_symbol(to, symbol, bytes, offset, kind); }
hipError_t hipGraphAddMemcpyNodeFromSymbol(POSITION, FROM_SYMBOL) { return ADD_NODE(COPY_FROM_SYMBOL); }
hipError_t hipGraphMemcpyNodeSetParamsFromSymbol(hipGraphNode_t node, FROM_SYMBOL) {
    return change_node(node, COPY_FROM_SYMBOL);
}
hipError_t hipGraphExecMemcpyNodeSetParamsFromSymbol(hipGraphExec_t graph, hipGraphNode_t node, FROM_SYMBOL) {
    return change_node(graph, node, COPY_FROM_SYMBOL);
}

hipError_t hipGraphAddMemsetNode(POSITION, const hipMemsetParams* parameters) {
    return ADD_NODE(fill_from(parameters));
}
hipError_t hipGraphMemsetNodeSetParams(hipGraphNode_t node, const hipMemsetParams* parameters) {
    return change_node(node, fill_from(parameters));
}
hipError_t hipGraphExecMemsetNodeSetParams(hipGraphExec_t graph, hipGraphNode_t node,
                                           const hipMemsetParams* parameters) {
    return change_node(graph, node, fill_from(parameters));
}
hipError_t hipGraphMemsetNodeGetParams(hipGraphNode_t node, hipMemsetParams* parameters) {
    return api([&] { given(parameters) = operation_of<Fill>(node).rows; });
}

hipError_t hipGraphAddHostNode(POSITION, const hipHostNodeParams* parameters) {
    return ADD_NODE(host_call_from(parameters));
}
hipError_t hipGraphHostNodeSetParams(hipGraphNode_t node, const hipHostNodeParams* parameters) {
    return change_node(node, host_call_from(parameters));
}
hipError_t hipGraphExecHostNodeSetParams(hipGraphExec_t graph, hipGraphNode_t node,
                                         const hipHostNodeParams* parameters) {
    return change_node(graph, node, host_call_from(parameters));
}
hipError_t hipGraphHostNodeGetParams(hipGraphNode_t node, hipHostNodeParams* parameters) {
    return api([&] { given(parameters) = operation_of<HostCall>(node).parameters; });
}

hipError_t hipGraphAddChildGraphNode(POSITION, hipGraph_t child) { return ADD_NODE(child_from(child)); }
hipError_t hipGraphExecChildGraphNodeSetParams(hipGraphExec_t graph, hipGraphNode_t node, hipGraph_t child) {
    return change_node(graph, node, child_from(child));
}
hipError_t hipGraphChildGraphNodeGetGraph(hipGraphNode_t node, hipGraph_t* child) {
    return api([&] { given(child) = Graphs::add(operation_of<ChildGraph>(node).graph); });
}

hipError_t hipGraphAddEventRecordNode(POSITION, hipEvent_t event) {
    return ADD_NODE(event_node_from<EventRecord>(event));
}
hipError_t hipGraphEventRecordNodeSetEvent(hipGraphNode_t node, hipEvent_t event) {
    return change_node(node, event_node_from<EventRecord>(event));
}
hipError_t hipGraphExecEventRecordNodeSetEvent(hipGraphExec_t graph, hipGraphNode_t node, hipEvent_t event) {
    return change_node(graph, node, event_node_from<EventRecord>(event));
}
hipError_t hipGraphEventRecordNodeGetEvent(hipGraphNode_t node, hipEvent_t* event) {
    return api([&] { given(event) = Events::handle_of(operation_of<EventRecord>(node).event.get()); });
}

hipError_t hipGraphAddEventWaitNode(POSITION, hipEvent_t event) {
    return ADD_NODE(event_node_from<EventWait>(event));
}
hipError_t hipGraphEventWaitNodeSetEvent(hipGraphNode_t node, hipEvent_t event) {
    return change_node(node, event_node_from<EventWait>(event));
}
hipError_t hipGraphExecEventWaitNodeSetEvent(hipGraphExec_t graph, hipGraphNode_t node, hipEvent_t event) {
    return change_node(graph, node, event_node_from<EventWait>(event));
}
hipError_t hipGraphEventWaitNodeGetEvent(hipGraphNode_t node, hipEvent_t* event) {
    return api([&] { given(event) = Events::handle_of(operation_of<EventWait>(node).event.get()); });
}

hipError_t hipGraphAddMemAllocNode(POSITION, hipMemAllocNodeParams* parameters) {
    return ADD_NODE([&] {
        require(given(parameters).bytesize > 0);
        parameters->dptr = allocate_for_graph(parameters->bytesize);
        return GraphAllocation{*parameters};
    });
}
hipError_t hipGraphMemAllocNodeGetParams(hipGraphNode_t node, hipMemAllocNodeParams* parameters) {
    return api([&] { given(parameters) = operation_of<GraphAllocation>(node).parameters; });
}

hipError_t hipGraphAddMemFreeNode(POSITION, void* pointer) {
    return ADD_NODE([&] { return release_in_graph(Graphs::get(graph), pointer); });
}
hipError_t hipGraphMemFreeNodeGetParams(hipGraphNode_t node, void* pointer) {
    return api([&] { given(static_cast<void**>(pointer)) = operation_of<GraphRelease>(node).pointer; });
}
