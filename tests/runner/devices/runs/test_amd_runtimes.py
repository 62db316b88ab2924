"""How AMD's runtime ends a process, and which copy of it a process gets."""

import subprocess

from real_toolchains import write_files, write_program

FAULT = "Memory access fault by GPU node-2 (Agent handle: 0x5d0) on address 0x1000. Reason: Page not present."
RULE = '[[rules]]\nmatch = { test = "*expected*" }\naction = "xfail"\nreason = "overruns"\n'


def test_an_xfail_rule_covers_a_crash_that_is_the_tests_own(project, host):
    host.has("gfx90a")
    host.matrix("gfx90a:xnack+", run=f"env = {{ HSA_XNACK = 1 }}\n{RULE}")
    host.tests(f"""
        def fault():
            os.write(2, b"{FAULT}\\n")
            os.abort()
        def test_fault(): fault()
        def test_expected_fault(): fault()
        def test_expected_exit(): os._exit(1)
        def test_expected_but_killed(): os.kill(os.getpid(), 9)
        def test_next(): ...
    """)
    run = project.run()
    assert list(run.outcomes().values()) == ["crashed", "xfailed", "xfailed", "crashed", "passed"]
    assert FAULT in run.tests()["test_fault"]["message"]
    expected = run.tests()["test_expected_fault"]
    assert (expected["rule"], expected["message"][:27]) == ("rules[0]", "overruns (killed by SIGABRT")
    assert run.result()["gpus"][0]["arch"] == "gfx90a:sramecc+:xnack+"


# As its wheel does: the file has no version in its name, and the same soname as the system's.
TORCH = "import ctypes; runtime = ctypes.CDLL(__path__[0] + '/lib/libamdhip64.so')"
KERNELS = """
int whose(void);
int runtime(void) { return whose(); }
#define NOTHING(name) int gfxmatrix_##name(void) { return 0; }
NOTHING(wavefront) NOTHING(error_name) NOTHING(error_text) NOTHING(synchronize)
"""
COMPILER = """
echo AMD clang version 19.0.0
for word; do
  [ "$before" != -o ] || {{ cp {library} "$word"; echo "$word:" > "$word.d"; }}
  before=$word
done
"""


def test_kernels_and_a_later_torch_share_the_runtime_that_is_recorded(project, host, tmp_path):
    def library(path, source, *flags):
        path.parent.mkdir(parents=True, exist_ok=True)
        argv = ["gcc", "-shared", "-fPIC", "-o", path, "-xc", "-", "-xnone", *flags]
        subprocess.run(argv, input=source, text=True, check=True)

    system, torch = tmp_path / "rocm/lib/libamdhip64.so.6", tmp_path / "python/torch"
    for number, path in enumerate((system, torch / "lib/libamdhip64.so")):
        library(path, f"int whose(void) {{ return {number}; }}", "-Wl,-soname,libamdhip64.so.6")
    library(tmp_path / "kernels.so", KERNELS, system)
    version = "__version__ = '2.8.0+rocm6.4'\nhip = '6.4.43482'"
    write_files(torch, {"__init__.py": TORCH, "version.py": version})
    write_program(tmp_path / "rocm/bin/hipcc", COMPILER.format(library=tmp_path / "kernels.so"))
    host.has("gfx90a")
    host.matrix("gfx90a", run='device_check = ["true"]\n[build]\nsources = ["k.hip"]')
    project.write("k.hip", "")
    host.tests("""
        def test_it(kernels):
            assert kernels.symbol("runtime")() == 1
            import torch
            assert len({line.split()[-1] for line in open("/proc/self/maps") if "libamdhip64" in line}) == 1
    """)
    run = project.run(env={"CCACHE_DISABLE": "1"})
    assert run.outcomes() == {"test_it": "passed"}, run.output
    assert run.result()["toolchain"]["found"]["runtime"] == "bundled with torch 2.8.0+rocm6.4"
    assert "the HIP runtime bundled with torch" in run.result()["note"]
