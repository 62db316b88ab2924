// The host API under CUDA's names, and what only CUDA has.
#pragma once

#include "../gfxemu/api_variants.h"

#define CUDART_VERSION GFXEMU_RUNTIME_VERSION
#define CUDA_VERSION GFXEMU_RUNTIME_VERSION
#define CUDART_CB

inline cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                        unsigned long long flags = 0) {
    return cudaGraphInstantiateWithFlags(executable, graph, flags);
}
inline cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, cudaGraphNode_t*,
                                        char*, size_t) {
    return cudaGraphInstantiate(executable, graph);
}
