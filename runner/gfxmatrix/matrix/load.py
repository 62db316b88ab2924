"""Read and check a matrix file."""

import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import asdict, replace

from gfxmatrix.errors import ConfigError, suggest
from gfxmatrix.matrix import DEFAULT_FILE as DEFAULT_FILE
from gfxmatrix.matrix.acceptances import Acceptance, check_acceptance
from gfxmatrix.matrix.archs import parse_arch, parse_archs
from gfxmatrix.matrix.cells import expand_cells
from gfxmatrix.matrix.ci_settings import check_ci_settings
from gfxmatrix.matrix.conditions import MACHINE_KEYS
from gfxmatrix.matrix.dtypes import DType, parse_dtype, plain_spelling
from gfxmatrix.matrix.entries import LIST_SIGN, read_list
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.matrix.own_dtypes import own_dtype
from gfxmatrix.matrix.regressions import check_regressions
from gfxmatrix.matrix.rules import Rule
from gfxmatrix.matrix.settings import FileSettings, RuleSettings, TierSettings
from gfxmatrix.matrix.suites import check_suites
from gfxmatrix.matrix.tables import convert_tables, join_key
from gfxmatrix.matrix.tiers import parse_tiers
from gfxmatrix.matrix.toolchains import parse_toolchain
from gfxmatrix.matrix.values import check_values

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_T = TypeVar("_T")


def load_matrix(path: Path | str = DEFAULT_FILE) -> Matrix:
    try:
        return build_matrix(Path(path).parent.resolve() / Path(path).name, _read(Path(path)))
    except ConfigError as error:
        raise ConfigError(error.key, error.problem, str(path)) from None


def _read(path: Path) -> FileSettings:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise ConfigError("", f"no such file. {_advice_on_absence(path)}") from None
    except IsADirectoryError:
        raise ConfigError("", f"is a folder. Name the file, as in {path / DEFAULT_FILE}.") from None
    except OSError as error:
        raise ConfigError("", f"cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ConfigError("", "is not UTF-8 text. Save it as UTF-8.") from None
    try:
        document = tomllib.loads(text, parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise ConfigError("", f"is not valid TOML: {error}.{_syntax_advice(text, str(error))}") from None
    if isinstance(toolchains := document.get("toolchains"), dict):
        document["toolchains"] = dict(_rejoined(toolchains))
    return convert_tables(document, FileSettings)


def _advice_on_absence(path: Path) -> str:
    for above in (folder / path.name for folder in path.absolute().parents):
        if above.is_file():
            return f"Did you mean --config {shlex.quote(os.path.relpath(above))}?"
    return "Name one with --config, or start one with `gfxmatrix init`."


def _syntax_advice(text: str, error: str) -> str:
    number = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(number[1]) - 1].strip()[:200] if number else ""
    if "twice" in error or "overwrite" in error:
        advice = " Keep one of the two."
    elif "'\\'" in error:
        advice = " Write a backslash twice, or put the text in single quotes."
    elif re.search(r"=\s*(True|False)\b", line):
        advice = " Write true and false in lower case."
    elif "Expected '='" in error:
        advice = " Write each as key = value, with plain spaces."
    elif line.count("{") > line.count("}"):
        advice = (
            " A table in braces must end on its line; a long one can have a header, such as [rules.match]."
        )
    else:
        advice = ' Check its brackets and commas. Text, versions included, needs straight quotes: "6.4.1".'
    return f"{advice}\n    {line}" if line else advice


def _rejoined(tables: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Without quotes, TOML reads [toolchains.rocm6.4] as a table 4 inside a table rocm6."""
    for name, table in tables.items():
        if not isinstance(table, dict) or not any(key.isdigit() for key in table):
            yield name, table
            continue
        if own := {key: value for key, value in table.items() if not key.isdigit()}:
            yield name, own
        for dotted, inner in _rejoined({f"{name}.{key}": table[key] for key in table if key.isdigit()}):
            if dotted in tables:
                raise ConfigError(join_key("toolchains", dotted), "is written twice. Merge the two tables.")
            yield dotted, inner


def build_matrix(path: Path, settings: FileSettings) -> Matrix:
    own_dtypes = tuple(_own_dtypes(settings))
    choices = {**settings.matrix.axes, "suite": tuple(settings.suites), "tier": tuple(settings.tiers)}
    choices["dtype"] = tuple(dtype.name for dtype in own_dtypes)
    parsed = [
        (_parse_rule(f"rules[{index}]", rule, choices, path.parent), rule.finding)
        for index, rule in enumerate(settings.rules)
    ]
    rules = tuple(rule for rule, finding in parsed if not finding)
    cells, excluded = expand_cells(settings.matrix, rules, own_dtypes)
    check_suites(settings, path.parent)
    check_values(settings)
    check_regressions(settings.regressions)
    check_ci_settings(settings.ci, settings.slurm, {**settings.matrix.axes, "dtype": choices["dtype"]})
    archs = dict.fromkeys(arch.name for text in settings.matrix.archs for arch in parse_archs(text))
    axes = replace(settings.matrix, archs=tuple(archs))
    dtypes = (
        *(axes.dtypes or ()),
        *(name for name, table in settings.dtypes.items() if table.definition and not table.env),
    )
    settings = replace(
        settings,
        matrix=axes,
        tiers={name: _with_lists_read(name, tier, path.parent) for name, tier in settings.tiers.items()},
        toolchains=_by_name(
            "toolchains", settings.toolchains, axes.toolchains, lambda t: parse_toolchain(t).name
        ),
        archs=_by_name("archs", settings.archs, _with_processors(axes.archs), lambda t: parse_arch(t).name),
        dtypes=_by_name("dtypes", settings.dtypes, dtypes, lambda t: parse_dtype(t, own_dtypes).name),
    )
    tiers = parse_tiers(settings, cells, choices)
    return Matrix(
        path=path,
        settings=settings,
        choices=choices,
        rules=rules,
        acceptances=tuple(Acceptance(rule, finding) for rule, finding in parsed if finding),
        tiers=tiers,
        cells=cells,
        excluded=excluded,
    )


def _own_dtypes(settings: FileSettings) -> Iterator[DType]:
    on_axis = set(map(plain_spelling, settings.matrix.dtypes or ()))
    for name, table in settings.dtypes.items():
        key = join_key("dtypes", name)
        try:
            if table.definition or plain_spelling(name) in on_axis:
                yield own_dtype(name, table.definition)
        except ValueError as error:
            raise ConfigError(key, str(error)) from None


def _parse_rule(
    name: str, settings: RuleSettings, choices: Mapping[str, tuple[str, ...]], root: Path
) -> Rule:
    check_acceptance(name, settings)
    if not settings.reason.strip():
        raise ConfigError(f"{name}.reason", "is empty. Say why the rule exists.")
    if settings.action == "env" and not settings.env:
        raise ConfigError(f"{name}.action", 'is required. Write "skip", "xfail" or "exclude", or give `env`.')
    if settings.unless == {}:
        raise ConfigError(f"{name}.unless", "is empty, so the rule would never apply. Remove it.")
    match = settings.match or {}
    written = asdict(settings) | {
        "name": name,
        "match": match,
        "lists": {
            **_lists(match.get("test"), root, f"{name}.match.test"),
            **_lists((settings.unless or {}).get("test"), root, f"{name}.unless.test"),
        },
        "expires": settings.expires and settings.expires.isoformat(),
        "env": {variable: str(value) for variable, value in settings.env.items()},
    }
    del written["finding"]
    rule = Rule.from_json(written, choices)
    if rule.env and "test" in rule.keys:
        raise ConfigError(f"{name}.env", "is set before the process starts, so it cannot depend on `test`.")
    if rule.action == "exclude" and (late := sorted(rule.keys.intersection(MACHINE_KEYS))):
        raise ConfigError(
            f"{name}.action", f'which cells exist cannot depend on the machine (`{late[0]}`). Use "skip".'
        )
    return rule


def _lists(written: object, root: Path, key: str) -> dict[str, list[str]]:
    values = written if isinstance(written, list | tuple) else [written]
    entries = (each.strip() for each in values if isinstance(each, str))
    return {each: read_list(each, root, key) for each in entries if each.startswith(LIST_SIGN)}


def _with_lists_read(name: str, tier: TierSettings, root: Path) -> TierSettings:
    key = f"{join_key('tiers', name)}.tests"
    lists = _lists(tier.tests, root, key)
    tests = tuple(entry for each in tier.tests for entry in lists.get(each.strip(), [each]))
    if tier.tests and not tests:
        raise ConfigError(key, "its lists name no test.")
    return replace(tier, tests=tests)


def _with_processors(archs: tuple[str, ...]) -> tuple[str, ...]:
    return (*archs, *(parse_arch(arch).processor for arch in archs))


def _by_name(
    section: str, tables: Mapping[str, _T], axis: tuple[str, ...], canonical: Callable[[str], str]
) -> dict[str, _T]:
    known = [canonical(value) for value in axis]
    renamed: dict[str, _T] = {}
    for spelling, table in tables.items():
        key = join_key(section, spelling)
        try:
            name = canonical(spelling)
        except ValueError as error:
            raise ConfigError(key, str(error)) from None
        if name not in known:
            raise ConfigError(key, f"is not in matrix.{section}. {suggest(name, known)}")
        if renamed.setdefault(name, table) is not table:
            raise ConfigError(key, f"is a second table for {name}. Merge the two.")
    return renamed
