"""Suites and tests that need several GPUs, and the time for which each GPU was held."""

import json

from fake_gpus import nvidia_uuid


def test_each_test_sees_as_many_as_it_asks_for_or_the_result_says_why_not(host, project):
    host.has(*["gfx942"] * 4)
    host.matrix("gfx942", run="workers = 1\nretries = 1")
    project.write(
        "tests/test_whole.py", "import pytest\npytest.skip('needs 2 GPUs', allow_module_level=True)"
    )
    host.tests("""
        SEEN = len(gpu().split(","))
        def sees(count):
            assert (SEEN, os.environ["GFXMATRIX_GPUS"]) == (count, str(count))
            assert os.environ["HIP_VISIBLE_DEVICES"] == ",".join(map(str, range(count)))
        @pytest.mark.gfx_resources(gpus=2)
        def test_marked(): sees(2); time.sleep(0.2)
        def test_plain(): sees(1)
        @pytest.mark.skipif(SEEN < 2, reason="needs two devices")
        def test_unchanged(): note(SEEN); assert False
        @pytest.mark.skipif(SEEN < 3, reason="not enough GPUs")
        def test_vague(): sees(4)
        @pytest.mark.skipif(SEEN < 8, reason="Need at least 8 CUDA devices")
        def test_unchanged_too_many(): pass
        @pytest.mark.gfx_resources(gpus=5)
        def test_too_many(): pass
        @pytest.mark.gfx_resources(gpus="2")
        def test_bad(): pass
    """)

    run = project.run()

    tests, result = run.tests(), run.result()
    assert {name: (test["outcome"], test.get("gpus", 1)) for name, test in tests.items()} == {
        "tests/test_whole.py": ("skipped", 1),
        "test_marked": ("passed", 2),
        "test_plain": ("passed", 1),
        "test_unchanged": ("failed", 2),
        "test_vague": ("passed", 4),
        "test_unchanged_too_many": ("skipped", 1),
        "test_too_many": ("not_run", 1),
        "test_bad": ("error", 1),
    }
    assert host.notes() == [["2"], ["2"]]
    assert tests["test_too_many"]["message"] == "needs 5 GPUs; this run has 4 gfx942"
    assert "'2' is not a number of GPUs" in tests["test_bad"]["message"]
    assert run.problems() == [("too_few_gpus", "unit"), ("too_few_gpus", "tests/test_whole.py")]
    assert "1 test skipped for want of 8 GPUs; this run has 4 gfx942" in run.output
    assert [gpu["id"] for gpu in result["gpus"]] == tests["test_vague"]["device"].split(",")
    holds = result["holds"]
    assert [hold["testing"] >= 0.2 for hold in holds[:3]] == [False, True, True]
    assert all(hold["held"] > hold["testing"] for hold in holds)


def test_cells_workers_and_runs_never_share_a_gpu_and_all_end(host, project):
    host.has(*["sm_90"] * 3)
    host.matrix("sm_90", dtypes=("fp16", "fp32"))
    with (project.root / "test_matrix.toml").open("a") as file:
        file.write('[suites.pairs]\npytest = ["pairs"]\ngpus = 2\none_cell_at_a_time = true\n')
    test = """
        import os, time
        def test_it():
            gpus = os.environ["CUDA_VISIBLE_DEVICES"].split(",")
            assert len(set(gpus)) == {count}
            for gpu in gpus: os.mkdir(gpu)
            time.sleep(0.1)
            for gpu in gpus: os.rmdir(gpu)
    """
    project.write("tests/test_one.py", test.format(count=1))
    project.write("pairs/test_two.py", test.format(count=2))

    other = project.start("run", "--reports=other", "*fp16")
    run = project.gfxmatrix("run", "--jobs=3")

    assert (project.finish(other).code, run.code) == (0, 0), run.output
    results = [run.result(cell) for cell in run.cells()]
    results.append(json.loads((project.root / "other/cuda130-sm90-fp16/result.json").read_text()))
    assert [[test["outcome"] for test in each["tests"]] for each in results] == [["passed"] * 2] * 3
    assert {hold["gpu"] for each in results for hold in each["holds"]} <= set(map(nvidia_uuid, range(3)))


def test_a_pair_with_a_lost_gpu_is_replaced_and_a_fallback_only_warns(host, project):
    host.has(*["gfx90a"] * 3)
    check = 'device_check = ["sh", "-c", "test ! -e dead-$ROCR_VISIBLE_DEVICES"]'
    host.matrix("gfx90a", run=f'workers = 1\nwithout_gpu = "skip"\n{check}')
    host.tests("""
        pytestmark = pytest.mark.gfx_resources(gpus=2)
        def test_kills_the_second():
            say("dead-1")
            os._exit(1)
        def test_next(): assert gpu() == "0,2"
        @pytest.mark.gfx_resources(gpus=4)
        def test_four(): pass
    """)

    run = project.run()

    assert run.outcomes() == {
        "test_kills_the_second": "crashed",
        "test_next": "passed",
        "test_four": "skipped",
    }
    assert [kind for kind, _ in run.problems()] == ["device_lost", "too_few_gpus"]
