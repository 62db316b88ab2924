"""From the axes to the cells."""

import itertools
import math
import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.errors import ConfigError
from gfxmatrix.matrix.archs import parse_archs
from gfxmatrix.matrix.conditions import BUILT_IN_KEYS, MACHINE_KEYS, explain_refusal
from gfxmatrix.matrix.dtypes import NO_DTYPE, DType, parse_dtype
from gfxmatrix.matrix.model import Cell
from gfxmatrix.matrix.rules import Rule, deciding_rule
from gfxmatrix.matrix.settings import AxesSettings
from gfxmatrix.matrix.tables import join_key
from gfxmatrix.matrix.toolchains import parse_toolchain

MAX_CELLS = 100_000
_MAX_NAME = 200  # leaves room for a shard's suffix in a folder's name
SAFE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
SAFE_NAME_ADVICE = "Use up to 64 letters, digits, '.', '_' and '-', starting with a letter or a digit."

_T = TypeVar("_T")


def expand_cells(
    axes: AxesSettings, rules: Sequence[Rule], own_dtypes: Sequence[DType]
) -> tuple[tuple[Cell, ...], dict[Cell, Rule]]:
    """The cells that exist, and those that a rule excludes."""
    toolchains = _parse_axis("matrix.toolchains", axes.toolchains, parse_toolchain)
    lists = _parse_axis("matrix.archs", axes.archs, lambda text: tuple(parse_archs(text)))
    archs = list(dict.fromkeys(itertools.chain(*lists)))
    dtypes = [NO_DTYPE]
    if axes.dtypes is not None:
        dtypes = _parse_axis("matrix.dtypes", axes.dtypes, lambda text: parse_dtype(text, own_dtypes))
    extras = [_extra_axis(name, values) for name, values in axes.axes.items()]

    sizes = [len(dtypes), *map(len, extras)]
    archs_of = {kind: [arch for arch in archs if arch.kind == kind] for kind in Vendor}
    count = sum(len(archs_of[toolchain.kind]) for toolchain in toolchains) * math.prod(sizes)
    if count > MAX_CELLS:
        raise ConfigError("matrix", f"{count:,} cells is past the limit of {MAX_CELLS:,}. Shorten an axis.")
    if not count:
        raise ConfigError(
            "matrix.archs",
            "no arch suits a toolchain. Pair rocm with gfx..., cuda with sm_... and host with cpu.",
        )

    exclusions = [rule for rule in rules if rule.action == "exclude"]
    named: dict[str, Cell] = {}
    excluded: dict[Cell, Rule] = {}
    for toolchain in toolchains:
        for arch, dtype, extra in itertools.product(
            archs_of[toolchain.kind], dtypes, itertools.product(*extras)
        ):
            cell = Cell(toolchain, arch, dtype, extra)
            if rule := deciding_rule(
                exclusions, cell.facts, unknown=("suite", "test", "tier", *MACHINE_KEYS)
            ):
                excluded[cell] = rule
            elif (twin := named.setdefault(cell.name, cell)) is not cell:
                raise _collision(twin, cell)
    if len(longest := max(named, key=len, default="")) > _MAX_NAME:
        raise ConfigError("matrix.axes", f"{longest} is longer than {_MAX_NAME} characters. Shorten a value.")
    if not named:
        raise ConfigError("rules", "every cell is excluded. Narrow or remove an exclude rule.")
    return tuple(named.values()), excluded


def _parse_axis(key: str, values: Sequence[str], parse: Callable[[str], _T]) -> list[_T]:
    if not values:
        leave_out = "" if key in ("matrix.toolchains", "matrix.archs") else ", or leave the key out"
        raise ConfigError(key, f"is empty. Name at least one value{leave_out}.")
    spellings: dict[_T, str] = {}
    for index, text in enumerate(values):
        try:
            value = parse(text)
        except ValueError as error:
            problem = str(error) if key == "matrix.archs" else explain_refusal(text, error)
            raise ConfigError(f"{key}[{index}]", problem) from None
        if value in spellings:
            raise ConfigError(
                f"{key}[{index}]", f"{text!r} and {spellings[value]!r} would give cells one name. Remove one."
            )
        spellings[value] = text
    return list(spellings)


def _extra_axis(name: str, values: Sequence[str]) -> list[tuple[str, str]]:
    key = join_key("matrix.axes", name)
    if name in BUILT_IN_KEYS:
        raise ConfigError(key, "is a built-in match key. Give the axis another name.")

    def parse(value: str) -> tuple[str, str]:
        if not SAFE_NAME.fullmatch(value):
            raise ValueError(f"{value!r} cannot be part of a cell's name. {SAFE_NAME_ADVICE}")
        return name, value

    return _parse_axis(key, values, parse)


def _collision(first: Cell, second: Cell) -> ConfigError:
    key = "matrix.toolchains" if first.toolchain != second.toolchain else "matrix.axes"
    one, other = (" ".join((cell.toolchain.name, *dict(cell.axes).values())) for cell in (first, second))
    return ConfigError(
        key, f"{one!r} and {other!r} both give the cell name {first.name}. Remove or rename one."
    )
