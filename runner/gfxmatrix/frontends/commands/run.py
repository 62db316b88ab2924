"""`gfxmatrix run`"""

from pathlib import Path
from typing import Any

import click

from gfxmatrix.errors import UsageError
from gfxmatrix.frontends.options import (
    ignore_rules_option,
    pass_matrix,
    sanitize_option,
    seed_option,
    tier_option,
)
from gfxmatrix.frontends.running import run_and_report
from gfxmatrix.matrix.fallbacks import Fallback
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.planning.sharding import with_shard
from gfxmatrix.results.owed import Requirement

_COUNT = click.IntRange(1, 1024)


class _RunCommand(click.Command):
    """click would take what follows `--` for more names."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta["pytest_args"] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- PYTEST_ARGUMENTS]"]


@click.command("run", cls=_RunCommand)
@click.argument("names", nargs=-1)
@tier_option
@click.option(
    "--reports",
    envvar="GFXMATRIX_REPORTS",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write results here.  [default: a new folder, linked as reports/latest]",
)
@click.option(
    "--require",
    envvar="GFXMATRIX_REQUIRE",
    multiple=True,
    type=click.Choice([each.value for each in Requirement], case_sensitive=False),
    help="Exit 3 if a cell lacks it, whatever [run] without_gpu says.",
)
@click.option(
    "--simulate", is_flag=True, help="Where a GPU is missing, try the simulator before [run] without_gpu."
)
@click.option("--workers", "-n", type=_COUNT, metavar="N", help="pytest processes in each cell.")
@click.option("--jobs", "-j", type=_COUNT, metavar="N", help="CPUs to keep busy.  [default: all]")
@seed_option
@click.option(
    "--retries", type=click.IntRange(0, 100), metavar="N", help="Try a failed test again, in a new process."
)
@click.option(
    "--repeat",
    type=click.IntRange(1, 10**6),
    default=1,
    metavar="N",
    help="Run each test N times, and keep its worst outcome.",
)
@click.option("--fail-fast", "-x", is_flag=True, help="Stop all cells at the first failure.")
@click.option("--max-failures", type=click.IntRange(1), metavar="N", help="Stop all cells after N failures.")
@click.option("--strict", is_flag=True, help="Fail on flaky tests and leaks.")
@click.option("--last-failed", "--lf", is_flag=True, help="Run what failed in the latest run.")
@click.option("--resume", is_flag=True, help="Run what an interrupted run has left.")
@ignore_rules_option
@sanitize_option
@click.option("--pdb", is_flag=True, help="Debug failures: one process, no deadline.")
@click.option("--build-only", is_flag=True, help="Compile, and run nothing.")
@click.option(
    "--prebuilt",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Use the builds from `gfxmatrix build --export DIR`.",
)
@click.option("--shard", metavar="I/N", help="Run this share of each cell's tests.")
@click.option(
    "--durations",
    type=click.Path(exists=True, path_type=Path),
    metavar="PATH",
    help="Recorded durations that balance the shards.",
)
@click.option("--slurm", is_flag=True, help="Submit the cells as a Slurm job array.")
@pass_matrix
def command(
    matrix: Matrix,
    fail_fast: bool,
    pdb: bool,
    shard: str | None,
    durations: Path | None,
    slurm: bool,
    simulate: bool,
    **given: Any,
) -> None:
    """Build and test the cells that match NAMES: cells, groups such as rocm65-fp16, or globs."""
    context = click.get_current_context()
    if given["resume"] and given["last_failed"]:
        raise UsageError("--resume and --last-failed choose different tests. Use one of them.")
    if shard and given["last_failed"]:
        raise UsageError("--last-failed cannot be sharded. Leave --shard out.")
    if simulate and slurm:
        raise UsageError('--simulate does not reach Slurm\'s jobs. Set [run] without_gpu = "simulate".')
    matrix = matrix.preferring(Fallback.SIMULATE) if simulate else matrix
    given["require"] = frozenset(map(Requirement.parse, given["require"]))
    given["max_failures"] = 1 if fail_fast else given["max_failures"]
    options = RunOptions(pytest_args=[*context.meta["pytest_args"], *(["--pdb"] if pdb else [])], **given)
    options = with_shard(options, shard, durations)
    if slurm:
        from gfxmatrix.frontends.slurm.submitter import run_on_slurm

        context.exit(run_on_slurm(matrix, options))
    context.exit(run_and_report(matrix, options))
