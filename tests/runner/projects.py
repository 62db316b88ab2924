"""A small project in a folder, and the real command run inside it."""

import json
import os
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import psutil

import warm_start

HOST_MATRIX = '[matrix]\ntoolchains = ["host"]\narchs = ["cpu"]\ndtypes = {dtypes}\n'
# What a CI job or an outer pytest would otherwise pass on.
_OUTER = ("GFXMATRIX_", "PYTEST_", "GITHUB_", "GITLAB_", "CI_", "JENKINS_", "SLURM_")
_MARK = "PROJECT_UNDER_TEST"
_PATIENCE = 240


@dataclass
class Run:
    code: int
    output: str
    reports: Path

    def result(self, cell=None):
        return json.loads((self._folder(cell) / "result.json").read_bytes())

    def junit(self, cell=None):
        return ElementTree.parse(self._folder(cell) / "junit.xml").getroot()

    def tests(self, cell=None):
        """By the id's last part."""
        return {test["id"].rpartition("::")[2]: test for test in self.result(cell)["tests"]}

    def outcomes(self, cell=None):
        return {name: test["outcome"] for name, test in self.tests(cell).items()}

    def problems(self, cell=None):
        return [(problem["kind"], problem["where"]) for problem in self.result(cell)["problems"]]

    def cells(self):
        return sorted(path.parent.name for path in self.reports.glob("*/result.json"))

    def _folder(self, cell):
        (name,) = [cell] if cell else self.cells() or [f"(no result)\n{self.output}"]
        return self.reports / name


class Project:
    def __init__(self, root):
        self.root = root
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(_OUTER)}
        self.env[_MARK] = str(root)
        # Each pytest would otherwise import every plugin that happens to be installed.
        self.env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "-p xdist -p timeout"}
        self._started = []
        root.mkdir(parents=True, exist_ok=True)

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    def matrix(self, run="", rest="", *, dtypes=("fp32",)):
        """Host cells, with one suite `unit` in tests/."""
        head = HOST_MATRIX.format(dtypes=json.dumps(list(dtypes)))
        suite = '[suites.unit]\npytest = ["tests"]\n'
        self.write("test_matrix.toml", f"{head}[run]\n{textwrap.dedent(run)}\n{suite}{textwrap.dedent(rest)}")

    def load_plugins(self, *names):
        self.env["PYTEST_ADDOPTS"] += "".join(f" -p {name}" for name in names)

    def start(self, *arguments, env=None, module="gfxmatrix", **options):
        defaults = {
            "cwd": self.root,
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
        }
        process = subprocess.Popen(
            [sys.executable, "-m", module, *map(str, arguments)],
            env=self.env | (env or {}),
            text=True,
            **defaults | options,
        )
        self._started.append(process)
        return process

    def finish(self, process, timeout=_PATIENCE, input=None):
        output, _ = process.communicate(input, timeout)
        return self._finished(process.returncode, output)

    def _finished(self, code, output):
        assert "Traceback (most recent call last)" not in (output or "").partition("\n    | ")[0], output
        return Run(code, output, (self.root / "reports/latest").resolve())

    def gfxmatrix(self, *arguments, env=None):
        whole = {name: os.fspath(value) for name, value in (self.env | (env or {})).items()}
        if not warm_start.can_serve(whole):
            return self.finish(self.start(*arguments, env=env))
        return self._finished(*warm_start.run(list(map(str, arguments)), self.root, whole, _PATIENCE))

    def run(self, *arguments, env=None):
        """`gfxmatrix run`, with one worker unless the arguments or the matrix say otherwise."""
        return self.gfxmatrix("run", "--jobs=1", *arguments, env=env)

    def wait_for(self, name, timeout=120):
        give_up = time.monotonic() + timeout
        while not (self.root / name).exists():
            assert time.monotonic() < give_up, f"{name} never appeared"
            time.sleep(0.02)

    def survivors(self, patience=0):
        """The command lines of the processes that were started from here and still live."""
        give_up = time.monotonic() + patience
        while True:
            alive = [
                each.info["cmdline"]
                for each in psutil.process_iter(["environ", "cmdline"])
                if (each.info["environ"] or {}).get(_MARK) == str(self.root)
            ]
            if not alive or time.monotonic() > give_up:
                return alive
            time.sleep(0.05)

    def kill_own(self, pid, number):
        """Signal a process only if it was started from here. Returns whether it was."""
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if process.environ().get(_MARK) == str(self.root):
                process.send_signal(number)
                return True
        return False

    def close(self):
        for process in self._started:
            process.kill()
            process.wait()
