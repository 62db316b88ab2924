"""The `gfxmatrix` command. Each subcommand is a module of `commands`, imported only when it is used."""

import gc
import os
import pkgutil
import sys
from collections.abc import Sequence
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


def run_command_line(arguments: Sequence[str]) -> int:
    """Returns the exit code, having shown any error as one message."""
    try:
        return int(cli(list(arguments), prog_name="gfxmatrix", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        return ExitCode.USAGE
    except click.Abort:
        return ExitCode.INTERRUPTED
    except (GfxmatrixError, OSError) as error:
        click.echo(f"error: {error}", err=True)
        return error.exit_code if isinstance(error, GfxmatrixError) else ExitCode.FAILED


def main() -> None:
    # A job may start with a stream closed. The next file to be opened would take its place.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    # Looking for garbage among the modules, as they load and at exit, would be a fifth of a short command.
    gc.set_threshold(150_000)
    code = run_command_line(sys.argv[1:])
    gc.freeze()
    sys.exit(code)
