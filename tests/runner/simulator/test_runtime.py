"""The HIP API, through real programs. Each case in fixtures/runtime checks its own values."""

import pytest

SELF_CHECKING = [
    *("variables", "host_memory", "boxes", "bad_requests", "huge_allocation", "pools", "textures"),
    *("device_malloc", "streams_overlap", "stream_order", "host_functions", "host_watches_memory"),
    *("host_threads", "forking", "captured_graph", "spoilt_capture", "built_graph", "graph_memory"),
    *("launch_limits", "cooperative_launch"),
]


@pytest.mark.parametrize("case", SELF_CHECKING)
def test_the_api_gives_the_right_values(simulator, cases, case):
    assert simulator.output(cases, "gfx90a", case, timeout=30) == "done\n"


@pytest.mark.parametrize("case", ["textures", "device_malloc", "cooperative_launch"])
def test_what_differs_by_arch_works_on_rdna(simulator, cases, case):
    assert simulator.output(cases, "gfx1100", case, timeout=30) == "done\n"


@pytest.mark.parametrize(
    ("arch", "said"),
    [
        ("gfx90a", "gfx90a:sramecc+:xnack- 9.0 wave 64, 104 units, 64 KiB, 64 GiB, 4 blocks"),
        ("gfx90a:xnack+", "gfx90a:sramecc+:xnack+ 9.0 wave 64, 104 units, 64 KiB, 64 GiB, 4 blocks"),
        ("gfx1100", "gfx1100 11.0 wave 32, 48 units, 64 KiB, 24 GiB, 4 blocks"),
    ],
)
def test_each_arch_reports_its_own_limits(simulator, cases, arch, said):
    assert simulator.output(cases, arch, "properties").splitlines()[0] == said


def test_an_exit_handler_may_launch_and_need_not_wait(simulator, cases):
    assert simulator.output(cases, "gfx90a", "work_at_exit") == "done\ngoodbye\n"


def test_the_seed_alone_orders_streams_that_nothing_else_orders(simulator, cases):
    orders = [
        simulator.output(cases, "gfx90a", "unordered_streams", seed=seed).split()[0] for seed in (5, 5, 6)
    ]
    assert orders[0] == orders[1] != orders[2]
    assert sorted(orders[2]) == list("123456789")


@pytest.mark.parametrize(
    ("masks", "said"),
    [
        ({"HIP_VISIBLE_DEVICES": "0,1"}, "1 hipSuccess"),
        ({"HIP_VISIBLE_DEVICES": "", "CUDA_VISIBLE_DEVICES": "-1"}, "0 hipErrorNoDevice"),
        ({"HIP_VISIBLE_DEVICES": "0", "ROCR_VISIBLE_DEVICES": ""}, "0 hipErrorNoDevice"),
    ],
)
def test_masks_hide_the_device(simulator, cases, masks, said):
    assert simulator.output(cases, "gfx90a", "device_count", env=masks).splitlines()[0] == said


def test_several_devices(simulator, cases):
    three = {"GFXMATRIX_SIMULATOR_GPUS": "3"}
    assert simulator.output(cases, "gfx90a", "each_device_has_its_own", env=three, timeout=30) == "done\n"

    masks = {"ROCR_VISIBLE_DEVICES": "2,0,1,7,0", "HIP_VISIBLE_DEVICES": "0,GPU-0000000000000002"}
    seen = simulator.output(cases, "gfx90a", "identities", env=three | masks)
    assert seen == "03 0000:03:00.0\n02 0000:02:00.0\ndone\n"

    done = simulator.run(cases, "gfx90a", "peers", env=three)
    assert done.stdout.startswith("access goes one way\n")
    (fault,) = done.problems
    assert "in the memory of device 1, to which device 0 has no peer access" in fault.message


@pytest.mark.parametrize("kind", ["hostcall", "buffered"])
def test_printf(simulator, kind):
    program = simulator.compile("runtime/printing.hip", "gfx90a", f"-mprintf-kind={kind}")
    lines = simulator.output(program).splitlines()
    words = ["short", "a word that is longer than one packet of the host call can hold"]
    said = [f"{-lane}  1.50 {word}|q   |  ff {-(2**40)} 1 % {2**32 - 1}" for lane, word in enumerate(words)]
    assert lines[:3] == [*said, "and no arguments"]
    assert sorted(map(int, lines[3:])) == list(range(1000))


def test_the_null_stream_can_be_each_threads_own(simulator):
    source = """
    #include "runtime/cases.h"
    int main() {
        int *flag = pinned(), *number = on_device();
        await_flag<<<1, 1, 0, new_stream()>>>(flag);
        append_digit<<<1, 1>>>(number, 7);
        std::printf("%d", fetch(number));  // The shared null stream would wait here for ever.
        *flag = 1;
    }
    """
    program = simulator.compile(source, "gfx90a", "-fgpu-default-stream=per-thread")
    assert simulator.output(program, timeout=20) == "7"


@pytest.mark.parametrize(
    ("toolchain", "arch", "last_error"),
    [
        ("rocm5.7", "gfx90a", "hipSuccess: no error"),
        ("rocm6.4", "gfx1100", "hipSuccess: no error"),
        ("rocm7.2", "gfx950", "hipErrorInvalidDevice: invalid device ordinal"),
    ],
)
def test_each_major_version_keeps_its_own_ways(simulator_for, toolchain, arch, last_error):
    simulator = simulator_for(toolchain)
    program = simulator.cases() if toolchain == "rocm5.7" else simulator.cases([arch])
    assert simulator.output(program, arch, "last_error").splitlines()[0] == last_error
    lds = 160 if arch == "gfx950" else 64
    assert f" units, {lds} KiB" in simulator.output(program, arch, "properties")
    for case in ("variables", "host_memory", "launch_limits", "cooperative_launch", "device_malloc"):
        assert simulator.output(program, arch, case) == "done\n"

    done = simulator.run(program, arch, "overrun")
    sticky = (0, "hipErrorIllegalAddress\nhipErrorIllegalAddress\ndone\n")
    assert (done.returncode, done.stdout) == (sticky if toolchain == "rocm7.2" else (-6, ""))
    assert [problem.kind for problem in done.problems] == ["fault"]
