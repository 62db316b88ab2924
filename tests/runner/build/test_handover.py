"""A build made in one checkout and used in another."""

import ctypes
import json
import subprocess
from pathlib import Path

import pytest

from gfxmatrix.backends.emulator import emulator_target
from gfxmatrix.build.builder import native_target
from gfxmatrix.build.handover import import_build
from gfxmatrix.errors import UsageError
from gfxmatrix.matrix.load import load_matrix
from gfxmatrix.toolchains.discovery import find_toolchain
from real_toolchains import needs, write_files, write_matrix

SOURCES = {"k.hip": '#include "k.h"\nextern "C" int answer() { return ANSWER; }', "k.h": "#define ANSWER 42"}
CMAKE_LISTS = """cmake_minimum_required(VERSION 3.20)
project(p NONE)
enable_testing()
file(COPY check DESTINATION . FILE_PERMISSIONS OWNER_READ OWNER_EXECUTE)
add_test(NAME check COMMAND ${CMAKE_BINARY_DIR}/check ${CMAKE_SOURCE_DIR}/CMakeLists.txt)
"""


def git(folder, *words):
    subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@t", *words], cwd=folder, check=True)


@pytest.fixture
def hand_over(tmp_path, build_command):
    """Builds in one checkout, which then goes away, and gives a clone of it."""

    def export(settings, files):
        write_matrix(tmp_path / "builder", settings, files=files)
        for words in (
            ["init", "-q"],
            ["add", "."],
            ["commit", "-qm", "."],
            ["clone", "-q", ".", "../tester"],
        ):
            git(tmp_path / "builder", *words)
        assert build_command("-c", "builder/test_matrix.toml", "--export", "artifact").exit_code == 0
        (tmp_path / "builder").rename(tmp_path / "gone")
        return tmp_path / "tester"

    return export


def imported(checkout):
    matrix = load_matrix(checkout / "test_matrix.toml")
    cell = matrix.cells[0]
    target = emulator_target(matrix, cell, {}) or native_target(
        matrix, cell, find_toolchain(matrix, cell.toolchain), {}
    )
    return import_build(matrix, target, checkout.parent / "artifact")


def test_a_library_is_used_without_compiling(hand_over):
    tester = hand_over('[build]\nsources = ["*.hip"]', SOURCES)
    assert ctypes.CDLL(str(imported(tester).library)).answer() == 42
    assert not (tester / ".gfxmatrix/build").exists()


def test_whatever_would_build_otherwise_is_refused(hand_over, tmp_path):
    tester = hand_over('[build]\nsources = ["*.hip"]', SOURCES)
    settings = (tester / "test_matrix.toml").read_text()
    changes = [
        ({"k.h": "#define ANSWER 43"}, "the source files differ"),
        ({"more.hip": ""}, "the list of source files differs"),
        ({"test_matrix.toml": settings + 'flags = ["-DX"]'}, r"\[build\] or"),
    ]
    for files, said in changes:
        write_files(tester, files)
        with pytest.raises(UsageError, match=said):
            imported(tester)
        git(tester, "stash", "-qu")

    (archive,) = (tmp_path / "artifact").glob("*.tar")
    archive.write_bytes(archive.read_bytes()[:-1])
    with pytest.raises(UsageError, match="missing or damaged"):
        imported(tester)
    git(tester, "commit", "-qm", "later", "--allow-empty")
    with pytest.raises(UsageError, match="it is of commit"):
        imported(tester)
    archive.with_suffix(".json").write_text("{")
    with pytest.raises(UsageError, match="is not a build's manifest"):
        imported(tester)
    archive.with_suffix(".json").unlink()
    with pytest.raises(UsageError, match="holds no build of the emulator at wave32"):
        imported(tester)


@needs("cmake")
def test_a_ctest_folder_works_in_its_new_place(hand_over):
    files = {"CMakeLists.txt": CMAKE_LISTS, "check": '#!/bin/sh\ntest -f "$1"\n'}
    tester = hand_over('[build]\ncommands = [["cmake", "-B", "{build_dir}"]]', files)
    done = subprocess.run(["ctest"], cwd=imported(tester).directory, capture_output=True, text=True)
    assert "100% tests passed, 0 tests failed out of 1" in done.stdout
    write_files(tester, {"check": "changed"})
    with pytest.raises(UsageError, match="the source files differ"):
        imported(tester)


ANSWERS = {
    "lib.c": 'extern "C" int answer() { return 42; }',
    "old.c": 'extern "C" int answer() { return 7; }',
    "linked.c": 'extern "C" int answer(); int main() { return answer(); }',
    "opens.c": '#include <dlfcn.h>\nint main() { return ((int (*)())dlsym(dlopen(LIB, 2), "answer"))(); }',
}


def commands(*lines):
    shared = "g++ -shared -fPIC lib.c -o {build_dir}/libanswer.so"
    return f"[build]\ncommands = {json.dumps([['sh', '-c', line] for line in (shared, *lines)])}"


def leave_an_older_build(tmp_path):
    """Where the exported one was made."""
    (manifest,) = (tmp_path / "artifact").glob("*.json")
    (folder := Path(json.loads(manifest.read_text())["directory"])).mkdir(parents=True)
    subprocess.run(
        ["g++", "-shared", "-fPIC", tmp_path / "gone/old.c", "-o", folder / "libanswer.so"], check=True
    )
    return folder


def test_programs_load_the_exported_library_and_no_other(hand_over, tmp_path):
    ways = {
        "by_rpath": "g++ linked.c -L{build_dir} -lanswer -Wl,-rpath,{build_dir} -o {build_dir}/by_rpath",
        "by_origin": "g++ linked.c -L{build_dir} -lanswer -Wl,-rpath,'$ORIGIN' -o {build_dir}/by_origin",
        "by_path": "g++ linked.c {build_dir}/libanswer.so -o {build_dir}/by_path",
        "by_link": "ln -s {build_dir}/by_path {build_dir}/by_link",
        "by_script": "cd {build_dir}; printf '#!/bin/sh\\n{build_dir}/by_path' > by_script; chmod +x *",
    }
    tester = hand_over(commands(*ways.values()), ANSWERS)
    env = {"LD_LIBRARY_PATH": str(leave_an_older_build(tmp_path))}
    directory = imported(tester).directory
    assert {way: subprocess.run([directory / way], env=env).returncode for way in ways} == dict.fromkeys(
        ways, 42
    )


def test_a_path_that_is_compiled_in_may_not_lead_to_another_build(hand_over, tmp_path):
    opens = """g++ opens.c '-DLIB="{build_dir}/libanswer.so"' -ldl -o {build_dir}/opens"""
    tester = hand_over(commands(opens), ANSWERS)
    imported(tester)
    leave_an_older_build(tmp_path)
    with pytest.raises(UsageError, match=r"libanswer.so by its full path, and another build's is there"):
        imported(tester)


def test_a_library_outside_the_build_folder_is_not_left_behind(hand_over):
    linked = "g++ linked.c -L. -lanswer -Wl,-rpath,{source_dir} -o {build_dir}/linked"
    with pytest.raises(UsageError, match=r"linked loads .*/libanswer.so, which an export would leave behind"):
        hand_over(commands("mv {build_dir}/libanswer.so .", linked), ANSWERS)
