"""Decide where each cell runs on this machine. Another toolchain or GPU never stands in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

from gfxmatrix.backends import host
from gfxmatrix.backends.protocol import Backend, Obstacle, Situation
from gfxmatrix.backends.table import backend_of, first_choice
from gfxmatrix.backends.tools import Tools, find_tools
from gfxmatrix.build.targets import BuildTarget
from gfxmatrix.build.toolchain_target import native_target
from gfxmatrix.contract.findings import Tool
from gfxmatrix.contract.places import Place
from gfxmatrix.contract.vendors import Vendor
from gfxmatrix.contract.words import Word
from gfxmatrix.devices.amd import advice_on_xnack
from gfxmatrix.devices.discovery import GpuSettings, find_gpus, gpu_settings
from gfxmatrix.devices.model import Gpu, Inventory
from gfxmatrix.errors import UnavailableError
from gfxmatrix.matrix.conditions import MACHINE_KEYS, ran_on_fact
from gfxmatrix.matrix.fallbacks import Fallback
from gfxmatrix.matrix.model import Cell, Matrix
from gfxmatrix.matrix.rules import deciding_rule
from gfxmatrix.matrix.selection import canonical_name
from gfxmatrix.matrix.toolchains import Toolchain
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.results.model import FoundToolchain
from gfxmatrix.toolchains.discovery import Installed
from gfxmatrix.toolchains.environments import Interpreter
from gfxmatrix.toolchains.install import install_command

_NO_FALLBACK = 'set [run] without_gpu to "simulate", "emulate" or "skip" to go on without it'
_UNSANITIZED = "add --no-sanitize to run it unchecked"


class PlanAction(Word):
    TEST = "test"
    BUILD = "build"
    SKIP = "skip"
    UNAVAILABLE = "unavailable"


@dataclass(frozen=True, kw_only=True, eq=False)
class CellPlan:
    cell: Cell
    action: PlanAction
    note: str
    """Where it runs, in words, or why it does not."""
    remedy: str = ""
    """A command after which it would do what `without_gpu` prefers."""
    backend: Backend = host
    sanitizers: tuple[Tool, ...] = ()
    found: FoundToolchain | None = None
    installed: Installed | None = None
    interpreter: Interpreter | None = None
    gpus: tuple[Gpu, ...] = ()
    native: BuildTarget | None = None
    """What the cell's toolchain builds."""
    substitute: BuildTarget | None = None
    """What the back end builds besides."""
    facts: Mapping[str, str] = field(default_factory=dict)
    """What rules can match, but for `suite` and `test`."""

    @property
    def ran_on(self) -> Place:
        return self.backend.PLACE if self.action is PlanAction.TEST else Place.NONE

    @property
    def targets(self) -> list[BuildTarget]:
        return [target for target in (self.native, self.substitute) if target]


class Planner:
    def __init__(self, matrix: Matrix, options: RunOptions, *, environments: bool = True) -> None:
        """Without `environments`, no Python environment is made or looked at."""
        self._matrix = matrix
        self._options = options
        self._environments = environments
        self._tier = matrix.tier(options.tier)
        self._sanitize = not options.build_only and matrix.sanitizes(options.tier, options.sanitize)
        self._named = {canonical_name(matrix, name) for name in options.names}
        self._inventories: dict[tuple[Vendor, GpuSettings], Inventory] = {}
        self._tools: dict[Toolchain, Tools | UnavailableError] = {}

    def plan_cells(self, cells: Sequence[Cell]) -> list[CellPlan]:
        present = {cell.group for cell in cells if not self._options.build_only and self.gpus_for(cell)}
        return [
            self._plan_or_refuse(cell, cell.group in present and not self._must_simulate(cell))
            for cell in cells
        ]

    def _must_simulate(self, cell: Cell) -> bool:
        """Nothing else sanitizes ROCm's code, so neither a GPU nor `without_gpu` has a say."""
        return self._sanitize and cell.toolchain.kind is Vendor.ROCM

    def _plan_or_refuse(self, cell: Cell, group_has_gpu: bool) -> CellPlan:
        if not self._options.ignore_rules and (reason := self._matrix.skip_reason(cell, self._tier)):
            return CellPlan(cell=cell, action=PlanAction.SKIP, note=reason)
        if group_has_gpu and cell.name not in self._named and not self.gpus_for(cell):
            return CellPlan(cell=cell, action=PlanAction.SKIP, note=self._no_gpu(cell))
        try:
            return self._plan(cell)
        except UnavailableError as error:
            return CellPlan(cell=cell, action=PlanAction.UNAVAILABLE, note=str(error))

    def _plan(self, cell: Cell) -> CellPlan:
        options, needs_gpu = self._options, cell.toolchain.kind is not Vendor.HOST
        gpus = self.gpus_for(cell) if needs_gpu and not options.build_only else ()
        no_gpu = self._no_gpu(cell) if needs_gpu and not (gpus or options.build_only) else ""
        skips = self._matrix.fallbacks[0] is Fallback.SKIP and not self._must_simulate(cell)
        if no_gpu and skips and not options.require:
            return CellPlan(cell=cell, action=PlanAction.SKIP, note=no_gpu)
        tools = self._tools_of(cell.toolchain)
        situation = Situation(matrix=self._matrix, cell=cell, tools=tools, gpus=gpus, no_gpu=no_gpu)
        if options.build_only and needs_gpu and (tools.installed or not tools.obstacle):
            return self._only_built(situation)
        backend = first_choice(self._matrix, cell)
        if not isinstance(offer := self._offer_of(backend, situation), Obstacle):
            return offer
        if not needs_gpu and not offer.is_unsanitized:
            raise UnavailableError(offer.reason)
        return self._fall_back(replace(situation, gpus=()), offer)

    def _fall_back(self, situation: Situation, missing: Obstacle) -> CellPlan:
        require, found = self._options.require, situation.tools.found
        action, obstacles = PlanAction.UNAVAILABLE, []
        fallbacks = () if missing.is_unsanitized else self._matrix.fallbacks
        if self._must_simulate(situation.cell):
            fallbacks = tuple(dict.fromkeys((Fallback.SIMULATE, *fallbacks)))
        if "device" in require or ("toolchain" in require and not found):
            demand = "device" if "device" in require else "toolchain"
            obstacles.append(Obstacle(f"--require {demand} allows no fallback"))
        for fallback in () if obstacles else fallbacks:
            if fallback.is_final:
                action = PlanAction.SKIP if fallback is Fallback.SKIP else action
            elif isinstance(offer := self._offer(fallback, situation), Obstacle):
                obstacles.append(offer)
                if offer.is_unsanitized:  # A cell that could run is not skipped for want of a sanitizer.
                    break
            else:
                return _after(obstacles, offer, situation)
        reasons = "; ".join(each.reason for each in obstacles)
        is_unsanitized = any(each.is_unsanitized for each in (missing, *obstacles))
        if action is PlanAction.UNAVAILABLE and not is_unsanitized:
            reasons = reasons or _NO_FALLBACK
        note = f"{missing.reason} ({reasons})" if reasons else missing.reason
        if is_unsanitized:
            note = f"it cannot be sanitized: {note}; {_UNSANITIZED}"
        return CellPlan(cell=situation.cell, action=action, note=note, found=found, remedy=_remedy(obstacles))

    def _offer(self, fallback: Fallback, situation: Situation) -> CellPlan | Obstacle:
        if backend := backend_of(fallback, self._matrix):
            return self._offer_of(backend, situation)
        if not situation.tools.installed:
            command = install_command(situation.cell.toolchain, self._matrix)
            return Obstacle("building needs the toolchain", command)
        plan = self._only_built(situation)
        return plan if plan.targets else Obstacle(plan.note)

    def _offer_of(self, backend: Backend, situation: Situation) -> CellPlan | Obstacle:
        if obstacle := backend.obstacle(situation):
            return obstacle
        if isinstance(sanitizers := backend.sanitizers(situation) if self._sanitize else (), Obstacle):
            return sanitizers._replace(is_unsanitized=True)
        return replace(self._served(backend, situation), sanitizers=sanitizers)

    def _served(self, backend: Backend, situation: Situation) -> CellPlan:
        plan = self._with_toolchain(situation, backend.PLACE)
        substitute = backend.substitute(situation, self._matrix.variables(plan.cell, plan.facts))
        plan = replace(plan, backend=backend, substitute=substitute, note=backend.note(situation))
        if not self._options.build_only:
            return plan
        built = " and ".join(target.title for target in plan.targets)
        return _without_tests(plan, f"compiled for {built}; nothing ran")

    def _only_built(self, situation: Situation) -> CellPlan:
        installed = situation.tools.installed
        note = f"compiled with {installed.title}; nothing ran" if installed else ""
        return _without_tests(self._with_toolchain(situation, Place.NONE), note)

    def _with_toolchain(self, situation: Situation, place: Place) -> CellPlan:
        cell, tools = situation.cell, situation.tools
        facts = {**cell.facts, "ran_on": ran_on_fact(place, cell.arch), "torch_device": "cpu"}
        if self._tier:
            facts["tier"] = self._tier.name
        if torch := tools.interpreter and tools.interpreter.torch:
            facts["torch"] = torch.version
            facts["torch_device"] = "gpu" if situation.gpus and torch.kind == cell.toolchain.kind else "cpu"
        variables = self._matrix.variables(cell, facts)
        return CellPlan(
            cell=cell,
            action=PlanAction.TEST,
            note="",
            found=tools.found_on(place),
            installed=tools.installed,
            interpreter=tools.interpreter,
            gpus=situation.gpus,
            native=native_target(self._matrix, cell, tools.installed, variables) if tools.installed else None,
            facts=facts,
        )

    def gpus_for(self, cell: Cell) -> tuple[Gpu, ...]:
        """Those that suit it in each of its suites."""
        views = [[gpu for gpu in each.gpus if gpu.suits(cell.arch)] for each in self._inventories_of(cell)]
        ids = set.intersection(*({gpu.id for gpu in view} for view in views))
        return tuple(gpu for gpu in views[0] if gpu.id in ids & {*self._options.gpus.get(cell.name, ids)})

    def _inventories_of(self, cell: Cell) -> list[Inventory]:
        """What a GPU is depends on variables such as HSA_XNACK, which the matrix may set for any suite."""
        matrix, kind = self._matrix, cell.toolchain.kind
        facts = {**cell.facts, "ran_on": ran_on_fact(Place.DEVICE, cell.arch)}
        facts |= {"tier": self._tier.name} if self._tier else {}
        suites = [facts | {"suite": name} for name in matrix.suites_of(self._tier)]
        settings = [
            gpu_settings(kind, {**matrix.variables(cell, each), **self._options.env}) for each in suites
        ]
        if len(set(settings)) > 1:
            rules = (deciding_rule(matrix.rules, each, ("test", *MACHINE_KEYS)) for each in suites)
            runs = [not rule or rule.action not in ("skip", "exclude") for rule in rules]
            settings = list(compress(settings, runs)) or settings
        for each in settings:
            if (kind, each) not in self._inventories:
                self._inventories[kind, each] = find_gpus(kind, each)
        return [self._inventories[kind, each] for each in dict.fromkeys(settings)]

    def _no_gpu(self, cell: Cell) -> str:
        inventories = self._inventories_of(cell)
        gpus = [gpu for each in inventories for gpu in each.gpus]
        others = ", ".join(dict.fromkeys(gpu.arch.name for gpu in gpus))
        notes = [note for each in inventories for note in each.notes]
        notes += filter(None, (advice_on_xnack(gpu, cell.arch) for gpu in gpus))
        absent = f"no {cell.arch.name} GPU" + (f" (this host has {others})" if others else "")
        return "; ".join(dict.fromkeys((absent, *notes)))

    def _tools_of(self, toolchain: Toolchain) -> Tools:
        if toolchain not in self._tools:
            has_wheels = bool(self._matrix.toolchain_settings(toolchain).requirements)
            wanted = self._environments and (has_wheels or not self._options.build_only)
            try:
                self._tools[toolchain] = find_tools(self._matrix, toolchain, with_interpreter=wanted)
            except UnavailableError as error:
                self._tools[toolchain] = error
        if isinstance(tools := self._tools[toolchain], UnavailableError):
            raise tools
        return tools


def _after(obstacles: Sequence[Obstacle], plan: CellPlan, situation: Situation) -> CellPlan:
    """Says why a better fallback was passed over. A toolchain that is missing is in the note already."""
    reasons = [each.reason for each in obstacles if situation.tools.installed]
    return replace(plan, note="; ".join((plan.note, *reasons)), remedy=_remedy(obstacles))


def _remedy(obstacles: Sequence[Obstacle]) -> str:
    return next((each.remedy for each in obstacles if each.remedy), "")


def _without_tests(plan: CellPlan, note: str) -> CellPlan:
    if plan.targets:
        return replace(plan, action=PlanAction.BUILD, note=note)
    return replace(plan, action=PlanAction.SKIP, note="there is nothing to build")
