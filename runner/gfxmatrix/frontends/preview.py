"""Plan as a run would, for commands that only look and so install nothing."""

from collections.abc import Sequence
from dataclasses import replace

from gfxmatrix.contract.finding_text import with_sanitizers
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.planning.plan import CellPlan, PlanAction, Planner
from gfxmatrix.toolchains.environments import needs_installing

_PROVISIONAL = "provisional: the first run installs its Python requirements"


def preview_cells(matrix: Matrix, options: RunOptions, cells: Sequence[Cell]) -> list[CellPlan]:
    """A plan has no interpreter where its environment is still to be made."""
    pending = {each for each in {cell.toolchain for cell in cells} if needs_installing(matrix, each)}
    ready = Planner(matrix, options).plan_cells([cell for cell in cells if cell.toolchain not in pending])
    plans = {plan.cell.name: plan for plan in ready}
    for plan in Planner(matrix, options, environments=False).plan_cells(
        [cell for cell in cells if cell.toolchain in pending]
    ):
        is_final = matrix.skip_reason(plan.cell, matrix.tier(options.tier))
        plans[plan.cell.name] = plan if is_final else replace(plan, note=f"{plan.note} ({_PROVISIONAL})")
    return [plans[cell.name] for cell in cells]


def verdict(plan: CellPlan) -> str:
    prefix = {PlanAction.SKIP: "skipped: ", PlanAction.UNAVAILABLE: "cannot run: "}.get(plan.action, "")
    return prefix + with_sanitizers(plan.note, plan.sanitizers)


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
