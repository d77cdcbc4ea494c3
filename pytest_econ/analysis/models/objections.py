"""Every reason to pass a model over, and which of them count for the choice, for a seat and for a cell's winner.

To add one, name it in `Objection`, and yield it from `on_its_own` or from `beside`. It then counts for all three.
"""

import math
from collections.abc import Iterator, Mapping
from enum import Enum
from statistics import fmean
from typing import Any

from llm_economist.core.results import Decisions
from llm_economist.text import first_few
from pytest_econ.analysis.intervals import CONFIDENCE
from pytest_econ.analysis.models.lifts import parts_of
from pytest_econ.analysis.models.money import Trade
from pytest_econ.analysis.models.results import Results
from pytest_econ.analysis.thresholds import DEFAULT_LIFT, SLACK
from pytest_econ.store.records import grouped, most_passed


class Objection(Enum):
    """The value is the sentence that its figures are put into. A report gives them in this order."""

    SCRIPT = "a script, so no candidate"
    TEAM = "a team cannot take a seat"
    UNFINISHED = "unfinished: scores are missing in {cells}"
    ANSWERED_FOR = "its replies came from {other}, which is another model of this run"
    BROKEN_RULE = 'it broke the rule "{rule}" in {cell}'
    NO_LIFT = "no cell could tell players apart at this size"
    NO_REFERENCE = "it cannot be judged until {other} has played every test itself"
    WORSE = "worse than {other} by more than the margin"
    LOSES_MONEY = "it gives up more than it saves beside {other}: {trade}"
    MORE_FALSE_GREENS = "it has clearly more false greens than {other}"
    LESS_STABLE = "it is clearly less stable than {other}"
    BELOW_THRESHOLD = "its mean {measure} in {cell} is {mean:z.3f}, and it needs {needed:g}"
    LOW_LIFT = "its mean lift in {cell} is {mean:z.3f}, and a win takes {needed:g} even with no threshold"
    UNANSWERED = "too many {kind} decisions in {cell} were unanswered or out of range ({count} of {total})"
    NO_PASS = "it passed no episode"
    FAILED_TEST = "it fails {cells} ({count} of {total} tests)"
    FALSE_GREEN = "it has a false green ({count} of {total} claims)"
    UNSTABLE = "it is unstable (the repeats disagree in {count} of {total} tests)"
    FEWER_SEEDS = "it played fewer seeds than the others"
    UNDECIDED = "undecided: not shown to be as good as {other}, nor worse"
    UNKNOWN_COST = "its cost is unknown"


Found = tuple[Objection, dict[str, Any]]

_STRICT = {Objection.TEAM, Objection.FAILED_TEST, Objection.FALSE_GREEN, Objection.UNSTABLE}
FOR_THE_CHOICE = set(Objection) - _STRICT - {Objection.FEWER_SEEDS, Objection.LOW_LIFT}
# These two ask only that a model is not clearly worse, which is easier on fewer seeds.
FOR_A_SEAT = set(Objection) - {Objection.UNDECIDED, Objection.BELOW_THRESHOLD, Objection.NO_PASS}
FOR_A_CELL = set(Objection) - _STRICT - {Objection.UNDECIDED, Objection.UNKNOWN_COST}
EVEN_FOR_THE_INCUMBENT = {Objection.ANSWERED_FOR, Objection.BROKEN_RULE}  # otherwise it stays if no model qualifies
UNJUDGED = {Objection.UNFINISHED, Objection.NO_REFERENCE, Objection.NO_LIFT}


def on_its_own(model: Results) -> Iterator[Found]:
    tests = len(model.tests)
    if model.is_script:
        yield Objection.SCRIPT, {}
    if model.is_team:
        yield Objection.TEAM, {}
    if model.unfinished_cells:
        yield Objection.UNFINISHED, {"cells": first_few(model.unfinished_cells)}
    elif not model.lifts:
        yield Objection.NO_LIFT, {}
    elif model.has_fewer_seeds:
        yield Objection.FEWER_SEEDS, {}
    if model.answered_by:
        yield Objection.ANSWERED_FOR, {"other": first_few(model.answered_by)}
    if broke := next((record for record in model.records if record.breaches), None):
        yield Objection.BROKEN_RULE, {"rule": broke.breaches[0].rule, "cell": broke.cell}
    if model.has_unknown_cost:
        yield Objection.UNKNOWN_COST, {}
    if failed := [cell for (cell, _), repeats in model.tests.items() if not most_passed(repeats)]:
        yield Objection.FAILED_TEST, {"cells": ", ".join(dict.fromkeys(failed)), "count": len(failed), "total": tests}
    if model.false_greens:
        yield Objection.FALSE_GREEN, {"count": model.false_greens, "total": len(model.claims)}
    if unstable := sum(model.unstable.values()):
        yield Objection.UNSTABLE, {"count": unstable, "total": tests}
    yield from (shortfalls := list(_shortfalls(model)))
    if tests and not model.passes and not shortfalls:
        yield Objection.NO_PASS, {}


def beside(model: Results, reference: Results, trade: Trade | None) -> Iterator[Found]:
    """Yields those that take a comparison, apart from that of their lifts."""
    other, parts = {"other": reference.name}, parts_of(model.lifts)
    if (reference.unfinished_cells or reference.answered_by) and not model.unfinished_cells:
        yield Objection.NO_REFERENCE, other
    if trade and trade.is_clearly_a_loss:
        yield Objection.LOSES_MONEY, other | {"trade": str(trade)}
    if any(_is_clearly_higher(_false_greens(model), _false_greens(reference), cells) for cells in parts):
        yield Objection.MORE_FALSE_GREENS, other
    if any(_is_clearly_higher(model.unstable, reference.unstable, cells) for cells in parts):
        yield Objection.LESS_STABLE, other


def _shortfalls(model: Results) -> Iterator[Found]:
    """A cell's means are judged. Given enough seeds every model fails a test, so one failure rules out nobody."""
    for cell, records in grouped(model.compared, lambda record: record.cell).items():
        bars = [(Objection.BELOW_THRESHOLD, "score", records[0].min_score)]
        if records[0].threshold is None:
            bars.append((Objection.LOW_LIFT, "lift", DEFAULT_LIFT))
        for objection, measure, needed in [*bars, (Objection.BELOW_THRESHOLD, "lift", records[0].threshold)]:
            figures = [figure for record in records if (figure := getattr(record, measure)) is not None]
            if needed is not None and figures and (mean := fmean(figures)) < needed - SLACK:
                yield objection, {"measure": measure, "cell": cell, "mean": mean, "needed": needed}
        for kind, counts in sum((record.decisions for record in records), Decisions()).too_often_unanswered().items():
            yield Objection.UNANSWERED, {"kind": kind, "cell": cell, "count": counts.invalid, "total": counts.total}


def _false_greens(model: Results) -> dict[tuple[str, int], float]:
    tests = grouped(model.claims, lambda record: (record.cell, record.seed))
    return {test: fmean(record.false_green for record in claims) for test, claims in tests.items()}


def _is_clearly_higher(ours: Mapping[Any, float], theirs: Mapping[Any, float], cells: list[str]) -> bool:
    """This is the sign test, on the tests of these cells in which the two differ."""
    signs = [ours[t] > theirs[t] for t in ours.keys() & theirs.keys() if t[0] in cells and ours[t] != theirs[t]]
    as_lopsided = sum(math.comb(len(signs), lower) for lower in range(signs.count(False) + 1))
    return bool(as_lopsided / 2 ** len(signs) < (1 - CONFIDENCE) / 2)
