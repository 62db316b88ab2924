"""The files that are generated."""

import json
from pathlib import Path

from gfxmatrix.matrix.schema import SCHEMA_FILE
from tools.reference.commands import commands_page
from tools.reference.keys import keys_page
from tools.reference.schema import matrix_schema

_ROOT = Path(__file__).parents[2]


def generated_files() -> dict[Path, str]:
    return {
        _ROOT / "docs/reference/commands.md": commands_page(),
        _ROOT / "docs/reference/keys.md": keys_page(),
        _ROOT / "runner/gfxmatrix/matrix" / SCHEMA_FILE: json.dumps(matrix_schema(), indent=2) + "\n",
    }
