"""Run a ROCm compiler's machine code on the CPU, behind a HIP runtime that takes the real one's place."""
