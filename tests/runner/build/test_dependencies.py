"""A build that needs another project's."""

import json

import pytest

from gfxmatrix.build.builder import build, native_target
from gfxmatrix.errors import ConfigError
from gfxmatrix.toolchains.discovery import find_toolchain
from real_toolchains import any_hip, name_of, needs, write_files, write_matrix

HEAD = "cmake_minimum_required(VERSION 3.21)\n"
FILES = {
    "base/CMakeLists.txt": f"{HEAD}project(base NONE)\n"
    "install(FILES value.txt base-config.cmake DESTINATION .)",
    "base/base-config.cmake": "file(READ ${CMAKE_CURRENT_LIST_DIR}/value.txt VALUE)",
    "base/value.txt": "one",
    "top/CMakeLists.txt": f"{HEAD}project(top NONE)\nfind_package(base REQUIRED)\n"
    "file(WRITE ${CMAKE_BINARY_DIR}/seen ${VALUE})",
}
SETTINGS = """
[suites.seen]
command = ["grep", "one", "{build_dir}/seen"]
[build]
commands = [["cmake", "-S", ".", "-B", "{build_dir}", "-DCMAKE_PREFIX_PATH={prefix_path}"]]
[build.dependencies.base]
source = "../base"
"""


def built(matrix, cell=0):
    cell = matrix.cells[cell]
    return build(matrix, native_target(matrix, cell, find_toolchain(matrix, cell.toolchain), {}), jobs=1)


@needs("cmake")
def test_it_is_built_once_for_a_toolchain_until_its_sources_change(tmp_path):
    write_files(tmp_path, FILES)
    matrix = write_matrix(
        tmp_path / "top", SETTINGS, toolchains=[name_of(any_hip())], archs=["gfx90a", "gfx1030"]
    )
    first = built(matrix)
    (log,) = matrix.root.glob(".gfxmatrix/build/base-*.log")
    log.unlink()
    second = built(matrix, 1)
    assert (first.error, second.dependencies, log.exists()) == (None, first.dependencies, False)
    assert (second.directory / "seen").read_text() == "one"

    (tmp_path / "base/value.txt").write_text("two")
    third = built(matrix)
    assert (third.directory / "seen").read_text() == "two"
    assert third.dependencies[0].digest != first.dependencies[0].digest


@needs("cmake")
def test_the_result_records_it_and_another_copy_is_not_taken_for_it(project):
    write_files(project.root, FILES)
    write_matrix(project.root / "top", SETTINGS)
    run = project.gfxmatrix("run", "--config=top/test_matrix.toml", "--reports=out")
    (record,) = json.loads((project.root / "out/host-cpu-fp32/result.json").read_text())["builds"]
    (used,) = record["dependencies"]
    assert (run.code, used["name"], used["source"], len(used["digest"])) == (0, "base", "../base", 12)

    other_first = SETTINGS.replace("={prefix_path}", "={source_dir}/../base;{prefix_path}")
    assert (
        "and not the one built from ../base"
        in built(write_matrix(project.root / "top", other_first)).error.text
    )


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ('source = "gone"', "there is no folder gone"),
        (
            'source = "."\ncommands = [["sh", "-c", "echo a.h:3:1: error: broken; exit 1"]]',
            "a.h:3: error: broken",
        ),
        ('source = "."\ncommands = [["true"]]', "installed nothing in {install_dir}"),
    ],
)
def test_its_failure_is_named_as_its_own(tmp_path, table, said):
    settings = f'[build]\ncommands = [["ls", "{{base_dir}}"]]\n[build.dependencies.base]\n{table}'
    result = built(write_matrix(tmp_path, settings))
    assert said in result.error.text
    assert "with the dependency base" in result.error.text
    assert result.log.is_file()


def test_one_that_no_command_uses_is_refused(tmp_path):
    with pytest.raises(ConfigError, match="no command uses it"):
        built(
            write_matrix(tmp_path, '[build]\ncommands = [["true"]]\n[build.dependencies.base]\nsource = "."')
        )
