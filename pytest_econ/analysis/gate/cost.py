"""Does the model use more than it did when its baseline was recorded?

List prices change with the hour and the date, so both sides take theirs at one moment. Dollars that were reported, or
that came from the user's own price, stay as they were.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any, Literal, NamedTuple

from llm_economist.calls.prices import comparison_moment
from pytest_econ.analysis.intervals import t_interval
from pytest_econ.store.comparisons import CostRise, UsageChange
from pytest_econ.store.records import Record
from pytest_econ.store.spent import Spent

ROUNDING = 1e-5  # a baseline keeps six digits of a cost
LEAST_GROWTH = 1.01

Pairs = Sequence[tuple[Spent, Spent]]
"""Each test has what it used in the baseline and in this run."""


class _Measure(NamedTuple):
    amount: str
    per: str
    least_factor: float
    least_step: float = 0


_MEASURES: dict[Any, _Measure] = {
    "dollars per decision": _Measure("cost_usd", "decisions", 1.1),
    "tokens per decision": _Measure("tokens", "decisions", 1.1),
    "requests per decision": _Measure("requests", "decisions", 1.1),
    "seconds per call": _Measure("seconds", "calls", 1.5, least_step=0.05),  # it moves with the machine and the hour
}


def usage_changes(pairs: Pairs) -> Iterator[UsageChange]:
    """Compares each measure that both sides know. A move is clear if it is large and the tests agree on it."""
    moment = comparison_moment()
    pairs = [(was.priced_at(moment), now.priced_at(moment)) for was, now in pairs]
    for name, measure in _MEASURES.items():
        sides = [
            [(getattr(one, measure.amount), getattr(one, measure.per)) for one in side]
            for side in zip(*pairs, strict=True)
        ]
        if not sides or any(amount is None or not per for side in sides for amount, per in side):
            continue
        # Each test counts as much on both sides, however many repeats each had.
        before, after = ([amount / per for amount, per in side] for side in sides)
        weights = [per for _, per in sides[1]]
        was, now = fmean(before, weights), fmean(after, weights)
        is_large = max(was, now) > measure.least_factor * min(was, now) and abs(now - was) > measure.least_step
        yield UsageChange(measure=name, was=was, now=now, is_clear=is_large and _tests_agree(before, after))


def cost_rises(cells: Mapping[str, Pairs], failed_percent: float | None) -> list[CostRise]:
    """Returns the cells behind a rise in the run's cost, steepest first. The percentage is a limit that it broke."""

    def rise_in(pairs: Pairs) -> UsageChange | None:
        changes = {one.measure: one for one in usage_changes(pairs) if one.was or one.now}
        change = changes.get("dollars per decision") or changes.get("tokens per decision")
        if not change or change.now <= change.was:
            return None
        is_over = failed_percent is not None and change.now > change.was * (1 + failed_percent / 100)
        return change if change.is_clear or is_over else None

    if failed_percent is None and not rise_in([pair for pairs in cells.values() for pair in pairs]):
        return []
    rises = [
        CostRise(cell=cell, change=change, grew=_tokens_that_grew(pairs))
        for cell, pairs in cells.items()
        if (change := rise_in(pairs))
    ]
    return sorted(rises, key=lambda rise: rise.change.was / rise.change.now)


def _tokens_that_grew(pairs: Pairs) -> dict[Literal["input", "output"], tuple[float, float]] | None:
    if any(spent.tokens is None for pair in pairs for spent in pair):
        return None
    grew: dict[Literal["input", "output"], tuple[float, float]] = {}
    weights = [now.decisions for _, now in pairs]
    for side in ("input", "output"):
        was, now = (
            fmean([getattr(spent, f"{side}_tokens") / spent.decisions for spent in run], weights)
            for run in zip(*pairs, strict=True)
        )
        if now > was * LEAST_GROWTH:
            grew[side] = was, now
    return grew


def _tests_agree(before: Sequence[float], after: Sequence[float]) -> bool:
    """Whether the mean of their relative changes is not zero, or else all that moved went one way."""
    changes = [(now - was) / (now + was) for was, now in zip(before, after, strict=True) if now != was]
    if (interval := t_interval(changes)) is None or not interval[0] <= 0 <= interval[1]:
        return True
    return min(changes) > 0 or max(changes) < 0


def capped_amount(recorded: Sequence[Spent | None]) -> Literal["cost_usd", "tokens"] | None:
    """Returns what `--econ-max-cost-rise` compares: dollars, or tokens if these entries had no price."""
    known = [one for one in recorded if one]
    if not known or len(known) < len(recorded):
        return None
    has_dollars, has_tokens = (all(getattr(one, name) is not None for one in known) for name in ("cost_usd", "tokens"))
    if has_tokens and not (has_dollars and any(one.cost_usd for one in known)):
        return "tokens"
    return "cost_usd" if has_dollars else None


def judge_cost(pairs: Sequence[tuple[Spent, Sequence[Record]]], most_percent: float) -> tuple[str | None, str | None]:
    """Returns why the cost has regressed, and why it cannot be checked. At most one of the two is given."""
    recorded, played = [was for was, _ in pairs], [record for _, repeats in pairs for record in repeats]
    amount = capped_amount(recorded)
    if all(was.cost_usd == 0 for was in recorded) and any(map(_known_cost, played)):  # it used to be free
        amount = "cost_usd"
    if amount is None:
        return None, "--econ-max-cost-rise could not be checked, since the baseline holds no dollars or tokens"
    known = [
        (was, Spent.of(repeats).model_copy(update={"cost_usd": sum(map(_known_cost, repeats))}))
        for was, repeats in pairs
    ]
    unit = "dollars" if amount == "cost_usd" else "tokens"
    change = next((one for one in usage_changes(known) if one.measure == f"{unit} per decision"), None)
    is_whole = all(getattr(record.usage, amount) is not None for record in played)
    if change and change.now > change.was * (1 + most_percent / 100) * (1 + ROUNDING):
        without = "" if is_whole else " without the replies whose cost is unknown"
        rise = 100 * (change.now / change.was - 1) if change.was else math.inf
        decimals = next((n for n in range(1, 4) if round(rise, n) > most_percent), 4)
        return f"{change.described(decimals)}{without}, and --econ-max-cost-rise allows {most_percent:g}%", None
    if not is_whole:
        return None, f"--econ-max-cost-rise could not be checked, since some replies did not report their {unit}"
    return None, None


def _known_cost(record: Record) -> float:
    return record.usage.cost_usd or record.known_cost_usd or 0
