"""Which GPU each cell and worker gets."""

from fake_gpus import nvidia_uuid, printing_tool

NOTE_MASKS = """
def test_masks():
    names = ("GFXMATRIX_CELL", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")
    note(*(os.environ.get(name, "unset") for name in names))
"""


def test_each_cell_sees_one_gpu_of_its_arch_and_the_host_cell_none(host, project):
    host.has("gfx90a", "gfx942", "sm_80", "sm_90")
    host.matrix("gfx942", "sm_90", "cpu")
    host.tests(NOTE_MASKS)

    run = project.run()

    seen = {cell: masks for cell, *masks in host.notes()}
    assert run.code == 0
    assert seen["rocm64-gfx942-fp32"][:2] == ["1", "0"]
    assert seen["cuda130-sm90-fp32"][2] == nvidia_uuid(1)
    assert seen["host-cpu-fp32"] == ["-1"] * 3
    result = run.result("cuda130-sm90-fp32")
    assert (result["ran_on"], [gpu["id"] for gpu in result["gpus"]]) == ("device", [nvidia_uuid(1)])
    assert result["tests"][0]["ran_on"] == "cpu"  # it never touched its GPU


def test_there_is_a_worker_for_each_gpu_inside_the_masks_even_on_one_cpu(host, project):
    host.has(*["gfx90a"] * 4)
    host.matrix("gfx90a")
    host.tests("""
        @pytest.mark.parametrize("number", range(2))
        def test_together(number):
            note(gpu(), os.environ["HIP_VISIBLE_DEVICES"])
            meet("place", 2)
    """)

    run = project.run(env={"ROCR_VISIBLE_DEVICES": "3,0,1", "HIP_VISIBLE_DEVICES": "0,2"})

    assert (run.code, run.result()["workers"]) == (0, 2)
    assert sorted(host.notes()) == [["1", "0"], ["3", "0"]]


def test_cells_run_side_by_side_and_never_share_a_gpu(host, project):
    host.has("sm_90", "sm_90")
    host.matrix("sm_90", dtypes=["fp16", "bf16", "fp32"])
    host.tests("""
        def test_holds_its_gpu():
            os.mkdir(gpu())
            meet("place", 2)
            time.sleep(0.2)
            os.rmdir(gpu())
    """)

    run = project.run()

    assert (run.code, len(run.cells())) == (0, 3), run.output


def test_a_second_run_waits_for_the_first_ones_gpu(host, project):
    host.has("gfx90a")
    host.matrix("gfx90a", dtypes=["fp16", "fp32"])
    host.tests("""
        def test_holds_its_gpu(dtype):
            note("start", dtype)
            say("started")
            hear("go")
            note("end", dtype)
    """)
    first = project.start("run", "rocm64-fp16")
    project.wait_for("started")

    second = project.start("run", "rocm64-fp32")
    assert any("waiting for a free gfx90a" in line for line in second.stdout)
    project.write("go", "")

    assert [project.finish(each).code for each in (first, second)] == [0, 0]
    assert host.notes() == [["start", "fp16"], ["end", "fp16"], ["start", "fp32"], ["end", "fp32"]]


def test_a_waiting_run_can_be_interrupted_and_a_killed_one_leaves_no_lease(host, project):
    host.has("gfx90a")
    host.matrix("gfx90a")
    host.tests("""
        def test_holds_its_gpu():
            if not os.path.exists("started"):
                say("started")
                time.sleep(100)
    """)
    holder = project.start("run")
    project.wait_for("started")

    waiter = project.start("run")
    assert any("waiting for a free gfx90a" in line for line in waiter.stdout)
    waiter.terminate()
    interrupted = project.finish(waiter)
    holder.kill()

    assert (interrupted.code, interrupted.result()["ran_on"]) == (130, "none")
    assert project.run().code == 0


def test_a_group_runs_the_archs_that_are_present(host, project):
    host.has("gfx942")
    host.matrix("gfx90a", "gfx942")
    host.tests(NOTE_MASKS)

    group = project.run("rocm64-fp32")

    absent = group.result("rocm64-gfx90a-fp32")
    assert (group.code, group.result("rocm64-gfx942-fp32")["status"]) == (0, "passed")
    assert absent["status"] == "skipped"
    assert absent["note"] == "no gfx90a GPU (this host has gfx942:sramecc+:xnack-)"
    assert project.run("rocm64-gfx90a-fp32").code == 3


def test_a_group_whose_gpus_are_all_masked_is_unavailable(host, project):
    host.has("gfx942")
    host.matrix("gfx90a", "gfx942")

    run = project.run("rocm64-fp32", env={"HIP_VISIBLE_DEVICES": "-1"})

    assert run.code == 3
    assert "1 of 1 GPUs hidden by HIP_VISIBLE_DEVICES='-1'" in run.result("rocm64-gfx942-fp32")["note"]


def test_a_probe_that_hangs_is_ended_and_named(host, project, tmp_path):
    host.has("sm_90")
    host.matrix("sm_90")
    printing_tool(tmp_path, "nvidia-smi", "", first="trap '' TERM; sleep 200")

    run = project.run(env={"GFXMATRIX_PROBE_TIMEOUT": "1"})

    assert run.code == 3
    assert "nvidia-smi gave no answer in 1 s" in run.result()["note"]
