"""Fakes of the CI services: each reads a generated pipeline and runs its jobs in clones of their own.

They know only the keys that our pipelines use, and enter no container.
"""

import fnmatch
import glob
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

import yaml

from repositories import clone, git

_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}")


@dataclass
class Job:
    root: Path
    env: dict
    labels: list
    code: int = 0
    log: str = ""

    def shell(self, script, variables):
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script],
            cwd=self.root,
            env=self.env | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=240,
        )
        self.code, self.log = self.code or done.returncode, self.log + done.stdout

    def fetch(self, source, folder):
        if source.exists():
            shutil.copytree(source, self.root / folder, dirs_exist_ok=True)


@dataclass
class Service:
    project: object
    machines: dict
    """For each label, the variables of the machine that has it."""
    lost: tuple = ()
    """Jobs whose machine dies before they start."""
    target: str = ""
    """The branch into which the project's current one is to be merged, for a pull request."""
    kept: dict = field(default_factory=dict)
    """What outlives a run: caches, or Jenkins's builds."""
    jobs: dict = field(default_factory=dict)

    def pull_request(self, target):
        return type(self)(self.project, self.machines, target=target, kept=self.kept)

    @property
    def ref(self):
        return git(self.project, "branch", "--show-current")

    def start(self, name, labels):
        folder = Path(tempfile.mkdtemp(dir=self.project.root.parent))
        checkout = clone(self.project, folder, "--depth=1")
        env = checkout.env | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        for label in labels:
            env |= self.machines[label]
        self.jobs[name] = Job(checkout.root, env, labels, code=int(name in self.lost))
        return self.jobs[name]

    @property
    def codes(self):
        return {name: job.code for name, job in self.jobs.items()}

    @property
    def logs(self):
        return "\n".join(f"--- {name}\n{job.log}" for name, job in self.jobs.items())


class _Context(dict):
    def __getattr__(self, name):
        value = self[name]
        return _Context(value) if isinstance(value, dict) else value

    def __missing__(self, name):
        return _Null()


class _Null(str):
    """What is not set is empty, and so is every part of it."""

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __getitem__(self, name):
        return self


class GitHub(Service):
    command = "github"

    def run(self, text):
        workflow, needs = yaml.safe_load(text), {}
        self.artifacts, self.saved, self.restored = {}, [], []
        event = {"event_name": "pull_request" if self.target else "push", "run_attempt": "1"}
        shared = {"inputs": {}, "job": {"container": {}}, "github": event | {"run_id": str(len(self.kept))}}
        shared["env"] = {name: _fill(value, shared) for name, value in workflow["env"].items()}
        if self.target:  # What runs is the merge commit.
            branch = self.ref
            git(self.project, "checkout", "-B", "pull/1/merge", self.target)
            git(self.project, "merge", "--no-ff", "--no-edit", branch)
        for key, job in workflow["jobs"].items():
            context = {"needs": needs, **shared}
            needs[key] = {"result": "skipped", "outputs": {}}
            if not _evaluate(job.get("if", "True"), context):
                continue
            strategy = job.get("strategy")
            entries = _fill(strategy["matrix"], context)["include"] if strategy else [{}]
            codes = [self._job(workflow, key, context | {"matrix": each}) for each in entries]
            needs[key]["result"] = "failure" if any(codes) else "success"
        return self

    def _job(self, workflow, key, context):
        spec = workflow["jobs"][key]
        name = _fill(spec.get("name", key), context)
        job = self.start(name, _fill(spec["runs-on"], context))
        output, context = job.root / ".git/output", context | {"steps": {}}
        job.env |= {
            "GITHUB_ACTIONS": "true",
            "GITHUB_WORKSPACE": str(job.root),
            "GITHUB_OUTPUT": str(output),
            "GITHUB_STEP_SUMMARY": str(job.root / ".git/summary"),
            "GITHUB_REPOSITORY": "owner/library",
            "GITHUB_RUN_ID": "77",
        }
        for step in [] if name in self.lost else spec["steps"]:
            condition = step.get("if", "True")
            status = {"always": lambda: True, "failure": lambda: bool(job.code)}
            if _evaluate(condition, context | status) and (not job.code or "()" in condition):
                output.write_text("")
                self._step(job, step, workflow["env"] | step.get("env", {}), context)
                printed = dict(line.split("=", 1) for line in output.read_text().splitlines())
                context["steps"][step.get("id")] = {"outputs": printed}
        for each, value in spec.get("outputs", {}).items():
            context["needs"][key]["outputs"][each] = _fill(value, context)
        return job.code

    def _step(self, job, step, env, context):
        given = {key: _fill(value, context) for key, value in step.get("with", {}).items()}
        if "run" in step:
            assert "${{" not in step["run"], "text from the matrix must never become part of a script"
            job.shell(step["run"], {name: _fill(value, context) for name, value in env.items()})
        elif "cache/save" in step["uses"]:
            self._save(job, given["path"], given["key"])
        elif "cache/restore" in step["uses"]:
            self._restore(job, given["path"], given["key"], given.get("restore-keys", "").split())
        elif "upload-artifact" in step["uses"]:
            self.artifacts[given["name"]] = job.root / given["path"]
        elif "download-artifact" in step["uses"]:
            for pattern in given["pattern"].strip("{}").split(","):
                for name in fnmatch.filter(self.artifacts, pattern):
                    within = "" if given.get("merge-multiple") else name
                    job.fetch(self.artifacts[name], Path(given["path"], within))

    def _save(self, job, path, key):
        """What lies in the home folder stays there, and stands for its own restored copy."""
        assert glob.glob(str(job.root / Path(path).expanduser())), f"{path} holds nothing"  # noqa: PTH207
        self.kept.setdefault((self.ref, path, key), job.root)
        self.saved.append(path)

    def _restore(self, job, path, key, prefixes):
        """A run sees the caches of its own ref and of its base branch; the newest match wins."""
        seen = [
            each for each in reversed(self.kept) if each[0] in (self.ref, self.target) and each[1] == path
        ]
        if found := [each for start in (key, *prefixes) for each in seen if each[2].startswith(start)]:
            if not path.startswith("~"):
                job.fetch(self.kept[found[0]] / path, path)
            said = f"cache-hit={str(found[0][2] == key).lower()}\ncache-matched-key={found[0][2]}\n"
            Path(job.env["GITHUB_OUTPUT"]).write_text(said)
            self.restored.append(path)


def _fill(value, context):
    if not isinstance(value, str):
        return value
    if (whole := _EXPRESSION.fullmatch(value)) and value.count("${{") == 1:
        return _evaluate(whole[1], context)
    return _EXPRESSION.sub(lambda found: _evaluate(found[1], context), value)


def _evaluate(expression, context):
    """GitHub's expressions are nearly Python's."""
    text = _EXPRESSION.sub(r"\1", expression).replace("&&", "and").replace("||", "or")
    text = re.sub(r"\.(cache-[\w-]+)", r"['\1']", text)
    functions = {
        "always": lambda: True,
        "cancelled": lambda: False,
        "fromJSON": json.loads,
        "join": lambda words, between: between.join(words),
    }
    names = {name: getattr(_Context(context), name) for name in context}
    return eval(re.sub(r"!(?!=)", "not ", text).strip(), functions | names)


class GitLab(Service):
    command = "gitlab"

    def run(self, text):
        pipeline = yaml.safe_load(text)
        variables = {
            name: value["value"] if isinstance(value, dict) else value
            for name, value in pipeline["variables"].items()
        }
        variables |= self._predefined()
        kept = {}
        for name, own in pipeline.items():
            if name in ("variables", "workflow", "stages") or name.startswith("."):
                continue
            if trigger := own.get("trigger"):
                (child,) = trigger["include"]
                return self.run((self.jobs[child["job"]].root / child["artifact"]).read_text())
            base = pipeline.get(own.get("extends"), {})
            spec = base | own
            if any(self.jobs[needed].code for needed in spec.get("needs", ())):
                continue
            job = self.start(name, spec.get("tags", []))
            for earlier in spec.get("needs", spec.get("dependencies", ())):
                for path in kept.get(earlier, ()):
                    job.fetch(self.jobs[earlier].root / path, path)
            cache = spec.get("cache", {})
            key = Template(cache.get("key", "")).substitute(variables)
            key += "-protected" if not self.target and not cache.get("unprotect") else ""
            for path in cache["paths"] if key in self.kept and cache.get("policy") != "push" else ():
                job.fetch(self.kept[key] / path, path)
            if name not in self.lost:
                job.shell(
                    "\n".join(spec["script"]),
                    variables | base.get("variables", {}) | own.get("variables", {}),
                )
            if not job.code or spec["artifacts"].get("when") == "always":
                kept[name] = spec["artifacts"]["paths"]
            if cache and cache.get("policy") != "pull" and (not job.code or cache.get("when") == "always"):
                self.kept[key] = job.root
        return self

    def _predefined(self):
        variables = {"CI_COMMIT_SHA": git(self.project, "rev-parse", "HEAD")}
        if not self.target:
            return variables | {"CI_COMMIT_BRANCH": self.ref, "CI_COMMIT_REF_PROTECTED": "true"}
        base = git(self.project, "merge-base", "HEAD", self.target)
        return variables | {"CI_MERGE_REQUEST_DIFF_BASE_SHA": base}


class Jenkins(Service):
    """Groovy runs the Jenkinsfile itself, with the steps of fixtures/jenkins.groovy."""

    command = "jenkins"

    def run(self, text):
        folder = Path(tempfile.mkdtemp(dir=self.project.root.parent))
        (folder / "Jenkinsfile").write_text(text)
        env = self.project.env | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        farm = {"origin": self.project.root.as_uri(), "machines": self.machines, "lost": self.lost}
        name = "PR-1" if self.target else self.ref.replace("/", "%2F")
        builds = self.kept.setdefault(f"/team/library/{name}", [])
        farm["builds"] = self.kept
        farm["env"] = {"JOB_NAME": f"team/library/{name}", "BUILD_NUMBER": str(len(builds) + 1)}
        farm["env"] |= {"BRANCH_NAME": name} | ({"CHANGE_TARGET": self.target} if self.target else {})
        (folder / "farm.json").write_text(json.dumps(farm))
        # Debian's launcher looks only for the default Java, which need not be the installed one.
        env |= {"JAVA_HOME": str(Path(shutil.which("java")).resolve().parents[1])}
        env |= {"JAVA_OPTS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
        steps = Path(__file__).with_name("fixtures") / "jenkins.groovy"
        done = subprocess.run(["groovy", steps], cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        for name, job in json.loads((folder / "jobs.json").read_text()).items():
            self.jobs[name] = Job(Path(job["root"]), {}, job["labels"], job["code"], job["log"])
        builds.append(str(folder / "archive"))
        return self
