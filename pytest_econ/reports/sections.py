"""What the reports say, as plain tables and notes."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from llm_economist.results import PARTS
from pytest_econ.analysis.matrix import Row
from pytest_econ.records import Record, grouped, most_passed
from pytest_econ.reports import formats
from pytest_econ.reports.formats import NONE, Section, Table, dollars, duration, number, with_interval
from pytest_econ.reports.report import Report

MOST_LISTED = 200


def overview(report: Report) -> list[str]:
    run, outcomes = report.run, Counter(record.outcome for record in report.episodes)
    counts = [f"{outcomes[outcome]} {outcome}" for outcome in ("passed", "failed", "error") if outcomes[outcome]]
    lines = [f"episodes: {', '.join(counts) or 'none finished'}"]
    if run.missing:
        lines[0] += f"; {len(run.missing)} planned tests did not finish"
    if any(c.verdict == "regressed" for gate in report.gates for c in gate.comparisons):
        lines[0] += "; regressed against the baseline"
    if run.usage.calls:
        usage = run.usage
        tokens = [
            f"{'unknown' if count is None else f'{count:,}'} {kind}"
            for kind, count in (
                ("in", usage.input_tokens),
                ("cached", usage.cached_tokens),
                ("out", usage.output_tokens),
            )
        ]
        retries = f", {run.retries:,} retries" if run.retries else ""
        lines.append(
            f"{'recorded usage (a replay spends nothing)' if run.mode == 'replay' else 'usage'}: {usage.calls:,} calls"
            f"{retries}; tokens: {', '.join(tokens)}; {formats.spending(usage, run.known_cost_usd)}"
        )
    return lines + cautions(report) + run.notes


def cautions(report: Report) -> list[str]:
    scored = [record for record in report.episodes if record.outcome != "error"]
    warned = formats.models_by_remark((record.model, warning) for record in scored for warning in record.warnings)
    lines = [f"warning: {models}: {warning}" for warning, models in warned.items()]
    if blind := dict.fromkeys(record.cell for record in scored if record.lift is None):
        lines.append(f"lift cannot tell players apart in {', '.join(blind)} at this size, so it failed nothing there")
    return lines


def scores(report: Report) -> list[Section]:
    """A table for each model. The spread is the standard deviation over seeds."""
    sections = []
    for model, records in grouped(report.episodes, lambda record: record.model).items():
        measures = ["composite", *PARTS] + ["efficiency"] * any(record.rules.is_hard for record in records)
        header = ["cell", *measures, "lift", "threshold", "passed", "unanswered", "calls", "time"]
        rows = [_score_row(own, measures) for own in grouped(records, lambda record: record.cell).values()]
        sections.append(Section(report.label(model), Table(header, rows)))
    return sections


def _score_row(records: Sequence[Record], measures: Sequence[str]) -> list[str]:
    scored = [record for record in records if record.outcome != "error"]
    tests = list(grouped(scored, lambda record: record.seed).values())
    by_seed = [[_measures(record) for record in repeats] for repeats in tests]
    lifts = [record.lift for record in scored if record.lift is not None]
    return [
        records[0].cell,
        *(
            formats.mean_and_spread([fmean(r[name] for r in repeats) for repeats in by_seed if name in repeats[0]])
            for name in measures
        ),
        number(fmean(lifts) if lifts else None),
        " or ".join(dict.fromkeys(map(_threshold, scored))) or NONE,
        f"{sum(map(most_passed, tests))}/{len({record.seed for record in records})}",
        f"{sum(r.decisions.unanswered for r in scored)}/{sum(r.decisions.total for r in scored)}",
        f"{sum(record.usage.calls for record in records):,}",
        duration(max(record.duration_s for record in records)),
    ]


def _measures(record: Record) -> dict[str, float]:
    efficiency = {"efficiency": record.measures()["score"]} if record.rules.is_hard else {}
    return dict(record.scores or {}) | efficiency


def _threshold(record: Record) -> str:
    bars = [] if record.threshold is None else [f"{record.threshold:.2f}"]
    bars += [] if record.min_score is None else [f"score {record.min_score:g}"]
    return ", ".join(bars + ["baseline"] * record.has_baseline) or "none"


def false_greens(report: Report) -> Section:
    found = [record for record in report.episodes if record.false_green]
    if not found:
        return Section("False greens", notes=["None: no episode claimed a success that it had not earned."])
    rows = [
        [report.label(r.model), r.cell, str(r.seed), str(r.repeat), number(r.lift), str(r.decisions.unanswered)]
        for r in found[:MOST_LISTED]
    ]
    notes = [f"In {formats.episodes(len(found))} most seats claimed to have found their best choice, but fell short."]
    notes += [f"The first {MOST_LISTED} are listed; the JSON report has all."] * (len(found) > MOST_LISTED)
    return Section("False greens", Table(["model", "cell", "seed", "repeat", "lift", "unanswered"], rows), notes)


def matrix(report: Report) -> Section:
    controls = [model for model in report.run.models if model.control]
    header = ["cell", "model", "runs", "pass rate", "false greens", "lift", "unanswered", "out of range"]
    header += ["median cost", "median time", "cost per pass"]
    header += [f"lift against {model.name} ({model.control})" for model in controls] + ["remarks"]
    cells = list(dict.fromkeys(row.cell for row in report.matrix))
    rows = [
        [
            *(row.cell, report.label(row.model), str(row.runs)),
            with_interval(row.pass_rate, row.pass_rate_interval, ".0%"),
            with_interval(row.false_green_rate, row.false_green_rate_interval, ".0%"),
            *(number(row.mean_lift), str(row.unanswered), str(row.out_of_range)),
            *(dollars(row.median_cost) if row.runs else NONE, duration(row.median_duration_s)),
            dollars(row.cost_per_pass) if row.passes else NONE,
            *(_versus(row, control.name) for control in controls),
            ", ".join(remarks(row)),
        ]
        for row in sorted(report.matrix, key=lambda row: cells.index(row.cell))
    ]
    note = "Brackets are 95% intervals: Wilson for rates, and Student's t over seeds for differences."
    return Section("Matrix", Table(header, rows), [note])


def remarks(row: Row) -> list[str]:
    flags = {"winner": row.winner, "unstable": row.unstable, f"{row.errors} in error": row.errors}
    return [flag for flag, applies in flags.items() if applies]


def _versus(row: Row, control: str) -> str:
    difference = row.versus.get(control)
    return with_interval(difference.mean, difference.interval, "+.2f") if difference else NONE


def winners(report: Report) -> Section:
    """The matrix in a line for each cell."""
    rows = []
    for cell in dict.fromkeys(row.cell for row in report.matrix):
        field = [row for row in report.matrix if row.cell == cell]
        best = next((row for row in field if row.winner), None)
        rows.append([
            cell,
            *((report.label(best.model), dollars(best.cost_per_pass)) if best else ("none", NONE)),
            ", ".join(row.model for row in field if row.false_greens) or NONE,
            ", ".join(row.model for row in field if row.unstable) or NONE,
        ])  # fmt: skip
    return Section("Winners", Table(["cell", "winner", "cost per pass", "false greens", "unstable"], rows))


def seating(report: Report) -> Section:
    seats = report.seating_details
    rows = [
        [name, *((report.label(s.model), dollars(s.cost_per_pass)) if s.model else ("none", NONE)), s.reason]
        for name, s in seats.items()
    ]
    notes = [
        f"Not the {name} ({why}): {models}."
        for name, seat in seats.items()
        for why, models in formats.models_by_remark(seat.passed_over.items()).items()
    ]
    return Section("Seating", Table(["seat", "model", "cost per pass", "why"], rows), notes)


def baselines(report: Report) -> list[Section]:
    sections = []
    for gate in report.gates:
        broad = [comparison for comparison in gate.comparisons if comparison.level != "episode"]
        notes = [str(c) for c in broad if c.level == "suite" or c.verdict != "steady"]
        verdicts = {comparison.verdict for comparison in gate.comparisons}
        if "improved" in verdicts and "regressed" not in verdicts:
            notes.append("a clear improvement: run --econ-update-baseline to hold the model to it")
        if broad:
            in_cells = sorted(comparison.detectable for comparison in broad if comparison.level == "cell")
            span = " to ".join(dict.fromkeys(f"{drop:.3f}" for drop in (in_cells[0], in_cells[-1])))
            notes.append(
                f"smallest drop that this run would detect 9 times in 10: {broad[0].detectable:.3f} over the suite, "
                f"{span} in one cell"
            )
        sections.append(Section(f"Baseline {gate.baseline} for {gate.model}", notes=notes + gate.notes))
    return sections
