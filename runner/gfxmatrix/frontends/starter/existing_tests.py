"""Find the pytest suite that a project already has."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

_PYTEST_CONFIGS = ("pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_CHOOSES_TESTS = re.compile(rb"^\s*(testpaths|python_files)\s*[=:]", re.MULTILINE)
_TEST_FILE = re.compile(r"test_.*\.py|.*_test\.py")
_NOT_OURS = re.compile(
    r"[._].*|build|dist|node_modules|site-packages|(?:third|3rd)[_-]?party|extern(?:al)?|vendor|googletest"
)


def existing_tests(folder: Path) -> list[str] | None:
    """pytest's arguments for the suite; empty where its configuration chooses. None without a suite."""
    configs = (folder / name for name in _PYTEST_CONFIGS)
    if any(path.is_file() and _CHOOSES_TESTS.search(path.read_bytes()) for path in configs):
        return []
    if usual := [name for name in ("tests", "test", "testing") if _holds_tests(folder / name)]:
        return usual
    return [f"./{p.name}" if p.name[0] in "-@" else p.name for p in _own(folder) if _holds_tests(p)] or None


def own_files(folder: Path, depth: int = 16) -> Iterator[Path]:
    """The project's, without those of environments, builds and other projects."""
    for path in _own(folder):
        if path.is_file():
            yield path
        elif depth > 1 and not path.is_symlink():
            yield from own_files(path, depth - 1)


def _holds_tests(path: Path) -> bool:
    if not path.is_dir():
        return _TEST_FILE.fullmatch(path.name) is not None
    return any(_holds_tests(each) for each in _own(path) if not each.is_symlink())


def _own(folder: Path) -> list[Path]:
    if any((folder / name).exists() for name in ("pyvenv.cfg", "conda-meta")) or _is_build(folder):
        return []
    return sorted(
        path for path in folder.glob("*") if not _NOT_OURS.fullmatch(path.name) and os.access(path, os.R_OK)
    )


def _is_build(folder: Path) -> bool:
    return (folder / "CMakeCache.txt").exists() and not (folder / "CMakeLists.txt").exists()
