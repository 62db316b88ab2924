"""Every cell, suite and round has a pytest of its own, and each would write the same files.

So each writes apart, and `scheduling.gathering` makes of the parts what was asked for.
"""

import os
import tempfile
import time
from argparse import Namespace
from pathlib import Path

import pytest

from gfxmatrix.contract.events import CoverageWanted, JunitWanted
from gfxmatrix.contract.variables import COVERAGE_PART, JUNIT_PART
from gfxmatrix.plugin.link import Link


def divert_early(option: Namespace, link: Link) -> None:
    """To be called before pytest-cov starts, and before any conftest."""
    if link.orders.own_name:
        tempfile.tempdir = None  # A preloaded module may have fixed it before this cell's TMPDIR was set.
    if (
        not (link.orders.outputs and getattr(option, "cov_source", None))
        or option.no_cov
        or option.collectonly
    ):
        return
    reports = {kind: place for kind, place in (option.cov_report or {"term": None}).items() if kind}
    precision = getattr(option, "cov_precision", None)
    link.send(CoverageWanted(option.cov_config, reports, option.cov_fail_under, precision, option.cov_append))
    option.cov_report, option.cov_fail_under = {"": None}, 0
    os.environ["COVERAGE_FILE"] = _part(link, COVERAGE_PART)


def divert_files(option: Namespace, link: Link) -> None:
    if not link.orders.outputs:
        return
    if getattr(option, "xmlpath", None) and not option.collectonly:
        link.send_to_each_round(
            JunitWanted(
                str(Path(os.path.expandvars(option.xmlpath)).expanduser().absolute()),
                option.junitprefix or "",
            )
        )
        option.junitprefix = None
        option.xmlpath = _part(link, JUNIT_PART)
    if option.basetemp and link.orders.own_name:  # pytest empties it
        Path(option.basetemp).mkdir(parents=True, exist_ok=True)
        option.basetemp = str(Path(option.basetemp, link.orders.own_name))


def obstacle_to_sharing(option: Namespace) -> str:
    """These are diverted once and for all."""
    if getattr(option, "cov_source", None) and not option.no_cov:
        return "its coverage is measured"
    return "--basetemp is given" if option.basetemp else ""


def divert_again(config: pytest.Config, link: Link) -> None:
    """For a process that has been given to another round."""
    for plugin in config.pluginmanager.get_plugins():
        if type(plugin).__name__ == "LogXML":
            plugin.logfile = config.option.xmlpath = _part(link, JUNIT_PART)


def _part(link: Link, suffix: str) -> str:
    return f"{link.orders.outputs}/{time.time_ns()}{suffix}"
