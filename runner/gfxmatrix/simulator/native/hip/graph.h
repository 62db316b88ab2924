// A graph of operations. An executable graph is a copy of one.
#pragma once

#include <optional>

#include "hip/operations.h"

namespace gfxsim {

struct Node {
    Graph* graph;
    Operation operation;
    std::vector<Node*> dependencies;
    std::uint64_t serial;
    std::uint64_t original = 0;  // The serial of the node that this one is a copy of.
    bool enabled = true;
};

using Nodes = Handles<Node, hipGraphNode_t>;

struct Graph {
    Graph() = default;
    Graph(const Graph&) = delete;
    ~Graph();

    Node& add(Operation, std::vector<Node*> dependencies);
    void remove(Node&);
    std::shared_ptr<Graph> copy() const;
    Node& copy_of(const Node& original) const;

    // Each node after its dependencies; nothing if they form a cycle.
    std::optional<std::vector<Node*>> in_order() const;
    TaskPtr schedule(const std::vector<TaskPtr>& dependencies) const;

    std::vector<Node*> nodes;
    std::vector<std::shared_ptr<void>> retained;  // User objects, and the memory that it frees.
    TaskPtr last_launch;
};

using Graphs = Handles<Graph, hipGraph_t>;
using Executables = Handles<Graph, hipGraphExec_t>;

// The caller's array of nodes, which must be distinct and belong to the graph.
std::vector<Node*> nodes_of(const Graph&, const hipGraphNode_t* handles, std::size_t count);

}  // namespace gfxsim
