"""Joins each test's reports to its records, so that ours never disagree with pytest about what passed."""

from collections import defaultdict
from typing import Literal

import pytest

from llm_economist.text import one_line
from pytest_econ.plan import CaseKey, Payload, Plan
from pytest_econ.records import Record, most_passed
from pytest_econ.settings import Settings

TestOutcome = Literal["passed", "failed", "error", "skipped"]
_WORST_LAST = ("passed", "failed", "error")


class Outcomes:
    def __init__(self, plan: Plan, settings: Settings) -> None:
        self.tests: dict[str, TestOutcome] = {}
        self._plan = plan
        self._settings = settings
        self._reports: dict[str, list[pytest.TestReport]] = defaultdict(list)
        self._cases: dict[CaseKey, tuple[tuple[int, bool], list[Record]]] = {}

    def add(self, report: pytest.TestReport) -> list[Record]:
        """The records that this report settles or changes, if it ends its test."""
        if (case := self._plan.tests.get(report.nodeid)) is None:
            return []
        if report.when == "setup":
            self._reports[report.nodeid].clear()  # a rerun starts afresh
        self._reports[report.nodeid].append(report)
        if report.when in ("setup", "call"):  # a crashed worker's report has no phase, and ends its test too
            return []
        outcome, reason = _outcome(self._reports.pop(report.nodeid))
        sent = getattr(report, "econ_payload", None)
        payload = Payload.model_validate_json(sent) if sent else None
        if outcome == "skipped" and payload and any(record.outcome == "error" for record in payload.records):
            return []  # xfail excuses bad play, not an episode that never ended: the test stays missing
        self.tests[report.nodeid] = outcome
        if outcome == "skipped":
            return []
        if payload is None:
            model = self._settings.model(case.model)
            payload = Payload(records=[case.blank_record(model, n) for n in range(self._settings.repeats)])
            outcome = "error"
        # Of two tests with one case, the worse speaks for it; of two alike, the one that used the thresholds.
        rank = _WORST_LAST.index(outcome), payload.asserted
        if case.key in self._cases and self._cases[case.key][0] >= rank:
            return []
        self._cases[case.key] = rank, _agreeing(payload, outcome, reason)
        return self._cases[case.key][1]

    def missing(self) -> list[str]:
        return sorted(test for test in self._plan.tests if test not in self.tests)

    def records(self) -> list[Record]:
        """In an order that does not depend on the workers."""
        models = [model.name for model in self._settings.models]
        cells = {name: place for place, name in enumerate(self._settings.cells)}
        keys = sorted(self._cases, key=lambda k: (models.index(k.model), cells.get(k.cell, len(cells)), k))
        return [record for key in keys for record in self._cases[key][1]]

    def passed(self) -> list[list[Record]]:
        """The repeats of each case whose tests all passed."""
        return [records for (rank, _), records in self._cases.values() if _WORST_LAST[rank] == "passed"]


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


def _agreeing(payload: Payload, outcome: str, reason: str) -> list[Record]:
    """Repeats keep their own verdicts only where those are what decided the test."""
    records = payload.records
    if outcome == "error":
        return [
            record if record.outcome == "error" and record.reason else record.as_error(reason) for record in records
        ]
    if payload.asserted and most_passed(records) == (outcome == "passed"):
        return records
    return [record.model_copy(update={"outcome": outcome, "reason": reason or None}) for record in records]
