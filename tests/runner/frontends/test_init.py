import sys

import pytest

from fake_gpus import fake_amd_gpus, fake_nvidia_gpus, fake_toolchains
from gfxmatrix.frontends.starter.existing_tests import existing_tests
from gfxmatrix.matrix.load import load_matrix
from real_toolchains import write_program


@pytest.fixture(autouse=True)
def no_gpus(project, tmp_path):
    project.env |= fake_amd_gpus(tmp_path, []) | fake_nvidia_gpus(tmp_path, []) | fake_toolchains(tmp_path)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_a_new_project_passes_without_torch(project):
    assert project.gfxmatrix("init").code == 0
    run = project.finish(project.start("-s", "rocm70-fp16", module="nox"))
    assert (run.code, run.cells()) == (0, ["rocm70-gfx1100-fp16", "rocm70-gfx942-fp16"]), run.output
    for cell in run.cells():
        assert (run.result(cell)["ran_on"], list(run.outcomes(cell).values())) == ("emulator", ["passed"] * 4)


def test_an_adopted_suite_runs_unchanged_and_its_files_are_kept(project):
    project.write("my tests/test_old.py", "def test_old(): pass")
    project.write("noxfile.py", "# ours")
    before = contents(project.root)
    said = project.gfxmatrix("init").output
    assert "kept  noxfile.py" in said
    assert "    register_sessions()" in said
    after = contents(project.root)
    assert (after.items() >= before.items(), after.keys() - before) == (
        True,
        {"test_matrix.toml", "test_matrix.schema.json", ".gitignore"},
    )
    run = project.run()
    assert (run.code, run.outcomes("host-cpu-other")) == (0, {"test_old": "passed"})


@pytest.mark.parametrize("taken", ["test_matrix.toml", "kernels/row_sums.hip", "tests"])
def test_nothing_is_written_if_a_needed_file_exists(project, taken):
    project.write(taken, "ours")
    run = project.gfxmatrix("init")
    assert (run.code, contents(project.root)) == (2, {taken: "ours"})
    assert f"{taken} exists" in run.output


def test_this_machines_gpus_get_cells(project, tmp_path):
    project.env |= fake_amd_gpus(tmp_path, ["gfx90a", "gfx90a"]) | fake_nvidia_gpus(tmp_path, ["sm_90"])
    project.write('a "b"/checks/check_it.py', "")
    assert (
        "Next: cd 'a \"b\"' && gfxmatrix run"
        in project.gfxmatrix("init", 'a "b"', "--adopt", 'a "b"/checks').output
    )
    matrix = load_matrix(project.root / 'a "b"/test_matrix.toml')
    assert [cell.name for cell in matrix.cells] == ["rocm64-gfx90a-other", "cuda130-sm90-other"]
    assert matrix.suites["tests"].pytest == ("checks",)


def test_an_adopted_suite_gets_the_rocm_that_its_torch_brings(project, tmp_path):
    project.env |= fake_amd_gpus(tmp_path, ["gfx942"])
    (tmp_path / "python/torch/version.py").write_text("__version__ = '2.9.0+rocm6.3'\nhip = '6.3.42131'")
    project.write("tests/test_old.py", "def test_old(): pass")
    project.gfxmatrix("init")
    run = project.run()
    assert (run.code, run.cells(), run.result()["ran_on"]) == (0, ["rocm63-gfx942-other"], "device")


def test_a_named_python_brings_its_own_torch(project, tmp_path):
    project.env |= fake_amd_gpus(tmp_path, ["gfx942"])
    project.write("site/torch/__init__.py", "")
    project.write("site/torch/version.py", "__version__ = '2.9.0+rocm6.2'\nhip = '6.2.1'")
    write_program(
        project.root / "env/python", f'PYTHONPATH="{project.root}/site" exec "{sys.executable}" "$@"'
    )
    project.write("ops/tests/test_old.py", "")
    assert project.gfxmatrix("init", "ops", "--python=env/python").code == 0
    matrix = load_matrix(project.root / "ops/test_matrix.toml")
    (cell,) = matrix.cells
    assert (cell.toolchain.name, matrix.toolchain_settings(cell.toolchain).python) == (
        "rocm6.2",
        "./../env/python",
    )


def test_the_example_can_be_had_beside_existing_tests(project):
    project.write("tests/test_old.py", "")
    project.gfxmatrix("init", "--example")
    assert load_matrix(project.root / "test_matrix.toml").build.sources == ("kernels/**/*.hip",)


@pytest.mark.parametrize(
    ("files", "suite"),
    [
        ({"tests/unit/test_a.py": "", "examples/test_b.py": ""}, ["tests"]),
        ({"src/pkg/a_test.py": "", "test_b.py": "", "docs/conf.py": ""}, ["src", "test_b.py"]),
        ({"pyproject.toml": "[tool.pytest.ini_options]\ntestpaths = ['a']", "tests/test_a.py": ""}, []),
        ({"env/pyvenv.cfg": "", "env/lib/test_a.py": "", ".tox/test_a.py": "", "tests/data.txt": ""}, None),
    ],
)
def test_where_an_existing_suite_is_looked_for(project, files, suite):
    for name, text in files.items():
        project.write(name, text)
    assert existing_tests(project.root) == suite
