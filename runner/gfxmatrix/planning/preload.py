"""Whether to preload torch for a matrix that does not say."""

import itertools
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_MOST_FILES_READ = 2000
_IMPORTS_TORCH = re.compile(rb"^(?:\xef\xbb\xbf)?(?:import|from) torch\b", re.MULTILINE)
# Any of these could change what `import torch` finds, or what torch reads while it is imported.
_PREPARES_IMPORTS = re.compile(
    rb"environ(?:\[[^\]\n]*\] *=[^=]|\.(?:setdefault|update|pop)\(| *\|=)"
    rb"|putenv\(|load_dotenv\(|sys\.modules\[|sys\.path\.insert\("
)


@cache
def torch_can_come_first(root: Path, paths: tuple[str, ...]) -> bool:
    """The suite imports torch, and shows no sign of setting anything up before that."""
    imported = False
    for count, file in enumerate(_python_files(root, paths)):
        if count == _MOST_FILES_READ:
            break
        source = file.read_bytes()
        found = _IMPORTS_TORCH.search(source)
        if found:
            imported, source = True, source[: found.start()]
        if (found or file.name == "conftest.py") and _PREPARES_IMPORTS.search(source):
            return False
    return imported


def _python_files(root: Path, paths: tuple[str, ...]) -> Iterator[Path]:
    targets = [root / path for path in paths if os.access(root / path, os.F_OK)]
    above = (up / "conftest.py" for target in targets for up in target.parents if up.is_relative_to(root))
    inside = (target.rglob("*.py") if target.is_dir() else [target] for target in targets)
    return filter(Path.is_file, itertools.chain(above, *inside))
