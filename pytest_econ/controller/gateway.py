"""The controller's side of a run that may hold no episode.

Under xdist the controller collects nothing, so it cannot know whether episodes are coming. The gateway gives every
worker a link, and loads the controller when the first one uses it.
"""

import os
import re
import sys
import threading
from collections.abc import Generator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import pytest

from pytest_econ import packaged
from pytest_econ.config import sources
from pytest_econ.controller.junit import fail_in_junit
from pytest_econ.exchange.link import Link, Message, Peer
from pytest_econ.imports import slow_imports

if TYPE_CHECKING:
    from pytest_econ.controller.hooks import Controller
    from pytest_econ.controller.scheduler import EpisodesFirst
    from pytest_econ.exchange.messages import Plan

CHANNEL_KEY = "econ_channel"
MOST_WORKERS = 4  # for our own suite: each plays many tests at once, and takes over a second to start
_TAKES_EPISODE = re.compile(rb"def \w+\((?:[^)]*[\s,])?episode\s*[,:)]")


class Gateway:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._controller: Controller | None = None
        self._loading = threading.Lock()
        self._places: list[Any] = []
        self._uncollected: list[Path] = []
        """The modules that skipped themselves or failed to collect."""
        self._scheduler: EpisodesFirst | None = None
        self.why_nothing_ran: str | None = None

    @property
    def has_episodes(self) -> bool:
        return self._plan is not None

    def controller(self) -> "Controller":
        with self._loading:
            if self._controller is None:
                with slow_imports():
                    from pytest_econ.controller.hooks import Controller

                self._controller = Controller(self._config)
                self._config.add_cleanup(self._controller.service.close)
        return self._controller

    def local_link(self) -> Link:
        link = Link(lambda message: self._receive(peer, message), is_between_processes=False)
        peer = Peer(link.receive)
        return link

    def _receive(self, peer: Peer, message: Message | None) -> None:
        if message is not None:
            self.controller().service.handle(peer, message)
        elif self._controller:
            self._controller.service.forget(peer)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        """Options are refused no sooner than this, since only a session that has started writes its JUnit file."""
        if mistake := next(sources.mistakes_in_ini(self._config), None):
            self._refuse(mistake)
        if not self._places:
            self._check_typed_options()
        elif sources.is_any_typed(self._config) or _is_our_suite(self._config):
            self.controller().service.import_ahead()  # while the workers start, and not once they ask

    def _refuse(self, reason: str) -> NoReturn:
        self.why_nothing_ran = reason
        raise pytest.UsageError(reason)

    def _check_typed_options(self) -> None:
        if sources.is_any_typed(self._config):
            self.controller().check_settings()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._uncollected.append(self._config.rootpath / report.fspath)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> Any:
        if config.getvalue("dist") != "load" or not _may_call_a_model(config):
            return None
        from pytest_econ.controller.scheduler import EpisodesFirst

        self._scheduler = EpisodesFirst(config, log, lambda: self._plan)
        return self._scheduler

    @property
    def _plan(self) -> "Plan | None":
        """Returns None unless a test of `episode` was collected."""
        return self._controller.service.planned if self._controller else None

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, specs: Sequence[Any]) -> None:
        self._places = list(specs)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        channel, spec = node.gateway.newchannel(), node.gateway.spec
        peer = Peer(channel.send, id(spec) if _is_remote(spec) else None)
        peer.dealt = lambda: self._scheduler.dealt_to(node) if self._scheduler else []
        channel.setcallback(partial(self._receive, peer), endmarker=None)
        node.workerinput[CHANNEL_KEY] = channel

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self) -> None:
        self._start()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        option = self._config.option
        will_run = not option.collectonly and (not session.testsfailed or option.continue_on_collection_errors)
        if will_run and not self._places:
            self._start()
        elif not (will_run or option.collectonly):
            self.why_nothing_ran = "some tests could not be collected; the log says why"
        result = yield
        if self._controller:
            self._controller.judge_whole_run(session)
        return result

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if isinstance(error := sys.exception(), pytest.UsageError) and (self._controller or self.why_nothing_ran):
            fail_in_junit(session, str(error))

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter, exitstatus: int) -> None:
        if self._plan and exitstatus != pytest.ExitCode.USAGE_ERROR:
            for note in self._plan.notes:
                terminalreporter.write_line(f"econ: {note}")

    def _start(self) -> None:
        config, plan = self._config, self._plan
        if plan and (plan.tests or plan.problem):
            if config.getoption("dist", "no") == "each":
                self._refuse("--dist=each would give one episode to every worker; use --dist=load")
            remote = sum(map(_is_remote, self._places))
            self.controller().start(remote, has_local_workers=remote < len(self._places) or not remote)
            return
        self._check_typed_options()
        if config.option.setuponly:
            return
        typed = next((word for word in sources.typed_arguments(config) if word.startswith("--econ-")), None)
        if typed is None and (sources.is_typed(config, "baseline") or self._has_skipped_a_gate()):
            typed = "--econ-baseline"
        if typed:
            self._refuse(
                f"{typed.partition('=')[0]}: no test that uses the episode fixture is selected; {self._why_none()}"
            )

    def _has_skipped_a_gate(self) -> bool:
        """Says whether a baseline is set, and the tests that it should judge are in a module that skipped itself."""
        is_left_out = re.search(r"\bnot\s+econ\b", self._config.option.markexpr)
        if is_left_out or "baseline" not in sources.from_either(self._config):
            return False
        return any(file.is_file() and _TAKES_EPISODE.search(file.read_bytes()) for file in self._uncollected)

    def _why_none(self) -> str:
        option = self._config.option
        if self._plan and self._plan.notes:
            return self._plan.notes[0]
        if self._uncollected:
            return f"{self._uncollected[0].name} was skipped or could not be collected, and may hold them"
        if self._plan and self._plan.deselected:
            selections = [
                f"{flag} {text!r}" for flag, text in (("-m", option.markexpr), ("-k", option.keyword)) if text
            ]
            return f"they were deselected{' by ' if selections else ''}{' and '.join(selections)}"
        if packaged.chooses_paths(self._config):
            return "none is in the paths that were given, and the packaged suite plays only if no path is"
        if packaged.is_asked_for(self._config) or self._plan:
            return "no test has these cells and seeds"
        return "to play the packaged suite, add --econ-model=NAME"


def auto_workers(config: pytest.Config, suggested: int) -> int:
    """Returns the count for `-n auto`, which is never above the one that xdist or the project suggests."""
    if os.environ.get("PYTEST_XDIST_AUTO_NUM_WORKERS") or not _is_our_suite(config):
        return suggested
    return min(suggested, MOST_WORKERS)


def _is_our_suite(config: pytest.Config) -> bool:
    """This is a guess, since xdist asks before anything is collected."""
    if config.args and {Path(path).name for path in config.args} <= {"pytest_econ", "test_cells.py"}:
        return True
    here = config.invocation_params.dir
    return packaged.is_asked_for(config) and not any(any(here.glob(pattern)) for pattern in ("test*", "*/test*"))


def _may_call_a_model(config: pytest.Config) -> bool:
    """This is decided from the options' text alone, since the models' own code is slow to import."""
    given = sources.from_either(config)
    return bool(given.keys() & {"matrix", "resume"}) or not all(
        name.startswith("scripted:") for name in given.get("model", [])
    )


def _is_remote(spec: Any) -> bool:
    return not spec.popen or bool(spec.via)
