"""Joins each test's reports to its records, so that ours never disagree with pytest about what passed.

In a resume, what the folder already holds stands until the very test that found it has run again.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pytest

from llm_economist.text import first_few, one_line
from pytest_econ.analysis.verdict import FAILED, has_failed, status_of, verdicts_on, with_verdicts
from pytest_econ.config.settings import Settings
from pytest_econ.exchange.messages import Payload, Plan
from pytest_econ.store.folder import RunFolder
from pytest_econ.store.manifest import ReportedTest
from pytest_econ.store.records import CaseKey, Record, TestVerdict, by_case, grouped, most_passed, scored

TestOutcome = Literal["passed", "failed", "error", "skipped"]


@dataclass
class _CaseOutcome:
    """A case that this session has played: what was measured, and what each of its tests made of that."""

    records: list[Record]
    verdicts: dict[str, TestVerdict] = field(default_factory=dict)
    reason: str | None = None
    """This comes from the first test that did not pass."""


class Outcomes:
    def __init__(self, plan: Plan, settings: Settings, earlier: Sequence[Record], journals: RunFolder) -> None:
        self.tests: dict[str, TestOutcome] = {}
        self._xfailed: set[str] = set()
        self._plan = plan
        self._settings = settings
        self._earlier = by_case(earlier)
        self._deselected = set(plan.deselected)
        self._tests_of = grouped(plan.tests, lambda test: plan.tests[test].key)
        self._journals = journals
        self._reports: dict[str, list[pytest.TestReport]] = defaultdict(list)
        self._played: dict[CaseKey, _CaseOutcome] = {}
        self._played_and_skipped: dict[CaseKey, list[Record]] = {}

    def add(self, report: pytest.TestReport) -> list[Record]:
        """Returns the records that this report settles or changes, if it ends its test."""
        if (case := self._plan.tests.get(report.nodeid)) is None:
            return []
        if hasattr(report, "context") and not report.failed:  # only a subtest that fails decides for its test
            return []
        if report.when == "setup":
            self._reports[report.nodeid].clear()  # a rerun starts afresh
        self._reports[report.nodeid].append(report)
        if report.when in ("setup", "call"):  # a crashed worker's report has no phase, and ends its test too
            return []
        reports = self._reports.pop(report.nodeid)
        outcome, reason = _outcome(reports)
        sent = getattr(report, "econ_payload", None)
        payload = Payload.model_validate_json(sent) if sent else None
        if outcome == "skipped" and any(hasattr(r, "wasxfail") and "[NOTRUN]" not in r.wasxfail for r in reports):
            return []  # xfail excuses bad play, not an episode that never ended: the test stays missing
        self.tests[report.nodeid] = outcome
        self._xfailed.discard(report.nodeid)
        if outcome == "failed" and not any(one.failed for one in reports):
            self._xfailed.add(report.nodeid)
        if outcome == "skipped":
            return self._add_skipped(report.nodeid, case.key, payload.records) if payload else []
        if payload is None:  # it crashed or timed out, or another fixture failed
            blanks = (case.blank_record(self._settings, n) for n in range(self._settings.options.repeats))
            model = self._settings.model(case.model)
            payload = Payload(records=[self._journals.with_recorded_usage(blank, model) for blank in blanks])
            outcome = "error"
        played = self._played.setdefault(case.key, _CaseOutcome(payload.records))
        name = self._plan.names[report.nodeid]
        if outcome != "passed":
            played.reason = played.reason or reason or f"{name} failed"
        if outcome == "error":
            played.records = _as_errors(payload.records, reason)
        elif played.verdicts.get(name) != "failed":
            played.verdicts[name] = _verdict(outcome, payload, reports)
        return self._records_of(case.key)

    def _add_skipped(self, test: str, case: CaseKey, records: list[Record]) -> list[Record]:
        """A test that skips once it has its episode does not keep that episode from the baseline, or from its rules."""
        if not any(record.has_baseline or record.breaches for record in records):
            self._played_and_skipped[case] = records
            return []
        self._played.setdefault(case, _CaseOutcome(records)).verdicts.setdefault(self._plan.names[test], "skipped")
        return self._records_of(case)

    def records(self) -> list[Record]:
        """Returns the records of the whole run."""
        return [record for case in {**self._earlier, **self._played} for record in self._records_of(case)]

    def earlier_failures(self) -> list[list[Record]]:
        """Returns the cases that fail, or ended in an error, though no test of this session failed for them."""
        unnoticed = (case for case in self._earlier if case not in self._played or not self._played[case].reason)
        unscored = (own for case, own in self._earlier.items() if case not in self._played and not scored(own))
        errors = [own for own in unscored if status_of(own, [], False) == FAILED and not has_failed(own)]
        return [*filter(has_failed, map(self._records_of, unnoticed)), *errors]

    def reported(self) -> list[ReportedTest]:
        cases = {test: case.key for test, case in self._plan.tests.items()}
        return [
            ReportedTest(id=test, case=cases.get(test), outcome="xfailed" if test in self._xfailed else outcome)
            for test, outcome in sorted(self.tests.items())
        ]

    def unfinished(self) -> list[str]:
        return sorted(test for test in self._plan.tests if test not in self.tests)

    def tests_of(self, cases: Iterable[CaseKey]) -> set[str]:
        """Returns the node ids of this session's tests that have one of these cases and were not skipped."""
        return {test for case in cases for test in self._tests_of.get(case, ()) if self.tests.get(test) != "skipped"}

    def skipped(self) -> list[tuple[str, CaseKey]]:
        """Returns each skipped test, by name, with its case."""
        plan = self._plan
        return [(plan.names[test], case.key) for test, case in plan.tests.items() if self.tests.get(test) == "skipped"]

    def unwanted(self) -> set[CaseKey]:
        """Returns the cases that are no part of the run, because each of their tests was skipped."""
        wanted = {case.key for test, case in self._plan.tests.items() if self.tests.get(test) != "skipped"}
        return {case for _, case in self.skipped()} - wanted - self._earlier.keys() - self._played.keys()

    def about_skipped(self) -> Iterator[str]:
        """Yields a note if tests skipped once they had an episode that fell short, and no baseline judges it."""
        hidden = [
            f"{case} ({next(record.reason for record in repeats if record.outcome != 'passed')})"
            for case in sorted(self.unwanted())
            if (repeats := self._played_and_skipped.get(case)) and not most_passed(repeats)
        ]
        if hidden:
            yield f"played, fell short and then skipped, so not counted: {first_few(hidden, 5)}"

    def will_be_reported(self, case: CaseKey) -> bool:
        """Says whether a test of this session ended in an error on it, or never ended."""
        return any(self.tests.get(test, "error") == "error" for test in self._tests_of.get(case, ()))

    @property
    def has_played(self) -> bool:
        return bool(self._played)

    def _records_of(self, case: CaseKey) -> list[Record]:
        earlier = self._earlier.get(case, [])
        if case not in self._played:
            return earlier
        played, standing = self._played[case], dict(verdicts_on(earlier))
        # A verdict that names no test stands only while a test that may have given it is left out.
        if case not in self._deselected:
            standing.pop("", None)
        return with_verdicts(played.records, standing | played.verdicts, played.reason)


def _verdict(outcome: Literal["passed", "failed"], payload: Payload, reports: list[pytest.TestReport]) -> TestVerdict:
    if outcome == "failed" and not any(report.failed for report in reports):
        return "xfailed"
    if payload.asserted and most_passed(payload.records) == (outcome == "passed"):
        return "thresholds"
    return outcome


def _outcome(reports: list[pytest.TestReport]) -> tuple[TestOutcome, str]:
    for report in reports:
        if report.failed or (report.skipped and hasattr(report, "wasxfail")):
            crash = getattr(report.longrepr, "reprcrash", None)
            message = str(crash.message if crash else report.longrepr)
            reason = one_line(
                message.partition("\nrerun: ")[0].removeprefix("AssertionError: ").removeprefix("Failed: ")
            )
            return "failed" if report.when == "call" else "error" if report.failed else "skipped", reason
    ran = any(report.when == "call" and report.passed for report in reports)
    return "passed" if ran else "skipped", ""


def _as_errors(records: list[Record], reason: str) -> list[Record]:
    """If a test ends in an error, none of its repeats has a score."""
    fault = next(filter(None, (record.fault for record in records)), None)
    return [r if r.outcome == "error" and r.reason else r.as_error(reason, fault) for r in records]
