"""Stand-ins for the CI services: each reads a generated pipeline and runs its jobs in clones of their own.

They know only the keys that our pipelines use, and enter no container.
"""

import fnmatch
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from repositories import clone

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
    jobs: dict = field(default_factory=dict)

    def start(self, name, labels):
        checkout = clone(self.project, Path(tempfile.mkdtemp(dir=self.project.root.parent)), "--depth=1")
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
        value = self.get(name, "")
        return _Context(value) if isinstance(value, dict) else value


class GitHub(Service):
    command = "github"

    def run(self, text):
        workflow, needs = yaml.safe_load(text), {}
        self.artifacts = {}
        for key, job in workflow["jobs"].items():
            context = {"needs": needs, "inputs": {}, "job": {"container": {}}}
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
        output = job.root / ".git/output"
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
                self._step(job, step, workflow["env"] | step.get("env", {}), context)
        if output.exists():
            printed = dict(line.split("=", 1) for line in output.read_text().splitlines())
            steps = {step["id"]: {"outputs": printed} for step in spec["steps"] if "id" in step}
            for each, value in spec["outputs"].items():
                context["needs"][key]["outputs"][each] = _fill(value, {"steps": steps})
        return job.code

    def _step(self, job, step, env, context):
        given = {key: _fill(value, context) for key, value in step.get("with", {}).items()}
        if "run" in step:
            assert "${{" not in step["run"], "text from the matrix must never become part of a script"
            job.shell(step["run"], {name: _fill(value, context) for name, value in env.items()})
        elif "upload-artifact" in step["uses"]:
            self.artifacts[given["name"]] = job.root / given["path"]
        elif "download-artifact" in step["uses"]:
            for pattern in given["pattern"].strip("{}").split(","):
                for name in fnmatch.filter(self.artifacts, pattern):
                    within = "" if given.get("merge-multiple") else name
                    job.fetch(self.artifacts[name], Path(given["path"], within))


def _fill(value, context):
    if not isinstance(value, str):
        return value
    if whole := _EXPRESSION.fullmatch(value):
        return _evaluate(whole[1], context)
    return _EXPRESSION.sub(lambda found: _evaluate(found[1], context), value)


def _evaluate(expression, context):
    """GitHub's expressions are nearly Python's."""
    text = _EXPRESSION.sub(r"\1", expression).replace("&&", "and").replace("||", "or")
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
            if name not in self.lost:
                job.shell(
                    "\n".join(spec["script"]),
                    variables | base.get("variables", {}) | own.get("variables", {}),
                )
            if not job.code or spec["artifacts"].get("when") == "always":
                kept[name] = spec["artifacts"]["paths"]
        return self


class Jenkins(Service):
    """Groovy runs the Jenkinsfile itself, with the steps of fixtures/jenkins.groovy."""

    command = "jenkins"

    def run(self, text):
        folder = Path(tempfile.mkdtemp(dir=self.project.root.parent))
        (folder / "Jenkinsfile").write_text(text)
        env = self.project.env | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        farm = {"origin": self.project.root.as_uri(), "machines": self.machines, "lost": self.lost}
        (folder / "farm.json").write_text(json.dumps(farm))
        # Debian's launcher looks only for the default Java, which need not be the installed one.
        env |= {"JAVA_HOME": str(Path(shutil.which("java")).resolve().parents[1])}
        env |= {"JAVA_OPTS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
        steps = Path(__file__).with_name("fixtures") / "jenkins.groovy"
        done = subprocess.run(["groovy", steps], cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        for name, job in json.loads((folder / "jobs.json").read_text()).items():
            self.jobs[name] = Job(Path(job["root"]), {}, job["labels"], job["code"], job["log"])
        return self
