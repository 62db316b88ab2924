"""What a CMake project's files say about how it is built and tested. They are read, and never run."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gfxmatrix.contract.suite_kinds import SuiteKind
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.frontends.starter.existing_tests import own_files
from gfxmatrix.matrix.dtypes import DTYPES
from gfxmatrix.plugin.foreign.dtypes import dtypes_in_type

LISTS = "CMakeLists.txt"
_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|#\[(=*)\[.*?\]\2\]|#[^\n]*', re.DOTALL)
_COMMAND = re.compile(r'^\s*(\w+)\s*\(((?:"(?:\\.|[^"\\])*"|[^()"]|\([^()]*\))*)\)', re.MULTILINE | re.DOTALL)
_WORD = re.compile(r'"((?:\\.|[^"\\])*)"|([^\s()"]+)', re.DOTALL)
_ARCH = re.compile(r"\bgfx\d{2,3}[\da-f]\b")
_TESTS_OPTION = re.compile(
    r"(?!benchmark_|(?:\w+_)?(?:skip|disable|no|install)_)"
    r"(?:(?:\w+_)?(?:build|enable|with)_(?:clients?_)?|[a-z\d]+_)?(?:unit_?)?test(?:s|ing)?",
    re.IGNORECASE,
)
_ROOT_VARIABLES = ("ROCM_PATH", "ROCM_ROOT", "ROCM_DIR", "ROCM_HOME", "HIP_PATH", "HIP_ROOT_DIR")
_ROCM_LIBRARIES = (
    "hipblas hipblaslt hipcub hipfft hiprand hipsolver hipsparse rocblas rocfft rocrand rocsolver rocsparse "
    "rocthrust"
)
_PACKAGES = {name: f"lib{name}-dev" for name in _ROCM_LIBRARIES.split()} | {"catch2": "libcatch2-dev"}
# Where these are missing, a project downloads them for each build.
_USUAL_PACKAGES = {"gtest": "libgtest-dev", "rocm": "rocm-cmake", "rocmcmakebuildtools": "rocm-cmake"}
_TYPE_LIST = re.compile(r"testing::Types\s*<([^;]*)>")
_SPLIT_DTYPES = ("fp32", "fp16", "bf16", "fp64", *(name for name in DTYPES if name.startswith("float8")))


@dataclass(frozen=True)
class _Command:
    name: str
    words: tuple[str, ...]
    file: Path


def find_cmake_project(folder: Path) -> "CMakeProject | None":
    """In the folder itself, or in the only one of its subfolders that has a project."""
    if (folder / LISTS).is_file():
        return CMakeProject(folder)
    inner = [CMakeProject(path.parent) for path in own_files(folder, depth=2) if path.name == LISTS]
    projects = [each for each in inner if each.name]
    return projects[0] if len(projects) == 1 else None


class CMakeProject:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._files = list(own_files(folder))
        scripts = [path for path in self._files if path.name == LISTS or path.suffix == ".cmake"]
        # A toolchain file counts only if it is asked for, and the top file speaks first.
        scripts = [path for path in scripts if not path.name.startswith("toolchain")]
        scripts.sort(key=lambda path: len(path.parts))
        self._commands = [command for path in scripts for command in _commands_in(path)]
        self._text = "\n".join(" ".join(command.words) for command in self._commands)

    @property
    def name(self) -> str:
        return next((words[0] for words in self._calls("project")), "")

    @cached_property
    def vendor(self) -> Vendor:
        libraries = {"hip", "rocprim", *_ROCM_LIBRARIES.split()}
        if self.has_language("HIP") or libraries & self._found().keys() or self._says(r"hipcc|\.hip\b"):
            return Vendor.ROCM
        return Vendor.CUDA if self.has_language("CUDA") else Vendor.HOST

    def has_language(self, language: str) -> bool:
        return any(language in words for words in self._calls("project", "enable_language"))

    @property
    def needs_hipcc(self) -> bool:
        """Only hipcc takes a .cpp file for HIP unasked."""
        if self._says("hipcc"):
            return not (self._says(r"clang\\*\+") or self.has_language("HIP"))
        return not (self.has_language("HIP") or self._links_device_code or self._says(r"-x ?hip"))

    @property
    def takes_arch_from_flags(self) -> bool:
        """Nothing in it would hand a list of archs to the compiler."""
        is_told = self._links_device_code or self._says("offload-arch|amdgpu-target")
        return not (is_told or self.has_language("HIP"))

    @property
    def arch_variables(self) -> list[str]:
        """Those that the command line can set."""
        usual = {
            "CMAKE_HIP_ARCHITECTURES": self.has_language("HIP"),
            "GPU_TARGETS": "hip" in self._found() or self._links_device_code or self._says("GPU_TARGETS"),
            "AMDGPU_TARGETS": self._says(r"\bAMDGPU_TARGETS"),
        }
        own = [
            name
            for name, *values in self._calls("set")
            if _ARCH.search(" ".join(values).partition(" CACHE ")[0])
            and (("CACHE" in values and not {"INTERNAL", "FORCE"} & set(values)) or self._is_guarded(name))
            and not re.search("DEFAULT|SUPPORTED", name)
        ]
        return list(dict.fromkeys([*(name for name, is_used in usual.items() if is_used), *own]))

    @property
    def archs(self) -> list[str]:
        return list(dict.fromkeys(_ARCH.findall(self._text)))

    @property
    def root_variables(self) -> list[str]:
        """Through these it looks for ROCm, in /opt/rocm by default."""
        return [name for name in _ROOT_VARIABLES if self._says(rf"(?<!ENV\{{)\b{name}\b")]

    @property
    def test_options(self) -> list[str]:
        declared = [words[0] for words in self._calls("option", "cmake_dependent_option")]
        asked = {word for words in self._calls("if") for word in words}
        named = [
            name for name in (*declared, *sorted(asked)) if _TESTS_OPTION.fullmatch(name) and name in asked
        ]
        guards = [
            first.words[0]
            for first, second in zip(self._commands, self._commands[1:], strict=False)
            if first.name == "if" and len(first.words) == 1 and _enables_testing(second)
        ]
        options = [name for name in named if name in declared] or [
            name for name in guards if name in declared
        ]
        return list(dict.fromkeys(options or filter(str.isupper, named)))

    @property
    def packages(self) -> list[str]:
        """Debian's, for a toolchain that `gfxmatrix toolchain install` brings."""
        found = {name: required for name, required in self._found().items() if name != self.name.lower()}
        needed = [_PACKAGES[name] for name, required in found.items() if required and name in _PACKAGES]
        mocks = ["libgmock-dev"] if "gtest" in found and self._says("GTest::gmock") else []
        return sorted(
            {*needed, *mocks, *(_USUAL_PACKAGES[name] for name in found if name in _USUAL_PACKAGES)}
        )

    @property
    def release(self) -> str | None:
        """ROCm's own libraries begin their change logs with the release that they are for."""
        log = self.folder / "CHANGELOG.md"
        found = re.search(r"^## .* for ROCm (\d+\.\d+)", _read(log), re.MULTILINE) if log.is_file() else None
        return found[1] if found else None

    @cached_property
    def suite(self) -> tuple[SuiteKind, list[str]] | None:
        """Its kind, and its paths inside the build's folder."""
        adds_tests = any(re.search("add_test|_discover_tests", command.name) for command in self._commands)
        enabling = next(filter(_enables_testing, self._commands), None)
        if adds_tests and enabling:
            folder = enabling.file.parent if enabling.file.name == LISTS else self.folder
            return SuiteKind.CTEST, [os.path.relpath(folder, self.folder)]
        programs = {words[0] for words in self._calls("add_executable")}
        for kind, library in ((SuiteKind.GTEST, "gtest|gmock"), (SuiteKind.CATCH2, "catch2")):
            linking = [
                name
                for name, *libraries in self._calls("target_link_libraries")
                if name in programs and re.search(library, " ".join(libraries), re.IGNORECASE)
            ]
            if linking:
                return kind, list(
                    dict.fromkeys(f"**/{'*test*' if '$' in name else name}" for name in linking)
                )
        return None

    @property
    def typed_dtypes(self) -> list[str]:
        """The usual floating types that GoogleTest's typed tests are for."""
        sources = (path for path in self._files if path.suffix in (".cpp", ".cc", ".hip", ".cu"))
        lists = (
            each
            for path in sources
            if "test" in str(path).lower()
            for each in _TYPE_LIST.findall(_read(path))
        )
        found = {dtype for each in lists for entry in _entries(each) for dtype in dtypes_in_type(entry)[:1]}
        return [name for name in _SPLIT_DTYPES if name in found]

    @property
    def _links_device_code(self) -> bool:
        return self._says(r"\bhip::(?:device|hipcub)\b|\broc::(?:rocprim_hip|rocthrust)\b")

    def _is_guarded(self, variable: str) -> bool:
        return any(words[0] == "NOT" and words[-1] == variable for words in self._calls("if"))

    def _found(self) -> dict[str, bool]:
        """The packages that it looks for, and whether it must have them."""
        calls = sorted(self._calls("find_package"), key=lambda words: "REQUIRED" in words)
        return {words[0].lower(): "REQUIRED" in words for words in calls}

    def _calls(self, *names: str) -> list[tuple[str, ...]]:
        return [command.words for command in self._commands if command.name in names and command.words]

    def _says(self, pattern: str) -> bool:
        return re.search(pattern, self._text) is not None


def _enables_testing(command: _Command) -> bool:
    return command.name == "enable_testing" or (command.name, command.words) == ("include", ("CTest",))


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace")


def _commands_in(file: Path) -> Iterator[_Command]:
    for name, arguments in _COMMAND.findall(_COMMENT.sub(lambda found: found[1] or "", _read(file))):
        yield _Command(
            name.lower(), tuple(quoted or plain for quoted, plain in _WORD.findall(arguments)), file
        )


def _entries(type_list: str) -> Iterator[str]:
    """Those that every build has: not in a comment, and not under a condition."""
    text = re.sub(r"//[^\n]*|/\*.*?\*/|#\s*if.*?(?:#\s*endif|\Z)", "", type_list, flags=re.DOTALL)
    depth, entry = 0, ""
    for part in " ".join(text.split()).split(","):
        depth, entry = depth + part.count("<") - part.count(">"), f"{entry},{part}".lstrip(", ")
        if depth <= 0:
            yield entry.strip()
            entry = ""
