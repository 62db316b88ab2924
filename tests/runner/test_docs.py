"""The manual is short, its examples load, and its links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import tomllib

from gfxmatrix.matrix.load import load_matrix
from schemas import schema_errors

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
EXAMPLES = [
    pytest.param(block, id=f"{page.name}-{number}")
    for page in PAGES
    for number, block in enumerate(re.findall(r"(?ms)^```toml\n(.*?)^```", page.read_text()))
]
AXES = """
[matrix]
toolchains = ["rocm5.7", "rocm6.4", "rocm6.5", "rocm7.0", "rocm7.2", "cuda13.0", "host"]
archs = ["gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1101", "gfx1201", "sm_90", "cpu"]
dtypes = ["fp16", "bf16", "fp32", "fp64", "tf32", "complex64", "complex128", "int8", "int32", "int64"]
"""


@pytest.mark.parametrize("example", EXAMPLES)
def test_each_matrix_example_loads(project, example):
    given = tomllib.loads(example)
    suites = given.get("suites", {})
    for suite in suites.values():
        for path in suite.get("pytest", ()):
            (project.root / path).mkdir(parents=True, exist_ok=True)
    if "toolchains" not in given.get("matrix", {}):
        example = AXES + example
    if "matrix" not in given or not suites:
        example += "".join(
            f'\n[suites.{name}]\npytest = ["."]' for name in ("sparse", "primitives") if name not in suites
        )
    assert load_matrix(project.write("test_matrix.toml", example)).cells
    assert schema_errors(example) == {}


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: str(page.relative_to(ROOT))
)
def test_links_lead_somewhere(page):
    text = re.sub(r"(?ms)^```.*?^```|`[^`\n]*`", "", page.read_text())
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_each_nox_session_that_is_named_exists():
    listing = subprocess.check_output([sys.executable, "-m", "nox", "-l"], cwd=ROOT, text=True)
    sessions = set(re.findall(r"(?m)^[*-] (\S+)", listing))
    named = {name for page in PAGES for name in re.findall(r"nox -s ([a-z][\w-]+)", page.read_text())}
    assert named - sessions == set()


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\((docs/[\w/-]+\.md)", PAGES[0].read_text()))
    assert listed == {str(page.relative_to(ROOT)) for page in PAGES[1:]}


def test_each_page_that_the_code_names_exists():
    patterns = ("*.toml", "examples/*/*.toml", "runner/**/*.py", "runner/**/*.h", "runner/**/templates/*")
    texts = [file.read_text() for pattern in patterns for file in ROOT.glob(pattern)]
    named = {name for text in texts for name in re.findall(r"\bdocs/[\w/-]+\.md", text)}
    assert named
    assert {name for name in named if not (ROOT / name).exists()} == set()


def test_the_manual_stays_short():
    assert len(PAGES) <= 27
    assert sum(len(page.read_text().split()) for page in PAGES) <= 23_000


def test_the_changelog_begins_with_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert re.findall(r"(?m)^## (.+)", (ROOT / "CHANGELOG.md").read_text())[0] == version
