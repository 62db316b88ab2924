from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from gfxmatrix.contract.places import Place
from gfxmatrix.reporting.diff import diff_outline
from gfxmatrix.reporting.markdown import markdown
from gfxmatrix.reporting.summary import summarize
from gfxmatrix.results.comparison import Changed, Comparison
from made_results import HOSTILE, case, cell, sweep


def tokens(text):
    blocks = MarkdownIt("commonmark").enable("table").parse(text)
    return [*blocks, *(child for block in blocks for child in block.children or ())]


def test_it_carries_the_diagnosis_and_the_grid():
    text = markdown(
        summarize(sweep(lambda t, a, d: d == "bf16" and t < "rocm7", note="emulated"), Path("run"))
    )
    assert "**FAILED** `tests/a.py::test_scan`: **`bf16 on ROCm < 7.0 only`**" in text
    assert "$ gfxmatrix repro run/rocm64-gfx90a-bf16 tests/a.py::test_scan" in text
    assert "| `rocm6.4` | `gfx90a` | pass | **FAIL 1** | pass | `emulated` |" in text


def hostile_summary():
    tests = [
        case(f"test_x[{HOSTILE}]", "failed", f"{HOSTILE}\n```\n# {HOSTILE}"),
        case("y", "skipped", HOSTILE),
    ]
    return markdown(summarize([cell("rocm6.4 gfx90a fp16", tests, note=HOSTILE)], Path("run")))


def hostile_diff():
    changed = Changed(HOSTILE, HOSTILE, Place.DEVICE, "unit", HOSTILE, HOSTILE)
    return diff_outline(Comparison({"enabled": [changed]}, [changed]), []).as_markdown()


@pytest.mark.parametrize("written", [hostile_summary, hostile_diff])
def test_users_text_stays_in_code(written):
    holding = [each for each in tokens(written()) if each.type != "inline" and "@all" in each.content]
    assert len(holding) >= 4
    assert {each.type for each in holding} <= {"code_inline", "fence"}
    assert not [each for each in tokens(written()) if each.type.startswith("html")]


def test_it_fits_a_comment_and_keeps_the_diagnosis():
    tests = [case("test_x", "failed")]
    text = markdown(
        summarize([cell(f"rocm6.{n} gfx90a fp16", tests, note="n" * 200) for n in range(400)], Path())
    )
    assert len(text) < 65_536
    assert "all 400 cells that ran it" in text
    assert text.endswith("The rest does not fit here.\n")
