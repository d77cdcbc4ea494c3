"""Brings the packaged suite into a run that asks for a model on its command line, and has no test of `episode`.

Those tests cost money, so anything that may be hiding the project's own keeps them out.
"""

from collections.abc import Callable, Generator
from pathlib import Path

import pytest

from pytest_econ.config import sources

SUITE_FILE = Path(__file__).with_name("test_cells.py")


def is_asked_for(config: pytest.Config) -> bool:
    typed = {word.partition("=")[0] for word in sources.typed_arguments(config)}
    asks_for_a_model = typed & {"--econ-model", "--econ-matrix", "--econ-resume", "--econ-replay"}
    return bool(asks_for_a_model) and not chooses_paths(config)


def chooses_paths(config: pytest.Config) -> bool:
    """Tells whether the command line says which files to collect, or which not to."""
    ignores = any(word.startswith("--ignore") for word in sources.typed_arguments(config))
    return ignores or config.args_source is pytest.Config.ArgsSource.ARGS


class PackagedSuite:
    def __init__(self, is_wanted: Callable[[bool], bool]) -> None:
        """`is_wanted` is told whether the project has tests of `episode`, and answers from the run's settings."""
        self._is_wanted = is_wanted
        self._has_seen_every_module = True

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._has_seen_every_module = False

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> Generator[None]:
        """This comes before `-k`, `-m` and `--lf` select."""
        files = {item.path.name for item in items if "_econ_case" in getattr(item, "fixturenames", ())}
        is_collected = SUITE_FILE.name in files  # a project's copy of it has the same tests
        if self._has_seen_every_module and not is_collected and self._is_wanted(bool(files)):
            suite = pytest.Module.from_parent(session, path=SUITE_FILE, nodeid="pytest_econ/test_cells.py")
            items.extend(session.genitems(suite))
        return (yield)
