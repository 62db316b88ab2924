"""What a rerun may take from a result, which anyone may have written."""

import re
from collections.abc import Mapping, Sequence

from gfxmatrix.matrix.globs import glob_matches
from gfxmatrix.planning.pytest_grammar import read_command_line
from gfxmatrix.provenance.secrets import TUNING_VARIABLES

# These choose code to load or run, or a place to write. Device masks belong to the machine.
_NEVER = re.compile(
    r"^(LD|DYLD|GLIBC|MALLOC|BASH|GIT|GFXMATRIX)_|^(PYTHON|PYTEST|PERL|RUBY|NODE)|^(ENV|IFS|SHELL\w*|PS4|CC|CXX)$"
    r"|PATH|HOME|PRELOAD|PLUGIN|INJECT|TOOL|FLAGS$|OPTIONS$|COMMAND|EXECUTABLE|COMPILER|NVCC|HIPCC|WEIGHTS_ONLY"
    r"|(^|_)(LIBS?|LIBRARY|LIBRARIES|DIR|FILE|ROOT|CMD|MODULE)(_|$)|VISIBLE_DEVICES|DEVICE_ORDINAL"
)
_NAME = re.compile(r"[A-Z][A-Z0-9_]{0,99}")
_NUMBER_OR_SWITCH = re.compile(r"|-?[\d.,:]{1,40}|0x[\da-f]{1,32}|true|false|on|off|yes|no", re.IGNORECASE)
_TAKES_WORDS = re.compile(
    r"PYTORCH_(\w+_)?ALLOC_CONF|TORCH_BLAS_PREFER_\w+|MIOPEN_FIND_(MODE|ENFORCE)|[NR]CCL_(ALGO|PROTO|DEBUG)"
    r"|OMP_(SCHEDULE|PROC_BIND|PLACES|WAIT_POLICY|STACKSIZE)|LANG|LC_ALL"
)
_WORDS = re.compile(r"\w[\w.,:=+-]{0,200}")
_TIME_ZONE = re.compile(r"[\w+-]{1,30}(/[\w+-]{1,30}){0,2}")
_LONGEST_TIMEOUT = 1e8
_SHUFFLING = re.compile(r"--randomly-(seed[= ]\d{1,20}|dont-reset-seed|dont-reorganize)|-p ?no:randomly")
# They pick tests, which a rerun does itself, or change only what is printed.
_IRRELEVANT = {
    *("keyword", "markexpr", "numprocesses", "deselect", "ignore", "maxfail"),
    *("tbstyle", "durations", "verbose", "showlocals", "reportchars"),
}


def may_set(name: str, value: str, record_env: Sequence[str]) -> bool:
    """`record_env` comes from the local matrix file, which is trusted to name the project's own variables."""
    if not _NAME.fullmatch(name) or _NEVER.search(name):
        return False
    if name == "TZ":
        return bool(_TIME_ZONE.fullmatch(value))
    is_own = any(glob_matches(glob, name) for glob in record_env if glob[:1] not in "*?")
    if not (is_own or TUNING_VARIABLES.fullmatch(name)):
        return False
    takes_words = is_own or _TAKES_WORDS.fullmatch(name)
    return bool(_NUMBER_OR_SWITCH.fullmatch(value) or (takes_words and _WORDS.fullmatch(value)))


def variable_changes(
    recorded: Mapping[str, str], here: Mapping[str, str], record_env: Sequence[str]
) -> dict[str, str | None]:
    """What can safely be set, or with None unset, to match the recorded run."""
    return {
        name: recorded.get(name)
        for name in sorted({*recorded, *here})
        if recorded.get(name) != here.get(name)
        and may_set(name, recorded[name] if name in recorded else here[name], record_env)
    }


def split_pytest_args(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """Those to pass again, and those that may matter but could load code (`-p`) or delete files."""
    again: list[str] = []
    withheld: list[str] = []
    for words, settings in read_command_line(arguments).options:
        if settings and set(settings) == {"timeout"} and 0 <= settings["timeout"] < _LONGEST_TIMEOUT:
            again.append(f"--timeout={settings['timeout']:.10g}")
        elif _SHUFFLING.fullmatch(" ".join(words)):
            again += words
        elif settings is None or not _IRRELEVANT.issuperset(settings):
            withheld += words
    return again, withheld
