"""The shell commands of each kind of job. They are the same on every service, and read `Job.variables`."""

import hashlib
import json
import os
import shlex
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import jinja2

from gfxmatrix.devices.pool import DEFAULT_LOCK_FOLDER
from gfxmatrix.frontends.ci import containers
from gfxmatrix.frontends.ci.plan import Request
from gfxmatrix.matrix.load import DEFAULT_FILE
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.provenance.checkout import repository_top
from gfxmatrix.provenance.secrets import bare_url

RESULTS, BUILDS, REPORT = "gfxmatrix-results", "gfxmatrix-builds", "gfxmatrix-report"
BASE = "gfxmatrix-base"
_NOT_INSTALLED = (
    "gfxmatrix is not installed. Put it on this runner or in its image, or install it in [ci] setup."
)


@dataclass(frozen=True)
class Scripts:
    """Every job starts at the top of the repository."""

    matrix: Matrix
    request: Request
    top: Path

    @classmethod
    def of(cls, matrix: Matrix, request: Request) -> "Scripts":
        return cls(matrix, request, repository_top(matrix.root))

    @property
    def program(self) -> str:
        config = os.path.relpath(self.matrix.path, self.top)
        return shlex.join(["gfxmatrix", *(["--config", config] if config != DEFAULT_FILE else [])])

    def ci(self, *words: str) -> str:
        """A `gfxmatrix ci` command for the same jobs. The tier travels in GFXMATRIX_TIER."""
        request = self.request
        options = [
            *(["--per-runner"] if request.per_runner else []),
            *(["--max-jobs", str(request.max_jobs)] if request.max_jobs else []),
            *(["--shards", str(request.shards)] if request.shards else []),
            *(["--no-gpu"] if request.no_gpu else []),
        ]
        return f"{self.program} {shlex.join(['ci', *words, *request.names, *options])}"

    @property
    def base_key(self) -> str:
        """Starts the name of stored results, and keeps those of two pipelines of one repository apart."""
        return f"{BASE}-{hashlib.sha256(os.fsencode(self.ci())).hexdigest()[:8]}"

    @property
    def can_install(self) -> bool:
        return self.matrix.settings.ci.setup is not None or own_requirement(self.top) is not None

    def after_setup(self, *lines: str) -> str:
        setup = self.matrix.settings.ci.setup
        return "\n".join([*(self._install() if setup is None else setup), *lines])

    @property
    def compiles(self) -> bool:
        return bool(self.matrix.build.sources or self.matrix.build.commands)

    @property
    def build_programs(self) -> list[str]:
        build = self.matrix.build
        uses_cmake = build.dependencies or any(command[0] == "cmake" for command in build.commands)
        return ["ccache", *(["cmake"] if uses_cmake else [])] if self.compiles else []

    @property
    def build(self) -> str:
        return self.after_setup(
            containers.USE_LASTING_CCACHE,
            "# A failed build leaves results that hold its error. A good one leaves them to the test jobs.",
            "# shellcheck disable=SC2086",
            f"{self.program} run $JOB_CELLS --build-only --require toolchain --reports {RESULTS}",
            f"rm -r {RESULTS}",
            "# shellcheck disable=SC2086",
            f"exec {self.program} build $JOB_CELLS --export {BUILDS}",
        )

    def test(self, *just_before: str, prefix: str = "") -> str:
        """A service may add lines before the runner starts, and words before its command."""
        folder = os.path.relpath(self.matrix.root, self.top)
        durations = ("" if folder == "." else f"{shlex.quote(folder)}/") + '"$JOB_DURATIONS"'
        has_packages = any(each.packages for each in self.matrix.settings.toolchains.values())
        config = shlex.quote(os.path.relpath(self.matrix.path, self.top))
        packages = f" --config {config}" if has_packages else ""
        simulate = " --simulate" if self.request.no_gpu else ""
        return self.after_setup(
            "# shellcheck disable=SC2086",
            f'[ -z "${{JOB_INSTALL:-}}" ] || gfxmatrix toolchain install $JOB_INSTALL{packages}',
            *([containers.USE_LASTING_CCACHE] if self.compiles else []),
            *just_before,
            "# With exec, a cancelled job's signal reaches the runner, which then finishes its report.",
            "# shellcheck disable=SC2086",
            f"exec {prefix}{self.program} run $JOB_CELLS{simulate} --reports {RESULTS} \\",
            f'  ${{JOB_REQUIRE:+--require "$JOB_REQUIRE"}} ${{JOB_BUILDS:+--prebuilt {BUILDS}}} \\',
            f'  ${{JOB_SHARD:+--shard "$JOB_SHARD"}} ${{JOB_DURATIONS:+--durations {durations}}}',
        )

    @property
    def merge(self) -> str:
        """For a pull request, JOB_BASE is the merge base or its branch, and the service has filled BASE."""
        return self.after_setup(
            f"mkdir -p {RESULTS} {REPORT}",
            f"{self.ci('plan')} > {REPORT}/expected.json",
            f"{self.program} report {RESULTS} --expect {REPORT}/expected.json --html {REPORT}/index.html \\",
            f"  --markdown {REPORT}/summary.md --junit {REPORT}/junit.xml \\",
            f'  ${{JOB_BASE:+--base "$JOB_BASE" --base-results {BASE}}}',
        )

    def render(self, template: str, **values: Any) -> str:
        # The usual delimiters are GitHub's too.
        environment = jinja2.Environment(
            "<%",
            "%>",
            "<<",
            ">>",
            "<#",
            "#>",
            loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            keep_trailing_newline=True,
        )
        environment.filters |= {
            "json": lambda value: json.dumps(value, ensure_ascii=False),
            "groovy": _groovy,
        }
        known = {"ci": self.matrix.settings.ci, "tier": self.request.tier or "", "scripts": self}
        folders = {"RESULTS": RESULTS, "BUILDS": BUILDS, "REPORT": REPORT, "BASE": BASE}
        folders["LEASES"] = str(DEFAULT_LOCK_FOLDER)
        return environment.get_template(template).render(**known, **folders, **values, containers=containers)

    def _install(self) -> list[str]:
        if requirement := own_requirement(self.top):
            steps = [
                "# Without Ubuntu's python3-venv, a venv gets no pip of its own, and uses the system's.",
                "if python3 -c 'import ensurepip' 2> /dev/null; then pip=; else pip=--without-pip; fi",
                "python3 -m venv --system-site-packages $pip .gfxmatrix/ci",
                f".gfxmatrix/ci/bin/python -m pip install --quiet {shlex.quote(requirement)}",
                'export PATH="$PWD/.gfxmatrix/ci/bin:$PATH"',
            ]
        else:
            steps = [f"echo {shlex.quote(_NOT_INSTALLED)} >&2", "exit 3"]
        return ["if ! command -v gfxmatrix > /dev/null; then", *(f"  {step}" for step in steps), "fi"]


def own_requirement(top: Path) -> str | None:
    """What installs the running gfxmatrix from where it came, if a job can reach that place."""
    running = metadata.distribution("gfxmatrix")
    origin = json.loads(running.read_text("direct_url.json") or "{}")
    if not origin:
        return f"gfxmatrix=={running.version}"
    url = urlsplit(origin["url"])
    if url.scheme == "file":
        path = Path(unquote(url.path))
        return f"./{path.relative_to(top)}".removesuffix("/.") if path.is_relative_to(top) else None
    address = origin["url"] if origin["url"].startswith("ssh://git@") else bare_url(origin["url"])
    vcs = origin.get("vcs_info")
    return f"gfxmatrix @ {vcs['vcs']}+{address}@{vcs['commit_id']}" if vcs else f"gfxmatrix @ {address}"


def _groovy(text: str) -> str:
    quote = "'''" if "\n" in text else "'"
    return quote + text.replace("\\", "\\\\").replace("'", "\\'") + quote
