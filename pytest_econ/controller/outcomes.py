"""Joins each test's reports to its records, so that ours never disagree with pytest about what passed.

In a resume, what the folder already holds stands until the very test that found it has run again.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Literal

import pytest

from llm_economist.text import one_line
from pytest_econ.analysis.thresholds import held
from pytest_econ.analysis.verdict import has_failed, verdicts_on
from pytest_econ.config.settings import Settings
from pytest_econ.exchange.messages import Payload, Plan
from pytest_econ.store.records import CaseKey, Record, TestVerdict, by_case, grouped, most_passed, scored

TestOutcome = Literal["passed", "failed", "error", "skipped"]
_WORST_LAST = ("passed", "failed", "error")


class Outcomes:
    def __init__(
        self, plan: Plan, settings: Settings, earlier: Sequence[Record], with_usage: Callable[[Record], Record]
    ) -> None:
        """`with_usage` reads from a record's journal what it used."""
        self.tests: dict[str, TestOutcome] = {}
        self._plan = plan
        self._settings = settings
        self._earlier = by_case(earlier)
        self._deselected = set(plan.deselected)
        self._tests_of = grouped(plan.tests, lambda test: plan.tests[test].key)
        self._with_usage = with_usage
        self._reports: dict[str, list[pytest.TestReport]] = defaultdict(list)
        self._played: dict[CaseKey, tuple[tuple[int, bool], list[Record]]] = {}
        self._verdicts: dict[CaseKey, dict[str, TestVerdict]] = defaultdict(dict)

    def add(self, report: pytest.TestReport) -> list[Record]:
        """The records that this report settles or changes, if it ends its test."""
        if (case := self._plan.tests.get(report.nodeid)) is None:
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
        if outcome == "skipped":
            return []
        if payload is None:  # it crashed or timed out, or another fixture failed
            blanks = (case.blank_record(self._settings, n) for n in range(self._settings.options.repeats))
            payload, outcome = Payload(records=list(map(self._with_usage, blanks))), "error"
        by_thresholds = payload.asserted and most_passed(payload.records) == (outcome == "passed")
        if outcome != "error":
            is_excused = not any(report.failed for report in reports) and outcome == "failed"
            verdict: TestVerdict = "xfailed" if is_excused else "thresholds" if by_thresholds else outcome
            if self._verdicts[case.key].get(name := self._plan.names[report.nodeid]) != "failed":
                self._verdicts[case.key][name] = verdict
        # Of two tests with one case, the worse speaks for it; of two alike, the one that used the thresholds.
        rank = _WORST_LAST.index(outcome), payload.asserted
        if case.key not in self._played or rank > self._played[case.key][0]:
            self._played[case.key] = rank, _agreeing(payload.records, outcome, reason, by_thresholds)
        return self._records_of(case.key)

    def records(self) -> list[Record]:
        """Of the whole run."""
        return [record for case in {**self._earlier, **self._played} for record in self._records_of(case)]

    def carried(self) -> list[Record]:
        """Those that this session did not play."""
        return [record for case, repeats in self._earlier.items() if case not in self._played for record in repeats]

    def earlier_failures(self) -> list[list[Record]]:
        """The cases that fail though no test of this session failed for them."""
        unnoticed = (case for case in self._earlier if case not in self._played or self._played[case][0][0] == 0)
        return list(filter(has_failed, map(self._records_of, unnoticed)))

    def unfinished(self) -> list[str]:
        return sorted(test for test in self._plan.tests if test not in self.tests)

    def skipped(self) -> list[tuple[str, CaseKey]]:
        """Each test that was, by name, with its case."""
        plan = self._plan
        return [(plan.names[test], case.key) for test, case in plan.tests.items() if self.tests.get(test) == "skipped"]

    def unwanted(self) -> set[CaseKey]:
        """The cases that were never played because each of their tests was skipped."""
        wanted = {case.key for test, case in self._plan.tests.items() if self.tests.get(test) != "skipped"}
        return {case for _, case in self.skipped()} - wanted - self._earlier.keys()

    def will_be_reported(self, case: CaseKey) -> bool:
        """Whether a test of this session ended in an error on it, or never ended."""
        return any(self.tests.get(test, "error") == "error" for test in self._tests_of.get(case, ()))

    @property
    def has_played(self) -> bool:
        return bool(self._played)

    def _records_of(self, case: CaseKey) -> list[Record]:
        earlier = self._earlier.get(case, [])
        if case not in self._played:
            return earlier
        now, records = self._verdicts[case], self._played[case][1]
        # One with no name is from the first release, and stands while a test that may have given it is left out.
        is_narrowed = case in self._deselected
        standing = {name: v for name, v in verdicts_on(earlier).items() if name not in now and (name or is_narrowed)}
        return [
            r.model_copy(update={"tests": dict(sorted((standing | now).items()))}) for r in _held_to(standing, records)
        ]


def _held_to(standing: Mapping[str, TestVerdict], records: list[Record]) -> list[Record]:
    """With the verdicts of the case's other tests, which were not run again."""
    if len(scored(records)) < len(records) or not most_passed(records):
        return records
    if failed := [name for name, verdict in standing.items() if verdict == "failed"]:
        return [
            record.model_copy(update={"outcome": "failed", "reason": f"{failed[0] or 'another test'} failed"})
            for record in records
        ]
    return [held(r, r.threshold, r.min_score) for r in records] if "thresholds" in standing.values() else records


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


def _agreeing(records: list[Record], outcome: str, reason: str, by_thresholds: bool) -> list[Record]:
    """Repeats keep their own verdicts only where those are what decided the test."""
    if outcome == "error":
        fault = next(filter(None, (record.fault for record in records)), None)
        return [
            record if record.outcome == "error" and record.reason else record.as_error(reason, fault)
            for record in records
        ]
    if by_thresholds:
        return records
    return [record.model_copy(update={"outcome": outcome, "reason": reason or None}) for record in records]
