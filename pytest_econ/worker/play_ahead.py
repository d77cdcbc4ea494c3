"""Which tests may start their episodes before their turn.

Nothing may be paid for that the run would not have played, and an agent may not be called before the project has
prepared it, or during the project's other tests. So only the next cases of the same test function qualify.
"""

import inspect
import itertools
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pytest

CASE_FIXTURE = "_econ_case"
_OPTIONS_THAT_MAY_STOP = {"maxfail": "-x or --maxfail", "stepwise": "--sw", "usepdb": "--pdb", "trace": "--trace"}
_LIBRARIES = (Path(sysconfig.get_path("purelib")), Path(pytest.__file__).parent.parent)


def case_of(item: pytest.Item) -> Any:
    """Returns None unless the test takes `episode`."""
    return _parameters(item).get(CASE_FIXTURE)


def why_serial(item: pytest.Item) -> str | None:
    """Returns why this test's episode must wait for its turn, or None if it need not."""
    for option, typed in _OPTIONS_THAT_MAY_STOP.items():
        if item.config.getoption(option, None):
            return f"{typed} may stop the run at any test"
    if item.config.getoption("dist", "no") not in ("no", "load"):
        return "only --dist=load tells a worker which tests it will run"
    if any(map(_may_keep_it_from_running, item.iter_markers())):
        return "a test has a skip mark"
    if fixture := next(iter(_own_function_fixtures(item)), None):
        return f"the fixture {fixture} is set up anew for each test"
    for hook in (item.ihook.pytest_runtest_setup, item.ihook.pytest_runtest_protocol):
        if any(one.plugin_name.endswith("conftest.py") for one in hook.get_hookimpls()):
            return f"a conftest.py has the hook {hook.name}"
    return None


def later_cases(item: pytest.Item, following: Iterable[pytest.Item]) -> list[pytest.Item]:
    """Returns the cases that may start now, of the tests that this process runs right after `item`."""
    if why_serial(item):
        return []
    siblings = itertools.takewhile(lambda other: _differ_in_case_alone(item, other), following)
    return [other for other in siblings if not any(map(_may_keep_it_from_running, other.iter_markers()))]


def _differ_in_case_alone(item: pytest.Item, other: pytest.Item) -> bool:
    """Another value of a fixture's parameter may prepare the agent in another way."""
    if other.parent is not item.parent or getattr(other, "originalname", None) != getattr(item, "originalname", ""):
        return False
    return all(value is _parameters(item)[name] for name, value in _parameters(other).items() if name != CASE_FIXTURE)


def _parameters(item: pytest.Item) -> dict[str, Any]:
    return getattr(getattr(item, "callspec", None), "params", {})


def _may_keep_it_from_running(mark: pytest.Mark) -> bool:
    return mark.name in ("skip", "skipif") or (mark.name == "xfail" and not mark.kwargs.get("run", True))


def _own_function_fixtures(item: Any) -> Iterable[str]:
    """pytest has no public way to ask for a test's fixtures before they are set up."""
    for name, definitions in item._fixtureinfo.name2fixturedefs.items():
        for definition in definitions:
            module = getattr(definition.func, "__module__", "")
            if definition.scope != "function" or module.startswith("pytest_econ."):
                continue
            is_installed = any(map(Path(inspect.getfile(definition.func)).is_relative_to, _LIBRARIES))
            if not is_installed or name.startswith("_xunit_"):  # that one runs a setup_method or a setup_function
                yield name
