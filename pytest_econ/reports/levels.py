"""What the reports say about results by level."""

from collections.abc import Sequence

from pytest_econ.analysis.levels import LevelResults
from pytest_econ.reports.formats import Section, Table, number, sentence
from pytest_econ.reports.page.geometry import Axis, Plot, linear_axis
from pytest_econ.reports.report import Report
from pytest_econ.store.records import grouped


def levels(report: Report) -> list[Section]:
    """Returns a section for each drill that has levels, with a row and a line for each model."""
    return [_section(report, cell, own) for cell, own in grouped(report.levels, lambda one: one.cell).items()]


def _section(report: Report, cell: str, results: Sequence[LevelResults]) -> Section:
    numbers = sorted({level.level for one in results for level in one.levels})
    x = Axis("level", numbers[0] - 0.5, numbers[-1] + 0.5, [(n, str(n)) for n in numbers[:: 1 + len(numbers) // 12]])
    story = "; ".join(f"{one.model} {one.summary}" for one in results)
    plot = Plot(f"Score against level in {cell}", x, linear_axis([0, 1], intervals=5), story)
    rows, notes = [], []
    for place, one in enumerate(results):
        label, partial = report.label(one.model), report.partial(one.model, cell)
        scores = {level.level: level.score for level in one.levels}
        rows.append([label, *(number(scores.get(level), ".2f") for level in numbers)])
        notes.append(f"{one.model} {one.summary}{partial}." + (f" {sentence(one.mistakes)}" if one.mistakes else ""))
        plot.draw_series(label + partial, place, list(scores.items()))
    return Section(f"Score by level in {cell}", Table(["model", *map(str, numbers)], rows), notes, plots=[plot])
