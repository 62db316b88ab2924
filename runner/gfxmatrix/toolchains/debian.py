"""Fetch Debian's HIP packages with an apt of our own, which needs no root and leaves the system alone."""

import os
import re
import shutil
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from gfxmatrix.errors import UnavailableError
from gfxmatrix.processes.commands import run_command

PACKAGES = ("hipcc", "libamdhip64-dev", "librocprim-dev")
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
# Where each series was last seen. All but the first move on, so the version is always read anew.
SUITES = {"5.7": ("trixie",), "6.4": ("forky",), "7.2": ("sid", "experimental")}
OTHER_ROUTES = (
    "For other versions, other systems and running on a GPU, install AMD's packages (found in /opt/rocm-*) "
    'or wheels ([toolchains."rocmX.Y"] requirements and index_url), or set [toolchains."rocmX.Y"] root.'
)
_DEADLINE = 3600
_SECONDS_BETWEEN_REPORTS = 5
# Dependencies of hipcc's scripts, which clang does not need.
_NOT_NEEDED = re.compile(r"(lib)?(python3|perl)|lib32|libc6-i386|tzdata|libmagic|dpkg_|tar_|debconf|pci\.ids")


@dataclass(frozen=True)
class Archive:
    package: str
    version: str
    size: int


def describe(archives: Sequence[Archive]) -> str:
    count = "1 package" if len(archives) == 1 else f"{len(archives)} packages"
    return f"{count}, {sum(each.size for each in archives) / 2**20:.1f} MiB"


def unpack(archives: Sequence[Path], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda each: run(["dpkg-deb", "--extract", str(each), str(folder)]), archives))


def run(argv: Sequence[str], cwd: Path | None = None) -> str:
    finished = run_command(argv, timeout=_DEADLINE, cwd=cwd, env={**os.environ, "LC_ALL": "C"})
    if not finished.ok:
        lines = finished.output.splitlines()
        complaints = [line for line in lines if re.match(r"[EW]: | .*Depends: ", line)] or lines
        said = "it ran out of time" if finished.timed_out else "\n".join(complaints[-8:])
        raise UnavailableError(f"{Path(argv[0]).name} failed:\n{said}")
    return finished.output


def require_apt() -> None:
    if not all(map(shutil.which, ("apt-get", "apt-cache", "dpkg-deb"))):
        raise UnavailableError(f"Installing Debian's HIP takes apt, which this system lacks. {OTHER_ROUTES}")


def system_mirror() -> str:
    """The Debian mirror that this machine already uses."""
    listed = run(["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"])
    for uri in listed.split():
        if uri.rstrip("/").endswith("/debian"):
            return uri
    raise UnavailableError(
        "This machine's apt sources name no Debian mirror. Give one with --mirror or GFXMATRIX_DEBIAN_MIRROR."
    )


@dataclass(frozen=True)
class PrivateApt:
    folder: Path
    mirror: str
    suites: tuple[str, ...]
    keyring: Path

    @property
    def title(self) -> str:
        return f"Debian {' + '.join(self.suites)}"

    def update(self) -> None:
        """Fetch the package lists. A missing or bad signature is an error."""
        if not self.keyring.is_file():
            raise UnavailableError(
                f"Signatures cannot be checked without {self.keyring}. "
                "Install the package debian-archive-keyring, or name a keyring with --keyring."
            )
        for name in ("lists/partial", "archives/partial", "empty"):
            (self.folder / name).mkdir(parents=True)
        (self.folder / "status").touch()
        keyring = str(self.keyring.absolute()).replace(" ", "%20")
        (self.folder / "sources.list").write_text(
            "".join(f"deb [signed-by={keyring}] {self.mirror} {suite} main\n" for suite in self.suites)
        )
        # The system's proxy and credentials still apply; its hooks and pins do not.
        (self.folder / "apt.conf").write_text(
            "#clear APT::Update::Pre-Invoke;\n#clear APT::Update::Post-Invoke;\n"
            "#clear APT::Update::Post-Invoke-Success;\n#clear APT::Architectures;\n"
            "#clear Acquire::IndexTargets::deb::DEP-11;\n"
        )
        self._apt("apt-get", "update", "--error-on=any")

    def offered_version(self) -> str | None:
        """The ROCm release of the HIP that would be installed."""
        policy = self._apt("apt-cache", "policy", "libamdhip64-dev")
        found = re.search(r"Candidate: (?:\d+:)?(\d+(?:\.\d+)+)", policy)
        return found[1] if found else None

    def package_names(self) -> set[str]:
        return set(self._apt("apt-cache", "pkgnames").split())

    def needed(self, packages: Sequence[str] = PACKAGES) -> list[Archive]:
        """Those packages and all that they depend on."""
        listed = self._apt(
            "apt-get", "install", "--yes", "--no-install-recommends", "--print-uris", *packages
        )
        return [
            Archive(name, unquote(version), int(size))
            for name, version, size in re.findall(
                r"^'.+' ([^\s_]+)_([^\s_]+)_\S+ (\d+) ", listed, re.MULTILINE
            )
            if name in packages or not _NOT_NEEDED.match(f"{name}_")
        ]

    def download(
        self, progress: Callable[[str], None], archives: Sequence[Archive] | None = None
    ) -> list[Path]:
        """By default, HIP's. apt checks each against the signed lists."""
        archives = self.needed() if archives is None else archives
        total = sum(each.size for each in archives)
        done = threading.Event()
        threading.Thread(target=self._watch_download, args=(total, done, progress), daemon=True).start()
        try:
            self._apt("apt-get", "download", *(f"{each.package}={each.version}" for each in archives))
        finally:
            done.set()
        return sorted((self.folder / "archives").glob("*.deb"))

    def _watch_download(self, total: int, done: threading.Event, progress: Callable[[str], None]) -> None:
        while not done.wait(_SECONDS_BETWEEN_REPORTS):
            with suppress(FileNotFoundError):  # apt moves each file as it completes.
                size = sum(each.stat().st_size for each in (self.folder / "archives").rglob("*.deb"))
                progress(f"  {size >> 20} of {total >> 20} MiB")

    def _apt(self, program: str, *arguments: str) -> str:
        options = {
            "Dir::Etc::SourceList": self.folder / "sources.list",
            "Dir::Etc::SourceParts": self.folder / "empty",
            "Dir::Etc::Preferences": self.folder / "empty/none",
            "Dir::Etc::PreferencesParts": self.folder / "empty",
            "Dir::State": self.folder,
            "Dir::State::Lists": self.folder / "lists",
            "Dir::State::Status": self.folder / "status",
            "Dir::Cache": self.folder,
            "Dir::Cache::Archives": self.folder / "archives",
            "Dir::Cache::PkgCache": self.folder / "pkgcache.bin",
            "Dir::Log": self.folder,
            "APT::Default-Release": self.suites[-1] if arguments[0] != "update" else "",
            "APT::Get::AllowUnauthenticated": "false",
            "Acquire::AllowInsecureRepositories": "false",
            "Acquire::Languages": "none",
            "Acquire::Retries": "3",
        }
        settings = [f"--option={name}={value}" for name, value in options.items()]
        return run(
            [program, f"--config-file={self.folder / 'apt.conf'}", *settings, *arguments],
            self.folder / "archives",
        )
