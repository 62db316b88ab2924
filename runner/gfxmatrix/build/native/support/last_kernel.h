// Leaves the latest launch where the supervisor can read it after it has killed a hung test.
#pragma once

#include <cxxabi.h>
#include <fcntl.h>
#include <hip/hip_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

namespace gfxmatrix {

// "scale<float>", from the mangled name of "void scale<float>(float*, int)" or of a lambda inside it.
struct KernelName {
    char text[800];

    explicit KernelName(const char* mangled) {
        // An extern "C" kernel called `f` must not be demangled as the type `float`.
        const bool is_mangled = mangled[0] == '_' || mangled[0] == 'Z';
        char* readable = is_mangled ? abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr) : nullptr;
        const char* name = readable ? readable : mangled;
        if (strncmp(name, "void ", 5) == 0) name += 5;
        snprintf(text, sizeof text, "%.*s", length_before_parameters(name), name);
        free(readable);
    }

  private:
    static int length_before_parameters(const char* name) {
        int length = 0;
        for (int depth = 0; name[length]; ++length) {
            const char* rest = name + length;
            depth += (*rest == '<') - (*rest == '>');
            const bool at_parameters = *rest == '(' && strncmp(rest, "(anonymous", 10) != 0;
            const bool at_lambda = strncmp(rest, "::{", 3) == 0 || strncmp(rest, "::$", 3) == 0;
            if (depth == 0 && (at_parameters || at_lambda)) break;
        }
        return length;
    }
};

inline void record_launch(const char* mangled, dim3 grid, dim3 block) {
    const char* path = getenv("GFXMATRIX_LAST_KERNEL");
    const int file = path ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644) : -1;
    if (file < 0) return;
    dprintf(file, "%s, grid (%u, %u, %u), block (%u, %u, %u)\n", KernelName(mangled).text, grid.x, grid.y, grid.z,
            block.x, block.y, block.z);
    close(file);
}

}  // namespace gfxmatrix
