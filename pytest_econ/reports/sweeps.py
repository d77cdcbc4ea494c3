"""What the reports say for a researcher: a sweep's cells side by side, and planners against the paper's schedules."""

from collections.abc import Sequence
from statistics import fmean

from pytest_econ.analysis.schedules import opposite_rankings
from pytest_econ.reports.formats import NONE, Section, Table, mean_and_spread, number, with_interval
from pytest_econ.reports.report import Report
from pytest_econ.store.records import Record, grouped, scored


def sweeps(report: Report) -> list[Section]:
    """For each swept cell, a row for each point and model."""
    sections = []
    swept = (record for record in scored(report.episodes) if record.sweep)
    for cell, records in grouped(swept, lambda record: record.sweep and record.sweep.cell).items():
        options = list(dict.fromkeys(name for record in records if record.sweep for name in record.sweep.values))
        rows = [
            [*(str(own[0].sweep and own[0].sweep.values.get(name, NONE)) for name in options), model, *_figures(own)]
            for of_point in grouped(records, lambda record: record.cell).values()
            for model, own in grouped(of_point, lambda record: record.model).items()
        ]
        header = [*options, "model", records[0].measure, "lift", "SWF"]
        sections.append(Section(f"Sweep of {cell}", Table(header, rows)))
    return sections


def _figures(records: Sequence[Record]) -> list[str]:
    tests = grouped(records, lambda record: record.seed).values()
    scores, lifts, swfs = (
        [fmean(getattr(record, name) for record in own) for own in tests if getattr(own[0], name) is not None]
        for name in ("score", "lift", "swf")
    )
    return [mean_and_spread(scores), number(fmean(lifts) if lifts else None), mean_and_spread(swfs)]


def schedules(report: Report, briefly: bool = False) -> list[Section]:
    """With `briefly`, the comparisons that were played stand for all, if there are any."""
    found = report.schedules
    found = [row for row in found if row.workers == "played" and briefly] or found
    rows = [
        [
            *(row.model, row.cell, row.schedule, row.workers),
            *(number(figure, _form(figure)) for figure in (row.swf, row.schedule_swf)),
            with_interval(row.swf_difference, row.swf_interval, f"+{_form(row.swf_difference)}"),
            number(row.composite_difference, "+z.3f"),
        ]
        for row in found
    ]
    notes = [
        f"SWF and the composite disagree for {model} in {cell}: they rank its planner and the "
        f"{' and the '.join(row.schedule for row in own)} schedule in opposite orders."
        for (model, cell), own in grouped((r for r in found if r.disagree), lambda row: (row.model, row.cell)).items()
    ]
    notes += [
        f"SWF and the composite disagree in {cell}: {first} leads in SWF, and {second} in the composite."
        for cell, first, second in opposite_rankings(report.episodes)
    ]
    header = ["model", "cell", "schedule", "workers", "planner's SWF", "its SWF", "difference in SWF", "in composite"]
    return [Section("The planner against fixed schedules", Table(header, rows), notes)] if rows else []


def _form(figure: float) -> str:
    return "z.3f" if abs(figure) < 1000 else ",.0f"
