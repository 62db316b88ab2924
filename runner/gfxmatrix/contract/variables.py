"""The names that the supervisor and the pytest plugin must agree on."""

import signal

CELL_VARIABLE = "GFXMATRIX_CELL_FILE"
SOCKET_VARIABLE = "GFXMATRIX_SUPERVISOR"
PROCESS_VARIABLE = "GFXMATRIX_PROCESS"
KERNEL_VARIABLE = "GFXMATRIX_LAST_KERNEL"
GPUS_VARIABLE = "GFXMATRIX_GPUS"
"""How many GPUs the process is shown."""
PLUGIN = "gfxmatrix.plugin.entry"
COVERAGE_PART, JUNIT_PART = ".coverage", ".xml"
"""What follows the time in the name of a file that one pytest leaves for the run to gather."""
LIFTED_SKIP = "gfxmatrix.lifted_skip"
"""The property that holds the reason of a skip of the suite's own, in spite of which a test ran."""
CHILD_HEADING = "Child process "
"""Among a hang's stacks, it begins the line above a child's."""
STACKS_SIGNAL = signal.SIGRTMIN + 7
