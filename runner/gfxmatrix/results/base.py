"""The results that a pull request is held against, and whether they are of its merge base."""

from dataclasses import dataclass
from pathlib import Path

from gfxmatrix.errors import UsageError
from gfxmatrix.results.ancestry import merge_base, usual_base
from gfxmatrix.results.merge import Merge
from gfxmatrix.results.revision import Revision, revision_of
from gfxmatrix.results.sources import find_sources
from gfxmatrix.wording import listed


@dataclass(frozen=True)
class Base:
    merge: Merge
    commit: str
    """Its title; empty outside git."""
    doubt: str
    """Why a difference may be another change's doing. It holds no text of the user's."""


@dataclass(frozen=True)
class NoBase:
    why: str
    """It holds no text of the user's, which is in `detail`."""
    detail: str = ""


def find_base(path: Path, head: Merge, root: Path, target: str | None) -> Base | NoBase:
    """`target` is the branch or commit that the head is to be merged into. A lost cache fails no job."""
    try:
        merge = Merge(find_sources([path], allow_empty=True) if path.exists() else [])
        revisions = _revisions(merge)
    except UsageError as error:
        return NoBase("its results cannot be read", str(error))
    if not merge.cells:
        why = "no results of it were found. Its branch has not stored any yet, or they have expired"
        return NoBase(why, f"{path} holds none" + (f" of {target}" if target else ""))
    titles = listed(sorted({each.title for each in revisions if each.commit}))
    return Base(merge, titles, _doubt(revisions, titles, _revisions(head), root, target))


def _revisions(merge: Merge) -> list[Revision]:
    """A cell that never started says nothing about any code."""
    return list(dict.fromkeys(revision_of(each) for each in merge.headings if each.provenance))


def _doubt(olds: list[Revision], titles: str, news: list[Revision], root: Path, target: str | None) -> str:
    head = next((each for each in news if each.commit), Revision())
    if not (titles or head.commit or target):
        return ""
    if not all(each.commit for each in olds) or not olds:
        return "The base's results do not say which commit they are of"
    wanted = usual_base(root, head) if target is None else merge_base(root, head, target)
    is_of = {
        commit
        for commit in (wanted, head.commit if target is None else "")
        if commit and all(each.commit.startswith(commit) and not each.dirty for each in olds)
    }
    if is_of:
        return ""
    if not wanted:
        return f"The base's results are of {titles}, and the merge base is unknown (--base COMMIT names it)"
    return f"The base's results are of {titles}, but the merge base is {wanted[:12]}"
