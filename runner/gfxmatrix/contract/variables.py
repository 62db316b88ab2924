"""The names that the supervisor and the pytest plugin must agree on."""

import signal

CELL_VARIABLE = "GFXMATRIX_CELL_FILE"
SOCKET_VARIABLE = "GFXMATRIX_SUPERVISOR"
PROCESS_VARIABLE = "GFXMATRIX_PROCESS"
KERNEL_VARIABLE = "GFXMATRIX_LAST_KERNEL"
PLUGIN = "gfxmatrix.plugin.entry"
CHILD_HEADING = "Child process "
"""Among a hang's stacks, it begins the line above a child's."""
STACKS_SIGNAL = signal.SIGRTMIN + 7
