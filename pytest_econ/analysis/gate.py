"""Has the model got worse than its baseline, by more than its own noise?

Episodes are compared in pairs of the same cell and seed, which takes the seed's effect out. Each cell's noise
is the variance between the baseline's repeats, pooled over its seeds. One-sided t tests at three levels share
one budget of false alarms, split evenly among the tests of a level.

A few repeats easily miss a model's rare bad episode, and the cell then looks quieter than it is. So a cell or an
episode is allowed at least the mean noise of the cells with its kind of score.
"""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean, pvariance
from typing import Literal

from pydantic import BaseModel

from llm_economist.cells import Cell
from llm_economist.players.models import Parameters
from llm_economist.results import PARTS
from llm_economist.text import first_few
from pytest_econ.analysis.baseline import MEASURES, Baseline, Entry, prompts_of
from pytest_econ.analysis.intervals import Interval, t_quantile

Level = Literal["episode", "cell", "suite"]
FALSE_ALARMS: dict[Level, float] = {"suite": 0.027, "cell": 0.022, "episode": 0.001}
TOLERANCE_FLOOR = 0.005
POWER = 0.9

Observed = Mapping[tuple[str, int], Sequence[Mapping[str, float]]]
"""For each cell and seed, the measures of each repeat."""


class Comparison(BaseModel):
    level: Level
    subject: str
    was: float
    now: float
    difference: float
    interval: Interval
    parts: dict[str, float]
    detectable: float
    """The drop that this comparison catches 9 times in 10."""
    verdict: Literal["regressed", "steady", "improved"]

    def __str__(self) -> str:
        moved = sorted((part for part in PARTS if abs(self.parts[part]) >= 0.0005), key=self.parts.__getitem__)
        parts = ", ".join(f"{part} {self.parts[part]:+.3f}" for part in moved) or "no part moved"
        return (
            f"{self.subject} {self.verdict}: was {self.was:.3f}, is {self.now:.3f}, difference "
            f"{self.difference:+.3f} [{self.interval[0]:+.3f}, {self.interval[1]:+.3f}]; {parts}"
        )


class GateResult(BaseModel):
    model: str
    baseline: str
    notes: list[str]
    comparisons: list[Comparison]


class Noise(BaseModel):
    variance: float
    degrees_of_freedom: int

    @classmethod
    def pooled(cls, entries: Sequence[Entry]) -> "Noise":
        freedom = sum(len(entry.score) - 1 for entry in entries)
        squares = sum(len(entry.score) * pvariance(entry.score) for entry in entries)
        return cls(variance=squares / freedom if freedom else 0, degrees_of_freedom=freedom)


def _cautious(noise: Mapping[str, Noise], peers: Sequence[str]) -> dict[str, Noise]:
    measured = {cell: noise[cell] for cell in peers if noise[cell].degrees_of_freedom}
    typical = fmean([one.variance for one in measured.values()] or [0])
    return {cell: one.model_copy(update={"variance": max(one.variance, typical)}) for cell, one in measured.items()}


class Gate(BaseModel):
    """One model's baseline, narrowed to the cells and seeds of one run."""

    model: str
    baseline: str
    recorded_by: str
    entries: dict[str, dict[int, Entry]] = {}
    noise: dict[str, Noise] = {}
    cautious_noise: dict[str, Noise] = {}
    uncovered: list[str] = []
    changes: list[str] = []

    @classmethod
    def of(
        cls, model: str, name: str, baseline: Baseline, cases: Sequence[tuple[Cell, int]], sampling: Parameters
    ) -> "Gate":
        gate = cls(model=model, baseline=name, recorded_by=baseline.model)
        recorded = {cell: {entry.seed: entry for entry in baseline.entries_for(cell)} for cell in dict(cases)}
        for cell, seed in cases:
            if (entry := recorded[cell].get(seed)) is None:
                gate.uncovered.append(f"{cell.name} seed {seed}")
                continue
            if cell.name not in gate.entries:
                gate.noise[cell.name] = Noise.pooled(list(recorded[cell].values()))
            gate.entries.setdefault(cell.name, {})[seed] = entry
            changes = _changes(entry.sampling, sampling)
            changes += _changes(entry.prompts, prompts_of(cell)) if entry.prompts else []
            gate.changes += [change for change in changes if change not in gate.changes]
        gate.cautious_noise = dict(gate.noise)
        for is_hard in (False, True):
            peers = [cell.name for cell in recorded if cell.is_hard == is_hard and cell.name in gate.noise]
            gate.cautious_noise |= _cautious(gate.noise, peers)
        return gate

    def covers(self, cell: str, seed: int) -> bool:
        return seed in self.entries.get(cell, {})

    def compare_episode(self, cell: str, seed: int, repeats: Sequence[Mapping[str, float]]) -> Comparison:
        tests = sum(map(len, self.entries.values()))
        return self._compare("episode", f"{cell} seed {seed}", {(cell, seed): repeats}, tests)

    def judge(self, observed: Observed, span: float) -> GateResult:
        """`span` is the mean distance from chance to the oracle. No noise excuses the suite a larger drop."""
        pairs = {key: repeats for key, repeats in observed.items() if self.covers(*key)}
        comparisons = [self._compare("suite", "the suite", pairs, tests=1, widest=span)] if pairs else []
        for cell in self.entries:
            if of_cell := {key: repeats for key, repeats in pairs.items() if key[0] == cell}:
                comparisons.append(self._compare("cell", cell, of_cell, tests=len(self.entries)))
        comparisons += [self.compare_episode(*key, repeats) for key, repeats in pairs.items()]
        return GateResult(model=self.model, baseline=self.baseline, notes=self._notes(), comparisons=comparisons)

    def _compare(self, level: Level, subject: str, pairs: Observed, tests: int, widest: float = math.inf) -> Comparison:
        was = {m: fmean(fmean(getattr(self.entries[c][s], m)) for c, s in pairs) for m in MEASURES}
        now = {m: fmean(fmean([repeat[m] for repeat in repeats]) for repeats in pairs.values()) for m in MEASURES}
        error, freedom = self._standard_error(pairs, self.noise if level == "suite" else self.cautious_noise)
        margin = error and error * t_quantile(1 - FALSE_ALARMS[level] / tests, freedom)
        margin = max(TOLERANCE_FLOOR, min(margin, widest))
        difference = now["score"] - was["score"]
        return Comparison(
            level=level,
            subject=subject,
            was=was["score"],
            now=now["score"],
            difference=difference,
            interval=(difference - margin, difference + margin),
            parts={part: now[part] - was[part] for part in PARTS},
            detectable=margin + (error and error * t_quantile(POWER, freedom)),
            verdict="regressed" if difference < -margin else "improved" if difference > margin else "steady",
        )

    def _standard_error(self, pairs: Observed, noise: Mapping[str, Noise]) -> tuple[float, float]:
        """Of the mean difference, with Welch and Satterthwaite's degrees of freedom."""
        weights = dict.fromkeys((cell for cell, _ in pairs), 0.0)
        for (cell, seed), repeats in pairs.items():
            weights[cell] += (1 / len(self.entries[cell][seed].score) + 1 / len(repeats)) / len(pairs) ** 2
        terms = [(w * n.variance, n.degrees_of_freedom) for c, w in weights.items() if (n := noise[c]).variance]
        variance = sum(term for term, _ in terms)
        return math.sqrt(variance), variance and variance**2 / sum(term**2 / freedom for term, freedom in terms)

    def _notes(self) -> list[str]:
        notes = []
        if self.recorded_by != self.model:
            notes.append(f"it was recorded by {self.recorded_by}")
        if self.changes:
            notes.append(f"changed since it was recorded, and still held to it: {'; '.join(self.changes)}")
        if self.uncovered:
            notes.append(f"it does not cover {self.describe_uncovered()}, where the lift threshold holds instead")
        if blind := [cell for cell, noise in self.noise.items() if not noise.degrees_of_freedom]:
            notes.append(f"it has one repeat of {', '.join(blind)}, so any noise there looks like a change")
        return notes

    def describe_uncovered(self) -> str:
        return f"{first_few(self.uncovered)} at these sizes"


def _changes(was: Mapping[str, object], now: Mapping[str, object]) -> list[str]:
    return [
        "the prompts' wording" if key == "wording" else f"{key} {was.get(key, 'unset')} -> {now.get(key, 'unset')}"
        for key in {**was, **now}
        if was.get(key) != now.get(key)
    ]
