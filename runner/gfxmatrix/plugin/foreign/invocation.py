"""How a program is started."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Invocation:
    argv: tuple[str, ...]
    cwd: Path
    env: Mapping[str, str | None] = field(default_factory=dict, hash=False)  # None unsets.

    def variables(self) -> dict[str, str]:
        return {name: value for name, value in {**os.environ, **self.env}.items() if value is not None}

    def extended(self, *arguments: str, **env: str | None) -> "Invocation":
        return Invocation((*self.argv, *arguments), self.cwd, {**self.env, **env})
