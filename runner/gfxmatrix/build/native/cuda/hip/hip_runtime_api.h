// HIP's host API on CUDA: the same calls under other names.
#pragma once

#include <cuda_runtime.h>

#include "../../portable/cuda_names.h"

#define HIP_SUCCESS 0
#define HIP_SYMBOL(symbol) symbol
#define hipMemcpyHtoD(to, from, bytes) cudaMemcpy(to, from, bytes, cudaMemcpyHostToDevice)
#define hipMemcpyDtoH(to, from, bytes) cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToHost)
#define hipMemcpyDtoD(to, from, bytes) cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToDevice)

inline cudaError_t hipMemcpyWithStream(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
    const cudaError_t error = cudaMemcpyAsync(to, from, bytes, kind, stream);
    return error ? error : cudaStreamSynchronize(stream);
}

inline cudaError_t hipGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, cudaGraphNode_t*, char*, size_t) {
    return cudaGraphInstantiateWithFlags(executable, graph, 0);
}
