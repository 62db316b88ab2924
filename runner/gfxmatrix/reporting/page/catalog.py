"""The tests of a page, each once, and which of them are one case or one function in different dtypes."""

import re
from collections import defaultdict
from functools import cache

from gfxmatrix.matrix.dtypes import DTYPES
from gfxmatrix.reporting.text import inert
from gfxmatrix.results.model import CellResult
from gfxmatrix.results.names import function_of, short_name

_ANY_DTYPE = "*"


class Catalog:
    def __init__(self) -> None:
        self.numbers: dict[tuple[str, str], int] = {}
        """By suite and id."""
        self._by_dtype: dict[str, set[int]] = defaultdict(set)

    def add(self, result: CellResult) -> list[int]:
        """The numbers of its tests."""
        known = self.numbers
        numbers = [known.setdefault((test.suite, test.id), len(known)) for test in result.tests]
        self._by_dtype[result.dtype].update(numbers)
        return numbers

    def columns(self) -> dict[str, object]:
        functions: dict[tuple[str, str], int] = {}
        numbers, cases = [], []
        for (suite, _), case in zip(self.numbers, self._cases(), strict=True):
            function = function_of(case)
            numbers.append(functions.setdefault((suite, function), len(functions)))
            cases.append(inert(case[len(function) :] if case.startswith(function) else short_name(case)))
        return {
            "suite": [inert(suite) for suite, _ in self.numbers],
            "id": [inert(test) for _, test in self.numbers],
            "function": numbers,
            "case": cases,
            "functions": [inert(function) for _, function in functions],
        }

    def _cases(self) -> list[str]:
        """`test_x[*]` for `test_x[fp16]`, if only fp16 cells have it and another dtype has that function."""
        ids = [test for _, test in self.numbers]
        owners: dict[int, str] = {}
        for dtype, numbers in self._by_dtype.items():
            owners.update({number: "" if number in owners else dtype for number in numbers})
        cases = [_without_dtype(test, owners[number]) for number, test in enumerate(ids)]
        dtypes: dict[str, set[str]] = defaultdict(set)
        for number, case in enumerate(cases):
            dtypes[function_of(case)].add(owners[number])
        return [
            case if len(dtypes[function_of(case)]) > 1 else own for case, own in zip(cases, ids, strict=True)
        ]


def _without_dtype(test_id: str, dtype: str) -> str:
    if dtype not in DTYPES or DTYPES[dtype].is_mixed:
        return test_id
    # Where the parameters name it, a like word in the function's name is chance: `test_fp16_range[fp16]`.
    function, bracket, parameters = test_id.partition("[")
    general, found = _spellings(dtype).subn(_ANY_DTYPE, parameters)
    return function + bracket + general if found else _spellings(dtype).sub(_ANY_DTYPE, test_id)


@cache
def _spellings(dtype: str) -> re.Pattern[str]:
    names = sorted({DTYPES[dtype].long_name, *DTYPES[dtype].spellings}, key=len, reverse=True)
    return re.compile(rf"(?<![a-z0-9])(?:{'|'.join(map(re.escape, names))})(?![a-z0-9])", re.IGNORECASE)
