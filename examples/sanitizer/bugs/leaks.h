// Device memory that is never freed.
#pragma once

#include "case.h"

template <bool Fixed>
bool clear_rows(int rows) {
    void* workspace = nullptr;
    if (hipMalloc(&workspace, 4096) != hipSuccess) return false;  // <- early_return
    if (!Fixed && rows == 0) return true;
    const bool is_cleared = hipMemset(workspace, 0, rows * sizeof(int)) == hipSuccess;
    return hipFree(workspace) == hipSuccess && is_cleared;
}
CASE(early_return, leak, everywhere) { return clear_rows<Fixed>(0); }

CASE(workspace_regrown, leak, everywhere) {
    void* workspace = nullptr;
    for (const size_t bytes : {1024, 8192}) {
        if (Fixed) (void)hipFree(workspace);
        if (hipMalloc(&workspace, bytes) != hipSuccess) return false;  // <- workspace_regrown
    }
    return hipFree(workspace) == hipSuccess;
}
