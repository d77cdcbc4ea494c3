"""The geometry of the page's plots. A page holds thousands, so each is a few SVG paths and nothing more."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from llm_economist.game.results import Series
from pytest_econ.reports.formats import dollars
from pytest_econ.store.records import Record, grouped

WIDTH, HEIGHT = 300, 100
SCATTER_WIDTH, SCATTER_HEIGHT = 560, 280
LABEL_HEIGHT = 13


@dataclass
class Plot:
    title: str
    paths: list[str]
    oracle_paths: list[str]


def episode_plots(series: Series, oracle: Series, points: int) -> list[Plot]:
    scales = {"hours": 100, "rates": 100, "welfare": 1, "efficiency": 1}
    return [
        Plot(f"{name}, 0 to {top}", *(_paths(getattr(source, name), top, points) for source in (series, oracle)))
        for name, top in scales.items()
        if getattr(series, name)
    ]


def _paths(values: Sequence[object], top: float, points: int) -> list[str]:
    """A path for each column, thinned to `points` steps, without the points that lie inside a flat run."""
    table = np.array(values, dtype=float).reshape(len(values), -1)
    steps = np.linspace(0, len(table) - 1, max(2, min(points, len(table))))
    xs = np.linspace(0, WIDTH, len(steps)).round().astype(int)
    paths = []
    for ys in (HEIGHT * (1 - table[steps.round().astype(int)] / top)).round().astype(int).T:
        flat = np.r_[False, (ys[1:-1] == ys[:-2]) & (ys[1:-1] == ys[2:]), False]
        paths.append("M" + " ".join(map(str, np.column_stack([xs, ys])[~flat].ravel().tolist())))
    return paths


@dataclass
class Point:
    model: str
    x: float
    y: float
    label_y: float
    detail: str


@dataclass
class Scatter:
    points: list[Point]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    left_out: list[str]


def cost_against_lift(records: Sequence[Record]) -> Scatter:
    """Each model's means. Cost is on a log scale, with what is free at a tick of its own."""
    means, left_out = {}, []
    for model, own in grouped((r for r in records if r.lift is not None), lambda record: record.model).items():
        costs = [record.usage.cost_usd for record in own]
        if None in costs:
            left_out.append(model)
        else:
            means[model] = float(np.mean(np.array(costs))), float(np.mean([record.lift or 0 for record in own]))
    powers = [math.log10(cost) for cost, _ in means.values() if cost] or [-2]
    first, last = math.floor(min(powers)), math.floor(max(powers)) + 1
    start = first - 0.4
    lowest = min([0, *(math.floor(2 * lift) / 2 for _, lift in means.values())])

    def x(power: float) -> float:
        return round(SCATTER_WIDTH * (power - start) / (last - start), 1)

    def y(lift: float) -> float:
        return round(SCATTER_HEIGHT * (1 - lift) / (1 - lowest), 1)

    points: list[Point] = []
    for model, (cost, lift) in sorted(means.items(), key=lambda item: -item[1][1]):
        label_y = max(y(lift), points[-1].label_y + LABEL_HEIGHT if points else 0)
        detail = f"lift {lift:.2f}, {dollars(cost)}"
        points.append(Point(model, x(math.log10(cost) if cost else start), y(lift), label_y, detail))
    x_ticks = [(0.0, "free"), *((x(power), f"${10.0**power:g}") for power in range(first, last + 1))]
    return Scatter(points, x_ticks, [(y(lift), f"{lift:g}") for lift in sorted({lowest, 0, 0.5, 1})], left_out)
