import shutil
import subprocess

import pytest

from gfxmatrix.build.diagnostics import first_error, last_words
from real_toolchains import any_hip, needs

TEMPLATE_ERROR = {
    "inner.h": "#define LOAD(x) (x).missing()\ntemplate <class T> int deep(T t) { return LOAD(t); }\n",
    "outer.h": '#include "inner.h"\n',
    "my file.cpp": '#include "outer.h"\nint f() { return deep(1); }\n',
}


def error_of(folder, files, *argv):
    for name, text in files.items():
        (folder / name).write_text(text)
    done = subprocess.run(argv, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode
    return first_error(done.stdout.splitlines())


def test_gcc_gives_the_macro_template_and_include_chain(tmp_path):
    found = error_of(tmp_path, TEMPLATE_ERROR, "g++", "-fdiagnostics-color=always", "-c", "my file.cpp")
    assert found.where == "inner.h:1"
    assert "request for member" in found.message
    assert found.chain == (
        "macro LOAD used at inner.h:2",
        "instantiated at my file.cpp:2 (T = int)",
        "included from outer.h:1",
        "included from my file.cpp:1",
    )


def test_clang_gives_the_macro_template_and_include_chain(tmp_path):
    found = error_of(tmp_path, TEMPLATE_ERROR, any_hip().compiler, "-c", "my file.cpp")
    assert found.where == "inner.h:2"
    assert found.source.endswith("{ return LOAD(t); }")
    assert found.chain == (
        "macro LOAD at inner.h:1",
        "instantiated at my file.cpp:2 (deep<int>)",
        "included from outer.h:1",
        "included from my file.cpp:1",
    )


@pytest.mark.parametrize("compiler", ["g++", "clang"])
def test_a_wrapped_message_reads_like_a_whole_one_and_names_the_type_that_fails(tmp_path, compiler):
    source = """template <class T> T widen(T mask) {
    static_assert(sizeof(T) < 8, "a mask must not have 64 bits, whatever the width of the wavefront");
    return mask;
}
template <class... T> void all() { (widen(T{}), ...); }
int main() { all<int, long>(); }
"""
    command = [
        any_hip().compiler if compiler == "clang" else compiler,
        "-std=c++17",
        "-fsyntax-only",
        "a.cpp",
    ]
    whole = error_of(tmp_path, {"a.cpp": source}, *command)
    wrapped = error_of(tmp_path, {}, *command, "-fmessage-length=50")
    assert whole.message.endswith("whatever the width of the wavefront")
    assert (wrapped.where, wrapped.message) == ("a.cpp:2", whole.message)
    assert whole.chain[0].endswith(("(widen<long>)", "(T = long int)"))
    assert compiler == "g++" or wrapped.chain == whole.chain


def test_without_a_known_error_the_last_words_are_not_makes():
    assert last_words(["cc -c a.c", "the licence has expired", "make[1]: *** [a] Error 1", ""]).endswith(
        "expired"
    )


@needs("nvcc")
def test_nvcc(tmp_path):
    found = error_of(tmp_path, TEMPLATE_ERROR, "nvcc", "-x", "cu", "-c", "my file.cpp")
    assert (found.where, found.chain) == ("inner.h:2", ("instantiated at my file.cpp:2 (T=int)",))
    assert found.message.startswith("expression must have class type")


@pytest.mark.parametrize(
    ("source", "flags", "where", "message"),
    [
        ("int g();\nint main() { return g(); }", [], "a.cpp", "undefined reference to `g()'"),
        ("int g();\nint main() { return g(); }", ["-g"], "a.cpp:2", "undefined reference to `g()'"),
        ("int main() {}", ["-lnowhere"], "", "cannot find -lnowhere"),
        ("int main() {}", ["--no-such-flag"], "", "unrecognized command-line option"),
        ('int main() {\n asm("bogus_op 1"); }', [], "a.cpp:2", "bogus_op"),
        ('\n\n#include "gone.h"', [], "a.cpp:3", "gone.h: No such file"),
        ('#warning "x.cpp:9: error: not me"\nint main() { return y; }', [], "a.cpp:2", "was not declared"),
    ],
)
def test_gcc_and_its_assembler_and_linker(tmp_path, source, flags, where, message):
    found = error_of(tmp_path, {"a.cpp": source}, "g++", "a.cpp", *flags)
    assert found.where.removeprefix(f"{tmp_path}/") == where
    assert message in found.message


def test_lld_names_the_caller_of_a_missing_symbol(tmp_path):
    source = {"a.cpp": "int g();\nint main() { return g(); }"}
    found = error_of(tmp_path, source, any_hip().compiler, "-fuse-ld=lld", "-g", "a.cpp")
    assert (found.where, found.message) == ("a.cpp:2", "undefined symbol: g()")


@needs("cmake")
def test_cmake(tmp_path):
    files = {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(x NONE)\ninclude(hip.cmake)\n",
        "hip.cmake": f'message(FATAL_ERROR "Unexpected platform:\n{" very" * 20} odd")',
    }
    found = error_of(tmp_path, files, "cmake", "-B", "out")
    assert (found.where, found.chain) == ("hip.cmake:1", ("called from CMakeLists.txt:3",))
    assert found.message == f"Unexpected platform:{' very' * 20} odd"


@needs("cmake")
def test_cmakes_trial_compilation(tmp_path):
    files = {"CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(x C)\n"}
    found = error_of(tmp_path, files, "cmake", "-B", "out", "-DCMAKE_C_FLAGS=-lnowhere")
    assert found.message.startswith("cannot find -lnowhere")


@needs("make")
def test_the_cause_is_found_in_100000_lines_of_make_output(tmp_path):
    (tmp_path / "noise").write_text("k.h:1:1: warning: unused error_code\n-- Error_test ok\n" * 25000)
    makefile = "all:\n\t@cat noise\n\t-@false\n\t-g++ -Werror=all -c a.cpp\n\t@cat noise\n\tg++ -c b.cpp\n"
    files = {"Makefile": makefile, "a.cpp": "\nint x = first;", "b.cpp": "int x = second;"}
    found = error_of(tmp_path, files, shutil.which("make"))
    assert found.where == "a.cpp:2"
    assert "first" in found.message


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("ninja: error: 'a.cpp', needed by 'a.o', missing", "'a.cpp', needed by 'a.o', missing"),
        ("make: *** No rule to make target 'x'.  Stop.", "No rule to make target 'x'.  Stop."),
        ("sh: 1: hipcc: not found\nmake: *** [Makefile:2: all] Error 127", "sh: 1: hipcc: not found"),
        ("ptxas /tmp/t.ptx, line 21; error   : Unknown modifier '.op'", "ptxas: Unknown modifier '.op'"),
        ("nvcc fatal   : Unsupported gpu architecture 'sm_11'", "Unsupported gpu architecture 'sm_11'"),
        (
            "a.cpp:2:9: Fehler: »y« wurde nicht deklariert\nmake: *** [all] Fehler 1",
            "»y« wurde nicht deklariert",
        ),
        ("a.cpp:2:9: фатальная ошибка: b.h: Нет такого файла", "b.h: Нет такого файла"),
        ("a.cpp:2:9: erreur fatale\xa0: b.h : Aucun fichier", "b.h : Aucun fichier"),
        ("a.cpp:2:9: 致命错误\uff1ab.h", "b.h"),
        ("clang-14: error: invalid target ID 'gfx1'\nmake: *** [a] Ошибка 1", "invalid target ID 'gfx1'"),
        (
            "error: local memory (9) exceeds limit (8)\nmake: *** [a] Error 2",
            "local memory (9) exceeds limit (8)",
        ),
        ("a.cpp:1:1: error: no gutter\n      int x = y;\n              ^", "no gutter"),
        ("hipcc: c.so: version `V2' not found (by x)", "hipcc: c.so: version `V2' not found (by x)"),
        ("ERROR: Failed building wheel\n      a.cpp:1:1: error: indented by pip", "indented by pip"),
    ],
)
def test_errors_of_the_tools_around_a_compiler(output, message):
    assert first_error(output.splitlines()).message == message


def test_a_compilers_crash_names_the_pass_and_the_kernel():
    output = """[3/7] compile src/k.hip
Stack dump:
3.\tRunning pass 'CallGraph Pass Manager' on module 'src/k.hip'.
4.\tRunning pass 'Machine Copy Propagation Pass' on function '@_Z7combineIiEvv'
clang++: error: unable to execute command: Segmentation fault"""
    found = first_error(output.splitlines())
    assert (found.where, found.source) == ("src/k.hip", "_Z7combineIiEvv")
    assert found.message == "the compiler crashed in its pass 'Machine Copy Propagation Pass'"


def test_output_without_an_error():
    assert first_error(["[1/2] compile error.cpp", "a.cpp:1:1: warning: error is unused"]) is None
