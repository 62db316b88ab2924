"""What git says about the code under test."""

import hashlib
import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from gfxmatrix.provenance.secrets import bare_url, may_hold_secret

_MAX_DIFF = 64 * 1024
_MAX_FILES = 200
SOURCE_SUFFIXES = (
    *("py", "pyi", "pyx", "hip", "cu", "cuh", "c", "cc", "cpp", "cxx", "h", "hh", "hpp", "hxx", "inc", "inl"),
    *("s", "ll", "cl", "sh", "toml", "ini", "cfg", "yaml", "yml", "cmake", "mtx"),
)
# The user's git configuration must not change the patch's form.
_DIFF = (
    *("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames", "--no-relative", "--unified=3"),
    *(
        "--src-prefix=a/",
        "--dst-prefix=b/",
        "--submodule=short",
        "--ignore-submodules=untracked",
        "--full-index",
        "HEAD",
        "--",
    ),
)


def git(folder: Path, *arguments: str) -> str | None:
    """What the command prints, or None if it fails."""
    argv = ["git", "--no-optional-locks", "-c", "core.quotePath=false", *arguments]
    try:
        finished = subprocess.run(
            argv, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=60, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return finished.stdout.decode(errors="replace")


def repository_top(folder: Path) -> Path:
    """The folder itself, outside a checkout."""
    top = git(folder, "rev-parse", "--show-toplevel")
    return Path(top.removesuffix("\n")) if top else folder


def describe_checkout(folder: Path) -> dict[str, Any]:
    """The checkout's fields of `Provenance`; none outside a checkout."""
    if not (head := git(folder, "rev-parse", "HEAD", "--abbrev-ref", "HEAD")):
        return {}
    commit, branch = head.splitlines()
    # Unlike `log`, this knows the parents in CI's shallow clones.
    header = (git(folder, "cat-file", "commit", commit) or "").partition("\n\n")[0]
    return {
        "commit": commit,
        "parents": re.findall(r"^parent (\w+)$", header, re.MULTILINE),
        "branch": "" if branch == "HEAD" else branch,
        "remote": bare_url((git(folder, "config", "--get", "remote.origin.url") or "").strip()),
        **_untracked(folder),
        **_changes(git(folder, *_DIFF) or ""),
    }


def untracked_sources(folder: Path) -> list[str] | None:
    listing = ("ls-files", "-z", "--others", "--exclude-standard", "--exclude=.gfxmatrix")
    names = git(folder, *listing, *(f"*.{suffix}" for suffix in SOURCE_SUFFIXES))
    return None if names is None else names.split("\0")[:-1]


def _untracked(folder: Path) -> dict[str, Any]:
    names = untracked_sources(folder) or []
    stamp = hashlib.sha256()
    for name in names:
        with suppress(OSError):
            status = (folder / name).stat()
            stamp.update(f"{name} {status.st_size} {status.st_mtime_ns}\0".encode())
    return {"untracked": names[:_MAX_FILES], "untracked_stamp": stamp.hexdigest()[:12] if names else ""}


def _changes(diff: str) -> dict[str, Any]:
    changes: dict[str, str] = {}
    kept, withheld = "", []
    for patch in re.split(r"^(?=diff --git )", diff, flags=re.MULTILINE)[1:][:_MAX_FILES]:
        both_names = patch.partition("\n")[0].removeprefix("diff --git ")
        file = both_names[: len(both_names) // 2].strip('"').removeprefix("a/")
        too_large = len(kept) + len(patch) > _MAX_DIFF
        secret = may_hold_secret("" if too_large else patch, file)
        # Even a digest would let a short password be guessed.
        changes[file] = "" if secret else hashlib.sha256(os.fsencode(patch)).hexdigest()[:12]
        if secret or too_large or "\n@@ " not in patch or "\N{REPLACEMENT CHARACTER}" in patch:
            withheld.append(file)
        else:
            kept += patch
    return {"dirty": bool(diff), "changes": changes, "diff": kept, "withheld": withheld}
