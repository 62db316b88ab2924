import pytest
from filelock import FileLock

from foreign.googletest_runs import FIXTURES, GOOGLETEST, build_with_googletest
from real_toolchains import gfxmatrix, write_matrix

SAMPLES = f"""
[build]
commands = [
    ["cmake", "-S", "{GOOGLETEST}", "-B", "{{build_dir}}", "-GNinja", "-DCMAKE_CXX_COMPILER={{compiler}}",
     "-DBUILD_GMOCK=OFF", "-Dgtest_build_samples=ON"],
    ["cmake", "--build", "{{build_dir}}"],
]
[suites.samples]
gtest = ["{{build_dir}}/googletest/sample*_unittest"]
"""


@pytest.fixture(scope="session")
def samples(tmp_path_factory, worker_id):
    """A project that builds GoogleTest and its samples, once for all of xdist's workers."""
    if not GOOGLETEST.is_dir():
        pytest.skip("needs GoogleTest's source: apt-get install googletest cmake")
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "samples"
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "cases").exists():
            write_matrix(folder, SAMPLES)
            done = gfxmatrix(folder, "build")
            assert done.returncode == 0, done.stdout
            build_with_googletest(FIXTURES / "cases.cpp", folder, folder / "cases")
    return folder


@pytest.fixture
def cases(samples, tmp_path):
    """fixtures/cases.cpp, as `cases` in the test's folder."""
    (tmp_path / "cases").symlink_to(samples / "cases")
    return tmp_path / "cases"
