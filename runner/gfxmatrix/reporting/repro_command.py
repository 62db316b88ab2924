"""The command to paste that runs a failure again."""

import os
import shlex
from pathlib import Path

from gfxmatrix.results.model import CellResult

# What a browser calls the downloaded results of a job.
_DOWNLOADS = {"gitlab": ("CI_JOB_URL", "artifacts.zip"), "jenkins": ("BUILD_URL", "archive.zip")}


def repro_command(result: CellResult, folder: Path | str, test: str | None = None) -> str:
    """`folder` is where the result was written or read: its file, its folder, the run's folder, or a zip."""
    source, first = Path(folder), ""
    job = result.provenance.get("job")
    job = job if isinstance(job, dict) else {}
    # A path on a CI machine means nothing to the reader of its log.
    if job.get("artifact") and job.get("run") == os.environ.get("GITHUB_RUN_ID", object()):
        download = f"run-{job['run']}/{job['artifact']}"
        fetch = ["gh", "run", "download", job["run"], "-R", job.get("repository"), "-n", job["artifact"]]
        first = f"{shlex.join(map(str, [*fetch, '-D', download]))}; "
        where = [f"{download}/{result.folder_name}"]
    elif (known := _DOWNLOADS.get(str(job.get("system")))) and known[0] in os.environ:
        where = [known[1], "--cell", result.cell]
    elif (source / result.folder_name).is_dir():
        where = [_short(source / result.folder_name)]
    elif source.name in (result.folder_name, "result.json"):
        where = [_short(source)]
    else:
        where = [_short(source), "--cell", result.cell]
    config = ["--config", str(config_file)] if (config_file := result.provenance.get("config")) else []
    return first + shlex.join(
        ["gfxmatrix", "repro", where[0], *([test] if test else []), *where[1:], *config]
    )


def _short(path: Path) -> str:
    inside = path.is_absolute() and path.is_relative_to(Path.cwd())
    text = str(path.relative_to(Path.cwd()) if inside else path)
    return f"./{text}" if text.startswith("-") else text
