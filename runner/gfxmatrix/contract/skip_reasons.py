"""How many GPUs a test wants, by the reason with which it skipped itself."""

import re
from typing import NamedTuple

_NUMBER_WORDS = {"a single": 1, "one": 1, "two": 2, "three": 3, "four": 4, "six": 6, "eight": 8}
_NUMBER = rf"(?<![\w.-])(?P<number>\d{{1,3}}|{'|'.join(_NUMBER_WORDS)})(?!\.?\d)"
_KIND = r"(?:(?:cuda|hip|rocm|amd|nvidia|gpu|hardware|visible|available|physical)[ -])*"
_GPU = rf"{_KIND}(?:gpu|device|accelerator)"
_COUNT = rf"(?:{_GPU}[ _]?count(?:\(\))?|(?:number of |num_|n_?){_GPU}s|world[ _]size)"
_MORE_THAN = r"(?P<more>(?:more than|greater than|>)\s*)"
_NUMBERED = re.compile(rf"{_MORE_THAN}?{_NUMBER}(?:\+|x| or more)?[ -]?{_GPU}s?\b(?! memory)")
_COMPARED = re.compile(rf"{_COUNT}[a-z ]{{0,24}}?(?:[<>=]=|<|of|than|least|{_MORE_THAN})\s*{_NUMBER}")
_SEVERAL = re.compile(
    rf"\bmulti(?:ple)?[ _-]?{_GPU}|\bseveral {_GPU}|\bsecond {_GPU}"
    rf"|\bonly (?:one|1|a single) {_GPU}s? (?:is |was )?(?:detected|available|found|visible|present)"
)
_TOO_FEW = re.compile(rf"(?:not enough|n't have enough|insufficient|too few|more)(?: number of)? {_GPU}s\b")


class Wish(NamedTuple):
    gpus: int
    is_a_guess: bool = False


def wish_in(reason: str, shown: int) -> Wish | None:
    """None unless it asks for more than the `shown` that the test had."""
    text = reason[:500].lower()
    numbers = [
        (_NUMBER_WORDS.get(found["number"]) or int(found["number"])) + bool(found["more"])
        for pattern in (_NUMBERED, _COMPARED)
        for found in pattern.finditer(text)
    ]
    if (most := max([*numbers, 2 if _SEVERAL.search(text) else 0])) > shown:
        return Wish(most)
    return Wish(2 * shown, is_a_guess=True) if _TOO_FEW.search(text) else None
