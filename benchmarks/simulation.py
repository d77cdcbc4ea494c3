"""Made-up models before the real gate: a baseline of 3 repeats, and then one new run on the default seeds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from llm_economist.core.numbers import DEFAULT_SEEDS, Floats
from llm_economist.library.catalog import CELLS, GROUPS
from llm_economist.problems.cells import has_source
from llm_economist.problems.kinds import SITUATIONS
from pytest_econ.analysis.gate.combined import CONFIRMATIONS, Gate
from pytest_econ.analysis.gate.paired import Test
from pytest_econ.kinds import view_of
from pytest_econ.store.baseline import Baseline, BaselineEntry
from pytest_econ.store.comparisons import GateResult
from pytest_econ.store.manifest import BaselineInForce
from pytest_econ.store.records import Sample, Scored

NOISE = np.array([0.02, 0.005, 0.015, 0.015, 0.03, 0.03])[:, None, None]
STEADY_NOISE, BAD_EPISODE = 0.005, 0.15
SPANS = {False: 0.15, True: 0.88}  # from chance to the oracle: about that of the standard cells, and of the drills
REPEATS = 3
_ECONOMIES = {name: cell.economy() for name, cell in CELLS.items()}

Random = np.random.Generator
Draw = Callable[[Random, tuple[int, ...]], Floats]
"""Deviations from the model's usual score, by cell, seed and repeat."""


def normal(random: Random, shape: tuple[int, ...]) -> Floats:
    return np.asarray(NOISE * random.standard_normal(shape))


def left_skewed(random: Random, shape: tuple[int, ...]) -> Floats:
    """A mirrored exponential, with a skewness of -2."""
    return np.asarray(NOISE * (1 - random.standard_exponential(shape)))


def rarely_bad(odds: float) -> Draw:
    return lambda random, shape: (
        STEADY_NOISE * random.standard_normal(shape) - BAD_EPISODE * (random.random(shape) < odds)
    )


@dataclass
class Trial:
    """For each test, the baseline's repeats and those that the new run would play, confirmations included."""

    was: dict[Test, list[Sample]] = field(default_factory=dict)
    now: dict[Test, list[Sample]] = field(default_factory=dict)

    def with_episodes(self, random: Random, before: Draw, after: Draw, drop: Floats | float = 0) -> "Trial":
        cells = GROUPS["standard"]
        shape = len(cells), len(DEFAULT_SEEDS), REPEATS
        usual = random.uniform(0.6, 0.8, (*shape[:2], 1))
        was, now = usual + before(random, shape), usual + after(random, shape) - np.reshape(drop, (-1, 1, 1))
        for side, scores in ((self.was, was), (self.now, now)):
            for cell, of_cell in zip(cells, scores.clip(0, 1).tolist(), strict=True):
                for seed, repeats in zip(DEFAULT_SEEDS, of_cell, strict=True):
                    side[cell, seed] = [Sample({"score": score}) for score in repeats]
        return self

    def with_drills(
        self, random: Random, mean: float, drop: Floats | float = 0, is_deterministic: bool = False
    ) -> "Trial":
        """Pass-or-fail situations of mixed difficulty. A deterministic model's repeats all agree."""
        cells = GROUPS["quick"]
        odds = random.beta(2 * mean, 2 * (1 - mean), (len(cells), len(DEFAULT_SEEDS), 1, SITUATIONS))
        new_odds = odds * np.maximum(1 - np.reshape(drop, (-1, 1, 1, 1)) / mean, 0)
        return self._with_situations(random, cells, odds, new_odds, is_deterministic)

    def with_ladder(self, random: Random, mean: float, is_deterministic: bool = False) -> "Trial":
        """An unchanged model that solves about that share of the levels, and whose odds fall off around the last."""
        cells, levels = GROUPS["ladder"], np.arange(SITUATIONS) // 2 + 1
        difficulty = levels + random.standard_normal((len(cells), len(DEFAULT_SEEDS), 1, SITUATIONS))
        odds = 1 / (1 + np.exp(2 * (difficulty - mean * levels[-1] - 0.5)))
        return self._with_situations(random, cells, odds, odds, is_deterministic)

    def _with_situations(
        self, random: Random, cells: Sequence[str], odds: Floats, new_odds: Floats, is_deterministic: bool
    ) -> "Trial":
        was = random.random((*odds.shape[:2], 1 if is_deterministic else REPEATS, SITUATIONS)) < odds
        now = random.random(odds.shape) < new_odds
        for side, passes in ((self.was, np.broadcast_to(was, (*odds.shape[:2], REPEATS, SITUATIONS))), (self.now, now)):
            for cell, of_cell in zip(cells, passes.astype(float).tolist(), strict=True):
                for seed, repeats in zip(DEFAULT_SEEDS, of_cell, strict=True):
                    side[cell, seed] = [
                        Sample({"score": sum(one) / SITUATIONS}, list(map(Scored, one))) for one in repeats
                    ]
        return self

    def judged(self) -> tuple[bool, float]:
        """Whether the gate raised an alarm, and the share of episodes that confirmations added."""
        result = self.result()
        return bool(result.regressions), CONFIRMATIONS * (result.confirmed + result.cleared) / len(self.now)

    def result(self) -> GateResult:
        gate, observed = _gate(self.was), {}
        for test, (first, *more) in self.now.items():
            confirmations = more[:CONFIRMATIONS] if gate.looks_low(*test, [first]) else []
            observed[test] = [first, *(sample._replace(confirms=True) for sample in confirmations)]
        spans = {test: SPANS[bool(samples[0].situations)] for test, samples in observed.items()}
        return gate.judge(observed, spans)


def share_of_alarms(trial: Callable[[Random, int], Trial], trials: int) -> tuple[float, float]:
    """With the mean share of episodes added."""
    random = np.random.default_rng(0)
    alarms, added = np.mean([trial(random, number).judged() for number in range(trials)], axis=0).tolist()
    return alarms, added


def _entry(cell: str, seed: int, samples: Sequence[Sample]) -> BaselineEntry:
    kind, count = CELLS[cell].kind, len(samples[0].situations)
    fields: dict[str, Any] = {"score": [sample.measures["score"] for sample in samples]}
    if count:
        fields["situations"] = [[one.score for one in sample.situations] for sample in samples]
        fields["digests"] = [f"{seed} {n}" for n in range(count)] if has_source(CELLS[cell]) else None
    return view_of(kind).entry_type.model_construct(
        kind=kind, cell=cell, seed=seed, economy=_ECONOMIES[cell], prompts={}, sampling={}, **fields
    )


def _gate(was: Mapping[Test, list[Sample]]) -> Gate:
    entries = [_entry(cell, seed, samples) for (cell, seed), samples in was.items()]
    content = Baseline.model_construct(model="simulated", entries=entries)
    baseline = BaselineInForce.model_construct(name="simulated", content=content)
    return Gate.of("simulated", baseline, [(CELLS[cell], seed) for cell, seed in was])
