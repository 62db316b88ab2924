"""Runs HIP source on the CPU: the rewriting that lets a host compiler build it, and its native runtime."""
