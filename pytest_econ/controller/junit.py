"""Some CI systems read the JUnit file and not the exit status, so a run that we turn red must have a failure there."""

import pytest

RUN_TEST = "pytest_econ::run"


def fail_in_junit(session: pytest.Session, reason: str) -> None:
    """Adds a failure unless a test has failed. The terminal gives the reason in its own way, so it is not told."""
    if session.testsfailed:
        return
    session.testsfailed += 1
    for plugin in session.config.pluginmanager.get_plugins():
        if type(plugin).__name__ == "LogXML":  # pytest registers it without a name, and does not export its class
            for report in reports_of_a_failure(RUN_TEST, reason):
                plugin.pytest_runtest_logreport(report)


def reports_of_a_failure(test: str, message: str) -> list[pytest.TestReport]:
    """Returns the three reports of a test that the plugin adds."""
    location = "pytest_econ", None, test.partition("::")[2]
    return [
        pytest.TestReport(test, location, {}, "passed", None, "setup"),
        pytest.TestReport(test, location, {}, "failed", message, "call"),
        pytest.TestReport(test, location, {}, "passed", None, "teardown"),
    ]
