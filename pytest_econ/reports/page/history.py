"""The page of results over time: for each group, two plots and a table that links to the runs."""

import os
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from llm_economist.files import relative
from pytest_econ.analysis.history import Entry, Group
from pytest_econ.reports.history import section_of
from pytest_econ.reports.page.geometry import Axis, Plot, linear_axis
from pytest_econ.reports.page.render import environment
from pytest_econ.store.records import grouped
from pytest_econ.store.summary import ModelSummary

FIRST_LINES = "<!doctype html>\n<!-- pytest-econ history -->"
MINUTE, DAY = 60, 24 * 60 * 60


def render_history(groups: Sequence[Group], unread: Sequence[str], out: Path) -> str:
    shown = [
        (section_of(group, place), _plots(group.entries), [_link(entry, out) for entry in group.entries])
        for place, group in enumerate(groups, 1)
    ]
    return FIRST_LINES + environment().get_template("history.html.jinja").render(groups=shown, unread=unread)


def _link(entry: Entry, out: Path) -> str | None:
    """It is relative, so that the page can be moved with the runs. A run that was killed has no page."""
    page = entry.folder.resolve() / "report.html"
    return quote(os.fsencode(relative(page, out.resolve().parent))) if page.is_file() else None


def _plots(entries: Sequence[Entry]) -> list[Plot]:
    def cost(result: ModelSummary) -> float | None:
        return result.cost_per_decision and 1000 * result.cost_per_decision

    finished = [entry for entry in entries if entry.result.is_finished]
    plots = [
        _plot("Lift", finished, lambda result: result.lift, [0, 1]),
        _plot("Dollars per 1,000 decisions", finished, cost, [0]),
    ]
    return [plot for plot in plots if plot]


def _plot(
    title: str, entries: Sequence[Entry], figure: Callable[[ModelSummary], float | None], shown: Sequence[float]
) -> Plot | None:
    """A model has the same number and style in both plots. The y axis includes the values in `shown`."""
    lines = {
        label: [(entry.started.timestamp(), y) for entry in own if (y := figure(entry.result)) is not None]
        for label, own in grouped(entries, lambda entry: entry.label).items()
    }
    if not (values := [y for points in lines.values() for _, y in points]):
        return None
    axes = _time_axis(entries[0].started, entries[-1].started), linear_axis([*shown, *values], intervals=5)
    plot = Plot(title, *axes, "a numbered line for each model; the table has their figures")
    for place, (label, points) in enumerate(lines.items()):
        if points:
            plot.draw_series(f"{place + 1}. {label}", place, points)
            plot.add_number(place + 1, points[-1])
    return plot


def _time_axis(first: datetime, last: datetime) -> Axis:
    middle, span = (first.timestamp() + last.timestamp()) / 2, max((last - first).total_seconds(), 3 * MINUTE)
    form = "%Y-%m-%d" if span >= 3 * DAY else "%m-%d %H:%M"
    moments = [middle + share * span for share in (-0.4, 0, 0.4)]
    ticks = [(moment, f"{datetime.fromtimestamp(moment, UTC):{form}}") for moment in moments]
    return Axis("start of the run (UTC)", middle - 0.55 * span, middle + 0.55 * span, ticks)
