"""Which state of the code a result is of."""

import hashlib
import re
from typing import NamedTuple

import msgspec

from gfxmatrix.results.model import CellResult
from gfxmatrix.results.provenance import provenance_of

COMMIT = re.compile(r"[0-9a-f]{7,64}")


class Revision(NamedTuple):
    commit: str = ""
    parent: str = ""
    dirty: bool = False
    code: str = ""
    """Equal for two results only if they ran the same sources. Empty where that cannot be told."""

    @property
    def title(self) -> str:
        return self.commit[:12] + (" with uncommitted changes" if self.dirty else "")


def revision_of(result: CellResult) -> Revision:
    facts = provenance_of(result)
    # Commits become git's arguments, and a result file is only data.
    if not facts.commit or not all(map(COMMIT.fullmatch, (facts.commit, *facts.parents))):
        return Revision(code=result.owed.code if result.owed else "")
    code = facts.commit
    if result.owed:
        code = result.owed.code
    elif facts.dirty and not (facts.changes and all(facts.changes.values())):
        code = ""
    elif facts.dirty or facts.untracked:
        changes = msgspec.json.encode((facts.changes, facts.untracked_stamp), order="sorted")
        code += "+" + hashlib.sha256(changes).hexdigest()[:12]
    return Revision(facts.commit, next(iter(facts.parents), ""), facts.dirty, code)
