"""Put the wheels that a project's commands made where its tests can import them."""

import glob
import hashlib
import re
import shutil
import zipfile
from pathlib import Path

from gfxmatrix.build.diagnostics import Diagnostic
from gfxmatrix.build.freshness import keep_recent
from gfxmatrix.build.steps import StepFailed

_RELOCATED = re.compile(r"^[^/]+\.data/(?:purelib|platlib)/(?=.)")


def install_wheels(pattern: str, root: Path, directory: Path) -> Path:
    """Into a folder of the build's own, since the environment is shared with other cells and runs."""
    matches = (root / name for name in glob.glob(pattern, root_dir=root, recursive=True))  # noqa: PTH207
    # An earlier commit's wheel may lie beside the new one, under another version.
    newest = {
        wheel.name.split("-")[0]: wheel for wheel in sorted(matches, key=lambda path: path.stat().st_mtime)
    }
    if not newest:
        raise StepFailed(
            Diagnostic(message=f"the commands made nothing that matches [build] install: {pattern}")
        )
    wheels = sorted(newest.values())
    if other := next((wheel for wheel in wheels if not zipfile.is_zipfile(wheel)), None):
        raise StepFailed(Diagnostic(message=f"[build] install matches {other}, which is not a wheel"))
    site = directory / "site" / _contents_digest(wheels)
    if not site.exists():
        incoming = site.with_name("incoming")
        shutil.rmtree(incoming, ignore_errors=True)
        for wheel in wheels:
            _unpack(wheel, incoming)
        incoming.rename(site)
    keep_recent(site)
    return site


def _contents_digest(wheels: list[Path]) -> str:
    """Dates are left out: they differ each time that the same wheel is built."""
    summary = hashlib.sha256()
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            summary.update(
                repr([(each.filename, each.CRC, each.file_size) for each in archive.infolist()]).encode()
            )
    return summary.hexdigest()[:12]


def _unpack(wheel: Path, folder: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            member.filename = _RELOCATED.sub("", member.filename)
            path = Path(archive.extract(member, folder))
            if member.external_attr >> 16 & 0o100:
                path.chmod(0o755)
