"""How often the gate itself raises an alarm, in seeded simulations of a baseline of 3 repeats and one new run."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from benchmarks import TARGETS, Rows
from llm_economist.cells import DEFAULT_SEEDS, STANDARD_CELLS
from llm_economist.economy import Floats
from pytest_econ.analysis.baseline import MEASURES, Baseline, Entry, economy_of
from pytest_econ.analysis.gate import Gate

NOISE = (0.02, 0.005, 0.015, 0.015, 0.03, 0.03)
SPAN = 0.15  # from chance to the oracle, about that of the standard cells
TRIALS = 10_000
CASES = list(itertools.product(STANDARD_CELLS, DEFAULT_SEEDS))

Draw = Callable[[np.random.Generator, tuple[int, ...]], Floats]


def _normal(random: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    return random.standard_normal(shape)


def _left_skewed(random: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    """A mirrored exponential: mean 0, variance 1, skewness -2."""
    return 1 - random.standard_exponential(shape)


def rows() -> Rows:
    cells = len(STANDARD_CELLS)
    yield TARGETS
    yield "false alarms per run, normal noise", f"{_alarms(_normal, [np.zeros(cells)]):.1%}", "≤ 5%"
    yield "false alarms per run, left-skewed noise", f"{_alarms(_left_skewed, [np.zeros(cells)]):.1%}", "≤ 8%"
    yield "a drop of 0.02 everywhere is caught", f"{_alarms(_normal, [np.full(cells, 0.02)]):.1%}", "≥ 90%"
    in_one_cell = list(0.1 * np.eye(cells))
    yield "a drop of 0.10 in one cell, each in turn, is caught", f"{_alarms(_normal, in_one_cell):.1%}", "≥ 90%"
    yield "the same, always in the noisiest cell", f"{_alarms(_normal, in_one_cell[-1:]):.1%}", "≥ 90%"


def _alarms(draw: Draw, drops: Sequence[Floats]) -> float:
    random, alarms = np.random.default_rng(0), 0
    noise = np.repeat(NOISE, len(DEFAULT_SEEDS))[:, None]
    for trial in range(TRIALS):
        scores = random.uniform(0.6, 0.8, noise.shape) + noise * draw(random, (len(CASES), 4))
        scores[:, 3] -= np.repeat(drops[trial % len(drops)], len(DEFAULT_SEEDS))
        entries, observed = [], {}
        for (cell, seed), (*was, now) in zip(CASES, scores.clip(0, 1).tolist(), strict=True):
            about = {"cell": cell.name, "seed": seed, "economy": economy_of(cell), "prompts": {}, "sampling": {}}
            entries.append(Entry.model_validate(about | dict.fromkeys(MEASURES, was)))
            observed[cell.name, seed] = [dict.fromkeys(MEASURES, now)]
        gate = Gate.of("simulated", "simulated", Baseline(model="simulated", entries=entries), CASES, {})
        alarms += any(comparison.verdict == "regressed" for comparison in gate.judge(observed, SPAN).comparisons)
    return alarms / TRIALS
