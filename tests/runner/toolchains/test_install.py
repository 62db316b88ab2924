"""`gfxmatrix toolchain install` with the real apt, against a small signed mirror in a folder."""

import hashlib
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from pathlib import Path

import pytest

from gfxmatrix.toolchains import debian
from real_toolchains import gfxmatrix, needs, write_files

pytestmark = [needs("apt-get"), needs("gpg"), needs("gcc")]

CLANG = """
#include <stdio.h>
#include <stdlib.h>
int main(int count, char** words) {
  puts("Debian clang version 17.0.6 (22)");
  return count > 2 && getenv("BROKEN_CLANG");
}
"""
HEADER = "#define HIP_VERSION_MAJOR 95\n#define HIP_VERSION_MINOR 7\n#define HIP_VERSION_PATCH 31921\n"


def output(*argv, **options):
    return subprocess.run(argv, check=True, capture_output=True, text=True, **options).stdout.strip()


def compiler_files(tree):
    """A clang that is a real program, with this machine's C library as the suite's own."""
    clang = tree / "usr/lib/llvm-17/bin/clang"
    clang.parent.mkdir(parents=True)
    output("gcc", "-x", "c", "-", "-o", clang, input=CLANG)
    clang.with_name("clang++").symlink_to("/usr/lib/llvm-17/bin/clang")
    triplet = output("gcc", "-print-multiarch")
    (libraries := tree / "usr/lib" / triplet).mkdir()
    for library in re.findall(r"/\S+", output("ldd", clang)):
        shutil.copy(library, libraries)
    names = [f"usr/lib/gcc/{triplet}/14/crtbegin.o", "usr/lib/llvm-17/lib/clang/17/amdgcn/bitcode/ocml.bc"]
    write_files(tree, dict.fromkeys(names, ""))


def example_files(folder):
    """A program, in a package that depends on its library's."""
    library = folder / "libexample/usr/lib" / output("gcc", "-print-multiarch") / "libexample.so"
    program = folder / "example-tests/usr/libexec/example"
    for each in (library, program):
        each.parent.mkdir(parents=True)
    output("gcc", "-shared", "-x", "c", "-", "-o", library, input="int answer() { return 42; }")
    source = '#include <stdio.h>\nint answer(); int main() { printf("%d", answer()); }'
    output("gcc", "-x", "c", "-", f"-L{library.parent}", "-lexample", "-o", program, input=source)


def package(folder, name):
    tree, deb = folder / name, folder / f"debian/{name}.deb"
    control = f"Package: {name}\nVersion: 95.7.1-6\nArchitecture: all\nMaintainer: none\nDescription: none\n"
    needs = {"example-tests": "libexample, hipcc", "stale-tests": "libgone"}.get(name)
    control += f"Depends: {needs}\n" if needs else ""
    write_files(tree, {"DEBIAN/control": control})
    output("dpkg-deb", "-Znone", "--build", tree, deb)
    return f"{control}Filename: {deb.name}\nSize: {deb.stat().st_size}\nSHA256: {sha256(deb)}\n\n"


def sha256(file):
    return hashlib.sha256(file.read_bytes()).hexdigest()


def release_of(suite, packages):
    arch = output("dpkg", "--print-architecture")
    index = f"main/binary-{arch}/Packages"
    write_files(suite, {index: packages})
    return (
        f"Suite: {suite.name}\nDate: {formatdate(usegmt=True)}\nArchitectures: {arch}\nComponents: main\n"
        f"SHA256:\n {sha256(suite / index)} {(suite / index).stat().st_size} {index}\n"
    )


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mirror")
    (folder / "debian").mkdir()
    compiler_files(folder / "hipcc")
    write_files(folder / "libamdhip64-dev", {"usr/include/hip/hip_version.h": HEADER})
    example_files(folder)
    names = ("hipcc", "libamdhip64-dev", "librocprim-dev", "example-tests", "libexample", "stale-tests")
    listed = "".join(package(folder, name) for name in names)
    suites = {"mine": listed, "next": listed + package(folder, "newer-tests")}
    (home := folder / "g").mkdir(mode=0o700)
    gpg = ["gpg", "--homedir", home, "--batch"]
    try:
        for key in ("mirror", "stranger"):
            output(*gpg, "--passphrase=", "--quick-generate-key", key, "ed25519", "sign")
            output(*gpg, "--output", folder / f"{key}.gpg", "--export", key)
        for name, packages in suites.items():
            suite = folder / "debian/dists" / name
            signing = ("--local-user=mirror", "--output", suite / "InRelease", "--clearsign")
            output(*gpg, *signing, input=release_of(suite, packages))
    finally:
        output("gpgconf", "--homedir", home, "--kill", "all")
    # apt checks signatures as another user, who cannot enter pytest's folder.
    write_files(folder, {"apt.conf": 'APT::Sandbox::User "root";\n' if os.geteuid() == 0 else ""})
    return folder


def install(mirror, name="rocm95.7", key="mirror", packages=(), suite="mine", **env):
    options = [f"--mirror=copy:{mirror}/debian", f"--suite={suite}", f"--keyring={mirror}/{key}.gpg"]
    options += [f"--with={each}" for each in packages]
    env = {**os.environ, "APT_CONFIG": str(mirror / "apt.conf"), **env}
    return gfxmatrix(mirror, "toolchain", "install", name, *options, env=env)


def folders(cache):
    return [each.name for each in cache.glob("toolchains/*/") if each.is_dir()]


def test_install_list_and_remove(mirror, own_cache):
    done = install(mirror)
    root = own_cache / "toolchains/rocm95.7"
    assert done.stdout.splitlines()[-1] == f"rocm95.7: Debian ROCm 95.7.1 (HIP 95.7.31921) is in {root}"
    assert "downloading ROCm 95.7.1" in done.stdout
    assert str(root) in output("ldd", root / "llvm/bin/clang++").partition("libc.so")[2].splitlines()[0]
    assert re.search(
        r"95\.7\.1 .* simulator +cache \(Debian mine\)", gfxmatrix(mirror, "toolchain", "list").stdout
    )

    assert gfxmatrix(mirror, "toolchain", "remove", "ROCm-95.7").returncode == 0
    assert folders(own_cache) == []
    again = gfxmatrix(mirror, "toolchain", "remove", "rocm95.7")
    assert (again.returncode, "was not installed by gfxmatrix" in again.stdout) == (2, True)


def test_packages_are_added_whole_or_not_at_all(mirror, own_cache, tmp_path):
    root = own_cache / "toolchains/rocm95.7"
    changed = Path(shutil.copytree(mirror, tmp_path / "changed", symlinks=True))
    deb = changed / "debian/libexample.deb"
    deb.write_bytes(deb.read_bytes().replace(b"answer", b"ANSWER"))
    done = install(changed, packages=["example-tests"])
    assert (done.returncode, "Hash Sum mismatch" in done.stdout) == (3, True)
    before = set(root.rglob("*"))
    assert root / "gfxmatrix-receipt.json" in before
    assert not any("example" in path.name for path in before)

    for name, code, said in [
        ("exampl.-tests", 3, "exampl.-tests"),
        ("newer-tests", 3, "Debian mine has no package called newer-tests. --suite takes it"),
        ("stale-tests", 3, "stale-tests : Depends: libgone"),
        ("hipcc-", 2, "not the name of a Debian package"),
    ]:
        done = install(mirror, packages=[name])
        assert (done.returncode, said in done.stdout, set(root.rglob("*"))) == (code, True, before)

    done = install(mirror, packages=["example-tests", "hipcc"])
    assert "downloading example-tests and what that needs: 2 packages, 0." in done.stdout
    assert output(root / "usr/libexec/example") == "42"
    again = install(mirror, packages=["libexample"])
    assert (again.returncode, "reading" in again.stdout) == (0, False)
    newer = install(mirror, packages=["newer-tests"], suite="next")
    assert (newer.returncode, "downloading newer-tests" in newer.stdout) == (0, True)


def test_a_download_reports_its_progress(mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("APT_CONFIG", str(mirror / "apt.conf"))
    monkeypatch.setattr(debian, "_SECONDS_BETWEEN_REPORTS", 0.001)
    apt = debian.PrivateApt(tmp_path, f"copy:{mirror}/debian", ("mine",), mirror / "mirror.gpg")
    apt.update()
    reports = []
    size = sum(each.stat().st_size for each in apt.download(reports.append)) >> 20
    assert size > 0
    assert reports[0].endswith(f" of {size} MiB")


def test_two_installs_at_once_download_once_over_what_a_killed_one_left(mirror, own_cache):
    write_files(own_cache, {"toolchains/rocm95.7/usr/half-unpacked": ""})
    with ThreadPoolExecutor(2) as pool:
        both = list(pool.map(install, [mirror] * 2))
    assert [done.returncode for done in both] == [0, 0]
    assert sorted("downloading" in done.stdout for done in both) == [False, True]
    assert not (own_cache / "toolchains/rocm95.7/usr/half-unpacked").exists()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"key": "stranger"}, "is not signed"),
        ({"key": "absent"}, "Signatures cannot be checked without"),
        ({"name": "rocm95.6"}, "Debian mine carries ROCm 95.7.1, not ROCm 95.6. Known to gfxmatrix: rocm5.7"),
        ({"name": "rocm95.7.2"}, "carries ROCm 95.7.1, not ROCm 95.7.2"),
        ({"BROKEN_CLANG": "1"}, "clang++ failed"),
    ],
)
def test_a_failed_install_says_why_and_leaves_nothing(mirror, own_cache, options, said):
    done = install(mirror, **options)
    assert (done.returncode, folders(own_cache)) == (3, [])
    assert said in done.stdout


def test_a_changed_package_is_refused(mirror, own_cache, tmp_path):
    changed = Path(shutil.copytree(mirror, tmp_path / "changed", symlinks=True))
    deb = changed / "debian/libamdhip64-dev.deb"
    deb.write_bytes(deb.read_bytes().replace(b"31921", b"31922"))
    done = install(changed)
    assert (done.returncode, folders(own_cache)) == (3, [])
    assert "Hash Sum mismatch" in done.stdout


@pytest.mark.parametrize(
    ("name", "code", "said"),
    [
        ("rocm6.5", 3, "No Debian suite is known to carry ROCm 6.5. Known to gfxmatrix: rocm5.7 (trixie)"),
        ("cuda13.0", 3, "install NVIDIA's CUDA Toolkit"),
        ("rocm64", 2, "Did you mean 'rocm6.4'?"),
    ],
)
def test_a_version_that_cannot_be_had_names_the_alternatives(tmp_path, name, code, said):
    done = gfxmatrix(tmp_path, "toolchain", "install", name)
    assert done.returncode == code
    assert said in done.stdout
