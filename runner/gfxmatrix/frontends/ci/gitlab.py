"""GitLab CI: a fixed pipeline whose first job writes the child pipeline that holds the others."""

import os
from collections.abc import Sequence
from typing import Any

import yaml

from gfxmatrix.frontends.ci.containers import CCACHE, add_programs
from gfxmatrix.frontends.ci.plan import Job, Request, plan_jobs
from gfxmatrix.frontends.ci.scripts import BASE, BUILDS, REPORT, RESULTS, Scripts
from gfxmatrix.matrix.model import Matrix
from gfxmatrix.results.revision import COMMIT

_CHILD_FILE = "gfxmatrix-jobs.yml"
_MAX_NEEDS = 50
_SECONDS_TO_UPLOAD = 900
_TIME_LEFT = f"""\
# A runner's own cap may end the job before RUNNER_SCRIPT_TIMEOUT, and then nothing is uploaded.
seconds=0
if [ -n "${{CI_JOB_TIMEOUT:-}}" ]; then
  spent=$(($(date +%s) - $(date -d "${{CI_JOB_STARTED_AT:-now}}" +%s)))
  spare=$((CI_JOB_TIMEOUT / 5 < {_SECONDS_TO_UPLOAD} ? CI_JOB_TIMEOUT / 5 : {_SECONDS_TO_UPLOAD}))
  seconds=$((CI_JOB_TIMEOUT - spent - spare))
  [ "$seconds" -gt 0 ] || seconds=1
fi"""
_WITHIN_TIME_LEFT = 'timeout --foreground --preserve-status "$seconds" '
_ONE_PIPELINE_FOR_A_PUSH = [
    {"if": '$CI_COMMIT_REF_PROTECTED == "true"'},
    {"if": '$CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS', "when": "never"},
    {"when": "always"},
]
_DOWNLOAD_BASE = f"""\
# A fork's pipeline has no share in the cache. GitLab serves only the latest pipeline that passed.
if [ ! -d {BASE} ] && command -v curl > /dev/null; then
  branch="$(printf %s "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME" | od -An -v -tx1 | tr -d '\\n' | tr ' ' %)"
  url="$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/jobs/artifacts/$branch/download?job=merge"
  mkdir {BASE}
  fetch() {{ curl --fail --silent --show-error --location --max-time 300 --output {BASE}/merge.zip "$1"; }}
  fetch "$url" || fetch "$url&job_token=$CI_JOB_TOKEN" || rm -f {BASE}/merge.zip
fi"""


def parent_pipeline(matrix: Matrix, request: Request) -> str:
    scripts, ci = Scripts.of(matrix, request), matrix.settings.ci
    pipeline = {
        "workflow": {"rules": _ONE_PIPELINE_FOR_A_PUSH},
        "variables": {"GFXMATRIX_TIER": {"value": request.tier or "", "description": "The tier to run"}},
        "gfxmatrix-plan": {
            "stage": "build",
            **_machine(ci.labels, ci.image),
            "variables": _checkout(matrix),
            "script": [scripts.after_setup(f"{scripts.ci('gitlab', '--child')} > {_CHILD_FILE}")],
            "artifacts": {"paths": [_CHILD_FILE]},
        },
        "gfxmatrix": {
            "stage": "test",
            "needs": ["gfxmatrix-plan"],
            # The default tier would override the one that the child was planned for.
            "inherit": {"variables": False},
            "trigger": {
                "include": [{"artifact": _CHILD_FILE, "job": "gfxmatrix-plan"}],
                "strategy": "depend",
            },
        },
    }
    heading = "# Written by `gfxmatrix ci gitlab`. The jobs come from the matrix file when the pipeline runs."
    return f"{heading}\n{_dump(pipeline)}"


def child_pipeline(matrix: Matrix, request: Request) -> str:
    scripts, ci = Scripts.of(matrix, request), matrix.settings.ci
    plan = plan_jobs(matrix, request)
    pipeline: dict[str, Any] = {
        # Without this, a merge request's child pipeline would have no jobs.
        "workflow": {"rules": [{"when": "always"}]},
        "stages": ["build", "test", "merge"],
        "variables": {"GFXMATRIX_TIER": request.tier or "", **_checkout(matrix)},
        ".build": {
            "stage": "build",
            "timeout": f"{ci.timeout_minutes} minutes",
            "script": [scripts.build],
            "artifacts": {"when": "always", "paths": [BUILDS, RESULTS], "expire_in": "7 days"},
        },
        ".test": {
            "stage": "test",
            # A job that reaches its own timeout uploads nothing, so the script's ends first.
            "timeout": f"{ci.timeout_minutes + _SECONDS_TO_UPLOAD // 60} minutes",
            "variables": {"RUNNER_SCRIPT_TIMEOUT": f"{ci.timeout_minutes}m"},
            "script": [scripts.test(_TIME_LEFT, prefix=_WITHIN_TIME_LEFT)],
            "artifacts": {
                "when": "always",
                "paths": [RESULTS],
                "reports": {"junit": f"{RESULTS}/*/junit.xml"},
            },
        },
    }
    pipeline |= {job.name: _job(job, ".build", scripts.build_programs) for job in plan.builds}
    for job in plan.include:
        waits = "needs" if len(job.builds) <= _MAX_NEEDS else "dependencies"
        programs = [] if job.builds else scripts.build_programs
        pipeline[job.name] = _job(job, ".test", programs) | {waits: list(job.builds)}
    pipeline["merge"] = {
        "stage": "merge",
        "when": "always",
        **_machine(ci.labels, ci.image),
        "dependencies": [job.name for job in plan.include],
        "script": [scripts.merge],
        # With the results, this job's download also serves the report's `gfxmatrix repro` commands.
        "artifacts": {"when": "always", "paths": [REPORT, RESULTS]},
    } | _with_base(scripts)
    return _dump(pipeline)


def _with_base(scripts: Scripts) -> dict[str, Any]:
    """A merge request's merge job reads its base's results, and a protected branch's stores its own."""
    key = f"{scripts.base_key}-{scripts.request.tier or ''}"
    # Protected branches would otherwise have caches to themselves.
    cache = {"paths": [BASE], "unprotect": True}
    # The first is set only where the pipeline runs on the merged result.
    base = os.environ.get("CI_MERGE_REQUEST_TARGET_BRANCH_SHA") or os.environ.get(
        "CI_MERGE_REQUEST_DIFF_BASE_SHA"
    )
    if base and COMMIT.fullmatch(base):
        return {
            "variables": {"JOB_BASE": base},
            "cache": {"key": f"{key}-{base}", "policy": "pull", **cache},
            "script": [_DOWNLOAD_BASE, scripts.merge],
        }
    if os.environ.get("CI_COMMIT_REF_PROTECTED") == "true" or _is_on_default_branch():
        return {
            "cache": {"key": f"{key}-$CI_COMMIT_SHA", "policy": "push", "when": "always", **cache},
            "script": [f"[ ! -d {RESULTS} ] || cp -r {RESULTS} {BASE}", scripts.merge],
        }
    return {}


def _is_on_default_branch() -> bool:
    return os.environ.get("CI_COMMIT_BRANCH", "") == os.environ.get("CI_DEFAULT_BRANCH")


def _checkout(matrix: Matrix) -> dict[str, str]:
    return {"GIT_SUBMODULE_STRATEGY": "recursive" if matrix.settings.ci.submodules else "none"}


def _job(job: Job, template: str, build_programs: Sequence[str]) -> dict[str, Any]:
    variables = {name: value.replace("$", "$$") for name, value in job.variables.items() if value}
    spec = {"extends": template, **_machine(job.labels, job.image, build_programs), "variables": variables}
    if build_programs and job.image:
        spec["cache"] = {"key": f"ccache-{job.name}", "paths": [CCACHE], "when": "always"}
    return spec


def _machine(labels: Sequence[str], image: str, build_programs: Sequence[str] = ()) -> dict[str, Any]:
    container = {"image": image, "before_script": [add_programs(build_programs)]} if image else {}
    return ({"tags": list(labels)} if labels else {}) | container


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def _dump(pipeline: dict[str, Any]) -> str:
    return "\n".join(
        yaml.dump({key: value}, Dumper=_Dumper, sort_keys=False, width=1000)
        for key, value in pipeline.items()
    )
