"""What one model saves on calls beside another, and what it gives up in payoff, where every cell pays in dollars."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from pydantic import BaseModel

from pytest_econ.analysis.intervals import CONFIDENCE, Interval, paired_error, t_quantile
from pytest_econ.store.problems import ProblemRecord, of_problems
from pytest_econ.store.records import Record, grouped

DECISIONS = 1_000


class Trade(BaseModel):
    """The figures are dollars for each 1,000 decisions of the model that it is compared with."""

    saved: float
    given_up: float
    given_up_interval: Interval | None

    @property
    def is_clearly_a_loss(self) -> bool:
        return bool(self.given_up_interval and self.given_up_interval[0] > max(self.saved, 0))

    def __str__(self) -> str:
        calls = f"saves ${self.saved:,.2f}" if self.saved >= 0 else f"spends ${-self.saved:,.2f} more"
        payoff = f"gives up ${self.given_up:,.2f}" if self.given_up >= 0 else f"gains ${-self.given_up:,.2f}"
        return f"per {DECISIONS:,} decisions, it {calls} on calls and {payoff} in payoff"


class _Outcome(NamedTuple):
    """These are a model's means over the times that it met one problem or match."""

    payoff: float
    cost: float
    decisions: float
    times: int
    """It was the problem of so many situations."""


def trade_of(model: Sequence[Record], reference: Sequence[Record]) -> Trade | None:
    """It is None unless every cell's unit is `$`, and the cost of every call is known."""
    if not all(map(_is_in_dollars, (*model, *reference))):
        return None
    ours, theirs = _outcomes(model), _outcomes(reference)
    if not (shared := sorted(ours.keys() & theirs.keys())):
        return None
    times = {problem: theirs[problem].times for problem in shared}
    per = DECISIONS / max(sum(times[problem] * theirs[problem].decisions for problem in shared), 1)
    by_cell = grouped(shared, lambda problem: problem[0]).values()
    gaps = [[times[problem] * (theirs[problem].payoff - ours[problem].payoff) for problem in own] for own in by_cell]
    given_up, error = sum(map(sum, gaps)), math.hypot(*(len(own) * paired_error(own)[0] for own in gaps))
    margin = error and error * t_quantile((1 + CONFIDENCE) / 2, max(min(map(len, gaps)) - 1, 1))
    return Trade(
        saved=per * sum(times[problem] * (theirs[problem].cost - ours[problem].cost) for problem in shared),
        given_up=per * given_up,
        given_up_interval=(per * (given_up - margin), per * (given_up + margin)) if margin < math.inf else None,
    )


def _is_in_dollars(record: Record) -> bool:
    return isinstance(record, ProblemRecord) and record.unit == "$" and record.usage.cost_usd is not None


def _outcomes(records: Sequence[Record]) -> dict[tuple[str, str], _Outcome]:
    """Returns them by cell and problem."""
    met, places = defaultdict(list), defaultdict(set)
    for record in of_problems(records):
        moves = [1 if one.moves is None else len(one.moves) for one in record.situations]
        cost_of_a_move = (record.usage.cost_usd or 0) / max(sum(moves), 1)
        for number, (one, decisions) in enumerate(zip(record.situations, moves, strict=True)):
            if one.payoff is not None:
                met[record.cell, one.problem or ""].append((one.payoff, cost_of_a_move * decisions, decisions))
                places[record.cell, one.problem or ""].add((record.seed, number))
    means = {problem: list(map(fmean, zip(*figures, strict=True))) for problem, figures in met.items()}
    return {problem: _Outcome._make([*own, len(places[problem])]) for problem, own in means.items()}
