"""The entries of a `test` key: tests named as people write them. Standard library only, for the plugin."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path

from gfxmatrix.errors import ConfigError
from gfxmatrix.matrix.globs import glob_matches, id_matches, is_glob, names_of

LIST_SIGN = "@"
_COMMENT = re.compile(r"^\s*#.*|\s#(?!\d).*")
# Lines as GoogleTest, pytest and unittest print them for a failure.
_PASTED = (
    (re.compile(r"\[ *[A-Z]+ *\] ([^\s,]+).*"), r"\1"),
    (re.compile(r"(?:FAILED|ERROR) (\S+\.py::.+?)(?: - .*)?"), r"\1"),
    (re.compile(r"(?:FAIL: |ERROR: )?(\w+) \(([\w.]+?)(?:\.\1)?\)"), r"\2.\1"),
    (re.compile(r"(?:__main__\.|\./|--gtest_filter=)(.+)"), r"\1"),
)
# Other ids have hyphens too, so what follows a filter's must look like GoogleTest's patterns.
_FILTER = re.compile(r"([\w*?./:]*)(?:-((?:\*|[\w*?/]+\.)[\w*?./:]*))?")
_DOTTED = re.compile(r"\w+\.")
_CASE = re.compile(r"[\w/]+\.[\w/]+")
_INDEX = re.compile(r"/[0-9]+(?=[.]|$)")


class _Pattern:
    """A glob, or one of a GoogleTest filter's positive patterns."""

    def __init__(self, whole: str, positive: str | None = None, negative: str = "") -> None:
        self._whole, self._positive = whole, positive
        self._negatives = negative.split(":") if negative else []
        # Most ids are ruled out by a word that they lack.
        self._word = max(re.split(r"[*?./:]", whole if positive is None else positive), key=len)
        self._may_mean_a_hyphen = whole.startswith("*-") and not whole.startswith("*-*")

    def matches(self, test_id: str) -> bool:
        if self._word not in test_id:
            return False
        if id_matches(self._whole, test_id):
            return True
        if self._positive is None:
            names = _dotted_names(test_id) if _DOTTED.match(self._whole) else ()
            return any(glob_matches(self._whole, name) for name in names)
        case = _googletest_case(test_id)
        return (
            case is not None
            and not (self._may_mean_a_hyphen and "-" in test_id)
            and glob_matches(self._positive, case)
            and not any(glob_matches(each, case) for each in self._negatives)
        )


class Entries:
    def __init__(self, written: Iterable[str]) -> None:
        self.labels: dict[str, None] = {}
        """Each entry, or each pattern of one that is a GoogleTest filter."""
        self._literals: dict[str, list[str]] = defaultdict(list)
        self._patterns: list[tuple[str, _Pattern]] = []
        for text in written:
            self._add(text)

    def match(self, test_id: str) -> bool:
        return next(self._matching(test_id), None) is not None

    def unmatched(self, ids: Iterable[str]) -> list[str]:
        left = dict(self.labels)
        for test_id in ids:
            if not left:
                break
            for label in self._matching(test_id):
                left.pop(label, None)
        return list(left)

    def _matching(self, test_id: str) -> Iterator[str]:
        for name in _literal_names(test_id) if self._literals else ():
            yield from self._literals.get(name, ())
        yield from (label for label, pattern in self._patterns if pattern.matches(test_id))

    def _add(self, text: str) -> None:
        bare = text
        for form, name in _PASTED:
            bare = found.expand(name) if (found := form.fullmatch(bare)) else bare
        parts = _FILTER.fullmatch(bare) if "::" not in bare else None
        if parts and (parts[2] or ":" in parts[1]):
            for positive in list(filter(None, parts[1].split(":"))) or ["*"]:
                label = text if parts[2] else positive
                self.labels[label] = None
                if is_glob(bare) or parts[2]:
                    self._patterns.append((label, _Pattern(text, positive, parts[2] or "")))
                else:
                    self._literals[positive].append(label)
                    self._literals[text].append(label)
            return
        self.labels[text] = None
        for spelling in {text, bare}:
            if is_glob(spelling):
                self._patterns.append((text, _Pattern(spelling)))
            else:
                self._literals[spelling].append(text)


def names_test(entry: str, test_id: str) -> bool:
    return _single(entry).match(test_id)


def read_list(entry: str, root: Path, key: str) -> list[str]:
    """The entries in the file that `@FILE` names, one on each line."""
    try:
        text = (root / entry.removeprefix(LIST_SIGN)).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ConfigError(key, f"the list {entry} cannot be read from {root}: {error.strerror}.") from None
    except UnicodeError:
        raise ConfigError(key, f"the list {entry} is not UTF-8 text. Save it as such.") from None
    return list(filter(None, (_COMMENT.sub("", line).strip() for line in text.splitlines())))


@cache
def _single(entry: str) -> Entries:
    return Entries([entry])


def _googletest_case(test_id: str) -> str | None:
    owner, _, name = test_id.rpartition("::")
    return name if ".py" not in owner and _CASE.fullmatch(name) else None


@lru_cache(maxsize=1)
def _literal_names(test_id: str) -> list[str]:
    paths = (name for name in names_of(test_id, with_path_parts=True) if "/" in name or ".py" in name)
    names = [*names_of(test_id, with_path_parts=False), *paths, *_dotted_names(test_id)]
    file, _, inside = test_id.partition("::")
    if file.endswith(".py") or not inside:
        return names
    program = file.rpartition("/")[2]
    names += [program, f"{program}::{inside}"]
    if case := _googletest_case(test_id):
        # A summary gives all the instances of a typed or parameterised test one name.
        family, owner = _INDEX.sub("", case), test_id.removesuffix(case)
        suite, _, test = family.partition(".")
        suite_name, test_name = suite.rpartition("/")[2], test.partition("/")[0]
        names += [owner + family, f"{program}::{family}", family, suite, suite_name, test_name]
        names += [f"{suite}.{test_name}", f"{suite_name}.{test_name}"]
    elif " - " in inside:  # One type's instance of a Catch2 template.
        names += [test_id.rpartition(" - ")[0], test_id.rpartition("::")[2].rpartition(" - ")[0]]
    return names


@lru_cache(maxsize=1)
def _dotted_names(test_id: str) -> list[str]:
    """As unittest has them: `test_mm.TestCsr.test_x`, and each run of two or more such parts."""
    stem, bracket, parameters = test_id.partition("[")
    file, _, inside = stem.partition("::")
    if not file.endswith(".py"):
        return []
    parts = [*file.removesuffix(".py").split("/"), *filter(None, inside.split("::"))]
    runs = [
        ".".join(parts[start:end]) for start in range(len(parts)) for end in range(start + 2, len(parts) + 1)
    ]
    return runs + [f"{run}[{parameters}" for run in runs if bracket and run.endswith(parts[-1])]
