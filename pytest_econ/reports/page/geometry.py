"""The geometry of a plot. A page holds thousands, so each is a few ticks and SVG paths and nothing more.

Places are in percent of the plotting area, so that it stretches to any width while its text keeps its size.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

MOST_TICKS, MOST_POINTS = 7, 150
COLOURS, DASHES = 7, 6  # in page.css; with no common factor, so that 42 lines differ
CROWDED_X, CROWDED_Y = 12, 7  # in percent of the plot
_SUFFIXES = (10**12, "T"), (10**9, "B"), (10**6, "M"), (10**3, "k")

Point = tuple[float, float]


class Axis(NamedTuple):
    title: str
    """It is shown under an x axis. The plot's own title names its y axis."""
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    has_words: bool = False
    """Whether its ticks are words, which are too long for the margin of a y axis."""

    def percent(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 1)


class Line(NamedTuple):
    name: str
    style: str
    """These are its classes in page.css."""
    path: str
    dots: str


@dataclass
class Plot:
    title: str
    x: Axis
    y: Axis
    alternative: str
    """This says what it shows, for a reader who cannot see it."""
    lines: list[Line] = field(default_factory=list)
    numbers: dict[Point, list[int]] = field(default_factory=dict)
    """These are written beside their places."""

    @property
    def margin(self) -> int:
        """How many characters wide the labels of its y axis are."""
        return 0 if self.y.has_words else max(len(text) for _, text in self.y.ticks)

    def place(self, point: Point) -> Point:
        return self.x.percent(point[0]), round(100 - self.y.percent(point[1]), 1)

    def draw(self, name: str, style: str, through: Sequence[Point] = (), dots: Iterable[Point] = ()) -> None:
        places = list(map(self.place, _thinned(through)))
        corners = [
            f"{x:g} {y:g}"
            for at, (x, y) in enumerate(places)
            if at in (0, len(places) - 1) or not places[at - 1][1] == y == places[at + 1][1]
        ]
        marks = "".join(f"M{x:g} {y:g}h0" for x, y in dict.fromkeys(map(self.place, dots)))
        self.lines.append(Line(name, style, f"M{' '.join(corners)}" if len(corners) > 1 else "", marks))

    def draw_series(self, name: str, place: int, points: Sequence[Point]) -> None:
        """Draws one of several lines, each of which has a style of its own."""
        self.draw(name, f"colour{place % COLOURS} dash{place % DASHES}", points, dots=points)

    def add_number(self, number: int, point: Point) -> None:
        """Points that lie too close for a label each share one."""
        x, y = self.place(point)
        near = (other for other in self.numbers if abs(other[0] - x) < CROWDED_X and abs(other[1] - y) < CROWDED_Y)
        self.numbers.setdefault(next(near, (x, y)), []).append(number)

    def labels(self) -> Iterator[tuple[Point, str]]:
        for place, own in self.numbers.items():
            is_a_run = len(own) > 2 and own[-1] - own[0] == len(own) - 1
            yield place, f"{own[0]} to {own[-1]}" if is_a_run else ", ".join(map(str, own))


def linear_axis(values: Sequence[float], intervals: int = 2, unit: str = "", title: str = "") -> Axis:
    """It runs from a round number to a round number, in about so many intervals."""
    low, high = round(min(values), 6), round(max(values), 6)
    if low == high:
        low, high = min(low, 0), max(high, 1)
    step = _round_step((high - low) / intervals)
    ticks = [n * step for n in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]
    return Axis(title, ticks[0], ticks[-1], [(tick, f"{_tick_text(tick)}{unit}") for tick in ticks])


def _tick_text(tick: float) -> str:
    size, suffix = next(((size, suffix) for size, suffix in _SUFFIXES if abs(tick) >= 10 * size), (1, ""))
    return f"{tick / size:.10g}{suffix}"


def _thinned(points: Sequence[Point]) -> list[Point]:
    """Of too many, it keeps both ends and the lowest and the highest of each stretch, so that no spike is lost."""
    if len(points) <= MOST_POINTS:
        return list(points)
    stride = math.ceil(2 * len(points) / MOST_POINTS)
    stretches = [points[start : start + stride] for start in range(0, len(points), stride)]
    extremes = [pick(own, key=lambda point: point[1]) for own in stretches for pick in (min, max)]
    return sorted({points[0], *extremes, points[-1]})


def counting_axis(title: str, last: int) -> Axis:
    step = math.ceil(_round_step(max(1, last / 4)))
    return Axis(title, 0, max(1, last), [(tick, str(tick)) for tick in range(0, last + 1, step)])


def category_axis(title: str, names: Sequence[str]) -> Axis:
    """The names are evenly spaced, at 0, 1, 2 and so on."""
    return Axis(title, -0.5, len(names) - 0.5, list(enumerate(names))[:: math.ceil(len(names) / MOST_TICKS)])


def _round_step(at_least: float) -> float:
    power = 10.0 ** math.floor(math.log10(at_least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= at_least * (1 - 1e-9))
