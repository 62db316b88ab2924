"""Text in Markdown.

Users' text always stands in a code span or a fence: a backslash would stop markup, but not a mention.
"""

import re
from collections.abc import Iterable, Sequence

from gfxmatrix.reporting.text import one_line

MAX_CHARACTERS = 60_000  # GitHub refuses a comment past 65,536.
_CUT = "\n\nThe rest does not fit here."


def fitted(blocks: Iterable[str]) -> str:
    """As many whole blocks as fit, so that no fence is left open."""
    text = ""
    for block in blocks:
        if len(text) + len(block) + len(_CUT) >= MAX_CHARACTERS:
            return text.rstrip() + _CUT + "\n"
        text += block + "\n"
    return text.rstrip() + "\n"


def code(text: str, limit: int = 300) -> str:
    text = one_line(text, limit).strip()
    ticks = "`" * (_longest_run_of_ticks(text) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`" if text else ""


def _longest_run_of_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def fenced(lines: Sequence[str]) -> str:
    fence = "`" * max(3, _longest_run_of_ticks("\n".join(lines)) + 1)
    return "\n".join((fence + "text", *lines, fence))
