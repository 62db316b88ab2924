"""Hand a finished build to another machine, which checks that it would have built the same."""

import shutil
import time
from pathlib import Path

import msgspec

from gfxmatrix.build.builder import BuildResult
from gfxmatrix.build.dependencies import BuiltDependency
from gfxmatrix.build.freshness import Snapshot
from gfxmatrix.build.library import SNAPSHOT
from gfxmatrix.build.relocation import libraries_left_behind, paths_compiled_in, repoint
from gfxmatrix.build.targets import BuildTarget, digest, work_folder
from gfxmatrix.errors import UsageError
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.processes.commands import run_command
from gfxmatrix.processes.locks import lock_beside
from gfxmatrix.toolchains.digests import file_digest

_NOT_NEEDED = ("*.o", "*.o.d", ".ninja_*")


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    commit: str | None
    toolchain: str
    toolchain_identity: str
    arch: str
    settings_digest: str
    source_digest: str
    sources: list[str]
    archive_digest: str
    root: str  # Where the project and the build were, for files that spell out their paths.
    directory: str
    flags: tuple[str, ...]
    library: str | None
    python_path: str | None
    dependencies: tuple[BuiltDependency, ...] = ()
    fixed_in_place: dict[str, str] = {}
    """The digests of the files that its binaries will look for in `directory`, wherever they are moved."""


def export_build(matrix: Matrix, target: BuildTarget, result: BuildResult, folder: Path) -> Path:
    """Writes NAME.tar and NAME.json: an archive, because CI artifacts lose permissions and links."""
    commit = _git(matrix, "rev-parse", "HEAD")
    if target.commands and not commit:
        raise UsageError(
            f"{matrix.root} is not a git checkout, so nobody could check what its commands built."
        )
    _refuse_what_would_stay(matrix, result.directory)
    folder.mkdir(parents=True, exist_ok=True)
    library, python_path = (
        str(path.relative_to(result.directory)) if path else None
        for path in (result.library, result.python_path)
    )
    archive = folder.absolute() / f"{target.name}.tar"
    with lock_beside(result.directory):
        members = (
            [*(f"--exclude={pattern}" for pattern in _NOT_NEEDED), "."] if target.commands else [str(library)]
        )
        _tar(matrix, "--create", f"--file={archive}", f"--directory={result.directory}", *members)
        sources = Snapshot.load(result.directory / SNAPSHOT).project_files()
        fixed = paths_compiled_in(result.directory) if target.commands else []
    manifest = Manifest(
        commit=commit,
        toolchain=target.description,
        toolchain_identity=target.identity,
        arch=target.arch,
        settings_digest=_settings_digest(matrix, target),
        source_digest=_source_digest(matrix, target, sources),
        sources=sources,
        archive_digest=file_digest(archive),
        root=str(matrix.root),
        directory=str(result.directory),
        flags=result.flags,
        library=library,
        python_path=python_path,
        dependencies=result.dependencies,
        fixed_in_place={name: file_digest(result.directory / name) for name in fixed},
    )
    (file := folder / f"{target.name}.json").write_bytes(msgspec.json.format(msgspec.json.encode(manifest)))
    return file


def find_manifest(target: BuildTarget, folder: Path) -> Path | None:
    return next(folder.absolute().rglob(f"{target.name}.json"), None)


def import_build(matrix: Matrix, target: BuildTarget, folder: Path) -> BuildResult:
    """Compiles nothing. A build that is missing, or differs from what `build` would make, is a UsageError."""
    started = time.monotonic()
    file = find_manifest(target, folder)
    if not file:
        raise UsageError(
            f"{folder} holds no build of {target.title}. Make it with: gfxmatrix build --export DIR"
        )
    try:
        manifest = msgspec.json.decode(file.read_bytes(), type=Manifest)
    except msgspec.DecodeError as error:
        raise UsageError(f"{file} is not a build's manifest: {error}") from None
    archive = file.with_suffix(".tar")
    if problem := _mismatch(matrix, target, manifest, archive):
        raise UsageError(f"The build in {file} is refused: {problem}.")

    directory = work_folder(matrix, "imported") / f"{target.name}-{manifest.archive_digest[:12]}"
    with lock_beside(directory):
        if not directory.exists():
            incoming = directory.with_name(f"{directory.name}.incoming")
            shutil.rmtree(incoming, ignore_errors=True)
            incoming.mkdir()
            _tar(matrix, "--extract", "--no-same-owner", f"--file={archive}", f"--directory={incoming}")
            repoint(incoming, {manifest.directory: str(directory), manifest.root: str(matrix.root)})
            incoming.rename(directory)
    return BuildResult(
        directory=directory,
        flags=manifest.flags,
        log=file,
        duration=time.monotonic() - started,
        library=directory / manifest.library if manifest.library else None,
        python_path=directory / manifest.python_path if manifest.python_path else None,
        changed=False,
        dependencies=manifest.dependencies,
    )


def _mismatch(matrix: Matrix, target: BuildTarget, manifest: Manifest, archive: Path) -> str | None:
    if (commit := _git(matrix, "rev-parse", "HEAD")) != manifest.commit:
        return f"it is of commit {manifest.commit}, and this checkout is at {commit}"
    if manifest.arch != target.arch:
        return f"it is for {manifest.arch}, not {target.arch}"
    if manifest.toolchain_identity != target.identity:
        return f"its toolchain, {manifest.toolchain}, is not the one here, {target.description}"
    if manifest.settings_digest != _settings_digest(matrix, target):
        return "[build] or the list of source files differs here"
    if manifest.source_digest != _source_digest(matrix, target, manifest.sources):
        return "the source files differ here"
    if manifest.archive_digest != file_digest(archive):
        return f"{archive.name} is missing or damaged"
    for name, exported in manifest.fixed_in_place.items():
        if file_digest(other := Path(manifest.directory, name)) not in ("", exported):
            return f"its programs load {other} by its full path, and another build's is there. Delete that"
    return None


def _refuse_what_would_stay(matrix: Matrix, directory: Path) -> None:
    """The other machine would load whatever it has at that path. What git tracks is compared there."""
    for binary, library in libraries_left_behind(directory, matrix.root):
        if not _git(matrix, "ls-files", "--", str(library)):
            raise UsageError(
                f"{binary.name} loads {library}, which an export would leave behind. "
                "Build it in {build_dir}."
            )


def _settings_digest(matrix: Matrix, target: BuildTarget) -> str:
    sources = target.recipe.sources if target.recipe else ()
    return digest(matrix.build, [name for name in sources if not name.startswith("/")])


def _source_digest(matrix: Matrix, target: BuildTarget, sources: list[str]) -> str:
    """What a project's commands read is not known, so every uncommitted change counts."""
    changes = (
        _git(matrix, "diff", "--no-ext-diff", "--no-color", "--binary", "HEAD") if target.commands else None
    )
    return digest(changes, [file_digest(matrix.root / name) for name in sources])


def _git(matrix: Matrix, *arguments: str) -> str | None:
    finished = run_command(["git", *arguments], timeout=60, cwd=matrix.root)
    return finished.output.strip() if finished.ok else None


def _tar(matrix: Matrix, *arguments: str) -> None:
    finished = run_command(["tar", "--force-local", *arguments], timeout=matrix.run.build_timeout)
    if not finished.ok:
        raise UsageError(f"The build could not be copied: {finished.output.strip()}")
