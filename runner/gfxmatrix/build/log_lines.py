"""A build's output as if it had been printed without colours, unwrapped and in English."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

_LONGEST_LINE = 2000
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# gcc's translations. A build runs with LANGUAGE=C, but a launcher or the project's script may undo that.
_ERROR_WORDS = (
    "Fehler|erreur|errore|erro|ошибка|помилка|грешка|błąd|chyba|fel|fejl|fout|virhe|hata|lỗi"
    "|错误|錯誤|エラー|오류"
)
_ERROR_WORD = re.compile(rf"(?:{_ERROR_WORDS})\b")
_TRANSLATED = re.compile(
    rf"^(\S[^|]*?)(?::|\uff1a) ?(?:\w+ |\w*(?=[错錯エ]))?(?:{_ERROR_WORDS})(?: \w+)?\s?(?::|\uff1a) ?"
)
_HEADER = re.compile(r"( *)[^\s|][^|]*?(?::\d+|clang\S*): (?:fatal )?(?:error|note):")
_QUOTED_SOURCE = re.compile(r" *(?:\d+|\+\+\+)? \|")
_CARET = re.compile(r"[ ~]*\^[ ~^]*$")


def plain_lines(output: Iterable[str]) -> Iterator[str]:
    """clang and gcc indent the rest of a message that -fmessage-length or a terminal's width has wrapped."""
    lines = (_in_english(_COLOUR.sub("", line[:_LONGEST_LINE]).rstrip()) for line in output)
    message, indent = "", ""
    for line, following in pairwise(chain(lines, [""])):
        is_source = _QUOTED_SOURCE.match(line) or _CARET.match(line) or _CARET.match(following)
        if message and line.startswith(indent) and not is_source and len(message) < _LONGEST_LINE:
            message += f" {line.strip()}"
            continue
        if message:
            yield message
        if header := ("error:" in line or "note:" in line) and _HEADER.match(line):
            message, indent = line.strip(), f"{header[1]}   "
        else:
            message = ""
            yield line.strip()
    if message:
        yield message


def _in_english(line: str) -> str:
    return _TRANSLATED.sub(r"\1: error: ", line) if _ERROR_WORD.search(line) else line
