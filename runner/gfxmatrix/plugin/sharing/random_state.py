"""A process that changes hands has the random state that a new one would have had there."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from gfxmatrix.plugin.cell import current_cell
from gfxmatrix.plugin.seeds import seed_apart

_BLOCK_BITS = 624 * 32  # of the Mersenne Twister
_MOST_BLOCKS_FOLLOWED = 2000


class RandomState:
    def __init__(self) -> None:
        """To be made when the process has just been seeded."""
        self._seeded = random.getstate()

    def was_drawn_from(self) -> bool:
        """Whether numbers were drawn that are this cell's own. A seed of the suite's holds in every cell."""
        state, cell = random.getstate(), current_cell()
        if state == self._seeded or not cell or cell.drawn_seed is None:
            return False
        follower = random.Random()
        follower.setstate(self._seeded)
        for _ in range(_MOST_BLOCKS_FOLLOWED):
            follower.getrandbits(_BLOCK_BITS)
            if follower.getstate()[1][:-1] == state[1][:-1]:
                return True
        return False

    @contextmanager
    def carried_over(self) -> Iterator[None]:
        state = random.getstate()
        yield
        random.setstate(state)  # Python reseeds a fork.
        if state == self._seeded and (cell := current_cell()) and cell.drawn_seed is not None:
            seed_apart(cell)
            self._seeded = random.getstate()
        if numpy_random := sys.modules.get("numpy.random"):
            generator = numpy_random.mtrand._rand._bit_generator
            if generator._seed_seq is not None:  # Nobody has seeded it.
                generator.state = type(generator)().state
