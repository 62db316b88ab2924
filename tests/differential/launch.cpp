// launch CODE_OBJECT BLOCKS THREADS OUTPUT_BYTES KERNEL... < input > output
// Runs each kernel(input, output) on the same input and a zeroed output, and writes the outputs in turn.
#include <hip/hip_runtime_api.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>

static void check(hipError_t error, const char* subject) {
    if (error == hipSuccess) return;
    std::fprintf(stderr, "%s: %s\n", subject, hipGetErrorString(error));
    std::exit(1);
}

int main(int count, char** words) {
    const unsigned blocks = std::atoi(words[2]), threads = std::atoi(words[3]);
    const std::size_t output_bytes = std::atol(words[4]);
    struct stat file;
    fstat(0, &file);
    void *input, *output;
    check(hipHostMalloc(&input, file.st_size, 0), "input");
    check(hipHostMalloc(&output, output_bytes, 0), "output");
    if (std::fread(input, file.st_size, 1, stdin) != 1) return 1;

    hipModule_t module;
    check(hipModuleLoad(&module, words[1]), words[1]);
    for (int at = 5; at < count; ++at) {
        hipFunction_t kernel;
        void* arguments[] = {&input, &output};
        check(hipModuleGetFunction(&kernel, module, words[at]), words[at]);
        check(hipMemset(output, 0, output_bytes), words[at]);
        check(hipModuleLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, nullptr, arguments, nullptr),
              words[at]);
        check(hipDeviceSynchronize(), words[at]);
        std::fwrite(output, output_bytes, 1, stdout);
    }
}
