"""A list of findings under headings, for `diff`, `audit` and a pull request's report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gfxmatrix.reporting.markdown_text import code, fitted
from gfxmatrix.reporting.text import first_line, one_line

_ITEMS = 25


class Item(NamedTuple):
    subject: str
    detail: str = ""
    remark: str = ""


@dataclass(frozen=True)
class Outline:
    headlines: Sequence[str]
    """The first is the title. Like the headings, they hold no text of the user's."""
    sections: dict[str, list[Item]]

    def as_text(self) -> str:
        lines = list(self.headlines)
        for heading, items, rest in self.shown():
            lines += ["", heading]
            for item in items:
                lines.append("  " + ": ".join(one_line(each, 600) for each in item[:2] if each))
                lines += [f"    | {one_line(first_line(item.remark))}"] if item.remark else []
            lines += [f"  {rest}"] if rest else []
        return "\n".join(lines) + "\n"

    def as_markdown(self) -> str:
        return fitted(self.markdown_blocks())

    def markdown_blocks(self, level: str = "##") -> Iterator[str]:
        title, *others = self.headlines
        yield f"{level} {title}\n"
        yield from (f"{each}  " for each in others)
        for heading, items, rest in self.shown():
            yield f"\n{level}# {heading}\n"
            for item in items:
                line = "- " + ": ".join(code(each, 600) for each in item[:2] if each)
                yield f"{line}  \n  {code(first_line(item.remark))}" if item.remark else line
            yield from [f"- {rest}"] if rest else []

    def shown(self) -> Iterator[tuple[str, list[Item], str]]:
        for heading, items in self.sections.items():
            if items:
                rest = f"and {len(items) - _ITEMS:,} more; --json lists all" if len(items) > _ITEMS else ""
                yield heading, items[:_ITEMS], rest
