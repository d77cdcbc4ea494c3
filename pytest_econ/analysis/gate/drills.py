"""The gates of drills, tables and games, which are paired by situation. A problem that comes again is one pair.

Their noise is the spread of those pairs. The baseline's repeats would not do: at temperature 0 they agree, yet a small
change to the prompt can change every answer. One test of a drill is too small to judge alone.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from statistics import NormalDist, fmean
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from llm_economist.core.numbers import Floats
from pytest_econ.analysis.gate.paired import POWER, TOLERANCE_FLOOR, Change, Observed, PairedGate, Test, measures_of
from pytest_econ.analysis.intervals import MOST_SCORE_GAP, paired_error
from pytest_econ.store.comparisons import PayoffChange, Scope
from pytest_econ.store.problems import ProblemEntry

_POWER_QUANTILE = NormalDist().inv_cdf(POWER)
_BISECTIONS = 14
_LARGE_FALL = 0.5
_FALL_THAT_POOLING_CANNOT_EXCUSE, _CLEAR_ERRORS = 0.25, 3.5
_ENOUGH_PAIRS = 8  # by luck, eight changes are all falls once in 256
_ENOUGH_TESTS = 3  # by luck, three tests all meet a disaster that their repeats did not about once in 1,000
_FOR_AN_ESTIMATED_SPREAD = 1.15  # found by simulation, in benchmarks/games.py


class Pair(NamedTuple):
    """One problem's scores in the baseline and in the run, with an item for each time that it was asked."""

    was: list[float]
    now: list[float]
    payoffs: list[tuple[float, float]]
    places: set[tuple[Test, int]]
    """It weighs as much in a mean as these situations do, though it is one piece of evidence."""


class SituationGate(PairedGate[ProblemEntry]):
    alarms: ClassVar[dict[Scope, float]] = {"suite": 0.005, "cell": 0.004}
    per: ClassVar[Literal["match", "decision"]]

    def change(self, observed: Observed, level: Scope) -> Change:
        """A problem that came often has too much weight to be excused as one unlucky answer, if the mean fell far."""
        pairs = self._pairs(observed, pools=True)
        change = self._change_of(observed, pairs)
        if change.difference > -_FALL_THAT_POOLING_CANNOT_EXCUSE or all(len(pair.places) == 1 for pair in pairs):
            return change
        apart = self._change_of(observed, self._pairs(observed, pools=False))
        return change._replace(has_collapsed=True) if -apart.difference > _CLEAR_ERRORS * apart.error else change

    @abstractmethod
    def _change_of(self, observed: Observed, pairs: Sequence[Pair]) -> Change: ...

    def _pairs(self, observed: Observed, pools: bool) -> list[Pair]:
        found: dict[object, Pair] = {}
        for (cell, seed), samples in observed.items():
            entry, situations = self.entries[cell, seed], samples[0].situations
            for number, place in enumerate(entry.places_of(situations)):
                if place is None:
                    continue
                where = (cell, seed), number
                pair = found.setdefault((pools and situations[number].identity) or where, Pair([], [], [], set()))
                pair.places.add(where)
                pair.was.extend(repeat[place] for repeat in entry.situations)
                pair.now.extend(sample.situations[number].score for sample in samples)
                if entry.payoffs and (was := entry.payoffs[place]) is not None:
                    pair.payoffs.extend((was, sample.situations[number].payoff or 0) for sample in samples)
        return list(found.values())

    def _payoff_change(self, observed: Observed, pairs: Sequence[Pair]) -> PayoffChange | None:
        units = {self.entries[test].unit for test in observed}
        if len(units) > 1 or not (paid := [pair for pair in pairs if pair.payoffs]):
            return None
        was, now = np.average([np.mean(pair.payoffs, axis=0) for pair in paid], 0, _weights(paid)).tolist()
        if math.isclose(was, now, rel_tol=1e-6):  # a baseline's payoffs are rounded
            now = was
        return PayoffChange(was=was, now=now, unit=units.pop() or "", per=self.per)

    def _has_collapsed(self, observed: Observed, differences: Floats) -> bool:
        """With only a few different problems, as in a game without luck, the t-test would miss any fall."""
        return self._have_most_tests_fallen(observed, at_least=1) and differences.size < _ENOUGH_PAIRS

    def _have_most_tests_fallen(self, observed: Observed, at_least: int) -> bool:
        """A test has fallen if its raw score is far below that of its worst repeat in the baseline."""
        fallen = sum(
            measures_of(samples)["score"] <= min(self.entries[test].score) - _LARGE_FALL
            for test, samples in observed.items()
        )
        return fallen >= at_least and 2 * fallen > len(observed)


class DrillGate(SituationGate):
    name = "drills"
    widest_change = 1
    per = "decision"

    def _change_of(self, observed: Observed, pairs: Sequence[Pair]) -> Change:
        was, now = _means(pairs)
        error, freedom = paired_error((now - was).tolist())
        # Where a model is wrong in other places than before, pairing sees less than the two means would.
        unpaired = math.hypot(paired_error(was.tolist())[0], paired_error(now.tolist())[0])
        return Change(
            measure="accuracy",
            was=float(was.mean()),
            now=float(now.mean()),
            difference=float((now - was).mean()),
            error=min(error, unpaired),
            freedom=freedom,
            detectable=lambda margin, critical: self._detectable(was, now, critical),
            payoff=self._payoff_change(observed, pairs),
            has_collapsed=self._has_collapsed(observed, now - was),
        )

    def _detectable(self, was: Floats, now: Floats, critical: float) -> float:
        """A score drops when some answers go wrong, and those widen the spread that the drop is judged by.

        So this finds the least share of answers that must lose their score. It is 1 where no share is enough.
        """
        kept, lost = _moments(now - was - np.mean(now - was)), _moments(-was)

        def is_caught(share: float) -> bool:
            mixed = [(1 - share) * a + share * b for a, b in zip(kept, lost, strict=True)]
            return _is_caught(mixed, was.size, critical)

        return _least(is_caught, 1) * float(was.mean()) if is_caught(1) else 1


class GameGate(SituationGate):
    """Scores have no bounds, and one disaster would hide any drop in the other matches, so differences are clipped."""

    name = "games"
    per = "match"

    def _change_of(self, observed: Observed, pairs: Sequence[Pair]) -> Change:
        (was, now), gaps = _means(pairs), _Gaps(pairs)
        differences = gaps.clipped()
        error, freedom = paired_error(differences.tolist())
        return Change(
            measure="score",
            was=float(was.mean()),
            now=float(now.mean()),
            difference=float(differences.mean()),
            error=error,
            freedom=freedom,
            detectable=lambda margin, critical: self._detectable(gaps, critical) if error else margin,
            payoff=self._payoff_change(observed, pairs),
            has_collapsed=self._has_collapsed(observed, differences),
        )

    def _has_collapsed(self, observed: Observed, differences: Floats) -> bool:
        """The t-test misses a fall in every match if their stakes differ widely, and clipping hides many disasters."""
        have_all_fallen = differences.max() <= 0 and np.sum(differences < 0) >= _ENOUGH_PAIRS
        if have_all_fallen and differences.mean() <= -_LARGE_FALL:
            return True
        return self._have_most_tests_fallen(observed, _ENOUGH_TESTS) or super()._has_collapsed(observed, differences)

    def _detectable(self, gaps: "_Gaps", critical: float) -> float:
        """This is a drop in every match, of which clipping hides a part.

        These matches may have had no bad luck, so the widest gap between any match's repeats is taken to come once.
        """
        widest = max(float(np.ptp(entry.situations, axis=0).max()) for entry in self.entries.values())
        now = float(gaps.clipped().mean())

        def is_caught(drop: float) -> bool:
            values = np.append(gaps.clipped(less=now + drop), -min(widest + drop, MOST_SCORE_GAP))
            return _is_caught(_moments(values), values.size - 1, critical * _FOR_AN_ESTIMATED_SPREAD)

        return _least(is_caught, 2 * MOST_SCORE_GAP)


class _Gaps:
    """Each score of the run less each of the baseline, by match."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self._gaps = np.array([now - was for pair in pairs for now in pair.now for was in pair.was])
        self._matches = np.repeat(range(len(pairs)), [len(pair.now) * len(pair.was) for pair in pairs])
        self._weights = _weights(pairs)

    def clipped(self, less: float = 0) -> Floats:
        """Repeats are clipped and then averaged, or the side with more of them would seem to have more low scores."""
        gaps = np.clip(self._gaps - less, -MOST_SCORE_GAP, MOST_SCORE_GAP)
        return np.asarray(np.bincount(self._matches, gaps) / np.bincount(self._matches) * self._weights)


def _weights(pairs: Sequence[Pair]) -> Floats:
    """Their mean is 1, so the mean of weighted scores is that of all the situations."""
    times = np.array([len(pair.places) for pair in pairs])
    return np.asarray(times / times.mean())


def _means(pairs: Sequence[Pair]) -> tuple[Floats, Floats]:
    """Returns each problem's weighted mean score in the baseline, and in the run."""
    was, now = np.array([(fmean(pair.was), fmean(pair.now)) for pair in pairs]).T
    return was * _weights(pairs), now * _weights(pairs)


def _least(is_enough: Callable[[float], bool], most: float) -> float:
    low, high = 0.0, most
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    return high


def _moments(values: Floats) -> list[float]:
    """Returns the first four, about zero."""
    return list(np.vander(values, 5, increasing=True).mean(0)[1:].tolist())


def _is_caught(moments: list[float], count: int, critical: float) -> bool:
    """Whether `count` differences with these moments fail the test with the chance `POWER`."""
    mean, square, cube, fourth_power = moments
    variance = max(square - mean**2, 1e-12)
    third = cube - 3 * mean * square + 2 * mean**3
    fourth = fourth_power - 4 * mean * cube + 6 * mean**2 * square - 3 * mean**4
    # The test fails where mean + weight * spread < 0. The delta method gives the variance of that sum.
    spread, weight = math.sqrt(variance), critical / math.sqrt(count)
    of_sum = variance + weight * third / spread + weight**2 * (fourth - variance**2) / (4 * variance)
    past_margin = weight * spread + _POWER_QUANTILE * math.sqrt(max(of_sum, 0) / count)
    past_floor = TOLERANCE_FLOOR + _POWER_QUANTILE * spread / math.sqrt(count)
    return -mean > max(past_margin, past_floor)
