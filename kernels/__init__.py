"""This repository's HIP kernels, and their thin Python bindings."""
