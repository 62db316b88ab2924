"""Random HIP programs, run on the simulator and on the host, whose results must agree.

`python -m tests.differential` runs it at length. tests/runner/simulator/test_differential.py runs a little.
"""
