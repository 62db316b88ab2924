"""The `gfxmatrix` command. Each subcommand is a module of `commands`, imported only when it is used."""

import pkgutil
import sys
from importlib import import_module
from pathlib import Path

import click

from gfxmatrix.errors import ExitCode, GfxmatrixError, UsageError, suggest
from gfxmatrix.frontends import commands
from gfxmatrix.frontends.options import config_option


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in (known := self.list_commands(ctx)):
            raise UsageError(f"unknown command {cmd_name!r}. {suggest(cmd_name, known)}")
        command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
        return command


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="gfxmatrix")
@config_option
def cli(config: Path | None) -> None:
    """Test a GPU library across toolchains, archs and dtypes."""


def main() -> None:
    try:
        sys.exit(cli(prog_name="gfxmatrix", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(ExitCode.USAGE)
    except click.Abort:
        sys.exit(ExitCode.INTERRUPTED)
    except GfxmatrixError as error:
        click.echo(f"error: {error}", err=True)
        sys.exit(error.exit_code)
    except OSError as error:
        click.echo(f"error: {error}", err=True)
        sys.exit(ExitCode.FAILED)
