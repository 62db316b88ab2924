"""`gfxmatrix schema`"""

import click

from gfxmatrix.matrix.schema import schema_text


@click.command("schema")
def command() -> None:
    """Print the matrix file's JSON Schema, for editors."""
    click.echo(schema_text(), nl=False)
