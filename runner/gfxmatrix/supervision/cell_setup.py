"""What a cell's processes are given: their interpreter, variables and description."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gfxmatrix.backends.protocol import Start
from gfxmatrix.contract import wire
from gfxmatrix.contract.description import CellDescription
from gfxmatrix.contract.places import Place
from gfxmatrix.contract.variables import CELL_VARIABLE
from gfxmatrix.matrix.model import Matrix, Tier
from gfxmatrix.matrix.settings import DEFAULT_TIMEOUT
from gfxmatrix.planning.builds import BuiltCell
from gfxmatrix.planning.options import RunOptions
from gfxmatrix.planning.pytest_arguments import PytestArguments
from gfxmatrix.supervision.launchers import LaunchSpec, scratch_path
from gfxmatrix.supervision.suite_setup import SuiteSetup


@dataclass(frozen=True, kw_only=True)
class CellSetup:
    """Where a method takes a suite, None stands for `gfxmatrix shell`, in which any suite may run."""

    matrix: Matrix
    built: BuiltCell
    options: RunOptions
    arguments: PytestArguments
    threads: int | None = None
    """How many CPUs one process may use."""

    @property
    def tier(self) -> Tier | None:
        return self.matrix.tier(self.options.tier)

    @property
    def seed(self) -> int:
        return self.options.seed or 0

    @property
    def suite_chooses_workers(self) -> bool:
        """Nobody else has, so that an `-n` in the suite's own arguments or `addopts` holds."""
        return not (
            self.options.workers
            or self.arguments.workers
            or self.matrix.run.workers
            or self.arguments.debugging
            or self.uses_compute_sanitizer
        )

    @property
    def uses_compute_sanitizer(self) -> bool:
        return bool(self.built.plan.sanitizers) and self.built.plan.ran_on is Place.DEVICE

    @property
    def timeout(self) -> float | None:
        return self.matrix.timeout_in(self.tier)

    @property
    def exit_timeout(self) -> float:
        return self.matrix.run.exit_timeout or min(max(self.timeout or DEFAULT_TIMEOUT, 5), 120)

    def facts(self, suite: str | None) -> dict[str, str]:
        return {**self.built.plan.facts, **({"suite": suite} if suite else {})}

    def launch_spec(self, suite: str | None) -> LaunchSpec:
        plan, native = self.built.plan, self.built.native
        assert plan.interpreter
        defaults = {"PYTHONHASHSEED": str(self.seed % 2**32)}
        if self.threads and self.threads < len(os.sched_getaffinity(0)):
            defaults["OMP_NUM_THREADS"] = str(self.threads)
        variables = {
            **{name: value for name, value in defaults.items() if name not in os.environ},
            **self.matrix.variables(plan.cell, self.facts(suite)),
            **self.options.env,
        }
        variables |= plan.backend.variables(
            Start(
                cell=plan.cell,
                installed=plan.installed,
                substitute=self.built.substitute,
                seed=self.seed,
                threads=self.threads or 1,
                sanitize=bool(plan.sanitizers),
                configured=variables,
            )
        )
        if native and native.python_path:
            paths = (str(native.python_path), variables.get("PYTHONPATH", os.environ.get("PYTHONPATH")))
            variables["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        return LaunchSpec(
            python=plan.interpreter.executable,
            prefix=plan.interpreter.launcher,
            preload=self.suite(suite).preload(),
            cwd=self.matrix.root,
            variables=tuple(sorted(variables.items())),
        )

    @contextmanager
    def process_variables(self, suite: str | None) -> Iterator[dict[str, str]]:
        """Set after `preload` is imported, so that cells can share a parent."""
        cell, build_dir = self.built.plan.cell, self.built.build_dir
        description = scratch_path("cell")
        description.write_text(wire.to_json(self.suite(suite).description(self._description(suite))))
        try:
            yield {
                **self.built.plan.backend.masks(),
                CELL_VARIABLE: str(description),
                "GFXMATRIX_CELL": cell.name,
                "GFXMATRIX_TOOLCHAIN": cell.toolchain.name,
                "GFXMATRIX_ARCH": cell.arch.name,
                "GFXMATRIX_DTYPE": cell.dtype.name,
                "GFXMATRIX_BUILD_DIR": str(build_dir or ""),
            }
        finally:
            description.unlink(missing_ok=True)

    def suite(self, suite: str | None) -> SuiteSetup:
        return SuiteSetup(suite, self.matrix, self.built, self.options, self.arguments)

    def _description(self, suite: str | None) -> CellDescription:
        plan, cell = self.built.plan, self.built.plan.cell
        root = plan.installed.root if plan.installed else None
        return CellDescription(
            name=cell.name,
            toolchain=cell.toolchain.name,
            vendor=cell.arch.kind,
            arch=cell.arch.name,
            dtype_name=cell.dtype.name,
            own_dtypes={name: table.definition for name, table in self.matrix.settings.dtypes.items()},
            wavefront=cell.arch.wavefront,
            ran_on=plan.ran_on,
            tier=self.tier.name if self.tier else None,
            seed=self.seed,
            drawn_seed=self.options.drawn_seed,
            axes=dict(cell.axes),
            root=self.matrix.root,
            build_dir=self.built.build_dir,
            toolchain_root=root if root != Path("/usr") else None,
            library=self.built.library,
            exit_timeout=self.exit_timeout,
            facts=self.facts(suite),
        )
