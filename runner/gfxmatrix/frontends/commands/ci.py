"""`gfxmatrix ci`: write a pipeline, or the list of jobs that one asks for when it runs."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click
import msgspec

from gfxmatrix.errors import UsageError
from gfxmatrix.frontends.ci import hosted
from gfxmatrix.frontends.ci.github import github_plan, job_matrix, workflow
from gfxmatrix.frontends.ci.gitlab import child_pipeline, parent_pipeline
from gfxmatrix.frontends.ci.jenkins import jenkinsfile
from gfxmatrix.frontends.ci.plan import Plan, Request, plan_jobs
from gfxmatrix.frontends.ci.scripts import Scripts
from gfxmatrix.frontends.options import pass_matrix, tier_option
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.matrix.selection import select_cells
from gfxmatrix.planning.sharding import durations_of
from gfxmatrix.results.model import MOST_SHARDS
from gfxmatrix.results.sources import read_results
from gfxmatrix.wording import listed, plural

_output_option = click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write it to FILE.",
)


def _emit(text: str, output: Path | None) -> None:
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(text.rstrip("\n") + "\n", encoding="utf-8")
    else:
        click.echo(text.rstrip("\n"))


def _pipeline(write: Callable[[Matrix, Request], str], matrix: Matrix, request: Request) -> str:
    if not Scripts.of(matrix, request).can_install:
        click.echo(
            "note: this gfxmatrix came from a folder that CI cannot reach, so the jobs expect to find it "
            "installed. To have them install it, give the command in [ci] setup.",
            err=True,
        )
    return write(matrix, request)


def _name_cells_left_out(matrix: Matrix, request: Request, jobs: Plan) -> None:
    planned = {name for job in jobs.include for name in job.cells}
    tier = matrix.tier(request.tier)
    cells = select_cells(matrix, request.names, request.tier)
    left_out = [
        each.name for each in cells if each.name not in planned and not matrix.skip_reason(each, tier)
    ]
    if left_out and not planned:
        raise UsageError(f"--no-gpu leaves no cell of {listed(left_out)}. {hosted.NEEDS}")
    if left_out:
        count = plural(len(left_out), "cell")
        click.echo(f"note: --no-gpu leaves out {count}: {listed(left_out)}. {hosted.NEEDS}", err=True)


def _json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value).decode())


def _generator(function: Callable[..., str]) -> Callable[..., None]:
    """Add the options that choose the jobs, pass them as a Request, and emit what the function returns."""

    @click.argument("names", nargs=-1, metavar="[NAME or GLOB]...")
    @tier_option
    @click.option("--per-runner", is_flag=True, help="One job for each kind of runner, not for each cell.")
    @click.option("--max-jobs", type=click.IntRange(1), metavar="N", help="Pack the cells into N test jobs.")
    @click.option(
        "--shards", type=click.IntRange(1, MOST_SHARDS), metavar="N", help="Split each cell N ways."
    )
    @_output_option
    @pass_matrix
    @wraps(function)
    def generate(matrix: Matrix, output: Path | None, **options: Any) -> None:
        request = Request(**{name: options.pop(name) for name in Request.__annotations__ if name in options})
        _emit(function(matrix, request, **options), output)

    return generate


@click.group()
def command() -> None:
    """Write a pipeline with a job for each cell."""


@command.command()
@_generator
@click.option("--no-gpu", is_flag=True, help="Use only GitHub's own runners, and simulate the cells.")
@click.option("--matrix", "part", flag_value="tests", help="Print the test jobs as JSON instead.")
@click.option("--build-matrix", "part", flag_value="builds", help="Print the build jobs as JSON instead.")
def github(matrix: Matrix, request: Request, part: str | None) -> str:
    """A GitHub Actions workflow, for .github/workflows/."""
    jobs = github_plan(matrix, request)  # Also for the workflow: a fault is better found now than in CI.
    if request.no_gpu and part != "builds":
        _name_cells_left_out(matrix, request, jobs)
    if part:
        return job_matrix(matrix, jobs.include if part == "tests" else jobs.builds)
    return _pipeline(workflow, matrix, request)


@command.command()
@_generator
@click.option("--child", is_flag=True, help="Print the child pipeline, which holds the jobs, instead.")
def gitlab(matrix: Matrix, request: Request, child: bool) -> str:
    """A GitLab pipeline, for .gitlab-ci.yml."""
    jobs = child_pipeline(matrix, request)
    return jobs if child else _pipeline(parent_pipeline, matrix, request)


@command.command()
@_generator
def jenkins(matrix: Matrix, request: Request) -> str:
    """A scripted pipeline, for Jenkinsfile."""
    plan_jobs(matrix, request)
    return _pipeline(jenkinsfile, matrix, request)


@command.command()
@_generator
@click.option("--no-gpu", is_flag=True, help="The jobs of `ci github --no-gpu`.")
def plan(matrix: Matrix, request: Request) -> str:
    """The jobs as JSON, for `report --expect` or another CI system."""
    return _json(plan_jobs(matrix, request))


@command.command()
@click.argument("results", nargs=-1, required=True, type=click.Path(path_type=Path))
@_output_option
def durations(results: tuple[Path, ...], output: Path | None) -> None:
    """Extract the durations that balance shards and packed jobs from RESULTS."""
    _emit(_json(durations_of(read_results(results))), output)
