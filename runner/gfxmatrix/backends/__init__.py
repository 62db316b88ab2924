"""Where a cell's kernels can run: a module for each place, behind the protocol in `protocol.py`."""
