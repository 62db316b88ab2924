"""Thread, warp, block and device primitives in the manner of rocPRIM and hipCUB."""
