"""The sources that tie the runtime to one toolchain, made from that toolchain's own files."""

import re
from collections import defaultdict

from gfxmatrix.errors import UnavailableError
from gfxmatrix.processes.commands import run_command
from gfxmatrix.simulator.layout import Layout

_EXPORT = re.compile(r" DF \.text\s+[0-9a-f]+\s+\(?(hip_[\d.]+)\)?\s+(\w+)$", re.MULTILINE)


def generated_sources(layout: Layout) -> dict[str, str]:
    exports = _exports(layout)
    header = (layout.headers / "hip/hip_runtime_api.h").read_text()
    errors = re.findall(r"^\s*(hipSuccess|hipError[A-Z]\w+)\s*(?:=|,|//)", header, re.MULTILINE)
    return {
        "exports.map": _version_script(exports),
        "error_names.inc": "".join(f"ERROR_NAME({name})\n" for name in errors),
        "toolchain.cpp": _toolchain_source(layout, exports),
    }


def _exports(layout: Layout) -> dict[str, str]:
    """The real library's functions, each with its symbol version."""
    listed = run_command(["objdump", "--dynamic-syms", layout.hip_library], timeout=60)
    if not (exports := {name: version for version, name in _EXPORT.findall(listed.output)}):
        raise UnavailableError(
            f"objdump found no HIP functions in {layout.hip_library}: {listed.output[-300:]}"
        )
    return exports


def _version_script(exports: dict[str, str]) -> str:
    names = defaultdict(list)
    for name, version in sorted(exports.items()):
        names[version].append(f"{name};")
    names[min(names)].append("gfxsim_has_started; local: *;")
    return "".join(f"{version} {{ global: {' '.join(each)} }};\n" for version, each in sorted(names.items()))


def _toolchain_source(layout: Layout, exports: dict[str, str]) -> str:
    loader = layout.loader_command
    symbolizer = [*loader, str(layout.symbolizer)] if layout.symbolizer else []
    lines = [
        '#include "device/configuration.h"',
        '#include "device/hiprtc.h"',
        '#include "device/reports.h"',
        f"std::vector<std::string> gfxsim::toolchain_loader() {{ return {_strings(loader)}; }}",
        f"std::string gfxsim::disassembler_library() {{ return {_strings([str(layout.disassembler)])}; }}",
        f"std::string gfxsim::hiprtc_library() {{ return {_strings([str(layout.hiprtc_library)])}; }}",
        f"std::vector<std::string> gfxsim::symbolizer_command() {{ return {_strings(symbolizer)}; }}",
        '[[noreturn]] static void lacks(const char* name) { gfxsim::unsupported(name + std::string("()")); }',
        *map(_stub, sorted(exports)),
    ]
    return "\n".join(lines) + "\n"


def _stub(name: str) -> str:
    if not name.startswith("hiprtc"):
        # The linker drops each of these for which the runtime has a definition.
        return f'extern "C" __attribute__((weak)) void {name}() {{ lacks("{name}"); }}'
    # Each of hipRTC's takes at most eight integers or pointers, and gives one.
    parameters, arguments = (", ".join(f"{kind}{each}" for each in "abcdefgh") for kind in ("void* ", ""))
    real = f'reinterpret_cast<decltype(&{name})>(gfxsim::hiprtc_function("{name}"))'
    return f'extern "C" void* {name}({parameters}) {{ return {real}({arguments}); }}'


def _strings(texts: list[str]) -> str:
    """A C++ list in which every byte is escaped, so that any path stays text."""
    literals = ("".join(f"\\{byte:03o}" for byte in text.encode(errors="surrogateescape")) for text in texts)
    return "{" + ", ".join(f'std::string("{literal}")' for literal in literals) + "}"
