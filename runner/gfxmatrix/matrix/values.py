"""Checks of text that is handed on to other programs, so that a slip is refused before anything runs."""

import re
from itertools import pairwise

from gfxmatrix.errors import ConfigError
from gfxmatrix.matrix.fallbacks import Fallback
from gfxmatrix.matrix.settings import BuildSettings, FileSettings, Variables
from gfxmatrix.matrix.tables import join_key
from gfxmatrix.matrix.toolchains import check_package_name


def check_values(settings: FileSettings) -> None:
    _check_variables(settings)
    _check_commands(settings)
    _check_dependencies(settings.build)
    if isinstance(fallbacks := settings.run.without_gpu, tuple):
        _check_fallbacks(fallbacks)
    _check_requirements("run", settings.run.requirements)
    for name, table in settings.toolchains.items():
        _check_requirements(join_key("toolchains", name), table.requirements)
        _check_packages(join_key("toolchains", name), table.packages)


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
    for index, module in enumerate(settings.run.preload):
        if not all(part.isidentifier() for part in module.split(".")):
            raise ConfigError(
                f"run.preload[{index}]",
                f'{module!r} is not a module. Name one as in an import: "scipy.sparse".',
            )
    dependencies = {
        join_key("build.dependencies", name): each for name, each in settings.build.dependencies.items()
    }
    lists = {"build": settings.build.commands} | {key: each.commands for key, each in dependencies.items()}
    for key, commands in lists.items():
        for index, command in enumerate(commands):
            if not any(command[:1]):
                raise ConfigError(
                    f"{key}.commands[{index}]", "names no program. Give one, with its arguments."
                )


def _check_dependencies(build: BuildSettings) -> None:
    for name, table in build.dependencies.items():
        key = join_key("build.dependencies", name)
        if not re.fullmatch(r"[A-Za-z]\w{0,63}", name, re.ASCII) or name in ("source", "build", "install"):
            raise ConfigError(key, f"cannot give a placeholder {{{name}_dir}}. Name it as find_package does.")
        if table.options and table.commands:
            raise ConfigError(
                f"{key}.options", "are for the default commands. Write them in your `commands`."
            )
        if not build.commands:
            raise ConfigError(key, "is for [build] commands, and there are none.")


def _check_fallbacks(fallbacks: tuple[Fallback, ...]) -> None:
    if not fallbacks:
        raise ConfigError("run.without_gpu", f"is an empty list. Choose from: {', '.join(Fallback)}.")
    for index, (earlier, later) in enumerate(pairwise(fallbacks), 1):
        if earlier.is_final or later in fallbacks[:index]:
            cause = f"{earlier!r} before it is always possible" if earlier.is_final else "it is listed twice"
            raise ConfigError(f"run.without_gpu[{index}]", f"{later!r} is never reached: {cause}. Remove it.")


def _check_packages(table: str, packages: tuple[str, ...]) -> None:
    for index, name in enumerate(packages):
        try:
            check_package_name(name)
        except ValueError as error:
            raise ConfigError(f"{table}.packages[{index}]", str(error)) from None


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
