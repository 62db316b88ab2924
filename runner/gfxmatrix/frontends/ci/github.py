"""GitHub Actions: a fixed workflow whose first job computes the others' matrices."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from gfxmatrix.errors import UsageError
from gfxmatrix.frontends.ci import hosted
from gfxmatrix.frontends.ci.plan import GITHUB_MAX_JOBS, Job, Plan, Request, plan_jobs
from gfxmatrix.frontends.ci.scripts import Scripts
from gfxmatrix.matrix.model import Matrix

_HOSTED = ("ubuntu-latest",)


def github_plan(matrix: Matrix, request: Request) -> Plan:
    limit = min(request.max_jobs or GITHUB_MAX_JOBS, GITHUB_MAX_JOBS)
    return plan_jobs(matrix, replace(request, max_jobs=limit), plain=_HOSTED, own=("self-hosted",))


def job_matrix(matrix: Matrix, jobs: Sequence[Job]) -> str:
    """One line, for a step's output. `artifacts` is the pattern that downloads a job's builds."""
    entries = [
        msgspec.structs.asdict(job)
        | {"artifacts": _pattern(job.builds), "toolchains_key": hosted.toolchains_key(matrix, job.install)}
        for job in jobs
    ]
    return msgspec.json.encode({"include": entries}).decode()


def workflow(matrix: Matrix, request: Request) -> str:
    matrix = hosted.without_gpus(matrix) if request.no_gpu else matrix
    scripts = Scripts.of(matrix, request)
    if "${{" in (command := scripts.ci()):
        raise UsageError(f"GitHub would evaluate the '${{{{' in `{command}`. Rename the file or folder.")
    plan = scripts.after_setup(
        f'builds="$({scripts.ci("github", "--build-matrix")})"',
        f'tests="$({scripts.ci("github", "--matrix")})"',
        'printf \'builds=%s\\ntests=%s\\n\' "$builds" "$tests" >> "$GITHUB_OUTPUT"',
    )
    return scripts.render("github.yml", plan=plan, labels=matrix.settings.ci.labels or _HOSTED, hosted=hosted)


def _pattern(names: Sequence[str]) -> str:
    return f"{{{','.join(names)}}}" if len(names) > 1 else "".join(names)
