"""Tests that leave the GPU's memory allocated. The fake has 80 GiB."""

_TORCH = """
import sys, types

class Tensor:
    "Like torch's, it goes back to a cache, which the driver counts as used."
    cached = 0
    def __init__(self, gib):
        assert cuda().take(gib) == 0, "out of memory"
        self.gib = gib
    def __del__(self):
        Tensor.cached += getattr(self, "gib", 0)

def empty_cache():
    cuda().take(-Tensor.cached)
    Tensor.cached = 0

sys.modules["torch.cuda"] = types.SimpleNamespace(is_initialized=lambda: True, empty_cache=empty_cache)
KEPT = []
"""


def test_only_memory_that_cannot_be_had_back_costs_the_worker_and_is_blamed(host, project):
    host.has("sm_90", memory=80 << 30)
    host.matrix("sm_90")
    host.tests(f"""{_TORCH}
def test_cached(): Tensor(70)
def test_fails_with_it_in_a_frame():
    large = Tensor(70)
    assert not large

class TestFixture:
    @pytest.fixture(scope="class")
    def model(self): return Tensor(60)
    def test_first(self, model): pass
    def test_second(self, model): Tensor(15)

def test_keeps_most(): KEPT.append(Tensor(18))
def test_keeps_the_last_straw(): KEPT.append(Tensor(3))
def test_fills():
    while True: KEPT.append(Tensor(1))
def test_keeps_some(): KEPT.append(Tensor(10))
@pytest.mark.gfx_resources(device_memory="75GiB")
def test_needs_it_all(): Tensor(75)
""")

    run = project.run()

    tests = run.tests()
    assert [name for name, test in tests.items() if test["outcome"] != "passed"] == [
        "test_fails_with_it_in_a_frame",
        "test_fills",
    ]
    assert [test["worker"] for test in tests.values()] == [0, 0, 0, 0, 0, 0, 1, 2, 3]
    blamed = ("test_keeps_most", "test_fills", "test_keeps_some")
    assert run.problems() == [("leak", f"tests/test_it.py::{name}") for name in blamed]
    assert run.result()["problems"][0]["message"].startswith(
        "left 18.0 GiB of the GPU's 80.0 GiB allocated (21.0 GiB with the other tests of its process)"
    )


def test_another_programs_memory_is_nobodys_fault(host, project):
    host.has("sm_90")
    host.matrix("sm_90")
    host.tests("""
        time.sleep(0.6)  # An import that is worth a fork, which must heed its own orders.
        @pytest.mark.parametrize("name", "abc")
        def test_it(name): cuda()
    """)

    run = project.run(env={"FAKE_GPU_OTHERS_GIB": "50"})

    assert (run.code, run.problems()) == (0, [])
    assert [test["worker"] for test in run.tests().values()] == [0, 1, 1]
