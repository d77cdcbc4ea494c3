"""What the reports say and plot of a sweep: its cells side by side."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from llm_economist.text import counted, first_few
from pytest_econ.reports.formats import NONE, Section, Table, by_seed, mean_and_spread, number
from pytest_econ.reports.page.geometry import Plot, category_axis, linear_axis
from pytest_econ.reports.report import Report
from pytest_econ.store.records import Record, grouped, scored


def sweeps(report: Report) -> list[Section]:
    """Returns a section for each swept cell, with a row for each point and model."""
    cells = grouped(scored(report.episodes), lambda record: record.sweep and record.sweep.cell)
    return [_section(report, cell, records) for cell, records in cells.items() if cell]


def _section(report: Report, cell: str, records: Sequence[Record]) -> Section:
    options = list(dict.fromkeys(option for record in records for option in _swept(record)))
    rows = [
        [*(str(_swept(own[0]).get(option, NONE)) for option in options), report.label(model), *_figures(own, report)]
        for of_point in grouped(records, lambda record: record.cell).values()
        for model, own in grouped(of_point, lambda record: record.model).items()
    ]
    view, beside = records[0].view, records[0].side_figures.values()
    table = Table([*options, "model", records[0].measure, "lift", *beside], rows, naming=len(options) + 1)
    notes = [*_best_points(records, report), *(view.about_side_figures if beside else ())]
    notes += [
        f"{figure} tends to grow with the number of {option}, so it is no guide to the best number."
        for option in options
        if option in view.side_figures_grow_with
        for figure in beside
    ]
    return Section(f"Sweep of {cell}", table, notes + report.about_partial(), plots=_plots(report, records, options))


def _swept(record: Record) -> dict[str, int | str]:
    return record.sweep.values if record.sweep else {}


def _figures(records: Sequence[Record], report: Report) -> list[str]:
    first, lifts = records[0], by_seed(records, "lift")
    score, *beside = (mean_and_spread(by_seed(records, name)) for name in (first.measure, *first.side_figures))
    return [score + report.partial(first.model, first.cell), number(fmean(lifts) if lifts else None), *beside]


def _best_points(records: Sequence[Record], report: Report) -> Iterator[str]:
    """Each model's is judged by lift, which means the same at every size, or by its score if a point has no lift."""
    for model, own in grouped(records, lambda record: record.model).items():
        measure, digits = ("lift", 2) if all(record.lift is not None for record in own) else (own[0].measure, 3)
        points = grouped(own, lambda record: " and ".join(f"{name}={value}" for name, value in _swept(record).items()))
        if len(points) < 2:
            continue
        means = {point: round(fmean(by_seed(played, measure)), digits) for point, played in points.items()}
        top = max(means.values())
        best = [point for point, mean in means.items() if mean == top]
        figure = f"{top:z.{digits}f}{report.partial(model, *report.run.cells)}"
        if len(best) == len(means):
            yield f"By {measure}, {report.label(model)} did equally well at every value, with {figure}."
        else:
            yield f"By {measure}, {report.label(model)} did best in this run at {first_few(best)}, with {figure}."


def _plots(report: Report, records: Sequence[Record], options: Sequence[str]) -> list[Plot]:
    """Each figure is plotted along the option that has the most values."""
    along = max(options, key=lambda option: len({_swept(record).get(option) for record in records}))
    first = records[0]
    titles = {first.measure: first.measure}
    if all(record.lift is not None for record in records):
        titles = {"lift": "lift"} | titles
    if along not in first.view.side_figures_grow_with:
        titles |= first.side_figures
    plotted = [record for record in records if along in _swept(record)]
    return [_plot(report, plotted, along, figure, title) for figure, title in titles.items()]


def _plot(report: Report, records: Sequence[Record], along: str, figure: str, title: str) -> Plot:
    values = sorted({_swept(record)[along] for record in records}, key=lambda value: (isinstance(value, str), value))
    cells = {record.cell for record in records}
    partial = {model.name for model in report.run.models if report.partial(model.name, *cells)}

    def line_name(record: Record) -> str:
        others = (f"{option} {value}" for option, value in _swept(record).items() if option != along)
        return ", ".join([report.label(record.model), *others]) + (" (partial)" if record.model in partial else "")

    lines = {
        name: sorted(
            (values.index(value), fmean(by_seed(at_value, figure)))
            for value, at_value in grouped(own, lambda record: _swept(record)[along]).items()
        )
        for name, own in grouped(records, line_name).items()
    }
    scores = [score for points in lines.values() for _, score in points]
    x, y = category_axis(along, list(map(str, values))), linear_axis([0, *scores], intervals=5)
    story = f"{counted(len(lines), 'line')}, between {min(scores):.3f} and {max(scores):.3f}; the table has each point"
    plot = Plot(f"Mean {title} against {along}", x, y, story)
    for place, (name, points) in enumerate(lines.items()):
        plot.draw_series(name, place, points)
    return plot
