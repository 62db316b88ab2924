"""How many GPUs a cell's machine must have, as far as the matrix file tells."""

from gfxmatrix.matrix.conditions import MACHINE_KEYS
from gfxmatrix.matrix.model import Cell, Matrix, Tier
from gfxmatrix.matrix.rules import deciding_rule


def gpus_needed(matrix: Matrix, cell: Cell, tier: Tier | None) -> int:
    counts = [1]
    for name in matrix.suites_of(tier):
        if (count := matrix.suites[name].gpus) > 1:
            facts = {**cell.facts, "suite": name, **({"tier": tier.name} if tier else {})}
            rule = deciding_rule(matrix.rules, facts, ("test", *MACHINE_KEYS))
            counts += [] if rule and rule.action in ("skip", "exclude") else [count]
    return max(counts)
