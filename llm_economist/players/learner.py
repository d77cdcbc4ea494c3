"""A scripted player that uses only what its seats are told: their skills, the rates and their history."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from llm_economist.economy import Floats
from llm_economist.economy.labor import Disutility, best_response
from llm_economist.economy.tax import MAX_DELTA, RATE_STEP, revise
from llm_economist.seats.questions import PLANNER, Kind, Question
from llm_economist.world import World

TRIAL_HOURS = (50.0, 80.0)

Schedule = tuple[float, ...]


class Learner:
    """Workers fit their cost of labor to two trials. The planner raises all rates once, then climbs."""

    def __init__(self, world: World) -> None:
        self._cell, self._skills, self._brackets = world.cell, world.skills, world.brackets
        self._trial_costs: list[Floats] = []
        self._hours: dict[bytes, list[float]] = {}
        self._welfare: dict[Schedule, float] = {}
        self._heading = np.zeros(len(world.brackets))

    def __call__(self, question: Question) -> Sequence[Any]:
        match question.kind:
            case Kind.HOURS:
                return self._choose_hours(question)
            case Kind.RATES:
                return [tuple(map(int, self._choose_deltas(question)))]
            case Kind.PLATFORM:
                return [(MAX_DELTA,) * len(self._brackets)] * len(question.seats)
            case Kind.VOTE:
                return [min(question.platforms)] * len(question.seats)
            case Kind.SATISFACTION:
                return [True] * len(question.seats)
            case Kind.CLAIM:
                return [self._has_searched(seat) for seat in question.seats]

    def _choose_hours(self, question: Question) -> Sequence[float]:
        if 0 < question.step <= len(TRIAL_HOURS):
            trial = question.history.recent[-1].outcome
            self._trial_costs.append(trial.consumption - trial.utility)
        if question.step < len(TRIAL_HOURS):
            return [TRIAL_HOURS[question.step]] * len(question.seats)
        schedule = question.rates.tobytes()
        if schedule not in self._hours:
            (few, many), (low, high) = TRIAL_HOURS, self._trial_costs
            exponent = float(np.median(np.log(high / low)) / np.log(many / few))
            cost = Disutility(low / few**exponent, exponent)
            rates = question.rates * self._cell.share_of_tax_borne
            self._hours[schedule] = best_response(self._skills, cost, self._brackets, rates).round().tolist()
        return self._hours[schedule]

    def _choose_deltas(self, question: Question) -> Floats:
        rates = question.rates
        self._welfare[tuple(rates)] = question.history.recent[-1].planner_goal
        if question.step == self._cell.two_timescale:
            return np.full(len(rates), float(MAX_DELTA))  # a prior: redistribution usually helps
        best = np.array(max(self._welfare, key=self._welfare.__getitem__))
        if question.step < self._cell.last_year_start:
            for move in self._moves(improved=bool((best == rates).all())):
                trial = revise(best, move)
                if tuple(trial) not in self._welfare:
                    self._heading = move
                    return np.asarray(np.clip(trial - rates, -MAX_DELTA, MAX_DELTA))
        return np.asarray(np.clip(best - rates, -MAX_DELTA, MAX_DELTA))

    def _moves(self, improved: bool) -> Iterator[Floats]:
        """Onward if the last move helped; then all rates together; then each alone."""
        if improved:
            yield self._heading
        directions = [np.ones(len(self._brackets)), *np.eye(len(self._brackets))]
        for direction, sign in itertools.product(directions, (-1, 1)):
            yield RATE_STEP * sign * direction

    def _has_searched(self, seat: int) -> bool:
        return len(self._welfare) > 1 if seat == PLANNER else self._cell.last_year_start >= len(TRIAL_HOURS)
