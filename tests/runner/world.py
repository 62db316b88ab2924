"""A project whose tests fail, skip, crash or interrupt the run on request, and log what they really did."""

import json
import os

TESTS = {"a1": "test_a.py", "a2": "test_a.py", "b1": "test_b.py", "b2": "test_b.py"}

_LIBRARY = """
import json, os, signal, time, pytest
VERSION, BROKEN = {version}, {broken!r}

def mood(name):
    return json.load(open("moods.json")).get(name)

def log(name, what):
    with open("truth.log", "a") as file:
        file.write(f"{{name}} {{what}}\\n")

def load(file):
    if what := mood(file):
        log(file, "failed")
        os.abort() if what == "crash" else __import__("nowhere")
    log(file, "passed")

def act(name):
    what = "fail" if name in BROKEN else mood(name)
    if what == "interrupt":
        os.kill(mood("runner"), signal.SIGTERM)
        time.sleep(60)
    log(name, {{"fail": "failed", "skip": "skipped", None: "passed"}}[what])
    if what == "skip":
        pytest.skip("not today")
    assert what is None
"""


class World:
    def __init__(self, project, command):
        self.project = project
        self.command = command
        self.version = 0
        project.matrix()
        project.write("pytest.ini", "[pytest]\npythonpath = .")
        for file in set(TESTS.values()):
            tests = "".join(f"def test_{n}(): lib.act({n!r})\n" for n, home in TESTS.items() if home == file)
            project.write(f"tests/{file}", f"import lib\nlib.load({file!r})\n{tests}")
        self.edit()

    def edit(self, *broken):
        """A new state of the code, in which these tests fail."""
        self.version += 1
        self.project.write("lib.py", _LIBRARY.format(version=self.version, broken=broken))

    def run(self, *arguments, **moods):
        """`moods` hold for this run, and are no part of the code. `a` and `b` stand for the files."""
        named = {f"test_{name}.py" if name in "ab" else name: mood for name, mood in moods.items()}
        self.project.write("moods.json", json.dumps(named | {"runner": os.getpid()}))
        log = self.project.write("truth.log", "")
        code, self.output = self.command("run", "--jobs=1", *arguments)
        self.truth = [tuple(line.split()) for line in log.read_text().splitlines()]
        return code

    def report(self, *arguments):
        code, self.output = self.command("report", *arguments)
        return code

    @property
    def started(self):
        return [name for name, _ in self.truth if name in TESTS]

    def outcomes(self, folder):
        (file,) = (self.project.root / folder).glob("*/result.json")
        tests = json.loads(file.read_bytes())["tests"]
        return {test["id"].rpartition("::test_")[2]: test["outcome"] for test in tests}
