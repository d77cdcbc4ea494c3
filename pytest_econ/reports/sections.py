"""What the reports say about each model, as plain tables and notes."""

from collections.abc import Sequence
from statistics import fmean

from llm_economist.text import counted
from pytest_econ.analysis.causes.summary import cause_of, change_in
from pytest_econ.kinds import all_views
from pytest_econ.reports.formats import (
    Section,
    Table,
    by_seed,
    duration,
    mean_and_spread,
    number,
    payoff_text,
    sentence,
    thresholds_text,
)
from pytest_econ.reports.report import Report
from pytest_econ.store.comparisons import GateResult
from pytest_econ.store.records import Record, grouped, most_passed, scored

MOST_LISTED = 200


def scores(report: Report) -> list[Section]:
    """Returns a table for each model, and a line for each drill. The spread is the standard deviation over seeds."""
    sections = []
    for model, records in grouped(report.episodes, lambda record: record.model).items():
        measures = [name for r in records for name in r.view.measures if name not in r.unrelated_figures]
        measures = list(dict.fromkeys(measures + [name for r in records for name in (r.measure, *r.parts)]))
        beside = {key: title for record in records for key, title in record.side_figures.items()}
        header = ["cell", *measures, "lift", "threshold", "passed", "unanswered", "calls", "time", *beside.values()]
        cells = grouped(records, lambda record: record.cell).values()
        regressed = {c.subject for gate in report.gates if gate.model == model for c in gate.regressions}
        rows = [_score_row(report, own, measures, list(beside), own[0].cell in regressed) for own in cells]
        drills = [played for own in cells if (played := scored(own)) and played[0].view.has_line_under_scores]
        notes = [_drill_line(played, has_regressed=bool(regressed)) for played in drills]
        for view, own in grouped(scored(records), lambda record: record.view).items():
            notes += view.about_figures(own)
        sections.append(Section(report.label(model), Table(header, rows), notes))
    return sections


def _drill_line(records: Sequence[Record], has_regressed: bool) -> str:
    lift = fmean(record.lift or 0 for record in records)
    cause = change_in(records) if has_regressed else None
    cause = cause or cause_of(records) or "no answer is far from the best"
    payoff = f", mean payoff {text}" if (text := payoff_text(records)) else ""
    return f"{records[0].cell}: lift {number(lift)}{payoff}. {sentence(cause)}"


def _score_row(
    report: Report, records: Sequence[Record], measures: Sequence[str], beside: Sequence[str], has_regressed: bool
) -> list[str]:
    played = scored(records)
    tests = list(grouped(played, lambda record: record.seed).values())
    lifts = [record.lift for record in played if record.lift is not None]
    timed_out = sum(record.timed_out_calls for record in records)
    passed = [f"{sum(map(most_passed, tests))}/{len(tests)}"] if tests else []
    if errors := len({record.seed for record in records}) - len(tests):
        passed.append(f"{errors} in error")
    if has_regressed:
        passed.append("regressed")

    def over_seeds(name: str) -> str:
        return mean_and_spread(by_seed((r for r in played if name not in r.unrelated_figures), name))

    return [
        records[0].cell + report.partial(records[0].model, records[0].cell),
        *map(over_seeds, measures),
        number(fmean(lifts) if lifts else None),
        thresholds_text(played),
        ", ".join(passed),
        f"{sum(r.decisions.unanswered for r in played)}/{sum(r.decisions.total for r in played)}",
        f"{sum(record.usage.calls for record in records):,}" + (f" (+{timed_out:,} timed out)" if timed_out else ""),
        duration(max(record.duration_s for record in records)),
        *map(over_seeds, beside),
    ]


def of_kinds(report: Report, briefly: bool = False) -> list[Section]:
    """Returns the sections that only some kind of cell has."""
    return [section for view in all_views() for section in view.sections(report, briefly)]


def false_greens(report: Report) -> Section | None:
    found = [record for record in report.episodes if record.false_green]
    rows = [
        [report.label(r.model), r.cell, str(r.seed), str(r.repeat), number(r.lift), str(r.decisions.unanswered)]
        for r in found[:MOST_LISTED]
    ]
    notes = [f"In {counted(len(found), 'episode')} most seats claimed to have found their best choice, but fell short."]
    if len(found) > MOST_LISTED:
        notes.append(f"The first {MOST_LISTED} are listed; the JSON report has all.")
    table = Table(["model", "cell", "seed", "repeat", "lift", "unanswered"], rows, naming=2)
    return Section("False greens", table, notes) if found else None


def baselines(report: Report) -> list[Section]:
    return [
        Section(f"Baseline {gate.baseline} for {report.label(gate.model)}", notes=_about(gate) + report.about_partial())
        for gate in report.gates
    ]


def _about(gate: GateResult) -> list[str]:
    notes = [] if gate.suites else ["nothing was compared with it"]
    for suite, cells in gate.suites:
        is_only_its_cell = len(cells) == 1 and suite.verdict == cells[0].verdict
        notes += map(str, cells if is_only_its_cell else [suite, *(c for c in cells if c.verdict != "steady")])
    notes += [str(change) for change in gate.usage if change.is_clear]
    if gate.cost_failure:
        notes.append(f"the cost regressed: {gate.cost_failure}")
    for suite, cells in gate.suites:
        in_cells = sorted(comparison.detectable for comparison in cells)
        span = " to ".join(dict.fromkeys(f"{drop:.3f}" for drop in (in_cells[0], in_cells[-1])))
        over_all = f"{suite.detectable:.3f} over {suite.subject}, " if cells[1:] else ""
        notes.append(f"smallest drop that this run would detect 9 times in 10: {over_all}{span} in one cell")
    return notes
