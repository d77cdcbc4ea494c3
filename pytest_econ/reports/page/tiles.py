"""The tiles of the page's matrix. They say what pytest said, where a `CellRow` holds every model to one bar."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from llm_economist.text import counted
from pytest_econ.analysis.models.cells import CellRow
from pytest_econ.analysis.verdict import has_failed
from pytest_econ.reports.comparing import remarks
from pytest_econ.reports.counts import RunTests, counts_of, counts_text
from pytest_econ.reports.failures import Failure
from pytest_econ.reports.report import Report
from pytest_econ.store.records import Record, by_case, grouped

State = Literal["regressed", "failed", "error", "incomplete", "mixed", "passed"]
SHADES = 4  # in page.css


@dataclass
class Tile:
    state: State
    words: str
    lift: float | None
    remarks: list[str]
    is_dearer: bool

    @property
    def shade(self) -> int:
        """It is deeper for a pass with more lift, and for a failure with less."""
        lift = min(1, max(0, self.lift or 0))
        return round((SHADES - 1) * (lift if self.state == "passed" else 1 - lift))


def tiles(report: Report, tests: RunTests, failures: Sequence[Failure]) -> dict[tuple[str, str], Tile]:
    records = grouped(report.episodes, lambda record: (record.model, record.cell))
    regressed = {(failure.model, failure.cell) for failure in failures if failure.kind == "regressed"}
    dearer = {(gate.model, rise.cell) for gate in report.gates for rise in gate.cost_rises}
    found = {}
    for row in report.matrix:
        key = row.model, row.cell
        own = records[key]
        counts = counts_of(tests.of(record.case for record in own))
        state: State = "regressed" if key in regressed else _state(row, own, counts)
        notes = remarks(row, says_incomplete=state != "incomplete")
        if state == "mixed":
            notes.append(f"{sum(r.outcome == 'failed' for r in own)} of {counted(len(own), 'episode')} fell short")
        if row.false_greens:
            notes.append("false green")
        if row.is_partial and row.runs:
            notes.append(f"partial: {row.scored_seeds} of {row.planned_seeds} seeds")
        words = state if state in ("regressed", "error", "incomplete") else counts_text(counts)
        found[key] = Tile(state, words, row.mean_lift, notes, key in dearer)
    return found


def _state(row: CellRow, records: Sequence[Record], counts: dict[str, int]) -> State:
    outcomes = {record.outcome for record in records}
    if "failed" in counts or any(map(has_failed, by_case(records).values())):
        return "failed"
    if "error" in outcomes:
        return "error"
    if not row.is_complete:
        return "incomplete"
    return "mixed" if "failed" in outcomes else "passed"


def regressed_overall(report: Report) -> set[str]:
    """Returns the models that fell over the suite, which no one tile may show."""
    return {gate.model for gate in report.gates if any(c.level == "suite" for c in gate.regressions)}
