"""What two tries at a cell have in common: their code, their place, and what they were asked for."""

from msgspec.structs import astuple, replace

from gfxmatrix.contract.outcomes import Status
from gfxmatrix.contract.places import Place, Shows
from gfxmatrix.results.model import CellResult
from gfxmatrix.results.owed import Owed
from gfxmatrix.results.provenance import provenance_of
from gfxmatrix.results.revision import revision_of


def owed_by(result: CellResult) -> Owed:
    """For a result of release 0.1.0, as much as it shows."""
    if result.owed:
        return result.owed
    has_cause = any(test.fails_run for test in result.tests) or any(p.fails_run for p in result.problems)
    strict = result.status is Status.FAILED and not has_cause
    addopts = provenance_of(result).variables.get("PYTEST_ADDOPTS", "")
    return Owed(code=revision_of(result).code, place=result.ran_on, strict=strict, addopts=addopts)


def never_started(result: CellResult) -> bool:
    """It was skipped, unavailable, only built, or stopped before its first collection."""
    return result.ran_on is Place.NONE and not any((owed_by(result).suites or {}).values())


def is_comparable(earlier: CellResult, later: CellResult) -> bool:
    """Whether the later can speak for the earlier's tests."""
    return is_same_code(earlier, later) and setting_of(earlier) == setting_of(later)


def is_same_code(earlier: CellResult, later: CellResult) -> bool:
    code = owed_by(later).code
    return bool(code) and code == owed_by(earlier).code


def setting_of(result: CellResult) -> tuple[object, ...]:
    place, found = owed_by(result).place, result.toolchain.found
    compiler = found and Shows.COMPILER in place.shows and astuple(replace(found, origin=""))
    return result.shard, place, result.seed, compiler or None, result.ignores_rules, result.was_to_sanitize


def was_asked_for_all_of(later: CellResult, earlier: CellResult) -> bool:
    owed, before = owed_by(later), owed_by(earlier)
    return (
        later.tier in (None, earlier.tier)
        and later.ignores_rules == earlier.ignores_rules
        and (owed.sanitize or not before.sanitize)
        and later.pytest_args in ((), earlier.pytest_args)
        and owed.addopts in ("", before.addopts)
        and later.shard in (None, earlier.shard)
        and (not owed.chosen or earlier.run_id in (later.run_id, *owed.follows))
        and (before.build_only or not owed.build_only)
    )


def covers(later: CellResult, earlier: CellResult) -> bool:
    """By what it was asked for; or, where the earlier's tests are all known, by having them all."""
    if was_asked_for_all_of(later, earlier):
        return True
    if later.ignores_rules != earlier.ignores_rules:
        return False
    suites = owed_by(earlier).suites
    is_known = suites and all(suites.values()) and not any(each.is_about_a_file for each in earlier.problems)
    return bool(is_known and earlier.tests and earlier.tests_by_key.keys() <= later.tests_by_key.keys())
