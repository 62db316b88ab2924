"""Find, identify and install ROCm, CUDA and host compilers, and their Python environments."""
