"""Processes that have imported a suite, and wait for a round. See docs/internals/architecture.md."""
