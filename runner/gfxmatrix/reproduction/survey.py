"""Collect a cell's tests as a run would, and run none."""

from dataclasses import dataclass, replace

from gfxmatrix.contract.decisions import RUN, Action, Decision
from gfxmatrix.contract.outcomes import Status
from gfxmatrix.contract.places import Place
from gfxmatrix.devices.pool import DevicePool
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.planning.builds import BuiltCell
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.planning.plan import CellPlan
from gfxmatrix.planning.pytest_arguments import PytestArguments
from gfxmatrix.reproduction.shell import build_cell
from gfxmatrix.results.journal import Journal
from gfxmatrix.results.model import CellResult, Problem, ToolchainRecord
from gfxmatrix.supervision.cell_setup import CellSetup
from gfxmatrix.supervision.control import Observer, RunControl
from gfxmatrix.supervision.round.admission import HostMemory
from gfxmatrix.supervision.suite_sequence import Shared, SuiteSequence


@dataclass(frozen=True)
class Survey:
    suites: dict[str, dict[str, Decision]]
    """Each collected test's decision. A file that fails or skips as a whole is one entry."""
    problems: list[Problem]


def survey_cell(matrix: Matrix, plan: CellPlan, options: RunOptions) -> Survey:
    """For a plan to "test". It builds only where the project's own commands may make the tests."""
    built = build_cell(matrix, plan, options, Observer()) if matrix.build.commands else BuiltCell(plan)
    setup = CellSetup(
        matrix=matrix,
        built=built,
        options=replace(options.seeded(matrix.run.seed), choose=lambda cell, suite, ids: (), repeat=1),
        arguments=PytestArguments.parse(options.pytest_args, matrix.root),
    )
    requested = ToolchainRecord(requested=plan.cell.toolchain.name)
    journal = Journal(
        CellResult(cell=plan.cell.name, status=Status.SKIPPED, ran_on=Place.NONE, toolchain=requested)
    )
    shared = Shared(
        control=RunControl(), observer=Observer(), pool=DevicePool(plan.gpus), host_memory=HostMemory()
    )
    runner = SuiteSequence(setup, journal, shared, workers=1, gpus=0, keep_log=lambda text: None)
    runner.run(runner.suites())
    if shared.control.error:
        raise shared.control.error
    suites = {
        ledger.suite: {
            **{
                file: Decision(
                    Action.ERROR if result.is_failure else Action.SKIP, result.message, result.rule
                )
                for file, result in ledger.whole_files.items()
            },
            **{test: ledger.decisions.get(test, RUN) for test in ledger.collected or ()},
        }
        for ledger in runner.ledgers
    }
    return Survey(suites, journal.problems)
