// The memory that the program has allocated or registered.
#pragma once

#include <map>

#include "hip/graph.h"

namespace gfxsim {

struct Pool {
    int gpu = 0;
    GpuSet guests = {};
    std::uint64_t release_threshold = 0;
    std::uint64_t used_bytes = 0;
    std::uint64_t most_used_bytes = 0;
    std::map<hipMemPoolAttr, int> reuse_policies = {};
};

struct ProgramMemory {
    enum class Origin { allocated, registered, graph };
    Origin origin = Origin::allocated;
    unsigned flags = 0;
    bool being_freed = false;
    std::shared_ptr<Pool> pool = nullptr;
    std::map<hipMemRangeAttribute, int> advice = {};
};

// By the address at which each begins.
inline auto& program_memory() {
    static std::map<Address, ProgramMemory> all;
    return all;
}

// Null for no bytes.
void* allocate(std::size_t bytes, Allocation::Kind, ProgramMemory = {});
void release(Address begin);

void* allocate_for_graph(std::size_t bytes);
GraphRelease release_in_graph(Graph&, void* pointer);

}  // namespace gfxsim
