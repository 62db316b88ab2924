"""One built cell's tests, run under deadlines.

A `SuiteSequence` holds the cell's GPUs and takes its suites in turn. For each suite a `RoundLoop` starts one
`PytestRound` after another, until the `Ledger` has an outcome for every test.
"""
