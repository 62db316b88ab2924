"""Checks of text that is handed on to other programs, so that a slip is refused before anything runs."""

import re

from gfxmatrix.errors import ConfigError
from gfxmatrix.matrix.settings import FileSettings, Variables
from gfxmatrix.matrix.tables import join_key


def check_values(settings: FileSettings) -> None:
    _check_variables(settings)
    _check_commands(settings)
    _check_requirements("run", settings.run.requirements)
    for name, table in settings.toolchains.items():
        _check_requirements(join_key("toolchains", name), table.requirements)


def _check_variables(settings: FileSettings) -> None:
    tables: dict[str, Variables] = {"run": settings.run.env}
    tables |= {f"rules[{index}]": rule.env for index, rule in enumerate(settings.rules)}
    for section in ("toolchains", "archs", "dtypes", "suites"):
        tables |= {join_key(section, name): table.env for name, table in getattr(settings, section).items()}
    for key, variables in tables.items():
        for name in variables:
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
                raise ConfigError(
                    f"{key}.env", f"{name!r} is not a variable's name. Use letters, digits and '_'."
                )
            if re.fullmatch("(ROCR|HIP|CUDA)_VISIBLE_DEVICES", name):
                raise ConfigError(
                    f"{key}.env.{name}", "is set for each worker, to pin it. Set it in your shell instead."
                )


def _check_commands(settings: FileSettings) -> None:
    for index, module in enumerate(settings.run.preload or ()):
        if not all(part.isidentifier() for part in module.split(".")):
            raise ConfigError(
                f"run.preload[{index}]",
                f'{module!r} is not a module. Name one as in an import: "scipy.sparse".',
            )
    for index, command in enumerate(settings.build.commands):
        if not any(command[:1]):
            raise ConfigError(f"build.commands[{index}]", "names no program. Give one, with its arguments.")


def _check_requirements(table: str, requirements: tuple[str, ...]) -> None:
    """Paths, URLs and options are left to pip."""
    for index, text in enumerate(requirements):
        if re.fullmatch(r"\w[\w.-]*(\[.*\])? *[=<>~!][^/]*", text):
            from packaging.requirements import InvalidRequirement, Requirement  # slow to import

            try:
                Requirement(text)
            except InvalidRequirement:
                raise ConfigError(
                    f"{table}.requirements[{index}]",
                    f'{text!r} is not a requirement. Write one such as "torch==2.11" or "scipy>=1.15,<2".',
                ) from None
