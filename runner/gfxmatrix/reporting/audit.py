"""An audit of the rules, in words."""

from gfxmatrix.reporting.outline import Item, Outline
from gfxmatrix.results.audit import Audit, Standing
from gfxmatrix.wording import listed, plural

_HEADINGS: dict[Standing, str] = {
    "unneeded": "No longer needed",
    "expired": "Expired",
    "unmatched": "Matching nothing",
    "unconfirmed": "Perhaps no longer needed",
    "too_wide": "Needed, but wider than the failures",
    "needed": "Still needed",
    "unchecked": "Not checked",
}


def audit_outline(audit: Audit) -> Outline:
    sections = {
        heading: [
            Item(each.rule, each.evidence, each.reason)
            for each in audit.judgements
            if each.standing == standing
        ]
        for standing, heading in _HEADINGS.items()
    }
    sections["Tests that run in none of these cells, by reason"] = [
        Item(reason, plural(len(tests), "test"), listed(tests, 3))
        for reason, tests in audit.never_run.items()
    ]
    sections["Cells that gave no evidence, or only some"] = [
        Item(listed(cells), remark=why) for why, cells in audit.gaps.items()
    ]
    never_run = sum(map(len, audit.never_run.values()))
    stale = f"{plural(len(audit.stale), 'rule')} to remove or renew"
    if audit.stale_skips:
        stale += f", {plural(audit.stale_skips, 'skip')} in the tests to remove"
    idle = f"{plural(never_run, 'test')} that none of them runs"
    return Outline([f"Audit of {plural(len(audit.cells), 'cell')}: {stale}, {idle}"], sections)
