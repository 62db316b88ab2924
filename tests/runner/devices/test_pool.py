import os
import stat
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from fake_gpus import fake_amd_gpus
from gfxmatrix.devices.discovery import find_gpus
from gfxmatrix.devices.pool import DevicePool
from gfxmatrix.devices.waiting import PlaceInLine
from gfxmatrix.errors import UnavailableError
from gfxmatrix.matrix.archs import parse_arch

GFX90A, GFX942 = parse_arch("gfx90a"), parse_arch("gfx942")
HOLDER = """
import sys, threading
from gfxmatrix.devices.discovery import find_gpus
from gfxmatrix.devices.pool import DevicePool
from gfxmatrix.matrix.archs import parse_arch
(gpu,) = DevicePool(find_gpus("rocm").gpus).acquire(
    parse_arch(sys.argv[1]), 1, cancel=threading.Event(), on_wait=print
)
print(gpu.id, flush=True)
sys.stdin.read()
"""


@pytest.fixture
def gpus(bare_host, setenv, tmp_path):
    setenv(fake_amd_gpus(tmp_path, ["gfx90a", "gfx942", "gfx90a"]))
    return find_gpus("rocm").gpus


def take_now(pool, arch, most=1):
    """Gives up where `acquire` would wait."""
    cancel = threading.Event()
    return pool.acquire(arch, most, cancel=cancel, on_wait=cancel.set)


def wait_in_thread(pool, arch):
    waiting = threading.Event()
    future = ThreadPoolExecutor(1).submit(
        pool.acquire, arch, 1, cancel=threading.Event(), on_wait=waiting.set
    )
    assert waiting.wait(30)
    return future


def test_a_lease_takes_free_gpus_of_the_arch_alone(gpus):
    pool = DevicePool(gpus)
    assert (pool.count(GFX90A), pool.count(GFX942), pool.count(parse_arch("gfx950"))) == (2, 1, 0)
    assert take_now(pool, GFX90A) == [gpus[0]]
    assert take_now(pool, GFX90A, most=8) == [gpus[2]]
    assert take_now(pool, GFX90A) == []
    pool.release(gpus)
    assert take_now(pool, GFX90A, most=8) == [gpus[0], gpus[2]]


def test_a_waiter_gets_the_released_gpu(gpus):
    pool = DevicePool(gpus)
    held = take_now(pool, GFX942)
    waiter = wait_in_thread(pool, GFX942)
    pool.release(held)
    assert waiter.result(30) == held


def test_a_lost_gpu_is_never_leased_again_and_frees_its_waiters(gpus):
    pool = DevicePool(gpus)
    (held,) = take_now(pool, GFX942)
    waiter = wait_in_thread(pool, GFX942)
    pool.mark_lost(held)
    pool.release([held])
    assert waiter.result(30) == []
    assert (pool.count(GFX942), pool.count(GFX90A)) == (0, 2)


def test_another_process_holds_its_lease_under_any_mask_until_it_is_killed(gpus, setenv):
    setenv({"ROCR_VISIBLE_DEVICES": "2"})
    pool = DevicePool(gpus)
    argv = [sys.executable, "-c", HOLDER, "gfx90a"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        assert holder.stdout.readline().strip() == gpus[2].id
        assert take_now(pool, GFX90A, most=2) == [gpus[0]]
        waiter = wait_in_thread(pool, GFX90A)
        holder.kill()
    assert waiter.result(30) == [gpus[2]]


def test_a_child_does_not_inherit_a_lease(gpus):
    pool = DevicePool(gpus)
    held = take_now(pool, GFX942)
    with subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, close_fds=False):
        pool.release(held)
        assert take_now(DevicePool(gpus), GFX942) == held


def test_no_gpu_has_two_holders_under_contention(gpus):
    pools, holders, clashes = [DevicePool(gpus), DevicePool(gpus)], {}, []

    def work(number):
        pool = pools[number % 2]
        taken = pool.acquire(GFX90A, 1 + number % 3, cancel=threading.Event(), on_wait=lambda: None)
        clashes.extend(gpu for gpu in taken if holders.setdefault(gpu, number) != number)
        time.sleep(0.001)
        for gpu in taken:
            holders.pop(gpu)
        pool.release(taken)
        return len(taken)

    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(work, range(200))) <= {1, 2}
    assert clashes == []


def test_other_users_can_share_the_lock_folder(gpus, tmp_path):
    take_now(DevicePool(gpus), GFX942)
    (lock,) = (tmp_path / "locks").iterdir()
    assert (stat.S_IMODE(lock.parent.stat().st_mode), stat.S_IMODE(lock.stat().st_mode)) == (0o1777, 0o444)


def test_an_unusable_lock_folder_is_explained(gpus, tmp_path):
    (tmp_path / "locks").touch()
    with pytest.raises(UnavailableError, match="GFXMATRIX_LOCK_DIR"):
        take_now(DevicePool(gpus), GFX942)


def test_a_pair_is_leased_whole_and_later_singles_cannot_starve_it(gpus):
    holder, pair, single = (DevicePool(gpus) for _ in range(3))  # They meet only in the lock folder.
    assert take_now(holder, GFX90A) == [gpus[0]]
    waiting = threading.Event()
    both = ThreadPoolExecutor(1).submit(
        pair.acquire, GFX90A, 1, together=2, cancel=threading.Event(), on_wait=waiting.set
    )
    assert waiting.wait(30)

    assert (take_now(single, GFX90A), take_now(single, GFX942)) == ([], [gpus[1]])
    holder.release(gpus)
    assert take_now(holder, GFX90A) == []
    assert both.result(30) == [gpus[0], gpus[2]]
    assert pair.acquire(GFX90A, 3, together=3, cancel=threading.Event(), on_wait=pytest.fail) == []


def test_a_waiter_that_died_holds_up_nobody_for_long(gpus, tmp_path):
    pool, folder = DevicePool(gpus), tmp_path / "locks"
    pool.release(take_now(pool, GFX942))
    PlaceInLine(folder).wait_for([gpus[1].id])
    assert take_now(pool, GFX942) == []

    (file,) = folder.glob("*.wait")
    os.utime(file, (time.time() - 10,) * 2)
    assert take_now(pool, GFX942) == [gpus[1]]
