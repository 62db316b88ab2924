import random

import pytest

from gfxmatrix.contract.decisions import Needs
from gfxmatrix.devices.model import Gpu
from gfxmatrix.matrix.archs import parse_arch
from gfxmatrix.supervision.round.admission import Admission, HostMemory

FIRST, SECOND = (Gpu(id=name, kind="rocm", arch=parse_arch("gfx90a"), name=name, memory=64) for name in "ab")


class Worker:
    def __init__(self, gpu=FIRST):
        self.gpu = gpu


@pytest.fixture
def host():
    memory = HostMemory()
    memory.total = 100
    return memory


def enqueue(admission, gpu=FIRST, **needs):
    worker = Worker(gpu)
    admission.enqueue(worker, Needs(**needs))
    return worker


def test_small_tests_do_not_overtake_one_that_waits_for_their_gpu(host):
    admission = Admission(host)
    running, alone, late = enqueue(admission), enqueue(admission, alone=1), enqueue(admission)
    elsewhere = enqueue(admission, SECOND)
    assert admission.admit() == [running, elsewhere]
    admission.leave(running)
    assert admission.admit() == [alone]
    admission.leave(alone)
    assert admission.admit() == [late]


def test_cells_share_the_hosts_memory(host):
    one, other = Admission(host), Admission(host)
    first, second = enqueue(one, host_memory=60), enqueue(other, SECOND, host_memory=60)
    assert (one.admit(), other.admit()) == ([first], [])
    one.leave(first)
    assert other.admit() == [second]


@pytest.mark.parametrize("seed", range(20))
def test_nothing_is_overbooked_and_everything_gets_its_turn(host, seed):
    chance, admission = random.Random(seed), Admission(host)
    needs, inside = {}, []
    for _ in range(40):
        wanted = {"device_memory": chance.randint(0, 64), "host_memory": chance.randint(0, 70)}
        wanted |= {"alone": 1} if chance.random() < 0.2 else {}
        needs[enqueue(admission, chance.choice([FIRST, SECOND]), **wanted)] = wanted
    for _ in needs:
        inside += admission.admit()
        assert sum(needs[each]["host_memory"] for each in inside) <= host.total
        for gpu in (FIRST, SECOND):
            on_it = [needs[each] for each in inside if each.gpu == gpu]
            assert sum(each["device_memory"] for each in on_it) <= gpu.memory
            assert len(on_it) == 1 or not any("alone" in each for each in on_it)
        admission.leave(inside.pop(chance.randrange(len(inside))))
