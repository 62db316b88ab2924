"""Which commit a run is to be held against."""

from pathlib import Path

from gfxmatrix.processes.commands import run_command
from gfxmatrix.results.revision import COMMIT, Revision

_TRUNKS = ("origin/HEAD", "origin/main", "origin/master", "main", "master")


def commits(root: Path, *arguments: str) -> list[str]:
    """Those that a git command prints."""
    finished = run_command(["git", *arguments], timeout=10, cwd=root)
    return list(filter(COMMIT.fullmatch, finished.output.splitlines())) if finished.ok else []


def usual_base(root: Path, revision: Revision) -> str:
    """A branch's fork point. On the main branch, or where git cannot tell, the commit before the change."""
    found = (commits(root, "merge-base", revision.commit, trunk) for trunk in _TRUNKS)
    fork_point = next(filter(None, found), [""])[0]
    if fork_point and fork_point != revision.commit:
        return fork_point
    return revision.commit if revision.dirty else revision.parent


def merge_base(root: Path, revision: Revision, target: str) -> str:
    """Empty if it cannot be told. A shallow clone knows no ancestors, so there a hash stands for itself."""
    found = commits(root, "merge-base", "--end-of-options", revision.commit, target)
    return found[0] if found else target.lower() if COMMIT.fullmatch(target.lower()) else ""
