"""What people type is accepted."""

import pytest

from gfxmatrix.matrix.archs import parse_arch
from gfxmatrix.matrix.dtypes import DTYPES
from gfxmatrix.matrix.load import load_matrix
from gfxmatrix.matrix.selection import select_cells
from gfxmatrix.matrix.versions import Version, VersionRange


def names(cells):
    return [cell.name for cell in cells]


@pytest.mark.parametrize(
    ("toolchain", "arch", "dtype", "name"),
    [
        ("rocm6.5", "gfx942", "fp16", "rocm65-gfx942-fp16"),
        ("rocm-6.4", "GFX90A", "float16", "rocm64-gfx90a-fp16"),
        (" ROCm 6.10 ", " gfx90a ", " half ", "rocm610-gfx90a-fp16"),
        ("rocm/6.4.1", "gfx90a:xnack-:sramecc+", "FP16", "rocm641-gfx90a_sramecc_on_xnack_off-fp16"),
        ("rocm10.1", "gfx1399", "torch.bfloat16", "rocm101-gfx1399-bf16"),
        ("rocm7.0", "gfx9-4-generic", "xf32", "rocm70-gfx9_4_generic-tf32"),
        ("CUDA-13.0", "SM90", "double", "cuda130-sm90-fp64"),
        ("cuda12.8", "sm_100a", "np.int8", "cuda128-sm100a-int8"),
        ("rocm7.10.0a20251124", "gfx942", "e4m3fnuz", "rocm710-gfx942-float8_e4m3fnuz"),
        ("rocm6.5.0rc20250610", "gfx942", "fp16", "rocm65-gfx942-fp16"),
        ("Host", "CPU", "cdouble", "host-cpu-complex128"),
    ],
)
def test_a_cell_in_the_file_and_on_the_command_line(load, toolchain, arch, dtype, name):
    matrix = load(toolchains=f'["{toolchain}"]', archs=f'["{arch}"]', dtypes=f'["{dtype}"]')
    assert names(matrix.cells) == [name]
    assert names(select_cells(matrix, [name, f"{toolchain.strip()}-{arch}-{dtype}"])) == [name]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "  \n\t").replace('"', "'"),
        lambda text: text.replace("emulate", " Emulate").replace("skip", "SKIP").replace("auto", "Auto"),
        lambda text: text.replace("1.5", '"1.5"'),
        lambda text: text.replace('."rocm6.4"', ".rocm6.4").replace("2030-01-31", '"2030-01-31"'),
    ],
)
def test_a_file_as_people_save_it(write, save):
    path = write(
        '[run]\nwithout_gpu = "emulate"\nworkers = "auto"\ntimeout = 1.5\n'
        '[toolchains."rocm6.4"]\nroot = "/r"\n'
        '[[rules]]\nmatch = { dtype = "fp16" }\naction = "skip"\nreason = "why"\nexpires = 2030-01-31'
    )
    clean = load_matrix(path)
    path.write_bytes(save(path.read_text()).encode())
    saved = load_matrix(path)
    assert (saved.settings, saved.cells) == (clean.settings, clean.cells)
    assert (saved.run.timeout, saved.rules[0].expires) == (1.5, "2030-01-31")


def test_unquoted_toolchain_tables_keep_patch_releases_apart(load):
    tables = '[toolchains.rocm6.4]\nroot = "a"\n[toolchains.rocm6.4.1]\nroot = "b"\n'
    tables += '[toolchains.ROCm-6.10]\nroot = "c"'
    matrix = load(tables, toolchains='["rocm6.4", "rocm6.4.1", "rocm6.10"]')
    roots = {name: table.root for name, table in matrix.settings.toolchains.items()}
    assert roots == {"rocm6.4": "a", "rocm6.4.1": "b", "rocm6.10": "c"}


@pytest.mark.parametrize(
    "arguments", ['["-k", "not slow", "tests"]', '["--pyargs", "numpy"]', '["tests::test_x[a]"]', "[]"]
)
def test_pytest_arguments_that_are_not_paths(load, arguments):
    assert "x" in load(f"[suites.x]\npytest = {arguments}").suites


@pytest.mark.parametrize(
    ("version", "wanted", "holds"),
    [
        ("6.5.0rc20250610", ">=6.5", True),
        ("6.10", ">6.5", True),
        ("10.1.0", "<7.0", False),
        ("7.10.0a20251124", ">=7.2, <8", True),
        ("6.4.43482-0f2d60242", "==6.4", True),
        ("6.4.0-47", ">=6.4.1", False),
        ("6.4.3", "<=6.4", True),
        ("6.4.3", ">6.4", False),
        ("6.4.3", "!=6.4", False),
        ("6.4", ">=6.4.1", True),
        ("6.4", "<6.4.1", False),
        ("6.4", "6.*", True),
        ("7.0", "<7", False),
        ("2.13.0+cpu", ">= 2.13.0a0", True),
        ("6.5", "==6.5.0rc20250610", False),
    ],
)
def test_versions_compare_by_release_numbers(version, wanted, holds):
    assert (Version.parse(version) in VersionRange.parse(wanted)) is holds


@pytest.mark.parametrize(
    ("asked", "found", "provides"),
    [("6.4", "6.4.3", True), ("6.4.1", "6.4.3", False), ("6.1", "6.10.0", False), ("6.4.0", "6.4", True)],
)
def test_a_series_is_provided_by_its_patches(asked, found, provides):
    assert Version.parse(asked).provided_by(Version.parse(found)) is provides


def test_wavefront_sizes():
    archs = ["gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1201", "gfx11-generic", "sm_90"]
    assert [parse_arch(arch).wavefront for arch in archs] == [64] * 4 + [32] * 4


def test_the_released_dtypes_have_their_numpy_types():
    assert [dtype.numpy.itemsize for dtype in list(DTYPES.values())[:10]] == [2, 2, 4, 8, 4, 8, 16, 1, 4, 8]


@pytest.mark.parametrize(
    ("written", "archs"),
    [
        ("gfx90a:xnack-;gfx942;", "gfx90a:xnack- gfx942"),
        ("gfx90a gfx942, gfx90a", "gfx90a gfx942"),
        ("gfx94X-dcgpu;gfx950-dcgpu", "gfx942 gfx950"),
        ("gfx110X-all", "gfx1100 gfx1101 gfx1102 gfx1103"),
        ("gfx110X-dgpu", "gfx1100 gfx1101 gfx1102"),
        ("gfx90X-dcgpu", "gfx906 gfx908 gfx90a"),
        ("gfx120x", "gfx1200 gfx1201"),
        ("dcgpu-all", "gfx908 gfx90a gfx942 gfx950"),
    ],
)
def test_cmakes_lists_and_therocks_families(load, written, archs):
    rule = f'[[rules]]\nmatch = {{ arch = "{written}" }}\naction = "exclude"\nreason = "why"'
    matrix = load(rule, toolchains='["rocm7.2"]', archs=f'["{written}", "gfx1030"]', dtypes=None)
    assert [cell.arch.name for cell in matrix.excluded] == archs.split()
    assert names(matrix.cells) == ["rocm72-gfx1030"]
