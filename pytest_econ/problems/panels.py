"""What the page shows of a game's matches: the answers plotted against the reference's, and the moves."""

from collections.abc import Iterator, Sequence
from itertools import islice

from llm_economist.core.answers import written
from llm_economist.problems.results import AnswerValue, Move, Situation
from llm_economist.text import amount_of
from pytest_econ.analysis.causes.answers import is_the_references
from pytest_econ.analysis.causes.summary import telling_situations
from pytest_econ.problems import tables
from pytest_econ.reports.episodes import ON_THE_PAGE
from pytest_econ.reports.page.geometry import Axis, Plot, Point, counting_axis, linear_axis
from pytest_econ.store.problems import ProblemRecord
from pytest_econ.store.records import grouped
from pytest_econ.view import Panel

MOST_MATCHES, MOST_DOTS, MOST_PLOTS = 8, 40, 6
MOST_OPTIONS, LONGEST_OPTION = 5, 24

Value = bool | float | str


def match_panels(record: ProblemRecord) -> list[Panel]:
    """Those that say most come first, and then those that scored least."""
    matches = {number: one for number, one in enumerate(record.situations) if one.moves}
    telling = [number for number, _ in telling_situations(record) if number in matches]
    numbers = dict.fromkeys([*telling, *sorted(matches, key=lambda number: matches[number].score)])
    return [_panel(number, matches[number], record.unit) for number in islice(numbers, MOST_MATCHES)]


def _panel(number: int, match: Situation, unit: str) -> Panel:
    moves = match.moves or []
    if match.answer is None:  # its payoff is a penalty, and not what it earned
        result = f"it ended at move {moves[-1].step}, which got no usable answer"
    else:
        own, reference = (amount_of(payoff or 0, unit) for payoff in (match.payoff, match.reference_payoff))
        result = f"{own}, where the reference got {reference}"
    texts = {}
    if first := next((move for move in moves if not is_the_references(move)), None):
        texts[f"The prompt of move {first.step}, the first that was not the reference's"] = first.prompt
    plots = list(islice(_plots(moves), MOST_PLOTS))
    return Panel(f"Match {number}: {result}", plots, tables.moves_of(number, match, ON_THE_PAGE), texts)


def _values(answer: AnswerValue | None, name: str = "") -> dict[str, Value]:
    """Returns each single value of an answer, by its field and its place in a list."""
    if isinstance(answer, dict):
        return {inner: value for key, part in answer.items() for inner, value in _values(part, key).items()}
    if isinstance(answer, list | tuple):
        return {f"{name or 'number'} {place}": value for place, value in enumerate(answer, start=1)}
    return {} if answer is None or answer == "" else {name: answer}


def _plots(moves: Sequence[Move]) -> Iterator[Plot]:
    """Yields one for each seat and field, unless it holds free text."""
    seats = grouped(moves, lambda move: move.seat)
    for seat, own in seats.items():
        sides = {
            "reference": [(move.step, _values(move.best)) for move in own],
            "player": [(move.step, _values(move.answer)) for move in own],
        }
        for field in dict.fromkeys(name for _, values in sides["reference"] for name in values):
            lines = {side: [(step, v[field]) for step, v in steps if field in v] for side, steps in sides.items()}
            title = f"{field or 'Answer'} of {seat}" if len(seats) > 1 else field or "Answer"
            if plot := _plot(title, lines, moves[-1].step):
                yield plot


def _plot(title: str, lines: dict[str, list[tuple[int, Value]]], last_step: int) -> Plot | None:
    values = [value for line in lines.values() for _, value in line]
    if not any(isinstance(value, bool | str) for value in values):
        heights = {written(value): float(value) for value in values}
        y = linear_axis(list(heights.values()), intervals=3)
    else:
        options = sorted(set(map(written, values)))
        if len(options) > MOST_OPTIONS or max(map(len, options)) > LONGEST_OPTION:
            return None
        heights = {option: place for place, option in enumerate(options)}
        y = Axis("", -0.3, len(options) - 0.3, list(enumerate(options)), has_words=True)
    lines = {side: line for side, line in lines.items() if line}
    story = "; ".join(f"{side} from {written(line[0][1])} to {written(line[-1][1])}" for side, line in lines.items())
    plot = Plot(title, counting_axis("move", last_step), y, story)
    for side, line in lines.items():
        points: list[Point] = [(step, heights[written(value)]) for step, value in line]
        style = "oracle" if side == "reference" else "player"
        plot.draw(side, style, points, dots=points if len(points) <= MOST_DOTS else ())
    return plot
