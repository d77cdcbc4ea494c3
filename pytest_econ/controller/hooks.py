"""The controller's hooks. They are registered when a run starts, so a session with no episode has none."""

import contextlib
from collections.abc import Generator, Iterator
from functools import cached_property
from typing import Any

import pytest

from llm_economist.errors import BudgetSpent, EconError, SetupError, Stopped
from llm_economist.text import printable
from pytest_econ.controller import commands
from pytest_econ.controller.desk import Desk
from pytest_econ.controller.estimate import estimate
from pytest_econ.controller.progress import Progress
from pytest_econ.controller.request import Request, read_request
from pytest_econ.controller.run import Run
from pytest_econ.interrupts import shorten_traceback, slow_imports, treat_sigterm_as_interrupt
from pytest_econ.reports import formats, terminal

GATE_TEST = "pytest_econ::baseline_gate"
LARGE_RUN_CALLS = 1000


class Controller:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self.desk = Desk(lambda: self.request.settings)
        self._has_started = False
        self._run: Run | None = None
        self._progress: Progress | None = None
        self._header: list[str] = []
        self._summary: list[str] = []
        self._failures = 0

    @cached_property
    def request(self) -> Request:
        return read_request(self._config)

    def check_settings(self) -> None:
        with _as_usage_error():
            _ = self.request

    def start(self, remote_workers: int, has_local_workers: bool) -> None:
        config, plan = self._config, self.desk.planned
        if self._has_started or plan is None:
            return
        self._has_started = True
        with _as_usage_error():
            if plan.problem:
                raise SetupError(plan.problem)
            settings, source = self.request.settings, self.request.source
            if self.request.choices.get("estimate"):
                answered = sum(1 for _ in source.recorded_usage([])) if source else 0
                self._summary = terminal.section_lines(estimate(plan.cases, settings, answered))
                config.option.collectonly = True
                config.pluginmanager.register(self, "econ-controller")
                return
            treat_sigterm_as_interrupt(config)
            run = Run(config, self.request, plan, self.desk)
            with slow_imports() if self._is_distributed else contextlib.nullcontext():  # the check loads the SDK
                run.open(remote_workers, has_local_workers)
        self._run = run
        self._header = self._describe(run)
        if config.pluginmanager.has_plugin("terminalreporter"):
            steps = settings.repeats * sum(case.cell.timesteps for case in plan.tests.values())
            self._progress = Progress(self.desk.tally, steps, run.planned_calls())
            config.add_cleanup(self._progress.stop)
        scheduler = getattr(config.pluginmanager.get_plugin("dsession"), "sched", None)
        if run.planned_calls() and getattr(scheduler, "maxschedchunk", 0) is None:
            scheduler.maxschedchunk = 1  # type: ignore[union-attr]  # no worker hoards long episodes
        config.pluginmanager.register(self, "econ-controller")

    def _describe(self, run: Run) -> list[str]:
        settings, calls = self.request.settings, run.planned_calls()
        lines = [f"econ: {terminal.describe_model(m.public(), run.manifest.checks.get(m.name))}" for m in run.models]
        where = commands.shown(run.folder.path, self._config)
        lines.append(
            f"econ: {formats.episodes(len(run.cases) * settings.repeats)}, {calls:,} calls planned, in {where}"
        )
        if calls >= LARGE_RUN_CALLS and len(run.cases) > 1 and not self._is_distributed:
            lines.append("econ: hint: the tests run one at a time; -n auto plays them side by side")
        return lines

    @property
    def _is_distributed(self) -> bool:
        return self._config.pluginmanager.has_plugin("dsession")

    @contextlib.contextmanager
    def _terminal(self) -> Iterator[Any]:
        reporter = self._config.pluginmanager.get_plugin("terminalreporter")
        with self._progress.out_of_the_way() if self._progress else contextlib.nullcontext():
            yield reporter
            if reporter:
                reporter.flush()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logstart(self) -> Generator[None]:
        with self._terminal() as reporter:
            # Only now: xdist keeps rewriting its own line until every worker has collected.
            for line in self._header if reporter else ():
                reporter.write_line(printable(line))
            self._header = []
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logfinish(self) -> Generator[None]:
        with self._terminal():
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None]:
        self._failures += report.failed
        if self._is_distributed and 0 < (self._config.option.maxfail or 0) <= self._failures:
            self.desk.halt(Stopped("a test failed under -x or --maxfail"))
        if self._run and (records := self._run.outcomes.add(report)):
            try:
                self._run.folder.add_records(records)
            except SetupError as error:
                self.desk.halt(error)
        with self._terminal():
            return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.desk.abort()
        if not self._config.getoption("fulltrace", False):
            shorten_traceback(excinfo)

    def hold_to_baselines(self, session: pytest.Session) -> None:
        """Report the regressions that no single test has failed for, as one more test."""
        if self._run is None:
            return
        self._run.judge()
        passed = {(r[0].model, f"{r[0].cell} seed {r[0].seed}") for r in self._run.outcomes.passed()}
        regressions = [
            printable(f"{gate.model} against {gate.baseline}: {comparison}")
            for gate in self._run.manifest.gates
            for comparison in gate.comparisons
            if comparison.verdict == "regressed"
            and (comparison.level != "episode" or (gate.model, comparison.subject) in passed)
        ]
        if regressions:
            self._fail_extra_test(session, "\n".join(regressions))
            self._run.outcomes.tests[GATE_TEST] = "failed"

    def _fail_extra_test(self, session: pytest.Session, message: str) -> None:
        hook, location = self._config.hook, ("pytest_econ", None, "baseline_gate")
        session.testscollected += 1
        hook.pytest_runtest_logstart(nodeid=GATE_TEST, location=location)
        hook.pytest_runtest_logreport(report=pytest.TestReport(GATE_TEST, location, {}, "passed", None, "setup"))
        hook.pytest_runtest_logreport(report=pytest.TestReport(GATE_TEST, location, {}, "failed", message, "call"))
        hook.pytest_runtest_logreport(report=pytest.TestReport(GATE_TEST, location, {}, "passed", None, "teardown"))
        hook.pytest_runtest_logfinish(nodeid=GATE_TEST, location=location)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if (run := self._run) is None:
            return
        if self._progress:
            self._progress.stop()
        halts = list(self.desk.halts.values())
        self.desk.abort()
        session.exitstatus = _exit_status(session.exitstatus, halts, bool(run.missing()))
        notes = [f"stopped: {reason}" for reason in dict.fromkeys(map(str, halts))]
        try:
            report = run.finish(session.exitstatus, notes)
            self._summary = terminal.summary_lines(report)
            self._summary.append(f"reports: {commands.shown(run.folder.path / 'report.html', self._config)}, .md")
        except EconError as error:
            session.exitstatus = pytest.ExitCode.USAGE_ERROR
            self._summary = [f"ERROR: {error}"]
        if run.planned_calls() and (run.missing() or "error" in run.outcomes.tests.values()):
            budget_is_spent = any(isinstance(halt, BudgetSpent) for halt in halts)
            command = commands.resume_command(self._config, self.request, run.folder.path, budget_is_spent)
            self._summary.append(f"to go on{', with a higher cap or none' if budget_is_spent else ''}: {command}")

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.section("econ")
        for line in self._summary:
            terminalreporter.write_line(printable(line))


def _exit_status(pytests: int, halts: list[EconError], is_incomplete: bool) -> int:
    if pytests not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        return pytests
    if any(isinstance(halt, SetupError) for halt in halts):
        return pytest.ExitCode.USAGE_ERROR
    if halts or (is_incomplete and pytests == pytest.ExitCode.OK):
        return pytest.ExitCode.INTERRUPTED
    return pytests


@contextlib.contextmanager
def _as_usage_error() -> Iterator[None]:
    try:
        yield
    except EconError as error:
        raise pytest.UsageError(printable(str(error))) from None
