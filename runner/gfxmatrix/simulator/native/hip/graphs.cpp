// A graph's shape, and making, updating and launching its executable copies.
#include <algorithm>

#include "hip/streams.h"

namespace gfxsim {
namespace {

struct UserObject {
    ~UserObject() { destroy(data); }

    void* data;
    hipHostFn_t destroy;
    unsigned references;  // The program's own. Graphs hold theirs as shared pointers.
};

using UserObjects = Handles<UserObject, hipUserObject_t>;

// HIP's way with lists: without an array, give the count; else fill what fits, and pad with null.
void give_nodes(const std::vector<Node*>& nodes, hipGraphNode_t* array, std::size_t* count) {
    const std::size_t room = given(count);
    for (std::size_t index = 0; array && index < room; ++index) {
        array[index] = index < nodes.size() ? Nodes::handle_of(nodes[index]) : nullptr;
    }
    *count = array ? std::min(room, nodes.size()) : nodes.size();
}

template <class Predicate>
std::vector<Node*> nodes_where(const Graph& graph, Predicate predicate) {
    std::vector<Node*> found;
    std::ranges::copy_if(graph.nodes, std::back_inserter(found), predicate);
    return found;
}

bool depends_on(const Node* node, const Node* other) {
    return std::ranges::count(node->dependencies, other) > 0;
}

template <class Change>
hipError_t change_edges(hipGraph_t handle, const hipGraphNode_t* from, const hipGraphNode_t* to,
                        std::size_t count, Change change) {
    return api([&] {
        const Graph& graph = Graphs::get(handle);
        require(count == 0 || (from && to));
        for (std::size_t index = 0; index < count; ++index) {
            const hipGraphNode_t pair[] = {from[index], to[index]};
            const std::vector<Node*> ends = nodes_of(graph, pair, 2);
            change(ends[0], ends[1]);
        }
    });
}

// Nodes correspond by the order in which they were added.
hipGraphExecUpdateResult compare(const Graph& old, const Graph& fresh, const Node*& culprit) {
    if (old.nodes.size() != fresh.nodes.size()) return hipGraphExecUpdateErrorTopologyChanged;
    std::unordered_map<const Node*, const Node*> counterparts;
    for (std::size_t index = 0; index < old.nodes.size(); ++index)
        counterparts[fresh.nodes[index]] = old.nodes[index];
    for (const Node* node : fresh.nodes) {
        culprit = node;
        const Node* before = counterparts.at(node);
        if (before->operation.index() != node->operation.index())
            return hipGraphExecUpdateErrorNodeTypeChanged;
        const auto kept = [&](const Node* dependency) {
            return depends_on(before, counterparts.at(dependency));
        };
        if (before->dependencies.size() != node->dependencies.size() ||
            !std::ranges::all_of(node->dependencies, kept)) {
            return hipGraphExecUpdateErrorTopologyChanged;
        }
    }
    culprit = nullptr;
    return hipGraphExecUpdateSuccess;
}

}  // namespace
}  // namespace gfxsim

using namespace gfxsim;

hipError_t hipGraphCreate(hipGraph_t* graph, unsigned flags) {
    return api([&] {
        require(graph && flags == 0);
        *graph = Graphs::add(std::make_shared<Graph>());
    });
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
    return api([&] { Graphs::remove(graph); });
}

hipError_t hipGraphClone(hipGraph_t* clone, hipGraph_t original) {
    return api([&] {
        require(clone);
        *clone = Graphs::add(Graphs::get(original).copy());
    });
}

hipError_t hipGraphNodeFindInClone(hipGraphNode_t* node, hipGraphNode_t original, hipGraph_t clone) {
    return api([&] { given(node) = Nodes::handle_of(&Graphs::get(clone).copy_of(Nodes::get(original))); });
}

hipError_t hipGraphDestroyNode(hipGraphNode_t handle) {
    return api([&] {
        Node& node = Nodes::get(handle);
        for (const auto& [each, stream] : Streams::all()) std::erase(stream->last_nodes, &node);
        node.graph->remove(node);
    });
}

hipError_t hipGraphAddDependencies(hipGraph_t graph, const hipGraphNode_t* from, const hipGraphNode_t* to,
                                   size_t count) {
    return change_edges(graph, from, to, count, [](Node* first, Node* second) {
        require(!depends_on(second, first));
        second->dependencies.push_back(first);
    });
}

hipError_t hipGraphRemoveDependencies(hipGraph_t graph, const hipGraphNode_t* from, const hipGraphNode_t* to,
                                      size_t count) {
    return change_edges(graph, from, to, count, [](Node* first, Node* second) {
        require(std::erase(second->dependencies, first) > 0);
    });
}

hipError_t hipGraphGetNodes(hipGraph_t graph, hipGraphNode_t* nodes, size_t* count) {
    return api([&] { give_nodes(Graphs::get(graph).nodes, nodes, count); });
}

hipError_t hipGraphGetRootNodes(hipGraph_t graph, hipGraphNode_t* nodes, size_t* count) {
    const auto is_root = [](const Node* node) { return node->dependencies.empty(); };
    return api([&] { give_nodes(nodes_where(Graphs::get(graph), is_root), nodes, count); });
}

hipError_t hipGraphNodeGetDependencies(hipGraphNode_t node, hipGraphNode_t* nodes, size_t* count) {
    return api([&] { give_nodes(Nodes::get(node).dependencies, nodes, count); });
}

hipError_t hipGraphNodeGetDependentNodes(hipGraphNode_t handle, hipGraphNode_t* nodes, size_t* count) {
    return api([&] {
        const Node& node = Nodes::get(handle);
        give_nodes(nodes_where(*node.graph, [&](const Node* other) { return depends_on(other, &node); }),
                   nodes, count);
    });
}

hipError_t hipGraphGetEdges(hipGraph_t graph, hipGraphNode_t* from, hipGraphNode_t* to, size_t* count) {
    return api([&] {
        require(!from == !to);
        std::vector<Node*> firsts, seconds;
        for (Node* node : Graphs::get(graph).nodes) {
            firsts.insert(firsts.end(), node->dependencies.begin(), node->dependencies.end());
            seconds.resize(firsts.size(), node);
        }
        std::size_t room = given(count);
        give_nodes(firsts, from, &room);
        give_nodes(seconds, to, count);
    });
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph, unsigned long long) {
    return api([&] {
        require(executable && Graphs::get(graph).in_order());
        *executable = Executables::add(Graphs::get(graph).copy());
    });
}

hipError_t hipGraphInstantiate(hipGraphExec_t* executable, hipGraph_t graph, hipGraphNode_t*, char*, size_t) {
    return hipGraphInstantiateWithFlags(executable, graph, 0);
}

#if HIP_SINCE(6, 2)
hipError_t hipGraphInstantiateWithParams(hipGraphExec_t* executable, hipGraph_t graph,
                                         hipGraphInstantiateParams* request) {
    if (!request) return remember(hipErrorInvalidValue);
    const hipError_t error = hipGraphInstantiateWithFlags(executable, graph, request->flags);
    request->result_out = error == hipSuccess ? hipGraphInstantiateSuccess : hipGraphInstantiateError;
    return error;
}
#endif

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
    return api([&] { Executables::remove(executable); });
}

hipError_t hipGraphUpload(hipGraphExec_t executable, hipStream_t stream) {
    return api([&] {
        Executables::get(executable);
        stream_of(stream);
    });
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t handle) {
    return api([&] {
        const std::shared_ptr<Graph> graph = Executables::share(executable);
        Stream& stream = stream_of(handle);
        if (stream.capture) return stream.submit(ChildGraph{graph->copy()});
        // Launches of one graph never overlap, even in different streams.
        stream.last = schedule(Nothing{}, {stream.last, graph->last_launch});
        stream.submit(ChildGraph{graph});
        graph->last_launch = stream.last;
    });
}

hipError_t hipGraphExecUpdate(hipGraphExec_t executable, hipGraph_t graph, hipGraphNode_t* culprit_handle,
                              hipGraphExecUpdateResult* result) {
    return api([&] {
        Graph& old = Executables::get(executable);
        const Graph& fresh = Graphs::get(graph);
        const Node* culprit = nullptr;
        given(result) = compare(old, fresh, culprit);
        store_if_wanted(culprit_handle, Nodes::handle_of(culprit));
        require(*result == hipGraphExecUpdateSuccess, hipErrorGraphExecUpdateFailure);
        const std::shared_ptr<Graph> copy = fresh.copy();
        for (std::size_t index = 0; index < old.nodes.size(); ++index) {
            old.nodes[index]->operation = copy->nodes[index]->operation;
        }
        old.retained = copy->retained;
    });
}

hipError_t hipGraphNodeSetEnabled(hipGraphExec_t executable, hipGraphNode_t node, unsigned enabled) {
    return api([&] { Executables::get(executable).copy_of(Nodes::get(node)).enabled = enabled; });
}

hipError_t hipGraphNodeGetEnabled(hipGraphExec_t executable, hipGraphNode_t node, unsigned* enabled) {
    return api([&] { given(enabled) = Executables::get(executable).copy_of(Nodes::get(node)).enabled; });
}

hipError_t hipUserObjectCreate(hipUserObject_t* object, void* data, hipHostFn_t destroy, unsigned references,
                               unsigned flags) {
    return api([&] {
        require(object && destroy && references > 0 && flags == hipUserObjectNoDestructorSync);
        *object = UserObjects::add(std::shared_ptr<UserObject>(new UserObject{data, destroy, references}));
    });
}

hipError_t hipUserObjectRetain(hipUserObject_t object, unsigned count) {
    return api([&] { UserObjects::get(object).references += count; });
}

hipError_t hipUserObjectRelease(hipUserObject_t object, unsigned count) {
    return api([&] {
        unsigned& references = UserObjects::get(object).references;
        require(count <= references);
        if ((references -= count) == 0) UserObjects::remove(object);
    });
}

hipError_t hipGraphRetainUserObject(hipGraph_t graph, hipUserObject_t object, unsigned count,
                                    unsigned flags) {
    const hipError_t result = api([&] {
        auto& retained = Graphs::get(graph).retained;
        retained.insert(retained.end(), count, UserObjects::share(object));
    });
    return result == hipSuccess && flags == hipGraphUserObjectMove ? hipUserObjectRelease(object, count)
                                                                   : result;
}

hipError_t hipGraphReleaseUserObject(hipGraph_t graph, hipUserObject_t object, unsigned count) {
    return api([&] {
        std::erase_if(Graphs::get(graph).retained, [&](const std::shared_ptr<void>& each) {
            const bool goes = each.get() == object && count > 0;
            count -= goes;
            return goes;
        });
    });
}
