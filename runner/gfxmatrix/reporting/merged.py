"""Every report of a merge, from one pass in which a single cell's tests are in memory at a time."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import click

from gfxmatrix.errors import UsageError
from gfxmatrix.reporting import junit
from gfxmatrix.reporting.as_json import summary_json
from gfxmatrix.reporting.digest import Digest
from gfxmatrix.reporting.markdown import markdown
from gfxmatrix.reporting.page.packing import Packer
from gfxmatrix.reporting.page.render import write_page
from gfxmatrix.reporting.review import review_outline
from gfxmatrix.reporting.summary import Summary, summary_of
from gfxmatrix.results.completeness import Completeness
from gfxmatrix.results.history_judge import Judge
from gfxmatrix.results.merge import Merge
from gfxmatrix.results.review import Review
from gfxmatrix.results.store import JOURNAL_FILE, RESULT_FILE


@dataclass(frozen=True, kw_only=True)
class Outputs:
    html: str | None = None
    markdown: str | None = None
    junit: str | None = None
    json: str | None = None

    def __post_init__(self) -> None:
        for file in self.files:
            if self.files.count(file) > 1:
                raise UsageError(f"two reports would be written to {file}. Give each its own file.")
            if Path(file).name in (RESULT_FILE, JOURNAL_FILE) or file.endswith(".zip"):
                raise UsageError(f"{file} is named like a result, which a report must not replace.")

    @property
    def files(self) -> list[str]:
        return list(filter(None, astuple(self)))


def write_reports(
    merge: Merge,
    outputs: Outputs,
    completeness: Completeness,
    judge: Judge | None,
    review: Review | None = None,
) -> Summary:
    with ExitStack() as stack:
        page, text, xml, data = (file and stack.enter_context(_replacing(file)) for file in astuple(outputs))
        blocks = stack.enter_context(TemporaryFile())
        digest, packer = Digest(), Packer(blocks, len(merge.headings), judge)
        if xml:
            xml.write(junit.HEAD)
        for result, folder in merge:
            novelties = judge.novelties(result) if judge else {}
            if review and review.compared:
                novelties = review.novelties
            completeness.add(result)
            digest.add(result, folder, novelties)
            if page:
                packer.add(result, folder, novelties)
            if xml:
                xml.write(junit.suites_xml(result))
        summary = summary_of(digest, completeness.gaps(), completeness.missing, completeness.shortfalls())
        if review:
            summary = replace(
                summary, review=review_outline(review, merge.headings), breaches=review.breaches
            )
        if xml:
            xml.write(junit.gaps_xml(summary.gaps) + junit.breaches_xml(summary.breaches) + junit.TAIL)
        if page:
            write_page(page, summary, packer, blocks)
        if text:
            text.write(markdown(summary).encode())
        if data:
            data.write(summary_json(summary, review))
    return summary


@contextmanager
def _replacing(file: str) -> Iterator[IO[bytes]]:
    """The file is opened only once its content is whole, so a failed merge leaves an earlier report alone."""
    with TemporaryFile() as content:
        yield content
        content.seek(0)
        try:
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            with click.open_file(file, "wb") as output:
                shutil.copyfileobj(content, output)
        except OSError as error:
            raise UsageError(f"cannot write {file}: {error.strerror}.") from None
