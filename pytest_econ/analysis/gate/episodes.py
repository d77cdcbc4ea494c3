"""The gate of the episodes, which are paired by cell and seed.

A cell's noise is the variance between the baseline's repeats, pooled over its seeds. A few repeats easily miss a
model's rare bad episode. So a cell is allowed at least the mean noise of the cells with its kind of score, and a test
that looks low is played twice more and judged by its median.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from statistics import fmean
from typing import ClassVar, NamedTuple

from pytest_econ.analysis.gate.paired import POWER, TOLERANCE_FLOOR, Change, Observed, PairedGate, Test, measures_of
from pytest_econ.analysis.intervals import paired_error, t_quantile
from pytest_econ.store.baseline import BaselineEntry
from pytest_econ.store.comparisons import Scope
from pytest_econ.store.records import Sample, grouped

LOOKS_LOW = 2.5  # standard errors
MEDIAN_WORTH = 2  # the median of three is about as steady as the mean of two


class Noise(NamedTuple):
    measure: str
    variance: float
    degrees_of_freedom: int

    @classmethod
    def pooled(cls, entries: Sequence[BaselineEntry]) -> "Noise":
        tests = [entry.gated_measures()["score"] for entry in entries]
        freedom = sum(len(scores) - 1 for scores in tests)
        squares = sum((score - fmean(scores)) ** 2 for scores in tests for score in scores)
        return cls(entries[0].as_cell().measure, round(squares / freedom, 18) if freedom else 0, freedom)


class EpisodeGate(PairedGate[BaselineEntry]):
    name = "episodes"
    alarms: ClassVar[dict[Scope, float]] = {"suite": 0.029, "cell": 0.025, "episode": 0.001}

    @cached_property
    def noise(self) -> dict[str, Noise]:
        recorded = grouped(self.recorded, lambda entry: entry.key[:2])
        cells = {entry.cell: entry.key[:2] for entry in self.entries.values()}
        return {name: Noise.pooled(recorded[cell]) for name, cell in cells.items()}

    @cached_property
    def cautious_noise(self) -> dict[str, Noise]:
        """This is the noise with which one cell or one episode is judged."""
        repeated = {cell: own for cell, own in self.noise.items() if own.degrees_of_freedom}
        cautious = dict(self.noise)
        for cell, own in repeated.items():
            typical = fmean(peer.variance for peer in repeated.values() if peer.measure == own.measure)
            cautious[cell] = own._replace(variance=max(own.variance, typical))
        return cautious

    def notes(self) -> list[str]:
        if blind := [cell for cell, noise in self.noise.items() if not noise.degrees_of_freedom]:
            return [f"it has one repeat of {', '.join(blind)}, so any noise there looks like a change"]
        return []

    def looks_low(self, test: Test, samples: Sequence[Sample]) -> bool:
        planned = [sample for sample in samples if not sample.confirms]
        error, _ = self._error_from_repeats({test: planned}, self.cautious_noise)
        return -self._difference(test, samples) > max(TOLERANCE_FLOOR, LOOKS_LOW * error)

    def change(self, observed: Observed, level: Scope) -> Change:
        recorded = [self.entries[test].gated_measures(samples[0].ceiling) for test, samples in observed.items()]
        played = [measures_of(samples) for samples in observed.values()]
        common = set(played[0]).intersection(*recorded, *played)
        shared = [name for name in played[0] if name in common]
        was = {name: fmean(fmean(measures[name]) for measures in recorded) for name in shared}
        now = {name: fmean(measures[name] for measures in played) for name in shared}
        names = {self.noise[cell].measure for cell, _ in observed}
        error, freedom = self._error(observed, level)
        return Change(
            measure=names.pop() if len(names) == 1 else "mean score",
            was=was["score"],
            now=now["score"],
            difference=now["score"] - was["score"],
            error=error,
            freedom=freedom,
            detectable=lambda margin, critical: margin + error * t_quantile(POWER, freedom) if error else margin,
            parts={name: now[name] - was[name] for name in shared if name != "score"},
        )

    def _difference(self, test: Test, samples: Sequence[Sample]) -> float:
        return measures_of(samples)["score"] - self.entries[test].bar(samples[0].ceiling)

    def _error(self, observed: Observed, level: Scope) -> tuple[float, float]:
        if self.falls_back_on_spread and not all(self.noise[cell].degrees_of_freedom for cell, _ in observed):
            return paired_error([self._difference(test, samples) for test, samples in observed.items()])
        return self._error_from_repeats(observed, self.noise if level == "suite" else self.cautious_noise)

    def _error_from_repeats(self, observed: Observed, noise: Mapping[str, Noise]) -> tuple[float, float]:
        """The degrees of freedom are Welch and Satterthwaite's."""
        weights = dict.fromkeys((cell for cell, _ in observed), 0.0)
        for (cell, seed), samples in observed.items():
            planned = sum(not sample.confirms for sample in samples)
            worth = planned if planned == len(samples) else max(planned, MEDIAN_WORTH)
            weights[cell] += (1 / len(self.entries[cell, seed].score) + 1 / worth) / len(observed) ** 2
        terms = [(w * n.variance, n.degrees_of_freedom) for c, w in weights.items() if (n := noise[c]).variance]
        if not terms:
            return 0, 0
        variance = sum(term for term, _ in terms)
        return math.sqrt(variance), variance**2 / sum(term**2 / freedom for term, freedom in terms)
