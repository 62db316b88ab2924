// The names that a program calls when it is compiled with -fgpu-default-stream=per-thread.
#include "hip/streams.h"

// `parameters` and `arguments` come in parentheses.
#define PER_THREAD(name, parameters, arguments)   \
    extern "C" hipError_t name##_spt parameters { \
        const gfxsim::PerThreadDefault scope;     \
        return name arguments;                    \
    }

using Pointer = void*;
using Source = const void*;
using Direction = hipMemcpyKind;

// clang-format off
PER_THREAD(hipMemcpy, (Pointer a, Source b, size_t c, Direction d), (a, b, c, d))
PER_THREAD(hipMemcpyAsync, (Pointer a, Source b, size_t c, Direction d, hipStream_t e), (a, b, c, d, e))
PER_THREAD(hipMemcpyToSymbol, (Source a, Source b, size_t c, size_t d, Direction e), (a, b, c, d, e))
PER_THREAD(hipMemcpyFromSymbol, (Pointer a, Source b, size_t c, size_t d, Direction e), (a, b, c, d, e))
PER_THREAD(hipMemcpyToSymbolAsync, (Source a, Source b, size_t c, size_t d, Direction e, hipStream_t f),
           (a, b, c, d, e, f))
PER_THREAD(hipMemcpyFromSymbolAsync, (Pointer a, Source b, size_t c, size_t d, Direction e, hipStream_t f),
           (a, b, c, d, e, f))
PER_THREAD(hipMemcpy2D, (Pointer a, size_t b, Source c, size_t d, size_t e, size_t f, Direction g),
           (a, b, c, d, e, f, g))
PER_THREAD(hipMemcpy2DAsync,
           (Pointer a, size_t b, Source c, size_t d, size_t e, size_t f, Direction g, hipStream_t h),
           (a, b, c, d, e, f, g, h))
PER_THREAD(hipMemcpy3D, (const hipMemcpy3DParms* a), (a))
PER_THREAD(hipMemcpy3DAsync, (const hipMemcpy3DParms* a, hipStream_t b), (a, b))
PER_THREAD(hipMemset, (Pointer a, int b, size_t c), (a, b, c))
PER_THREAD(hipMemsetAsync, (Pointer a, int b, size_t c, hipStream_t d), (a, b, c, d))
PER_THREAD(hipMemset2D, (Pointer a, size_t b, int c, size_t d, size_t e), (a, b, c, d, e))
PER_THREAD(hipMemset2DAsync, (Pointer a, size_t b, int c, size_t d, size_t e, hipStream_t f),
           (a, b, c, d, e, f))
PER_THREAD(hipMemset3D, (hipPitchedPtr a, int b, hipExtent c), (a, b, c))
PER_THREAD(hipMemset3DAsync, (hipPitchedPtr a, int b, hipExtent c, hipStream_t d), (a, b, c, d))
PER_THREAD(hipStreamQuery, (hipStream_t a), (a))
PER_THREAD(hipStreamSynchronize, (hipStream_t a), (a))
PER_THREAD(hipStreamGetPriority, (hipStream_t a, int* b), (a, b))
PER_THREAD(hipStreamGetFlags, (hipStream_t a, unsigned* b), (a, b))
PER_THREAD(hipStreamWaitEvent, (hipStream_t a, hipEvent_t b, unsigned c), (a, b, c))
PER_THREAD(hipStreamAddCallback, (hipStream_t a, hipStreamCallback_t b, Pointer c, unsigned d), (a, b, c, d))
PER_THREAD(hipLaunchHostFunc, (hipStream_t a, hipHostFn_t b, Pointer c), (a, b, c))
PER_THREAD(hipEventRecord, (hipEvent_t a, hipStream_t b), (a, b))
PER_THREAD(hipLaunchKernel, (Source a, dim3 b, dim3 c, Pointer* d, size_t e, hipStream_t f),
           (a, b, c, d, e, f))
PER_THREAD(hipLaunchCooperativeKernel, (Source a, dim3 b, dim3 c, Pointer* d, uint32_t e, hipStream_t f),
           (a, b, c, d, e, f))
PER_THREAD(hipGraphLaunch, (hipGraphExec_t a, hipStream_t b), (a, b))
PER_THREAD(hipStreamBeginCapture, (hipStream_t a, hipStreamCaptureMode b), (a, b))
PER_THREAD(hipStreamEndCapture, (hipStream_t a, hipGraph_t* b), (a, b))
PER_THREAD(hipStreamIsCapturing, (hipStream_t a, hipStreamCaptureStatus* b), (a, b))
PER_THREAD(hipStreamGetCaptureInfo, (hipStream_t a, hipStreamCaptureStatus* b, unsigned long long* c),
           (a, b, c))
PER_THREAD(hipStreamGetCaptureInfo_v2,
           (hipStream_t a, hipStreamCaptureStatus* b, unsigned long long* c, hipGraph_t* d,
            const hipGraphNode_t** e, size_t* f),
           (a, b, c, d, e, f))
// clang-format on
