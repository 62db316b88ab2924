"""GoogleTest's own flags and variables: those that are honoured here, and those that are refused aloud."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from gfxmatrix.plugin.foreign.googletest.filters import fits_an_argument
from gfxmatrix.plugin.foreign.invocation import Invocation

ALSO_DISABLED = "--gtest_also_run_disabled_tests"
_FLAG = re.compile(r"--?gtest[_-]([a-z_]+)(?:=(.*))?", re.DOTALL)
_REFUSED = {
    "repeat": "Use `gfxmatrix run --repeat`",
    "shuffle": "Cases run in the binary's order",
    "fail_fast": "Use `gfxmatrix run --fail-fast`",
    "output": "Each cell writes its junit.xml",
    "stream_result_to": "gfxmatrix follows the binary by that stream",
    "list_tests": "The cases are run",
}
_SHARDING = ("total_shards", "shard_index")
_TAKEN = (*_REFUSED, "filter", "also_run_disabled_tests", "color")
# ROCm's libraries then announce each case, which places its output exactly.
_LOUD = {"GTEST_LISTENER": "VERBOSE_PASS_IN_LOG"}


@dataclass(frozen=True)
class Flags:
    invocation: Invocation
    """Without the settings that are taken over."""
    filter: str | None
    also_disabled: bool
    shard: tuple[int, int] | None
    """Its index, and how many there are."""
    notices: tuple[str, ...]
    is_narrowed: bool
    """By a variable."""

    @classmethod
    def of(cls, invocation: Invocation) -> "Flags":
        names = {name: f"GTEST_{name.upper()}" for name in (*_TAKEN, *_SHARDING)}
        variables = invocation.variables()
        values = {name: variables[each] for name, each in names.items() if variables.get(each)}
        written = {name: f"{names[name]}={value}" for name, value in values.items()}
        argv = []
        for word in _with_flag_files(invocation):
            if (flag := _FLAG.fullmatch(word)) and flag[1] in _TAKEN:
                values[flag[1]], written[flag[1]] = "1" if flag[2] is None else flag[2], word
            else:
                argv.append(word)
        notices = [
            f"{written[name]} is not applied. {advice}."
            for name, advice in _REFUSED.items()
            if name in values and (values[name] != "1" if name == "repeat" else _is_on(values[name]))
        ]
        narrowing = [
            f"{written[name]} is set, so only some cases run."
            for name in ("filter", "total_shards")
            if written.get(name, "").startswith("GTEST_") and values[name] not in ("*", "1")
        ]
        env = {**invocation.env, **dict.fromkeys((*names.values(), "GTEST_BRIEF")), **_LOUD}
        return cls(
            Invocation((*argv, "--gtest_color=no"), invocation.cwd, env),
            values.get("filter", variables.get("TESTBRIDGE_TEST_ONLY")),
            _is_on(values.get("also_run_disabled_tests", "0")),
            _shard(*map(values.get, _SHARDING)),
            (*notices, *narrowing),
            bool(narrowing),
        )

    def start(self, folder: Path, case_filter: str | None, *arguments: str) -> Invocation:
        """A filter that is too long for an argument goes through a file in `folder`."""
        if case_filter is None:
            return self.invocation.extended(*arguments)
        if fits_an_argument(case_filter):
            return self.invocation.extended(f"--gtest_filter={case_filter}", *arguments)
        (folder / "flags").write_text(f"--gtest_filter={case_filter}\n", encoding="utf-8")
        return self.invocation.extended(f"--gtest_flagfile={folder / 'flags'}", *arguments)


def _is_on(value: str) -> bool:
    return value.lower() not in ("0", "f", "false")


def _shard(total: str | None, index: str | None) -> tuple[int, int] | None:
    if total is None and index is None:
        return None
    if not (total and index and total.isdecimal() and index.isdecimal() and int(index) < int(total)):
        raise pytest.Collector.CollectError(
            f"GTEST_SHARD_INDEX is {index or 'unset'} and GTEST_TOTAL_SHARDS is {total or 'unset'}. "
            "Set both, with the index from 0 and below the total, or neither."
        )
    return int(index), int(total)


def _with_flag_files(invocation: Invocation) -> Iterator[str]:
    for word in invocation.argv:
        if (flag := _FLAG.fullmatch(word)) and flag[1] == "flagfile":
            try:
                text = (invocation.cwd / flag[2]).read_text(encoding="utf-8-sig")
            except (OSError, UnicodeError) as error:
                raise pytest.Collector.CollectError(f"{word} cannot be read: {error}") from None
            yield from filter(None, map(str.strip, text.splitlines()))
        else:
            yield word
