"""The page's HTML, which must be readable where a CI server forbids scripts and styles.

So what needs the script is `hidden` until it runs, and what stands in for that is `unscripted`.
"""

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
from gfxmatrix.reporting.grid import PLACES, where_it_ran
from gfxmatrix.reporting.page.links import key_of, link
from gfxmatrix.reporting.page.overview import SIGNS, overview
from gfxmatrix.reporting.page.packing import Packer, listed_message
from gfxmatrix.reporting.scope import members
from gfxmatrix.reporting.summary import Summary, tally
from gfxmatrix.results.model import TestResult
from gfxmatrix.results.provenance import provenance_of
from gfxmatrix.results.revision import revision_of
from gfxmatrix.wording import listed, plural

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("data", "address", "parts", "search", "cases", "list", "timeline", "cell", "test", "keys", "main")
_STYLES = ("style", "narrow")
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
    style = "\n".join((_ASSETS / f"{name}.css").read_text("utf-8") for name in _STYLES)
    script = "\n".join((_ASSETS / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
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
        data=overview(summary, causes, packer.variants.names),
        style=Markup(style),
        policy=f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}",
        outcomes=list(Outcome),
        tried_places=[place for place in Place if place is not Place.NONE],
        headings={category: category.heading for category in Category},
        places=PLACES,
        signs=SIGNS,
        link=link,
        key_of=key_of,
        listed_message=listed_message,
        cells_of=lambda rows: listed([summary.rows[row].result.cell for row in members(rows)]),
        results_of=lambda cause: sum(rows.bit_count() for rows in cause.tests.values()),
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
