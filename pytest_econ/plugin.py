"""The entry point: options, the marker and the fixture. It costs a project with no episodes next to nothing."""

import os
import sys
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from pytest_econ import packaged
from pytest_econ.config import sources
from pytest_econ.config.options import RUNS_FOLDER
from pytest_econ.controller import gateway
from pytest_econ.exchange.link import Link
from pytest_econ.imports import slow_imports

if TYPE_CHECKING:
    from pytest_econ.worker.fixture import Episode
    from pytest_econ.worker.hooks import WorkerPlugin

_LINK = pytest.StashKey[Link]()
_WORKER: "pytest.StashKey[WorkerPlugin]" = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    sources.add_options(parser)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """pytest cleans up after an error at any stage, even one in the command line, when it calls no other hook."""
    around_pytest = sys.exception()
    early_config.add_cleanup(lambda: _report_early_end(early_config, around_pytest))


def _report_early_end(config: pytest.Config, around_pytest: BaseException | None) -> None:
    entrance, error = config.pluginmanager.get_plugin("econ-gateway"), sys.exception()
    reason = str(error) if isinstance(error, Exception) and error is not around_pytest else None
    reason = reason or (entrance and entrance.why_nothing_ran)
    if not reason or hasattr(config, "workerinput"):
        return
    is_ours = sources.is_any_typed(config) or "ECON_MODEL" in os.environ or bool(entrance and entrance.has_episodes)
    folder, json_path = (sources.named_path(config, name, counts_ini=is_ours) for name in ("dir", "json"))
    if folder or json_path:
        from pytest_econ.controller.no_verdict import report_no_verdict

        report_no_verdict(folder, json_path, reason)


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, object, object]:
    if not hasattr(config, "workerinput"):
        sources.refuse_moved_rootdir(config)
        if sources.wants_estimate(config) and hasattr(config.option, "numprocesses"):
            config.option.numprocesses = 0
    return (yield)


def pytest_configure(config: pytest.Config) -> None:
    marker = "econ(cells=[...], seeds=[...]): the episodes that this test is given; every test of `episode` has it"
    config.addinivalue_line("markers", marker)
    if channel := getattr(config, "workerinput", {}).get(gateway.CHANNEL_KEY):
        link = Link(channel.send)
        channel.setcallback(link.receive, endmarker=None)
    else:
        entrance = gateway.Gateway(config)
        config.pluginmanager.register(entrance, "econ-gateway")
        link = entrance.local_link()
    config.stash[_LINK] = link
    if packaged.is_asked_for(config):
        suite = packaged.PackagedSuite(lambda has_own_tests: _worker(config).wants_packaged_suite(has_own_tests))
        config.pluginmanager.register(suite, "econ-packaged-suite")


def _worker(config: pytest.Config) -> "WorkerPlugin":
    if _WORKER not in config.stash:
        with slow_imports():
            from pytest_econ.worker.hooks import WorkerPlugin

        config.stash[_WORKER] = WorkerPlugin(config, config.stash[_LINK])
        config.pluginmanager.register(config.stash[_WORKER], "econ-worker")
    return config.stash[_WORKER]


@pytest.hookimpl(optionalhook=True, wrapper=True)
def pytest_xdist_auto_num_workers(config: pytest.Config) -> Generator[None, int, int]:
    return gateway.auto_workers(config, (yield))


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    """Every worker would walk through every journal of every past run."""
    return (collection_path.name == RUNS_FOLDER and collection_path.parent == config.rootpath) or None


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "episode" in metafunc.fixturenames and "_econ_case" in metafunc.fixturenames:
        _worker(metafunc.config).parametrize(metafunc)


def pytest_itemcollected(item: pytest.Item) -> None:
    """The marker is added so that `-m "not econ"` leaves out all that can cost money."""
    if "_econ_case" in getattr(item, "fixturenames", ()) and not item.get_closest_marker("econ"):
        item.add_marker("econ")


@pytest.fixture
def _econ_case() -> None:
    """Parametrized for our `episode` alone, and so not for a project's own fixture of that name."""


@pytest.fixture
def episode(request: pytest.FixtureRequest, _econ_case: object) -> "Episode | None":
    """One model, cell and seed of LLM Economist, played and scored. Call `episode.assert_passes()`."""
    if _econ_case is None:
        pytest.fail("name `episode` as an argument of the test, so that it can be parametrized", pytrace=False)
    return request.config.stash[_WORKER].play(request.node)
