"""The controller's hooks. They are registered when a run starts, so a session with no episode has none."""

import contextlib
import re
from collections.abc import Generator, Iterator
from typing import Any

import pytest

from llm_economist.errors import EconError, SetupError, Stopped
from llm_economist.players.kinds import kind_of
from llm_economist.text import counted, for_terminal, printable
from pytest_econ.analysis.verdict import WRONG_SETUP, status_of
from pytest_econ.config.resolve import settings_of
from pytest_econ.controller import advice
from pytest_econ.controller.console import Console
from pytest_econ.controller.estimate import estimate
from pytest_econ.controller.extra_tests import ExtraTests
from pytest_econ.controller.junit import fail_in_junit
from pytest_econ.controller.last_failed import LastFailed, how_to_clear
from pytest_econ.controller.lifecycle import Run
from pytest_econ.exchange.interrupts import shorten_traceback, treat_sigterm_as_interrupt
from pytest_econ.exchange.messages import Plan
from pytest_econ.exchange.service import ControllerService
from pytest_econ.imports import slow_imports
from pytest_econ.reports import terminal

LARGE_RUN_CALLS = 200


class Controller:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self.service = ControllerService(lambda: settings_of(config))
        self._has_started = False
        self._run: Run | None = None
        self._console: Console | None = None
        self._header: list[str] = []
        self._summary: list[str] = []
        self._failures = 0
        self._printed_tracebacks: set[str] = set()
        self._passed_extra_tests: list[str] = []

    def check_settings(self) -> None:
        with _as_usage_error():
            settings_of(self._config)

    def start(self, remote_workers: int, has_local_workers: bool) -> None:
        config, plan = self._config, self.service.planned
        if plan and plan.problem:  # which a later worker may be the one to find
            raise pytest.UsageError(for_terminal(plan.problem))
        if self._has_started or plan is None:
            return
        self._has_started = True
        with _as_usage_error():
            settings = settings_of(config)
            if settings.options.estimate:
                self._summary = terminal.section_lines(estimate(plan.cases, settings))
                config.option.collectonly = True
            else:
                treat_sigterm_as_interrupt(config)
                self._begin(Run(config, settings, plan, self.service, remote_workers + has_local_workers), plan)
        config.pluginmanager.register(self, "econ-controller")

    def _begin(self, run: Run, plan: Plan) -> None:
        self._run = run
        self.service.opener = run.preflight.start
        cases = [case.key for case in plan.cases]
        repeats, calls = run.settings.options.repeats, run.spending.planned_calls(cases)
        played = {case.model for case in cases}
        self._header = [f"econ: {kind_of(model).describe()}" for model in run.settings.models if model.name in played]
        where = advice.shown(run.files.folder.path, self._config)
        planned = f"{calls:,} calls planned" + (" before retries" if calls else "")
        if further := run.spending.most_further_calls(cases):
            planned += f" (and up to {further:,} more to confirm a drop or break a tie)"
        self._header.append(f"econ: {counted(len(cases) * repeats, 'episode')}, {planned}, in {where}")
        if calls >= LARGE_RUN_CALLS and len(cases) > 1 and plan.why_serial:
            self._header.append(
                f"econ: a process plays one test at a time, since {plan.why_serial}; -n 12 would start 12 of them"
            )
        if self._config.pluginmanager.has_plugin("terminalreporter"):
            steps = repeats * sum(case.cell.steps for case in plan.cases)
            self._console = Console(self.service.tally, steps, calls)
            self.service.say = self._console.say
            self._config.add_cleanup(self._console.stop)

    @property
    def _is_distributed(self) -> bool:
        return self._config.pluginmanager.has_plugin("dsession")

    @contextlib.contextmanager
    def _terminal(self) -> Iterator[Any]:
        reporter = self._config.pluginmanager.get_plugin("terminalreporter")
        with self._console.out_of_the_way() if self._console else contextlib.nullcontext():
            yield reporter
            if reporter:
                reporter.flush()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logstart(self) -> Generator[None]:
        with self._terminal() as reporter:
            # Only now: xdist keeps rewriting its own line until every worker has collected.
            if reporter:
                for line in self._header:
                    reporter.write_line(for_terminal(printable(line)))
            self._header = []
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logfinish(self) -> Generator[None]:
        with self._terminal():
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        if self._run and (failure := self._run.preflight.failure):  # one line, not an error for each test
            raise pytest.UsageError(for_terminal(str(failure)))
        self._add_traceback(report)
        self._failures += report.failed
        if self._is_distributed and 0 < (self._config.option.maxfail or 0) <= self._failures:
            self.service.halt(Stopped("a test failed under -x or --maxfail"))
        try:
            if self._run:
                self._run.add(report)
        except SetupError as error:
            self.service.halt(error)
        with self._terminal():
            return (yield)

    def _add_traceback(self, report: pytest.TestReport) -> None:
        """An agent's goes to the first test that it broke. Its last frame tells one fault from another."""
        traceback = getattr(report, "econ_traceback", "")
        raised_at = next(reversed(re.findall(r'File ".*", line \d+', traceback)), traceback)
        if traceback and raised_at not in self._printed_tracebacks and hasattr(report.longrepr, "addsection"):
            self._printed_tracebacks.add(raised_at)
            report.longrepr.addsection("in your code", traceback)  # type: ignore[union-attr]

    @pytest.hookimpl(tryfirst=True)
    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.service.abort()
        if not self._config.getoption("fulltrace", False):
            shorten_traceback(excinfo)

    def judge_whole_run(self, session: pytest.Session) -> None:
        if self._run:
            self._passed_extra_tests = ExtraTests(session, self._run).report()

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if (run := self._run) is None:
            return
        halts = list(self.service.halts.values())
        self.service.abort()
        run.preflight.cancel()
        if self._console:
            self._console.stop()
        if run.preflight.failure:
            return
        notes = [f"stopped: {reason}" for reason in dict.fromkeys(map(str, halts))]
        try:
            run.conclude()
        except SetupError as error:
            halts.append(error)
            notes.append(f"ERROR: {error}")
        session.exitstatus = status_of(
            run.outcomes.records(), run.manifest.gates, bool(run.missing()), halts, session.exitstatus
        )
        last_failed = LastFailed(self._config, run)
        last_failed.save(self._passed_extra_tests)
        to_clear = how_to_clear(gate for gate in last_failed.of_this_run() if gate.has_failed)
        try:
            with slow_imports():  # the page's templates, and perhaps SciPy
                report = run.report(session.exitstatus, notes)
                self._summary = terminal.summary_lines(report, self._config.getoption("verbose", 0) > 0, to_clear)
        except EconError as error:
            session.exitstatus = WRONG_SETUP
            self._summary = [*notes, f"ERROR: {error}", *to_clear]
            if run.is_unfinished():
                self._summary.append(f"to go on: {run.resume_command()}")
        if session.exitstatus:
            fail_in_junit(session, "\n".join(for_terminal(printable(line)) for line in self._summary))

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._summary:
            terminalreporter.write_sep("=", "econ")
        for line in self._summary:
            terminalreporter.write_line(for_terminal(printable(line)))


@contextlib.contextmanager
def _as_usage_error() -> Iterator[None]:
    try:
        yield
    except EconError as error:
        raise pytest.UsageError(for_terminal(str(error))) from None
