"""Tests that declare their memory, or ask for the GPU alone."""


def test_those_that_fit_share_the_gpu_and_others_take_turns(host, project):
    host.has("gfx90a", memory=64 << 30)
    host.matrix("gfx90a", run="workers = 2")
    host.tests("""
        @pytest.mark.gfx_resources(device_memory="32GiB")
        def test_half():
            meet("place", 2)

        @pytest.mark.gfx_resources(device_memory="33GiB")
        def test_more_than_half():
            note("start")
            time.sleep(0.5)
            note("end")
    """)

    assert project.run("--", "--dist=each").code == 0
    assert host.notes() == [["start"], ["end"]] * 2


def test_waiting_is_not_timed_and_a_kill_gives_the_room_back(host, project):
    host.has("gfx90a")
    host.matrix("gfx90a", run="workers = 2")
    host.tests("""
        @pytest.mark.timeout(2)
        @pytest.mark.gfx_resources(alone=True)
        @pytest.mark.parametrize("name", "ab")
        def test_alone(name):
            if not os.path.exists("first"):
                say("first")
                time.sleep(100)
    """)

    first, second = sorted(project.run().tests().values(), key=lambda test: test["started"])

    assert (first["outcome"], second["outcome"]) == ("timeout", "passed")
    assert second["started"] > first["started"] + 2


def test_what_can_never_fit_is_skipped_with_the_figures(host, project):
    host.has("sm_90", memory=80 << 30)
    host.matrix("sm_90")
    host.tests("""
        @pytest.mark.gfx_resources(device_memory="100GiB")
        def test_device(): assert False
        @pytest.mark.gfx_resources(host_memory="900TiB")
        def test_host(): assert False
        @pytest.mark.gfx_resources(device_memory="80GiB", alone=True)
        def test_fits(): pass
    """)

    run = project.run()

    assert run.code == 0
    assert run.outcomes() == {"test_device": "skipped", "test_host": "skipped", "test_fits": "passed"}
    tests = run.tests()
    assert tests["test_device"]["message"] == (
        "needs 100.0 GiB of device memory; NVIDIA Fake sm_90 has 80.0 GiB"
    )
    assert tests["test_host"]["message"].startswith("needs 921,600.0 GiB of host memory; this host has ")
