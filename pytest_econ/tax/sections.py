"""What the reports say of planners against the paper's schedules."""

from collections.abc import Iterator, Sequence

from llm_economist.text import first_few
from pytest_econ.reports.formats import Section, Table, form_for, number, with_interval
from pytest_econ.reports.report import Report
from pytest_econ.store.records import grouped
from pytest_econ.tax.records import of_tax_game
from pytest_econ.tax.schedules import AgainstSchedule, against_schedules, opposite_rankings

ABOUT_SWF = (
    "SWF is the paper's social welfare: the sum of each worker's utility divided by its income, over the last year. "
    "Higher is better. It is reported, and never gated."
)
_ABOUT_GAINS = "A gain is the planner's figure minus the schedule's, with its 95% interval."
_ABOUT_WORKERS = {
    "played": "Where the workers are played, both sides are this run's episodes on the same seeds.",
    "best-responding": "Where they are best-responding, both sides are computed for workers at their best hours.",
}
_AGAINST = {
    "ahead": "is ahead of",
    "behind": "is behind",
    "not clearly apart": "is not clearly apart from",
    "unclear from one seed": "needs more than one seed to be ranked against",
}


def schedules(report: Report, briefly: bool) -> list[Section]:
    """With `briefly`, the comparisons that were played stand for all, if there are any."""
    records = of_tax_game(report.episodes)
    found = against_schedules(records)
    found = [row for row in found if row.workers == "played" and briefly] or found
    rows = [
        [
            *(report.label(row.model), row.cell, row.schedule, row.workers),
            _standing(row) + report.partial(row.model, row.cell),
            *(number(figure, form_for(figure)) for figure in (row.swf, row.schedule_swf)),
            with_interval(row.swf_difference, row.swf_interval, f"+{form_for(row.swf_difference)}"),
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
        for cell, first, second in opposite_rankings(records)
    ]
    if not briefly:
        about_workers = dict.fromkeys(_ABOUT_WORKERS[row.workers] for row in found)
        notes = [ABOUT_SWF, *about_workers, *notes, _ABOUT_GAINS, *report.about_partial()]
    notes = [*_in_a_sentence(found, report), *notes]
    header = ["model", "cell", "schedule", "workers", "the planner is", "planner's SWF", "schedule's SWF"]
    header += ["gain in SWF", "gain in composite"]
    return [Section("The planner against fixed schedules", Table(header, rows, naming=3), notes)] if rows else []


def _in_a_sentence(found: Sequence[AgainstSchedule], report: Report) -> Iterator[str]:
    """Yields one for each model."""
    for model, own in grouped(found, lambda row: row.model).items():
        cells, clauses = list(dict.fromkeys(row.cell for row in own)), []
        for standing, alike in grouped(own, _standing).items():
            schedules = [
                f"the {name} schedule"
                + (f" in {first_few([row.cell for row in rows])}" if len(rows) < len(cells) else "")
                + (" (for workers at their best hours)" if workers != "played" else "")
                for (name, workers), rows in grouped(alike, lambda row: (row.schedule, row.workers)).items()
            ]
            clauses.append(f"{_AGAINST[standing]} {' and '.join(schedules)}")
        yield f"In SWF, the planner of {report.label(model)} {', and '.join(clauses)}{report.partial(model, *cells)}."


def _standing(row: AgainstSchedule) -> str:
    if row.swf_interval is None:
        return "unclear from one seed"
    low, high = row.swf_interval
    return "ahead" if low > 0 else "behind" if high < 0 else "not clearly apart"
