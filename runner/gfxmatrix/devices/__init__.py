"""Enumerate, lease and health-check GPUs, without ever opening one in this process."""
