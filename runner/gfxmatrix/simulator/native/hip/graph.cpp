#include "hip/graph.h"

#include <algorithm>

namespace gfxsim {

Graph::~Graph() {
    for (const Node* node : nodes) Nodes::remove(Nodes::handle_of(node));
}

Node& Graph::add(Operation operation, std::vector<Node*> dependencies) {
    static std::uint64_t last_serial = 0;
    const auto node =
        std::make_shared<Node>(Node{this, std::move(operation), std::move(dependencies), ++last_serial});
    Nodes::add(node);
    return *nodes.emplace_back(node.get());
}

void Graph::remove(Node& node) {
    std::erase(nodes, &node);
    for (Node* other : nodes) std::erase(other->dependencies, &node);
    Nodes::remove(Nodes::handle_of(&node));
}

std::shared_ptr<Graph> Graph::copy() const {
    const auto result = std::make_shared<Graph>();
    std::unordered_map<const Node*, Node*> copies;
    for (const Node* node : nodes) {
        Node* made = copies[node] = &result->add(node->operation, node->dependencies);
        made->original = node->serial;
        if (auto* child = std::get_if<ChildGraph>(&made->operation)) child->graph = child->graph->copy();
    }
    for (Node* node : result->nodes) {
        for (Node*& dependency : node->dependencies) dependency = copies.at(dependency);
    }
    result->retained = retained;
    return result;
}

Node& Graph::copy_of(const Node& original) const {
    const auto found = std::ranges::find(nodes, original.serial, &Node::original);
    require(found != nodes.end());
    return **found;
}

std::optional<std::vector<Node*>> Graph::in_order() const {
    std::vector<Node*> order;
    std::unordered_map<const Node*, std::size_t> waits_for;
    std::unordered_map<const Node*, std::vector<Node*>> dependents;
    for (Node* node : nodes) {
        waits_for[node] = node->dependencies.size();
        if (node->dependencies.empty()) order.push_back(node);
        for (const Node* dependency : node->dependencies) dependents[dependency].push_back(node);
    }
    for (std::size_t next = 0; next < order.size(); ++next) {
        for (Node* dependent : dependents[order[next]]) {
            if (--waits_for[dependent] == 0) order.push_back(dependent);
        }
    }
    if (order.size() < nodes.size()) return std::nullopt;
    return order;
}

TaskPtr Graph::schedule(const std::vector<TaskPtr>& dependencies) const {
    const std::optional<std::vector<Node*>> order = in_order();
    require(order);
    std::unordered_map<const Node*, TaskPtr> tasks;
    std::vector<TaskPtr> all = dependencies;
    for (const Node* node : *order) {
        std::vector<TaskPtr> before = dependencies;
        for (const Node* dependency : node->dependencies) before.push_back(tasks.at(dependency));
        all.push_back(tasks[node] = gfxsim::schedule(node->enabled ? node->operation : Nothing{}, before));
    }
    // What the graph retains lives until the launch has ended.
    const Work keep = [objects = retained] { return WorkState::done; };
    return device().scheduler().submit(retained.empty() ? Work() : keep, all);
}

std::vector<Node*> nodes_of(const Graph& graph, const hipGraphNode_t* handles, std::size_t count) {
    require(handles || count == 0);
    std::vector<Node*> nodes;
    for (std::size_t index = 0; index < count; ++index) {
        Node& node = Nodes::get(handles[index]);
        require(node.graph == &graph && std::ranges::count(nodes, &node) == 0);
        nodes.push_back(&node);
    }
    return nodes;
}

}  // namespace gfxsim
