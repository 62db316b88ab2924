"""The [regressions] table: how much worse than its base a pull request may be."""

import re
from fractions import Fraction
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict

from gfxmatrix.errors import ConfigError

_Amount = Annotated[int, Meta(ge=0)]
_PERCENTAGE = re.compile(r"\s*([0-9]{1,9}(?:\.[0-9]{1,9})?)\s*%\s*")
GROWTH_KEYS = {
    "scratch": "max_scratch_growth",
    "vgprs": "max_vgpr_growth",
    "sgprs": "max_sgpr_growth",
    "lds": "max_lds_growth",
}


class RegressionSettings(Struct, frozen=True, kw_only=True):
    max_lost_tests: _Amount | None = None
    """How many tests that ran on the base may now be skipped, expected to fail or gone."""
    max_scratch_growth: _Amount | str | None = None
    """By how many bytes, or what percentage, a kernel's scratch may grow."""
    max_vgpr_growth: _Amount | str | None = None
    """By how many, or what percentage, a kernel's VGPRs or CUDA registers may grow."""
    max_sgpr_growth: _Amount | str | None = None
    """By how many, or what percentage, a kernel's SGPRs may grow."""
    max_lds_growth: _Amount | str | None = None
    """By how many bytes, or what percentage, a kernel's LDS may grow."""
    require_base: bool = False
    """Fail a pull request that could not be compared with its merge base."""

    @property
    def has_limits(self) -> bool:
        return self != RegressionSettings(require_base=self.require_base)


def allowed_growth(limit: int | str, before: int) -> Fraction:
    percentage = _PERCENTAGE.fullmatch(str(limit))
    return Fraction(percentage[1]) * before / 100 if percentage else Fraction(limit)


def check_regressions(settings: RegressionSettings) -> None:
    for key, limit in asdict(settings).items():
        if isinstance(limit, str) and not _PERCENTAGE.fullmatch(limit):
            problem = (
                f'{limit!r} is no allowance. Write a whole number, such as 8, or a share, such as "10%".'
            )
            raise ConfigError(f"regressions.{key}", problem)
