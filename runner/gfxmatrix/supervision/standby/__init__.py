"""Processes that have imported a suite, and wait to be given to a round. See docs/architecture.md."""
