"""A test runner for GPU libraries: toolchain × arch × dtype, under deadlines."""
