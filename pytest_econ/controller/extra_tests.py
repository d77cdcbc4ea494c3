"""What fails a run though none of its tests has failed, reported as one more test: on the terminal and in JUnit."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

import pytest

from llm_economist.text import counted, first_few, for_terminal
from pytest_econ.analysis.causes.summary import change_in
from pytest_econ.analysis.gate.paired import TOLERANCE_FLOOR, name_of_test
from pytest_econ.analysis.verdict import has_failed
from pytest_econ.controller import advice
from pytest_econ.controller.junit import reports_of_a_failure
from pytest_econ.controller.last_failed import LastFailed, how_to_clear
from pytest_econ.controller.lifecycle import Run
from pytest_econ.store.comparisons import GateResult
from pytest_econ.store.manifest import EARLIER_TEST, GATE_TEST
from pytest_econ.store.records import by_case, grouped, scored


@dataclass
class ExtraTests:
    session: pytest.Session
    run: Run

    def report(self) -> list[str]:
        """Returns the node ids of those that did not fail."""
        self.run.judge()
        messages = {GATE_TEST: self._from_gates(), EARLIER_TEST: list(self._from_earlier())}
        for test, lines in messages.items():
            if lines:
                self._fail(test, "\n".join(map(for_terminal, lines)))
        return [test for test, lines in messages.items() if not lines]

    def _from_gates(self) -> list[str]:
        lines = [line for gate in self.run.manifest.gates for line in self._against_baseline(gate)]
        last_failed = LastFailed(self.session.config, self.run)
        uncleared = last_failed.of_this_run()
        has_passed = not lines and not self.session.testsfailed and not self.run.missing()
        if has_passed and last_failed.is_rerun:
            lines = [
                f"{gate.model} against {gate.baseline}: an earlier run did not pass the gate. Clearing it takes "
                f"{counted(len(gate.cases), 'test')} in one run, and this one left some out (--cache-clear forgets it)"
                for gate in uncleared
            ]
        return lines + how_to_clear(uncleared) if lines else []

    def _against_baseline(self, gate: GateResult) -> Iterator[str]:
        own = [record for record in self.run.outcomes.records() if record.model == gate.model]
        if gate.unchecked and not self.run.is_unfinished():
            yield f"{gate.model}: {gate.unchecked}"
        failed = {name_of_test((case.cell, case.seed)) for case, repeats in by_case(own).items() if has_failed(repeats)}
        told = failed | {suite.subject for suite, cells in gate.suites if [c.verdict for c in cells] == ["regressed"]}
        problems = [str(c) for c in gate.regressions if c.level == "cell" or c.subject not in told]
        if gate.cost_failure:
            problems.append(gate.cost_failure)
        if not problems:
            return
        yield from (f"{gate.model} against {gate.baseline}: {problem}" for problem in problems)
        if gate.edits:
            yield f"changed since the baseline was recorded: {first_few(gate.edits, 10)}"
        cells = grouped(scored(own), lambda record: record.cell)
        for comparison in sorted(gate.comparisons, key=lambda comparison: comparison.difference):
            has_fallen = comparison.level == "cell" and comparison.difference < -TOLERANCE_FLOOR
            if has_fallen and gate.regressions and (cause := change_in(cells[comparison.subject])):
                yield f"{comparison.subject}: {cause}"
        yield f"why: pytest-econ explain {shlex.quote(advice.shown(self.run.files.folder.path, self.session.config))}"

    def _from_earlier(self) -> Iterator[str]:
        for repeats in self.run.outcomes.earlier_failures():
            record = next((record for record in repeats if record.outcome != "passed"), repeats[0])
            yield f"{record.case} was not run again, and still counts as {record.outcome}: {record.reason}"

    def _fail(self, test: str, message: str) -> None:
        hook, reports = self.session.config.hook, reports_of_a_failure(test, message)
        self.session.testscollected += 1
        hook.pytest_runtest_logstart(nodeid=test, location=reports[0].location)
        for report in reports:
            hook.pytest_runtest_logreport(report=report)
        hook.pytest_runtest_logfinish(nodeid=test, location=reports[0].location)
        self.run.outcomes.tests[test] = "failed"
