"""A shared process's exit, without freeing the libraries' objects one by one, which is most of its cost.

Exit handlers and native destructors run as ever, and the project's own modules are emptied.
"""

import gc
import sys
from types import ModuleType

from gfxmatrix.plugin.sharing.callers import is_own_module


def spare_the_libraries() -> None:
    """To be called among the exit handlers."""
    own = [
        each for each in list(sys.modules.values()) if type(each) is ModuleType and is_own_module(vars(each))
    ]
    classes = (value for module in own for value in vars(module).values() if type(value) is type)
    if any("__del__" in vars(each) for each in classes):
        gc.unfreeze()
        return  # Only the collector calls it while its module is still whole.
    gc.collect()
    # The interpreter empties the modules that outlive sys.modules, as a frozen cycle makes these do.
    cycle: list[object] = [own]
    cycle.append(cycle)
    gc.freeze()
