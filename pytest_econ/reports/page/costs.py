"""The page's chart of cost against lift, for the models whose means can be compared."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from llm_economist.text import first_few
from pytest_econ.analysis.models.choice import ModelChoice
from pytest_econ.reports.formats import Section, Table, models_by_remark, number, prices
from pytest_econ.reports.page.geometry import Axis, Plot, linear_axis
from pytest_econ.reports.report import Report
from pytest_econ.store.records import Record, by_case, grouped


class Means(NamedTuple):
    label: str
    cost: float
    lift: float


def cost_chart(report: Report, choice: ModelChoice) -> Section:
    by_model = grouped((record for record in report.episodes if not record.confirms), lambda record: record.model)
    lifts = {row.model: row.lift for row in choice.models}
    complete = {(row.model, row.cell) for row in report.matrix if row.is_complete}
    drawn, reasons = [], []
    for name in (model.name for model in report.run.models):
        label = report.label(name)
        if lacking := [cell for cell in report.run.cells if (name, cell) not in complete]:
            reasons.append((label, f"scores are missing in {first_few(lacking)}"))
        elif any(record.usage.cost_usd is None for record in by_model[name]):
            reasons.append((label, "the cost is unknown"))
        elif (lift := lifts[name]) is None:
            reasons.append((label, "no episode has a lift"))
        else:
            drawn.append(Means(label, _mean_cost(by_model[name]), lift))
    drawn.sort(key=lambda means: -means.lift)
    costs = prices([means.cost for means in drawn])
    rows = [[f"{n + 1}. {m.label}", number(m.lift), costs[n]] for n, m in enumerate(drawn)]
    return Section(
        "The points of the chart",
        Table(["point", "mean lift", "mean cost"], rows),
        [f"Not drawn ({reason}): {models}." for reason, models in models_by_remark(reasons).items()],
        plots=[_plot(drawn)] if any(means.cost for means in drawn) else [],
    )


def _mean_cost(records: Sequence[Record]) -> float:
    """Each test counts once, however often it was repeated."""
    return fmean(fmean(record.usage.cost_usd or 0 for record in repeats) for repeats in by_case(records).values())


def _plot(drawn: Sequence[Means]) -> Plot:
    """Cost is on a log scale, with what is free at a tick of its own."""
    powers = [math.log10(means.cost) for means in drawn if means.cost > 0]
    first, last = math.floor(min(powers)), math.floor(max(powers)) + 1
    stride = math.ceil((last - first) / 3)
    free = first - stride
    ticks = [(power, f"${10.0**power:.{max(0, -power)}f}") for power in range(first, last + 1, stride)]
    x = Axis("mean cost of an episode (log scale)", free - 0.2 * stride, last + 0.2 * stride, [(free, "free"), *ticks])
    y = linear_axis([0, 1, *(means.lift for means in drawn)], intervals=5)
    plot = Plot("Mean lift against mean cost", x, y, "a numbered point for each model; the table has their figures")
    points = [(math.log10(means.cost) if means.cost > 0 else free, means.lift) for means in drawn]
    plot.draw("a model, numbered as in the table", "player", dots=points)
    for rank, point in enumerate(points, start=1):
        plot.add_number(rank, point)
    return plot
