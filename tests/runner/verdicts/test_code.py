"""When two runs are of the same code."""

import os
import shutil

import pytest

from gfxmatrix.provenance.code import UnidentifiedCode, identify_code
from projects import Project
from repositories import commit, git


@pytest.fixture
def checkout(project, tmp_path):
    library = Project(tmp_path / "library")
    library.write("lib.h", "1")
    commit(library)
    project.write("a.py", "1")
    project.write("golden.bin", "\0")
    commit(project)
    git(project, "-c", "protocol.file.allow=always", "submodule", "add", library.root, "library")
    git(project, "config", "diff.ignoreSubmodules", "all")
    project.head = commit(project)
    return project


@pytest.mark.parametrize("name", ["a.py", "golden.bin", "new.hip", "library/lib.h", "library/new.h"])
def test_each_edit_gives_other_code_and_its_undoing_the_same(checkout, name):
    codes = [identify_code(checkout.root)]
    for text in ("2", "3", "2"):
        checkout.write(name, text)
        codes.append(identify_code(checkout.root))
    assert codes[0] == checkout.head
    assert (len(set(codes)), codes[1]) == (3, codes[3])


def test_what_tools_leave_behind_is_not_code(checkout):
    for name in ("out.log", "library/out.log", "build/CMakeCache.txt", "build/sub/probe.cpp"):
        checkout.write(name, "")
    assert identify_code(checkout.root) == checkout.head


def test_outside_git_the_sources_count_wherever_they_lie(project, tmp_path):
    project.write("k/a.hip", "1")
    before = identify_code(project.root)
    copy = shutil.copytree(project.root, tmp_path / "copy", copy_function=shutil.copy)
    project.write("k/a.hip", "2")
    assert identify_code(copy) == before != identify_code(project.root)


def test_a_folder_that_git_ignores_is_not_taken_for_its_commit(checkout):
    before = identify_code(checkout.write("reports/trial/a.py", "1").parent)
    assert identify_code(checkout.write("reports/trial/a.py", "2").parent) != before


def test_another_users_checkout_is_not_identified(checkout, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    with pytest.raises(UnidentifiedCode, match=r"safe\.directory"):
        identify_code(checkout.root)
