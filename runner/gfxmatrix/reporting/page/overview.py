"""What a page's script knows of the run before it unpacks any test."""

from collections.abc import Sequence

from gfxmatrix.contract.outcomes import Outcome
from gfxmatrix.reporting.diagnosis import Cause
from gfxmatrix.reporting.digest import CellRow
from gfxmatrix.reporting.grid import PLACES, STALLS, place_of, where_it_ran
from gfxmatrix.reporting.page.links import key_of
from gfxmatrix.reporting.summary import Summary, tally
from gfxmatrix.reporting.text import inert, one_line
from gfxmatrix.results.model import CellResult
from gfxmatrix.results.names import dtype_order
from gfxmatrix.results.novelty import NOVELTY_WORDS

SIGNS = {outcome: outcome.sign for outcome in Outcome} | {
    Outcome.PASSED: "✓",
    Outcome.FAILED: "✕",
    Outcome.SKIPPED: "\N{EN DASH}",
}


def overview(summary: Summary, causes: Sequence[Cause], variants: Sequence[str]) -> dict[str, object]:
    return {
        "rows": [_row(row, variant) for row, variant in zip(summary.rows, variants, strict=True)],
        "dtypes": sorted({inert(row.result.dtype) for row in summary.rows}, key=dtype_order),
        "places": PLACES,
        "novelties": NOVELTY_WORDS,
        "signs": SIGNS,
        "kinds": {each: each.category for each in Outcome if each.category in STALLS},
        "causes": {key_of(cause): one_line(f"{cause.badge} {cause.title}", 100) for cause in causes},
    }


def _row(row: CellRow, variant: str) -> dict[str, object]:
    result = row.result
    texts = {
        "cell": result.cell,
        "name": result.folder_name,
        "toolchain": result.toolchain.requested,
        "arch": " ".join((result.arch, *result.axes.values())),
        "dtype": result.dtype,
        "note": where_it_ran(row),
        "remedy": result.remedy,
        "words": _search_words(result),
    }
    return {key: inert(value) for key, value in texts.items()} | {
        "variant": variant,
        "status": "incomplete" if row.shortfalls and not result.status.is_red else result.status,
        "shortfalls": [inert(each.text) for each in row.shortfalls],
        "place": place_of(result),
        "tally": tally(row.counts),
        "counts": row.counts,
        "failures": row.failures,
        "duration": result.duration,
        "stalls": [
            (each.kind, one_line(each.where)) for each in result.problems if each.kind.category in STALLS
        ],
        "holds": [
            {
                "gpu": inert(hold.gpu),
                "start": hold.started - result.started,
                "held": hold.held,
                "testing": hold.testing,
            }
            for hold in result.holds
        ],
    }


def _search_words(result: CellResult) -> str:
    """Every spelling under which the page shows the cell."""
    words = [result.folder_name, result.toolchain.requested, result.arch, *result.axes.values()]
    words += [f"wave{result.wavefront}"] if result.wavefront and result.arch != "cpu" else []
    words += ["sanitized"] if result.sanitized else []
    return " ".join((*words, *(gpu.name for gpu in result.gpus))).lower()
