"""A project's commands may build for another arch than they were given."""

import json

import pytest

from real_toolchains import any_hip, hip, name_of, write_matrix

# Without HIP's headers, a file compiles in a tenth of the time.
KERNEL = """
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);
__attribute__((global)) void kernel() {}
int main() {}
"""


def complaint(folder, build_command, installed, arch, outputs):
    compile_ = "{compiler} -nogpuinc -nogpulib k.hip -fPIC -lamdhip64 -o {build_dir}/"
    commands = [(compile_ + output).split() for output in outputs]
    settings = f"[build]\ncommands = {json.dumps(commands)}"
    write_matrix(folder, settings, toolchains=[name_of(installed)], archs=[arch], files={"k.hip": KERNEL})
    done = build_command()
    assert done.exit_code == ("error: " in done.stdout)
    return done.stdout.partition("error: ")[2].partition(" only.")[0]


@pytest.mark.parametrize(
    ("arch", "outputs", "said"),
    [
        ("gfx1030", ["app --offload-arch=gfx906 --offload-arch=gfx1030"], ""),
        ("gfx1030", ["a.so -shared --offload-arch=gfx906", "b.so -shared --offload-arch=gfx1030"], ""),
        (
            "gfx1030",
            ["a.so -shared --offload-arch=gfx906"],
            "a.so was not built for gfx1030: it holds code for gfx906",
        ),
        (
            "gfx1030",
            ["good --offload-arch=gfx1030", "odd --offload-arch=gfx1031"],
            "odd was not built for gfx1030: it holds code for gfx1031",
        ),
        (
            "gfx90a:xnack-",
            ["app --offload-arch=gfx90a:xnack+"],
            "app was not built for gfx90a:xnack-: it holds code for gfx90a:xnack+",
        ),
    ],
)
def test_a_build_must_hold_the_cells_arch(tmp_path, build_command, arch, outputs, said):
    assert complaint(tmp_path, build_command, any_hip(), arch, outputs) == said


def test_compressed_and_generic_code(tmp_path, build_command):
    outputs = ["app --offload-arch=gfx11-generic --offload-compress"]
    assert complaint(tmp_path, build_command, hip("rocm7.2"), "gfx1100", outputs) == ""
    said = complaint(tmp_path, build_command, hip("rocm7.2"), "gfx1201", outputs)
    assert said.endswith("it holds code for gfx11-generic")
