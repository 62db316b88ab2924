"""What foreign items have in common."""

from pathlib import Path

import pytest


class ForeignItem(pytest.Item):
    dtype_name: str | None = None  # For split_by_dtype.

    def reportinfo(self) -> tuple[Path | str, int | None, str]:
        return self.path, 0, self.name
