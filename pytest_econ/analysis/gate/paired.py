"""What the gates of all kinds of cell share: one-sided t tests on paired scores."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import ClassVar, Generic, Literal, NamedTuple, TypeVar

from pytest_econ.analysis.intervals import t_quantile
from pytest_econ.store.baseline import BaselineEntry
from pytest_econ.store.comparisons import Comparison, PayoffChange, Scope
from pytest_econ.store.records import Sample, grouped

TOLERANCE_FLOOR = 0.005
POWER = 0.925  # a little over the 9 in 10 that is promised, since the noise is itself an estimate

Test = tuple[str, int]
"""A cell's name and a seed."""
Observed = Mapping[Test, Sequence[Sample]]
OwnEntry = TypeVar("OwnEntry", bound=BaselineEntry)


class Change(NamedTuple):
    """How the scores of some tests moved since the baseline."""

    measure: str
    was: float
    now: float
    difference: float
    error: float
    """This is the standard error of the difference."""
    freedom: float
    detectable: Callable[[float, float], float]
    """Given the margin, and that in standard errors, it returns the drop that is caught with the chance `POWER`."""
    parts: Mapping[str, float] = {}
    payoff: PayoffChange | None = None
    has_collapsed: bool = False
    """Whether the pairs show a regression, of a kind that the interval misses."""


@dataclass
class PairedGate(ABC, Generic[OwnEntry]):
    name: ClassVar[str]
    alarms: ClassVar[dict[Scope, float]]
    """The chance of a false alarm that all its comparisons of one level share. Other levels are not judged."""
    widest_change: ClassVar[float] = math.inf
    """A mean score cannot move by more than this."""

    entries: Mapping[Test, OwnEntry]
    recorded: Sequence[BaselineEntry]
    """These are all the entries of the baseline. Seeds that the run does not play still show a cell's noise."""
    share: float
    """This is its part of the run's false alarms."""
    falls_back_on_spread: bool
    """Whether cells with no repeats to show their noise take it from the spread over seeds, or are taken as exact."""

    @abstractmethod
    def change(self, observed: Observed, level: Scope) -> Change: ...

    @classmethod
    def judges_one_test(cls) -> bool:
        """Whether one test holds enough decisions to be judged alone."""
        return "episode" in cls.alarms

    def looks_low(self, test: Test, samples: Sequence[Sample]) -> bool:
        """Whether to play the test again before it is judged."""
        return False

    def notes(self) -> list[str]:
        """Returns what it cannot see in this baseline."""
        return []

    def covered(self, observed: Observed) -> Observed:
        return {test: samples for test, samples in observed.items() if test in self.entries}

    def compare_suite_and_cells(self, subject: str, tests: Observed, spans: Mapping[Test, float]) -> list[Comparison]:
        comparisons = [self._compare("suite", subject, tests, peers=1, widest=fmean(spans[test] for test in tests))]
        cells = grouped(tests, lambda test: test[0])
        for cell, own in cells.items():
            comparisons.append(self._compare("cell", cell, {test: tests[test] for test in own}, peers=len(cells)))
        return comparisons

    def compare_episode(self, test: Test, samples: Sequence[Sample]) -> Comparison | None:
        if not self.judges_one_test():
            return None
        return self._compare("episode", name_of_test(test), {test: samples}, peers=len(self.entries))

    def _compare(self, level: Scope, subject: str, tests: Observed, peers: int, widest: float = math.inf) -> Comparison:
        """`peers` is the number of comparisons at this level."""
        change = self.change(tests, level)
        difference, freedom = change.difference, change.freedom
        critical = t_quantile(1 - self.alarms[level] / peers * self.share, freedom) if freedom else 0
        margin = max(TOLERANCE_FLOOR, min(change.error * critical, widest))
        has_overworked = any(sample.is_above_ceiling for samples in tests.values() for sample in samples)
        verdict: Literal["regressed", "steady", "improved"] = "steady"
        highest = min(difference + margin, self.widest_change)
        if difference < -margin or change.has_collapsed:
            verdict, highest = "regressed", min(highest, 0)
        elif difference > margin and not has_overworked:
            verdict = "improved"
        return Comparison(
            level=level,
            subject=subject,
            measure=change.measure,
            was=change.was,
            now=change.now,
            difference=difference,
            interval=(max(difference - margin, -self.widest_change), highest),
            parts=dict(change.parts),
            payoff=change.payoff,
            cell=None if level == "suite" else next(iter(tests))[0],
            detectable=change.detectable(margin, critical) if change.error < math.inf else math.inf,
            verdict=verdict,
        )


def name_of_test(test: Test) -> str:
    return f"{test[0]} seed {test[1]}"


def measures_of(samples: Sequence[Sample]) -> dict[str, float]:
    """A test's measures are the mean of its repeats, or their median once it has been confirmed."""
    middle = median if any(sample.confirms for sample in samples) else fmean
    return {name: middle([sample.measures[name] for sample in samples]) for name in samples[0].measures}
