from kernels.primitives.collectives import THREAD_ITEMS, Scope
from tests.primitives.cases import every_algorithm, every_operator


@every_operator
@every_algorithm
def test_thread_collective(check_collective, algorithm, operator):
    check_collective(Scope.thread, algorithm, operator, 131 * THREAD_ITEMS, THREAD_ITEMS)
