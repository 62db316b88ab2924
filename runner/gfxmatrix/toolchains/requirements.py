"""Hold pip's requirements against what a Python has. This is slow to import, and most runs have none."""

import functools
from collections.abc import Iterable, Mapping
from importlib import metadata

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name


def name_of(text: str) -> str:
    wanted = parse(text)
    return canonicalize_name(wanted.name) if wanted else text


def parse(text: str) -> Requirement | None:
    try:
        return Requirement(text)
    except InvalidRequirement:
        return None


@functools.cache
def is_installed_here(text: str, extra: str = "") -> bool:
    wanted = parse(text)
    if wanted and wanted.marker and not wanted.marker.evaluate({"extra": extra}):
        return True
    if not wanted or wanted.url:
        return False
    try:
        found = metadata.distribution(wanted.name)
    except metadata.PackageNotFoundError:
        return False
    return wanted.specifier.contains(found.version, prereleases=True) and all(
        is_installed_here(needed, each) for each in wanted.extras for needed in found.requires or ()
    )


def missing_from(versions: Mapping[str, str], requirements: Iterable[str]) -> list[str]:
    known = {canonicalize_name(name): version for name, version in versions.items()}
    missing = []
    for wanted in filter(None, map(parse, requirements)):
        if wanted.marker and not wanted.marker.evaluate():
            continue
        if not (version := known.get(canonicalize_name(wanted.name))):
            missing.append(str(wanted))
        elif not wanted.specifier.contains(version, prereleases=True):
            missing.append(f"{wanted} (it has {version})")
    return missing
