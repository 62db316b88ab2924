"""Kernels to libraries through ninja, a project's own commands, and what a failed build says."""
