"""Decide where each cell runs on this machine. Another toolchain or GPU never stands in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from gfxmatrix.build.targets import BuildTarget, emulator_target, native_target
from gfxmatrix.contract.places import Place
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.devices.discovery import find_gpus
from gfxmatrix.devices.model import Gpu, Inventory
from gfxmatrix.errors import UnavailableError
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.matrix.selection import canonical_name
from gfxmatrix.matrix.toolchains import Toolchain
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.results.model import FoundToolchain
from gfxmatrix.toolchains.discovery import Installed, find_toolchain
from gfxmatrix.toolchains.environments import Interpreter, interpreter_for, torch_mismatch


@dataclass(frozen=True, kw_only=True, eq=False)
class CellPlan:
    cell: Cell
    action: Literal["test", "build", "skip", "unavailable"]
    note: str
    """Where it runs, in words, or why it does not."""
    ran_on: Place = Place.NONE
    found: FoundToolchain | None = None
    installed: Installed | None = None
    interpreter: Interpreter | None = None
    gpus: tuple[Gpu, ...] = ()
    native: BuildTarget | None = None
    emulator: BuildTarget | None = None
    facts: Mapping[str, str] = field(default_factory=dict)
    """What rules can match, but for `suite` and `test`."""

    @property
    def targets(self) -> list[BuildTarget]:
        return [target for target in (self.native, self.emulator) if target]


@dataclass(frozen=True)
class _Tools:
    interpreter: Interpreter | None
    installed: Installed | None
    found: FoundToolchain | None
    obstacle: str | None
    """Why they cannot run tests on a GPU."""


class Planner:
    def __init__(self, matrix: Matrix, options: RunOptions, *, environments: bool = True) -> None:
        """Without `environments`, no Python environment is made or looked at."""
        self._matrix = matrix
        self._options = options
        self._environments = environments
        self._tier = matrix.tier(options.tier)
        self._named = {canonical_name(matrix, name) for name in options.names}
        self._inventories: dict[Vendor, Inventory] = {}
        self._tools: dict[Toolchain, _Tools | UnavailableError] = {}

    def plan_cells(self, cells: Sequence[Cell]) -> list[CellPlan]:
        present = {cell.group for cell in cells if not self._options.build_only and self._gpus(cell)}
        return [self._plan_or_refuse(cell, cell.group in present) for cell in cells]

    def _plan_or_refuse(self, cell: Cell, group_has_gpu: bool) -> CellPlan:
        if not self._options.ignore_rules and (reason := self._matrix.skip_reason(cell, self._tier)):
            return CellPlan(cell=cell, action="skip", note=reason)
        if group_has_gpu and cell.name not in self._named and not self._gpus(cell):
            return CellPlan(cell=cell, action="skip", note=self._no_gpu(cell))
        try:
            return self._plan(cell)
        except UnavailableError as error:
            return CellPlan(cell=cell, action="unavailable", note=str(error))

    def _plan(self, cell: Cell) -> CellPlan:
        if cell.toolchain.kind == Vendor.HOST:
            return self._plan_host(cell)
        options, policy = self._options, self._matrix.run.without_gpu
        gpus = () if options.build_only else self._gpus(cell)
        if policy == "skip" and not (gpus or options.build_only or options.require):
            return CellPlan(cell=cell, action="skip", note=self._no_gpu(cell))
        tools = self._tools_of(cell.toolchain)
        if options.build_only and tools.installed:
            return self._complete(
                cell, tools, Place.NONE, f"compiled with {tools.installed.title}; nothing ran"
            )
        if gpus and not tools.obstacle:
            return self._complete(cell, tools, Place.DEVICE, f"on {gpus[0].name} ({cell.arch.name})", gpus)
        return self._fall_back(cell, tools, has_gpu=bool(gpus) or options.build_only)

    def _plan_host(self, cell: Cell) -> CellPlan:
        tools = self._tools_of(cell.toolchain)
        if self._matrix.build.commands and not tools.installed:
            raise UnavailableError("[build] commands need a C++ compiler. Install g++, or name one in CXX.")
        if self._matrix.build.sources:
            return self._complete(cell, tools, Place.EMULATOR, f"emulated, wave{cell.arch.wavefront}")
        return self._complete(cell, tools, Place.CPU, "on the CPU")

    def _fall_back(self, cell: Cell, tools: _Tools, has_gpu: bool) -> CellPlan:
        require, policy = self._options.require, self._matrix.run.without_gpu
        missing = "; ".join(filter(None, (None if has_gpu else self._no_gpu(cell), tools.obstacle)))
        refusal = None
        if "device" in require or ("toolchain" in require and not tools.found):
            refusal = f"--require {'device' if 'device' in require else 'toolchain'} allows no fallback"
        elif policy == "fail":
            refusal = 'set [run] without_gpu to "emulate" or "skip" to go on without it'
        elif policy == "skip":
            return CellPlan(cell=cell, action="skip", note=missing, found=tools.found)
        elif self._matrix.build.commands and not tools.installed:
            refusal = "the emulator cannot stand in for it in [build] commands"
        if refusal:
            return CellPlan(cell=cell, action="unavailable", note=f"{missing} ({refusal})", found=tools.found)
        build = self._matrix.build
        if not tools.installed or has_gpu:
            detail = tools.obstacle
        elif build.sources or build.commands:
            detail = f"compiled with {tools.installed.title}, not run on {cell.arch.name}"
        else:
            detail = f"no {cell.arch.name} GPU"
        return self._complete(cell, tools, Place.EMULATOR, f"emulated, wave{cell.arch.wavefront}; {detail}")

    def _complete(
        self, cell: Cell, tools: _Tools, ran_on: Place, note: str, gpus: tuple[Gpu, ...] = ()
    ) -> CellPlan:
        facts = {**cell.facts, "ran_on": ran_on, "torch_device": "cpu"}
        if self._tier:
            facts["tier"] = self._tier.name
        if torch := tools.interpreter and tools.interpreter.torch:
            facts["torch"] = torch.version
            facts["torch_device"] = "gpu" if gpus and torch.kind == cell.toolchain.kind else "cpu"
        variables = self._matrix.variables(cell, facts)
        plan = CellPlan(
            cell=cell,
            action="test",
            note=note,
            ran_on=ran_on,
            found=tools.found,
            installed=tools.installed,
            interpreter=tools.interpreter,
            gpus=gpus,
            native=native_target(self._matrix, cell, tools.installed, variables) if tools.installed else None,
            emulator=emulator_target(self._matrix, cell, variables) if ran_on == Place.EMULATOR else None,
            facts=facts,
        )
        if not self._options.build_only:
            return plan
        if not plan.targets:
            return replace(plan, action="skip", ran_on=Place.NONE, note="there is nothing to build")
        note = note.replace("emulated", "compiled for the emulator", 1)
        return replace(plan, action="build", ran_on=Place.NONE, note=note)

    def _gpus(self, cell: Cell) -> tuple[Gpu, ...]:
        return tuple(gpu for gpu in self._inventory(cell.toolchain.kind).gpus if gpu.suits(cell.arch))

    def _inventory(self, kind: Vendor) -> Inventory:
        if kind not in self._inventories:
            self._inventories[kind] = find_gpus(kind)
        return self._inventories[kind]

    def _no_gpu(self, cell: Cell) -> str:
        inventory = self._inventory(cell.toolchain.kind)
        others = ", ".join(dict.fromkeys(gpu.arch.name for gpu in inventory.gpus))
        return "; ".join(
            (f"no {cell.arch.name} GPU" + (f" (this host has {others})" if others else ""), *inventory.notes)
        )

    def _tools_of(self, toolchain: Toolchain) -> _Tools:
        if toolchain not in self._tools:
            try:
                self._tools[toolchain] = self._find_tools(toolchain)
            except UnavailableError as error:
                self._tools[toolchain] = error
        if isinstance(tools := self._tools[toolchain], UnavailableError):
            raise tools
        return tools

    def _find_tools(self, toolchain: Toolchain) -> _Tools:
        matrix = self._matrix
        settings = matrix.toolchain_settings(toolchain)
        builds = bool(matrix.build.sources or matrix.build.commands)
        # The toolchain may be a wheel, which exists only once its environment does.
        wanted = self._environments and (not self._options.build_only or settings.requirements)
        interpreter = interpreter_for(matrix, toolchain) if wanted else None
        installed = find_toolchain(matrix, toolchain) if builds or toolchain.kind != Vendor.HOST else None
        found = _describe(installed) if installed else None
        if mismatch := interpreter and torch_mismatch(interpreter, toolchain):
            if settings.python or settings.requirements or settings.index_url:
                raise UnavailableError(mismatch)
            return _Tools(
                interpreter, installed, found, mismatch if installed else f"{toolchain.title} not installed"
            )
        if installed and installed.runs_on_device:
            return _Tools(interpreter, installed, found, None)
        if interpreter and (torch := interpreter.torch) and torch.kind == toolchain.kind and not builds:
            # A torch wheel carries its own runtime, which is enough where nothing is compiled.
            bundled = FoundToolchain(vendor="torch", origin=f"bundled with torch {torch.version}")
            setattr(bundled, torch.kind, torch.toolkit_version)
            return _Tools(interpreter, None, bundled, None)
        obstacle = (
            f"{installed.title} here can only compile" if installed else f"{toolchain.title} not installed"
        )
        return _Tools(interpreter, installed, found, obstacle)


def _describe(installed: Installed) -> FoundToolchain:
    return FoundToolchain(
        vendor=installed.vendor,
        rocm=installed.version if installed.kind == Vendor.ROCM else None,
        cuda=installed.version if installed.kind == Vendor.CUDA else None,
        hip=installed.hip_version,
        compiler=f"{installed.compiler.name} {installed.compiler_version}",
        origin=installed.origin,
    )
