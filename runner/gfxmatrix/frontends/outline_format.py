"""The choice between text, Markdown and JSON that `diff` and `audit` share."""

from collections.abc import Callable
from typing import Any

import click
import msgspec

from gfxmatrix.reporting.outline import Outline


def format_options(function: Callable[..., Any]) -> Callable[..., Any]:
    function = click.option("--json", "form", flag_value="json", help="Print everything as JSON.")(function)
    return click.option("--markdown", "form", flag_value="markdown", help="Print Markdown.")(function)


def print_as(form: str | None, outline: Outline, data: object) -> None:
    if form == "json":
        click.echo(msgspec.json.format(msgspec.json.encode(data)))
    else:
        click.echo(outline.as_markdown() if form == "markdown" else outline.as_text(), nl=False)
