"""Bundles, targets and code objects, good and damaged, as hipModuleLoad meets them."""

import ctypes
import random
import shutil
import struct
import subprocess
import zlib

import pytest

from gfxmatrix.errors import UsageError
from gfxmatrix.matrix.archs import parse_arch
from gfxmatrix.simulator.runtime import runs_on

DEVICE_ONLY = ("--cuda-device-only", "-nogpuinc", "-w")
RIGHT = str(2 * 90 * 1006)  # What two launches of runtime/module.hip add up to.


def code_object(simulator, arch, *flags):
    return simulator.compile(
        "runtime/module.hip", arch, *DEVICE_ONLY, "--no-gpu-bundle-output", *flags
    ).read_bytes()


def bundle(entries):
    named = {b"host-x86_64-unknown-linux--": b""}
    named |= {f"hipv4-amdgcn-amd-amdhsa--{target}".encode(): code for target, code in entries.items()}
    table, offset = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(named)), 4096
    for name, code in named.items():
        table += struct.pack("<QQQ", offset, len(code), len(name)) + name
        offset += len(code)
    return table.ljust(4096, b"\0") + b"".join(named.values())


def zstd(data):
    output = ctypes.create_string_buffer(2 * len(data))
    return output[: ctypes.CDLL("libzstd.so.1").ZSTD_compress(output, len(output), data, len(data), 3)]


def compressed(plain, version, method):
    packed = [zlib.compress, zstd][method](plain)
    sizes = {
        1: struct.pack("<I", len(plain)),
        2: struct.pack("<II", len(packed) + 24, len(plain)),
        3: struct.pack("<QQ", len(packed) + 32, len(plain)),
    }
    return b"CCOB" + struct.pack("<HH", version, method) + sizes[version] + bytes(8) + packed


@pytest.fixture
def load(simulator, cases, tmp_path):
    def run(arch, *images, on=simulator, **options):
        paths = [tmp_path / f"module{number}" for number in range(len(images))]
        for path, image in zip(paths, images, strict=True):
            path.write_bytes(image)
        done = on.run(cases if on is simulator else on.cases([arch]), arch, "modules", *paths, **options)
        done.results = done.stdout.split()[:-1]
        return done

    return run


def test_a_code_object_that_was_linked_from_several_has_the_kernels_of_all(simulator, load, tmp_path):
    other = 'extern "C" __attribute__((global)) void other() {}\n'
    for name, source in {"first.s": other, "second.s": "runtime/module.hip"}.items():
        shutil.copy(simulator.compile(source, "gfx90a", *DEVICE_ONLY, "-S"), tmp_path / name)
    target = ("--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib")
    subprocess.run([simulator.installed.compiler, *target, "first.s", "second.s"], cwd=tmp_path, check=True)
    linked = (tmp_path / "a.out").read_bytes()

    assert linked.count(b"amdhsa.kernels") == 2
    assert load("gfx90a", linked).results == [RIGHT]


@pytest.mark.parametrize("arch", ["gfx90a", "gfx1100"])
def test_hiprtc_compiles_for_the_simulated_device(simulator, arch):
    is_apart = simulator.runtime.layout.hip_major >= 7
    program = simulator.compile("runtime/hiprtc.hip", "gfx90a", "-w", *["-lhiprtc"] * is_apart)
    assert simulator.output(program, arch).split() == [str(parse_arch(arch).wavefront), "named"]


def test_every_form_of_bundle_runs(simulator, load):
    code = code_object(simulator, "gfx90a")
    plain = bundle({"gfx908": b"never read", "gfx90a": code})
    packed = [compressed(plain, version, method) for version in (1, 2, 3) for method in (0, 1)]
    assert load("gfx90a", code, plain, *packed).results == [RIGHT] * 8


@pytest.mark.parametrize(
    ("arch", "flags"),
    [
        ("gfx90a", "-mcode-object-version=5"),
        ("gfx1100", "-mcode-object-version=4"),
        ("gfx1100", "-mwavefrontsize64"),
    ],
)
def test_code_object_versions_and_wave_sizes(simulator, load, arch, flags):
    assert load(arch, code_object(simulator, arch, flags)).results == [RIGHT]


def test_a_generic_target_compressed_by_clang(simulator_for, load):
    newer = simulator_for("rocm6.4")
    flags = (*DEVICE_ONLY, "--offload-compress", "-mcode-object-version=6")
    module = newer.compile("runtime/module.hip", "gfx11-generic", *flags)
    assert module.read_bytes().startswith(b"CCOB")
    assert newer.runtime.targets_in(module) == {"gfx11-generic"}
    assert load("gfx1100", module.read_bytes(), on=newer).results == [RIGHT]


@pytest.mark.parametrize(
    ("arch", "target", "fits"),
    [
        ("gfx90a", "gfx90a:xnack-", True),
        ("gfx90a", "gfx90a:sramecc+:xnack-", True),
        ("gfx90a", "gfx90a:xnack+", False),
        ("gfx90a:xnack+", "gfx90a:xnack+", True),
        ("gfx90a:sramecc-", "gfx90a:sramecc+", False),
        ("gfx90a", "gfx908", False),
        ("gfx90a", "gfx9-4-generic", False),
    ],
)
def test_a_target_id_must_fit_the_device(simulator, load, arch, target, fits):
    done = load(arch, bundle({target: code_object(simulator, "gfx90a")}))
    assert done.results == [RIGHT if fits else "hipErrorNoBinaryForGpu"]
    assert runs_on(target, parse_arch(arch)) == fits


def test_a_program_without_code_for_the_arch_is_refused(simulator, cases):
    done = simulator.run(cases, "gfx1030", "properties")
    (problem,) = done.problems
    assert (done.returncode, problem.kind) == (1, "no_code")
    assert (
        "holds no code for gfx1030, only for gfx1100, gfx90a. Compile it with --offload-arch=gfx1030."
        in done.stderr
    )


def test_the_targets_of_a_binary(simulator, cases, tmp_path):
    targets_in, file = simulator.runtime.targets_in, tmp_path / "file"
    assert targets_in(cases) == {"gfx90a", "gfx1100"}
    assert targets_in(simulator.runtime.library) == set()
    first, second = (bundle({target: b"code"}) for target in ("gfx908:xnack-", "gfx1030"))
    file.write_bytes(compressed(first, 1, 1) + bytes(100) + second)
    assert targets_in(file) == {"gfx908:xnack-", "gfx1030"}
    file.write_bytes(first[:-1])
    with pytest.raises(UsageError, match="a code object of the bundle is cut short"):
        targets_in(file)


def test_damage_is_named(simulator, load):
    code = code_object(simulator, "gfx90a")
    packed = compressed(bundle({"gfx90a": code}), 2, 1)
    damaged = {
        b"": "neither an offload bundle nor an ELF file",
        code[:-100]: "the table of sections is cut short",
        code[:18] + b"\x3e\0" + code[20:]: "not for an AMD GPU",
        code.replace(b"add_up.kd\0", b"add_up.xx\0"): "the kernel add_up has no descriptor",
        packed[:-10]: "zstd stream is corrupt",
    }
    done = load("gfx90a", *damaged)
    assert done.results == ["hipErrorInvalidImage"] * len(damaged)
    for problem, said in zip(done.problems, damaged.values(), strict=True):
        assert (problem.kind, said in problem.message) == ("damaged", True)


def test_random_damage_never_crashes_the_loader(simulator, load):
    code, chance = code_object(simulator, "gfx90a"), random.Random(1)
    images = []
    for whole in [code, code, bundle({"gfx90a": code})] * 200:
        image = bytearray(whole)
        # Zeros are mostly padding. The header's version is left alone, since an unknown one ends the run.
        version = whole.index(b"\x7fELF") + 8
        places = [place for place, byte in enumerate(whole) if byte]
        for place in chance.sample(places, 3):
            if (place := min(place + chance.choice([0, 0, 3, 7]), len(whole) - 1)) != version:
                image[place] = chance.choice([0, 0x7F, 0xFF, chance.randrange(256)])
        images.append(bytes(image))
    done = load("gfx90a", *images, env={"ONLY_LOAD": "1"}, errors="replace")
    assert (done.returncode, len(done.results)) == (0, len(images))
    assert (
        {"0", "hipErrorInvalidImage"}
        <= set(done.results)
        <= {"0", "hipErrorInvalidImage", "hipErrorNoBinaryForGpu"}
    )


def test_comgr_decodes_as_llvm_does(simulator):
    """AMD's own packages may have only comgr."""
    layout = simulator.runtime.layout
    comgr = next(layout.hip_library.resolve().parent.glob("libamd_comgr.so.*"))
    code = struct.pack("<4I", 0x7E0002FF, 0x12345678, 0xFFFFFFFF, 0xBF810000)
    for library in (layout.disassembler, comgr):
        argv = [*layout.loader_command, simulator.runtime.folder / "gfxsim-decoder", library, "gfx90a"]
        said = subprocess.run(argv, input=b"64 16\n" + code, capture_output=True, timeout=60).stdout
        assert said == b"8 v_mov_b32_e32 v0, 0x12345678\n4 ? ff ff ff ff\n4 s_endpgm\n"
