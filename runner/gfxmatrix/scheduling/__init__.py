"""A run from start to end: when each build and cell starts, and where its result is stored."""
