"""`python -m tests.planted [BUG...]`: plant each bug in turn, and fail unless the suites catch it."""

import sys
import tempfile
from itertools import groupby
from pathlib import Path

import click

from tests.planted.bugs import BUGS, Bug
from tests.planted.trial import Copy, Report, cells_for, complaint


def row(bug: Bug, report: Report, problem: str | None) -> str:
    cells = ", ".join(cell.removeprefix("rocm65-") for cell in report.failed_cells)
    where = next((cause["where"] for cause in report.causes if cause["axes"]), "")
    diagnosis = f"**{problem}**" if problem else where or bug.kind
    share = f"{len(report.failed_cells)} of {len(cells_for(bug))}"
    return f"| {bug.name} | {share}: {cells} | {diagnosis} |"


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([bug.name for bug in BUGS]), metavar="[BUG]...")
def main(names: tuple[str, ...]) -> None:
    """Plant each BUG, or all of them, in a copy of the kernels, and show which cells catch it."""
    chosen = [bug for bug in BUGS if bug.name in names or not names]
    missed = []
    click.echo("| Bug | Caught in | Diagnosis |\n|---|---|---|")
    for area, group in groupby(chosen, lambda bug: bug.area):
        bugs = list(group)
        with tempfile.TemporaryDirectory(prefix="planted-") as folder:
            copy = Copy(Path(folder), area)
            control = copy.run(sorted({cell for bug in bugs for cell in cells_for(bug)}), "no-bug")
            if control.exit_code:
                sys.exit(f"{control.output}\nThe tests of {area.source} fail with no bug planted.")
            for bug in bugs:
                report = copy.run_with(bug)
                if problem := complaint(bug, report):
                    click.echo(report.output, err=True)
                    missed.append(f"{bug.name}: {problem}")
                click.echo(row(bug, report, problem))
    if missed:
        sys.exit("\n".join(["", *missed]))
    click.echo(f"\nCaught {len(chosen)} of {len(chosen)}.")


if __name__ == "__main__":
    main()
