"""Fetch Debian's HIP packages with an apt of our own, which needs no root and leaves the system alone."""

import os
import re
import shutil
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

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


def run(argv: Sequence[str]) -> str:
    finished = run_command(argv, timeout=_DEADLINE, env={**os.environ, "LC_ALL": "C"})
    if not finished.ok:
        lines = finished.output.splitlines()
        complaints = [line for line in lines if line.startswith(("E: ", "W: "))] or lines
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

    def download(self, progress: Callable[[str], None]) -> list[Path]:
        install = ("install", "--yes", "--download-only", "--no-install-recommends", *PACKAGES)
        listed = self._apt("apt-get", *install, "--print-uris")
        total = sum(map(int, re.findall(r"^'.+' \S+ (\d+) ", listed, re.MULTILINE)))
        done = threading.Event()
        threading.Thread(target=self._watch_download, args=(total, done, progress), daemon=True).start()
        try:
            self._apt("apt-get", *install)
        finally:
            done.set()
        return sorted(
            path for path in (self.folder / "archives").glob("*.deb") if not _NOT_NEEDED.match(path.name)
        )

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
        return run([program, f"--config-file={self.folder / 'apt.conf'}", *settings, *arguments])
