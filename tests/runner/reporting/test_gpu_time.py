import json

from gfxmatrix.reporting.as_json import summary_json
from gfxmatrix.reporting.markdown import markdown
from gfxmatrix.reporting.summary import summarize
from gfxmatrix.reporting.terminal import show
from gfxmatrix.results.model import GpuHold, GpuRecord
from made_results import case, cell


def held(dtype, host, *holds):
    return cell(
        f"rocm6.4 gfx942 {dtype}",
        [case("test_a")],
        ran_on="device",
        provenance={"host": host},
        gpus=tuple(GpuRecord(id=gpu, arch="gfx942", name="MI300X") for gpu, _, _ in holds),
        holds=tuple(GpuHold(gpu=gpu, started=1, held=whole, testing=part) for gpu, whole, part in holds),
    )


def test_holds_add_up_for_each_gpu_of_each_host(tmp_path, capsys):
    results = [
        held("fp16", "a", ("amd-0", 10, 5), ("amd-0", 20, 10)),
        held("fp32", "a", ("amd-0", 10, 0)),
        held("bf16", "b", *((f"amd-{number}", 2, 1) for number in range(10))),
    ]
    summary = summarize(results, tmp_path)
    show(summary)

    assert "MI300X amd-0 on a  held 40.0 s, of which tests 15.0 s (38%)" in capsys.readouterr().out
    assert "- `3 others`: held 6.0 s, of which tests 3.0 s (50%)" in markdown(summary)
    assert json.loads(summary_json(summary))["gpu_time"][1] == {
        "title": "MI300X amd-0 on b",
        "held": 2,
        "testing": 1,
    }


def test_a_result_without_holds_claims_no_gpu_time(tmp_path):
    assert "GPU time" not in markdown(summarize([held("fp16", "a")], tmp_path))
