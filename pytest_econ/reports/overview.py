"""The one table that a verdict has: by cell for one model, and by model for several."""

from collections.abc import Sequence

from pytest_econ.analysis.causes.summary import commonest_mistake
from pytest_econ.analysis.models.choice import ModelChoice
from pytest_econ.reports.comparing import costs_per_pass
from pytest_econ.reports.counts import RunTests, counts_of, counts_text
from pytest_econ.reports.failures import Failure
from pytest_econ.reports.formats import (
    NONE,
    Table,
    number,
    payoff_text,
    prices,
    table_of,
    thresholds_text,
    with_interval,
)
from pytest_econ.reports.report import Report
from pytest_econ.store.comparisons import Comparison
from pytest_econ.store.manifest import GATE_TEST
from pytest_econ.store.problems import of_problems
from pytest_econ.store.records import Record, grouped, scored


def overview(report: Report, tests: RunTests, found: Sequence[Failure]) -> Table:
    at_the_gate = [failure for failure in found if GATE_TEST in failure.tests]
    if report.choice:
        return _by_model(report, report.choice, tests, {failure.model for failure in at_the_gate})
    return _by_cell(report, tests, {failure.cell for failure in at_the_gate})


def _by_cell(report: Report, tests: RunTests, failed_the_gate: set[str | None]) -> Table:
    records = grouped(report.episodes, lambda record: record.cell)
    cells = {cell: records.get(cell, []) for cell in [*report.run.cells, *records]}
    played, rows = [scored(own) for own in cells.values()], {row.cell: row for row in report.matrix if row.runs}
    lifts = {cell: number(row.mean_lift) + report.partial(row.model, cell) for cell, row in rows.items()}
    compared = {c.subject: c for gate in report.gates for c in gate.comparisons if c.level == "cell"}
    levels = {one.cell: one.summary for one in report.levels}
    return table_of(
        {
            "cell": list(cells),
            "tests": [_counted(tests, own, cell in failed_the_gate) for cell, own in cells.items()],
            "lift": [lifts.get(cell, NONE) for cell in cells],
            "needs": list(map(thresholds_text, played)),
            "against the baseline": [_change(compared.get(cell)) for cell in cells],
            "mean payoff": [payoff_text(own) or NONE for own in played],
            "unanswered": list(map(_unanswered, played)),
            "commonest mistake": [commonest_mistake(own) or NONE for own in played],
            "levels": [levels.get(cell, NONE) for cell in cells],
        }
    )


def _by_model(report: Report, choice: ModelChoice, tests: RunTests, failed_the_gate: set[str | None]) -> Table:
    rows, records = choice.models, grouped(report.episodes, lambda record: record.model)
    played = scored(report.episodes)
    units = {(record.unit, record.view.gate) for record in of_problems(played)}
    has_one_unit = len(units) == 1 and len(of_problems(played)) == len(played)
    payoffs = [has_one_unit and row.lift is not None and payoff_text(scored(records[row.model])) for row in rows]
    return table_of(
        {
            "model": [report.label(row.model) for row in rows],
            "tests": [_counted(tests, records.get(row.model, []), row.model in failed_the_gate) for row in rows],
            "lift": [number(row.lift) for row in rows],
            f"against {choice.against}": [with_interval(r.difference, r.difference_interval, "+z.3f") for r in rows],
            "mean payoff": [payoff or NONE for payoff in payoffs],
            "false greens": [str(row.false_greens) if row.false_greens else NONE for row in rows],
            "unstable": ["yes" if row.unstable else NONE for row in rows],
            "cost per pass": costs_per_pass(rows, report) if report.run.usage.calls else [NONE] * len(rows),
            "$ per decision": prices([row.cost_per_decision or None for row in rows]),
            "verdict": [row.brief_verdict for row in rows],
        }
    )


def _counted(tests: RunTests, records: Sequence[Record], has_failed_the_gate: bool) -> str:
    """The gate is a test of its own, so a row's tests can all pass while the row is red."""
    counts = counts_text(counts_of(tests.of(record.case for record in records))) or "not played"
    return f"gate failed; {counts}" if has_failed_the_gate else counts


def _change(comparison: Comparison | None) -> str:
    return f"{comparison.difference:+z.3f}, {comparison.verdict}" if comparison else NONE


def _unanswered(records: Sequence[Record]) -> str:
    unanswered = sum(record.decisions.unanswered for record in records)
    return f"{unanswered:,} of {sum(record.decisions.total for record in records):,}" if unanswered else NONE
