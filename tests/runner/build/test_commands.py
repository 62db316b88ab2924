"""Builds that are the project's own commands."""

import json
import os
import threading
import time
from pathlib import Path

import pytest

from gfxmatrix.build.builder import build, native_target
from gfxmatrix.build.placeholders import suite_words
from gfxmatrix.errors import ConfigError, UnavailableError
from gfxmatrix.toolchains.discovery import find_toolchain
from real_toolchains import any_hip, name_of, needs, write_files, write_matrix, write_wheel

CMAKE_PROJECT = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(p CXX)\nadd_library(k k.cpp)\n",
    "k.cpp": '#include "k.h"\n',
    "k.h": "int fine;\n",
}


def project(folder, *commands, more="", **options):
    return write_matrix(folder, f"[build]\ncommands = {json.dumps(commands)}\n{more}", **options)


def target_of(matrix, index=0):
    cell = matrix.cells[index]
    return native_target(matrix, cell, find_toolchain(matrix, cell.toolchain), matrix.variables(cell))


def built(matrix, cancel=None):
    return build(matrix, target_of(matrix), jobs=3, cancel=cancel)


def test_placeholders_stay_one_word_each(tmp_path):
    words = [
        "{source_dir}",
        "{compiler}",
        "-D={arch};{dtype}",
        "{jobs}",
        "{{arch}}",
        "${arch}",
        "{}",
        "{a,b}",
    ]
    script = 'folder=$1; shift; printf "%s\\n" "$@" > "$folder/words"'
    root = tmp_path / "my {arch} $(project)"
    matrix = project(root, ["sh", "-c", script, "sh", "{build_dir}", *words])
    compiler = str(find_toolchain(matrix, matrix.cells[0].toolchain).compiler)
    expected = [str(root), compiler, "-D=cpu;fp32", "3", "{arch}", "${arch}", "{}", "{a,b}"]
    assert (built(matrix).directory / "words").read_text().splitlines() == expected


def test_a_misspelt_placeholder(tmp_path):
    with pytest.raises(
        ConfigError, match=r"build.commands: unknown placeholder {builddir}. Did you mean 'build_dir'"
    ):
        target_of(project(tmp_path, ["make", "-C", "{builddir}"]))


def test_a_suites_placeholders(tmp_path):
    matrix = write_matrix(tmp_path, toolchains=["rocm6.5"], archs=["gfx942"])

    def filled(word, build_dir=None):
        return suite_words(matrix, matrix.cells[0], None, build_dir, [word], "suites.unit.gtest")

    assert filled("{build_dir}/{arch}_{wavefront}", Path("/b")) == ["/b/gfx942_64"]
    for word in ("{compiler}", "{build_dir}"):
        with pytest.raises(UnavailableError, match=r"ROCm 6\.5 is not installed"):
            filled(word)


@pytest.mark.parametrize(("word", "builds"), [("{arch}", 1), ("{dtype}", 2), ("{os}", 2), ("{os}{dtype}", 4)])
def test_cells_share_a_build_unless_its_commands_tell_them_apart(tmp_path, word, builds):
    more = '[matrix.axes]\nos = ["a", "b"]\n[dtypes.fp16]\nenv = { FOR_TESTS = "1" }'
    matrix = project(tmp_path, ["echo", word], more=more, dtypes=["fp16", "fp32"])
    assert len({target_of(matrix, index).folder_name for index in range(4)}) == builds


@needs("cmake")
def test_a_cmake_project_fails_at_its_first_real_error(tmp_path):
    configure = ["cmake", "-B", "{build_dir}", "-GNinja", "-DCMAKE_CXX_COMPILER={compiler}"]
    matrix = project(tmp_path, configure, ["cmake", "--build", "{build_dir}"], files=CMAKE_PROJECT)
    assert (built(matrix).directory / "libk.a").exists()
    write_files(tmp_path, {"k.h": "\nint broken = nothing;\n"})
    lines = built(matrix).error.text.splitlines()
    assert lines[0].startswith("k.h:2: error: ")
    assert lines[1:3] == ["  | int broken = nothing;", "  included from k.cpp:1"]


@pytest.mark.parametrize(
    ("command", "first_lines"),
    [
        (["sh", "-c", "echo its last words; exit 7"], "error: sh exited with 7\n  | its last words\n"),
        (["no-such-program"], "error: no-such-program: No such file or directory\n"),
        (["sleep", "60"], "error: sleep was stopped after 1 s ([run] build_timeout)\n"),
    ],
)
def test_a_failure_without_a_diagnostic(tmp_path, command, first_lines):
    more = "[run]\nbuild_timeout = 1" if "sleep" in command else ""
    result = built(project(tmp_path, command, ["touch", "went-on"], more=more))
    assert result.error.text.startswith(first_lines)
    assert not (tmp_path / "went-on").exists()


def test_cancelling_ends_the_commands_and_their_children(tmp_path):
    matrix = project(tmp_path, ["sh", "-c", "sleep 60 & echo $! > p; mv p pid; wait"])
    cancel = threading.Event()

    def cancel_once_started():
        while not (tmp_path / "pid").exists():
            time.sleep(0.01)
        cancel.set()

    threading.Thread(target=cancel_once_started, daemon=True).start()
    assert "the build was cancelled" in built(matrix, cancel).error.text
    assert not Path("/proc", (tmp_path / "pid").read_text().strip()).exists()


def test_commands_run_behind_the_launcher(tmp_path):
    like_a_container = ["env", "--ignore-environment", "PATH=/usr/bin:/bin", "INSIDE=yes"]
    more = f'[toolchains.host]\nlauncher = {like_a_container}\nenv = {{ OWN = "too" }}'
    assert built(project(tmp_path, ["sh", "-c", "echo $INSIDE $OWN > seen"], more=more)).ok
    assert (tmp_path / "seen").read_text() == "yes too\n"


def test_the_newest_wheel_is_installed_beside_those_in_use(tmp_path):
    matrix = project(tmp_path, ["true"], more='install = "dist/*.whl"')
    old = write_wheel(tmp_path / "dist", "lib", "9.0", {"lib.py": "old"})
    os.utime(old, (0, 0))
    first = built(matrix).python_path
    write_wheel(tmp_path / "dist", "lib", "1.0", {"lib-1.0.data/platlib/lib.py": "new"})
    second = built(matrix).python_path
    assert ((first / "lib.py").read_text(), (second / "lib.py").read_text()) == ("old", "new")
    os.utime(first, (0, 0))
    assert built(matrix).python_path == second
    assert not first.exists()


@pytest.mark.parametrize(
    ("files", "said"), [({}, "made nothing that matches"), ({"x.whl": "?"}, "not a wheel")]
)
def test_no_wheel_is_a_build_failure(tmp_path, files, said):
    assert said in built(project(tmp_path, ["true"], more='install = "*.whl"', files=files)).error.text


@needs("cmake")
@pytest.mark.parametrize("generator", ["Ninja", pytest.param("Unix Makefiles", marks=needs("make"))])
def test_cmake_notices_a_header_that_only_device_code_reads(tmp_path, generator):
    flags = "-x hip -nogpuinc -nogpulib --offload-arch={arch}"
    configure = ["cmake", "-B{build_dir}", f"-G{generator}", "-DCMAKE_CXX_COMPILER={compiler}"]
    files = {
        "CMakeLists.txt": CMAKE_PROJECT["CMakeLists.txt"] + "target_compile_options(k PRIVATE SHELL:${HIP})",
        "k.cpp": '#ifdef __HIP_DEVICE_COMPILE__\n#include "my k.h"\n#endif\n',
        "my k.h": "",
    }
    commands = [*configure, f"-DHIP={flags}"], ["cmake", "--build", "{build_dir}"]
    axes = {"toolchains": [name_of(any_hip())], "archs": ["gfx90a"]}
    matrix = project(tmp_path / "a space", *commands, files=files, **axes)
    assert built(matrix).ok
    assert "Building" not in built(matrix).log.read_text()
    write_files(matrix.root, {"my k.h": "#error changed\n"})
    assert built(matrix).error.where == "my k.h:1"


def test_an_error_in_a_librarys_header_leads_to_the_projects_line_and_is_one_in_every_release(tmp_path):
    errors = []
    for release in (1, 2):
        headers = {f"{n}.h": f'#include "{n + 1}.h"\n' for n in range(6)} | {
            "6.h": "\n" * release + "#error no"
        }
        write_files(tmp_path / f"release {release}", headers)
        command = ["{compiler}", f"-I{tmp_path}/release {release}", "-c", "k.cpp"]
        errors.append(built(project(tmp_path / "own", command, files={"k.cpp": "\n#include <0.h>"})).error)
    assert errors[0].where == f"{tmp_path}/release 1/6.h:2"
    steps = [f"included from {place}" for place in ("5.h:1", "4.h:1", "3.h:1", "k.cpp:2")]
    assert errors[0].text.splitlines()[2] == f"  {', '.join([*steps[:3], '...', steps[3]])}"
    assert errors[0].key == errors[1].key
