"""The diagnosis and the grid are written as HTML, so that they show where a CI server forbids scripts."""

import base64
import hashlib
import shutil
from collections import Counter
from pathlib import Path
from typing import IO

import jinja2
from markupsafe import Markup

from gfxmatrix.contract.outcomes import Category, Outcome
from gfxmatrix.contract.places import Place
from gfxmatrix.reporting import text
from gfxmatrix.reporting.diagnosis import Cause
from gfxmatrix.reporting.excerpt import excerpt
from gfxmatrix.reporting.grid import PLACES, place_of, where_it_ran
from gfxmatrix.reporting.page.packing import Packer
from gfxmatrix.reporting.summary import Summary, tally
from gfxmatrix.results.model import TestResult
from gfxmatrix.results.novelty import NOVELTY_WORDS
from gfxmatrix.results.provenance import provenance_of
from gfxmatrix.results.revision import revision_of
from gfxmatrix.wording import listed, plural

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("data.js", "parts.js", "tests.js", "timeline.js", "details.js", "main.js")
_CAUSES_PER_KIND = 200


def write_page(page: IO[bytes], summary: Summary, packer: Packer, blocks: IO[bytes]) -> None:
    """`blocks` is the file to which `packer` wrote."""
    ranks = Counter[str]()
    causes = []
    for cause in summary.causes:
        ranks[cause.kind] += 1
        if ranks[cause.kind] <= _CAUSES_PER_KIND:
            causes.append(cause)
    packer.finish(causes)
    style = (_ASSETS / "style.css").read_text("utf-8")
    script = "\n".join((_ASSETS / name).read_text("utf-8") for name in _SCRIPTS)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: text.inert(value) if type(value) is str else value,
    )
    html = environment.get_template("page.html").render(
        summary=summary,
        causes=causes,
        left_out=len(summary.causes) - len(causes),
        margins=packer.closest_margins,
        origin=_origin(summary),
        pasts=[_past(cause, summary, packer) for cause in causes],
        data=_data(summary, causes),
        style=Markup(style),
        policy=f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}",
        outcomes=list(Outcome),
        tried_places=[place for place in Place if place is not Place.NONE],
        headings={category: category.heading for category in Category},
        places=PLACES,
        excerpt=excerpt,
        tally=tally,
        where_it_ran=where_it_ran,
        text=text,
        plural=plural,
    )
    page.write(html.encode())
    blocks.seek(0)
    shutil.copyfileobj(blocks, page)
    page.write(f'<script type="module">{script}</script>\n</body>\n</html>\n'.encode())


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _origin(summary: Summary) -> list[str]:
    results = [row.result for row in summary.rows]
    commits = list(dict.fromkeys(filter(None, (revision_of(each).title for each in results))))
    branches = list(dict.fromkeys(filter(None, (provenance_of(each).branch for each in results))))
    started = min((each.started for each in results if each.started), default=0)
    facts = (listed(branches), listed(commits), text.moment(started) if started else "")
    return list(filter(None, facts))


def _past(cause: Cause, summary: Summary, packer: Packer) -> list[Outcome]:
    if not isinstance(cause.example, TestResult):
        return []
    return [each.outcome for each in packer.past(summary.rows[cause.example_row].result, cause.example)]


def _data(summary: Summary, causes: list[Cause]) -> dict[str, object]:
    rows = [
        {
            "cell": text.inert(row.result.cell),
            "name": text.inert(row.result.folder_name),
            "status": row.result.status,
            "place": place_of(row.result),
            "note": text.inert(where_it_ran(row)),
            "tally": tally(row.counts),
            "counts": row.counts,
            "failures": row.failures,
            "duration": row.result.duration,
            "stalls": [
                (problem.kind, text.one_line(problem.where))
                for problem in row.result.problems
                if problem.kind.category in (Category.HANG, Category.CRASH)
            ],
        }
        for row in summary.rows
    ]
    return {
        "rows": rows,
        "places": PLACES,
        "novelties": NOVELTY_WORDS,
        "causes": [cause.rows for cause in causes],
    }
