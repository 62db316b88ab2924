"""One pytest command, watched from outside.

The supervisor starts pytest, and each xdist worker for it, under a keeper (`processes.keeper`). Each process
reports its events over a socket (`plugin.link`). A `PytestRound` ends when all its processes have; the
`RoundLoop` then starts another on the tests that are left.
"""
