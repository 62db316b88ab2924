"""The tox plugin: every cell, group and tier of the matrix file beside tox's configuration is an environment.

tox loads this module in every project, so the matrix's modules are imported only where there is a matrix.
"""

import os
import sys
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from tox.config.loader.memory import MemoryLoader
from tox.config.sets import ConfigSet
from tox.config.types import Command
from tox.execute.api import Execute
from tox.execute.local_sub_process import LocalSubProcessExecutor
from tox.plugin import impl
from tox.report import HandledError
from tox.session.state import State
from tox.tox_env.installer import Installer
from tox.tox_env.package import Package
from tox.tox_env.register import ToxEnvRegister
from tox.tox_env.runner import RunToxEnv

from gfxmatrix.errors import GfxmatrixError, suggest

_SECONDS_TO_REPORT = 30.0
_names: list[str] = []


class _NothingToInstall(Installer[Any]):
    def _register_config(self) -> None:
        pass

    def installed(self) -> list[str]:
        return []

    def install(self, arguments: Any, section: str, of_type: str) -> None:
        pass


class _CellEnvironment(RunToxEnv):
    """It has no venv and no package: each toolchain's Python comes from the matrix."""

    @staticmethod
    def id() -> str:
        return "gfxmatrix"

    @property
    def installer(self) -> Installer[Any]:
        return _NothingToInstall(self)

    @property
    def executor(self) -> Execute:
        return LocalSubProcessExecutor(self.options.is_colored)

    @property
    def runs_on_platform(self) -> str:
        return sys.platform

    @property
    def environment_variables(self) -> dict[str, str]:
        variables = super().environment_variables
        # tox would draw one at random. The engine derives it from the seed, so that a failure repeats.
        if "PYTHONHASHSEED" not in os.environ:
            variables.pop("PYTHONHASHSEED", None)
        return variables

    def _register_package_conf(self) -> bool:
        return False

    def _build_packages(self) -> list[Package]:
        return []

    _package_tox_env_type = _external_pkg_tox_env_type = ""


@impl
def tox_register_tox_env(register: ToxEnvRegister) -> None:
    register.add_run_env(_CellEnvironment)


@impl(optionalhook=True)  # A tox before 4.29 lacks it, and must still start.
def tox_extend_envs() -> Iterable[str]:
    # This hook cannot know the project. tox reads the list only after `tox_add_core_config` has filled it.
    return _names


@impl(tryfirst=True)
def tox_add_core_config(core_conf: ConfigSet, state: State) -> None:
    core_conf.add_config("gfxmatrix_config", str, "test_matrix.toml", "the matrix file; empty for none")
    name = core_conf["gfxmatrix_config"]
    file = core_conf["tox_root"] / name
    _names.clear()
    if not name or (name == "test_matrix.toml" and not file.exists()):
        return
    try:
        sessions = _sessions(file)
    except GfxmatrixError as error:
        raise HandledError(str(error)) from None
    own = {name for section in state.conf.sections() for name in getattr(section, "names", [section.name])}
    asked = getattr(state.conf.options, "env", None) or ()
    _refuse_mixtures(asked, sessions, {*own, *core_conf["env_list"]}, file)
    run = [sys.executable, "-m", "gfxmatrix", "--config", str(file), "run"]
    pytest_args = ["--", *given] if (given := state.conf.pos_args(core_conf["tox_root"])) else []
    for session, (description, selection) in sessions.items():
        if session in own:
            continue
        _names.append(session)
        settings = MemoryLoader(
            runner=_CellEnvironment.id(),
            description=description,
            commands=[Command([*run, *selection, *pytest_args])],
            # What [testenv] sets is meant for the project's other environments.
            commands_pre=[],
            commands_post=[],
            change_dir=core_conf["tox_root"],
            allowlist_externals=["*"],
            pass_env=["*"],
            interrupt_timeout=_SECONDS_TO_REPORT,
            suicide_timeout=0.5,
        )
        state.conf.memory_seed_loaders[session].append(settings)


def _refuse_mixtures(asked: Iterable[str], sessions: Collection[str], own: Iterable[str], file: Path) -> None:
    """tox takes any mixture of known factors for an environment, and would pass it with nothing run."""
    ours = _factors(sessions) - _factors(own)
    for name in asked:
        if name not in sessions and ours.intersection(name.split("-")):
            raise HandledError(f"{file.name} has no session {name!r}. {suggest(name, sessions)}")


def _factors(names: Iterable[str]) -> set[str]:
    return {factor for name in names for factor in name.split("-")}


def _sessions(file: Path) -> dict[str, tuple[str, list[str]]]:
    """By name: a description, and the arguments of `gfxmatrix run` that select it."""
    from gfxmatrix.matrix.load import load_matrix

    matrix = load_matrix(file)
    default = f"the {matrix.run.tier} tier" if matrix.run.tier else "every cell"
    sessions: dict[str, tuple[str, list[str]]] = {"matrix": (f"{default}, side by side", [])}
    for name, tier in matrix.tiers.items():
        sessions[f"tier-{name}"] = (tier.settings.description or f"the {name} tier", ["--tier", name])
    for cell in matrix.cells:
        sessions[cell.group] = (f"{cell.group_title}, every arch", [cell.group])
    for cell in matrix.cells:
        sessions[cell.name] = (cell.title, [cell.name])
    return sessions
