import math
import random

import pytest

from gfxmatrix.reproduction.narrowing import narrow


@pytest.mark.parametrize("seed", range(30))
def test_exactly_the_culprits_are_found_in_few_tries(seed):
    draw = random.Random(seed)
    earlier = range(draw.choice([1, 2, 3, 10, 1000]))
    culprits = sorted(draw.sample(earlier, min(draw.randint(1, 3), len(earlier))))
    tries = []

    def breaks(some):
        tries.append(some)
        return set(culprits) <= set(some)

    assert narrow(earlier, breaks) == culprits
    assert len(tries) <= len(culprits) * (math.ceil(math.log2(len(earlier))) + 1)
    assert all(some == sorted(some) for some in tries)
