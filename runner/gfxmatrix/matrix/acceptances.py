"""Rules that accept a sanitizer's finding."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from gfxmatrix.contract.findings import Finding, Frame, Site, without_arguments
from gfxmatrix.errors import ConfigError
from gfxmatrix.matrix.conditions import Facts
from gfxmatrix.matrix.globs import glob_matches
from gfxmatrix.matrix.rules import Rule
from gfxmatrix.matrix.settings import FindingSettings, RuleSettings

_EXAMPLE = 'finding = { kind = "lds_race", file = "scan.h", line = 12 }'


@dataclass(frozen=True)
class Acceptance:
    rule: Rule
    """It says in which cells and tests."""
    wanted: FindingSettings

    def covers(self, finding: Finding, facts: Facts) -> bool:
        """The kernel, file and line must all be those of one of the finding's accesses."""
        is_of_kind = self.wanted.kind in (None, finding.kind)
        return is_of_kind and self.rule.applies(facts) and any(map(self._is_at, finding.sites))

    def _is_at(self, site: Site) -> bool:
        kernel = self.wanted.kernel
        plain = without_arguments(site.kernel)
        names = (site.kernel, plain, plain.rpartition("::")[2])
        if kernel and not any(glob_matches(kernel.strip(), name) for name in names):
            return False
        return not self.wanted.file or any(map(self._is_in, site.frames))

    def _is_in(self, frame: Frame) -> bool:
        """A file may be named by any end of its path."""
        wanted, path = os.path.normpath(self.wanted.file.strip()), os.path.normpath(frame.file)
        is_the_file = glob_matches(wanted, path) or glob_matches(f"*/{wanted}", path)
        return is_the_file and self.wanted.line in (None, frame.line)


def with_acceptance(finding: Finding, acceptances: Iterable[Acceptance], facts: Facts) -> Finding:
    rule = next((each.rule for each in acceptances if each.covers(finding, facts)), None)
    return replace(finding, accepted_by=rule.name, reason=rule.explanation) if rule else finding


def check_acceptance(name: str, settings: RuleSettings) -> None:
    """For every rule, whatever its action."""
    wanted = settings.finding
    if settings.action != "accept":
        if wanted:
            raise ConfigError(f"{name}.finding", 'belongs to a rule with action = "accept".')
        if settings.match is None:
            raise ConfigError(f"{name}.match", "is required, but missing. Add it.")
    elif not wanted or not (wanted.kind or wanted.kernel.strip() or wanted.file.strip()):
        raise ConfigError(f"{name}.finding", f"must name a kind, a kernel or a file, as in {_EXAMPLE}.")
    elif place := re.fullmatch(r"(.+):(\d+)", wanted.file.strip()):
        raise ConfigError(
            f"{name}.finding.file", f'holds a line. Write file = "{place[1]}", line = {place[2]}.'
        )
    elif wanted.line and not wanted.file:
        raise ConfigError(f"{name}.finding.line", "needs its `file`. Add it.")
    elif settings.env:
        raise ConfigError(f"{name}.env", 'cannot go with action = "accept". Give it a rule of its own.')
