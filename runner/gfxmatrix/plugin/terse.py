"""Leave out the progress that nobody reads: the supervisor hears of each test directly."""

from typing import Any

import pytest

_ASKED = "gfxmatrix_terse"
_PROGRESS_HOOKS = ("pytest_runtest_logstart", "pytest_runtest_logreport", "pytest_runtest_logfinish")


class Terse:
    """For a pytest whose own output is only kept in a log."""

    @pytest.hookimpl(trylast=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        plugins = session.config.pluginmanager
        if terminal := plugins.get_plugin("terminalreporter"):
            terminal.showfspath = False
        if getattr(session.config, "workerinput", {}).get(_ASKED):
            for plugin in plugins.get_plugins():
                if type(plugin).__name__ == "WorkerInteractor":
                    _send_less(plugin)

    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        if type(report) is pytest.TestReport and report.passed and not hasattr(report, "wasxfail"):
            return "passed" if report.when == "call" else "", "", ""
        return None

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        hooks = node.config.hook
        listeners = {
            each.function.__module__
            for name in _PROGRESS_HOOKS
            for each in getattr(hooks, name).get_hookimpls()
        }
        node.workerinput[_ASKED] = all(
            module.startswith(("_pytest.", "gfxmatrix.")) and module != "_pytest.junitxml"
            for module in listeners
        )


def _send_less(interactor: Any) -> None:
    """xdist sends its controller six messages for a test, and two of them are needed."""
    send = interactor.sendevent
    fields = {*vars(pytest.TestReport("", ("", 0, ""), {}, "passed", None, "setup"))}
    fields |= {"$report_type", "nodeid", "item_index", "worker_id", "testrun_uid"}

    def says_nothing(report: dict[str, Any]) -> bool:
        plain = report.keys() <= fields and not (report["sections"] or report["user_properties"])
        return plain and report["outcome"] == "passed" and report["when"] != "call"

    def send_if_needed(name: str, **values: Any) -> None:
        if not (name in ("logstart", "logfinish") or (name == "testreport" and says_nothing(values["data"]))):
            send(name, **values)

    interactor.sendevent = send_if_needed
