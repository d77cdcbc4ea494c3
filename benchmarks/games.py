"""Games and tables of cases: what they take to run, and how often the gate on games is wrong, in seeded simulations."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks import TARGETS, Rows
from benchmarks.command import Took, median_of_five, run_pytest
from benchmarks.server import serving
from benchmarks.simulation import REPEATS, Random, Trial
from llm_economist.core.numbers import DEFAULT_SEEDS, Floats
from llm_economist.library.business.stock import WEEKS
from llm_economist.library.catalog import GROUPS
from pytest_econ.store.records import Sample, Scored

LATENCY, TRIALS = 2, 1_000
MATCHES, DISASTER = 8, -30
_SHAPE = len(GROUPS["business"]), len(DEFAULT_SEEDS), 1, MATCHES
_TABLE = """
from llm_economist import Cases, Number, Problem

def case(n):
    return Problem(f"It costs {{n}}.", Number("PRICE", 0, 1e5), 2 * n, id=n, payoff=lambda price: -abs(price - 2 * n))

table = Cases("table", map(case, range(1, {cases} + 1)), unit="$")
"""

Luck = Callable[[Random, tuple[int, ...]], Floats]
"""It draws the scores of matches, less the part that each match brings for every player."""


def _with_luck(spread: float, disasters: float = 0) -> Luck:
    return lambda random, shape: np.where(random.random(shape) < disasters, DISASTER, random.normal(0, spread, shape))


AGENTS: dict[str, Luck] = {
    "little luck (0.1)": _with_luck(0.1),
    "much luck (1.0)": _with_luck(1),
    "luck skewed to losses": lambda random, shape: 0.5 * (1 - random.standard_exponential(shape)),
    "luck of 0.2, and 1% of matches at -30": _with_luck(0.2, 0.01),
    "luck of 0.2, and 5% of matches at -30": _with_luck(0.2, 0.05),
}


def rows() -> Rows:
    yield TARGETS
    with serving(LATENCY) as url:
        seconds = median_of_five(lambda: run_pytest("--econ-cells=business", url=url).seconds)
    measure = f"`business` at {LATENCY} s a call / its longest chain ({WEEKS} calls)"
    yield measure, f"{seconds / (WEEKS * LATENCY):.2f} ({seconds:.1f} s)", "≤ 1.3"
    took = run_pytest("--econ-cells=business", "--econ-model=scripted:oracle")
    yield "`business` on `scripted:oracle`", f"{took.seconds:.1f} s, {took.peak_megabytes:.0f} MB", "≤ 10 s, 300 MB"
    small, large = _table_of(1_000), _table_of(10_000)
    measured = f"{large.seconds / small.seconds:.1f} ({large.seconds:.0f} s), "
    measured += f"{large.peak_megabytes / small.peak_megabytes:.1f} ({large.peak_megabytes:.0f} MB)"
    yield "10,000 cases / 1,000 on `scripted:oracle`, in time and in memory", measured, "≤ 12"
    for name, luck in AGENTS.items():
        alarms, *caught = risks(luck, TRIALS)
        yield f"the gate on games with {name}: false alarms", f"{alarms:.1%}", "≤ 1.5%"
        yield "the stated drop is caught, over the games and in one", ", ".join(f"{x:.1%}" for x in caught), "≥ 90%"


def _table_of(cases: int) -> Took:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "cases.py").write_text(_TABLE.format(cases=cases))
        return run_pytest("--econ-cells=cases.py:table", "--econ-model=scripted:oracle", folder=folder)


def risks(luck: Luck, trials: int) -> list[float]:
    """Returns how often an unchanged agent fails, and one that fell by the drop stated for all games, or for one."""
    random, outcomes = np.random.default_rng(0), []
    for _ in range(trials):
        usual = random.normal(0.7, 0.3, _SHAPE)
        was = usual + luck(random, (*_SHAPE[:2], REPEATS, MATCHES))
        steady = _trial(was, usual + luck(random, _SHAPE)).result()
        suite, *_, cell = (one for one in steady.comparisons if one.level in ("suite", "cell"))
        drops = np.full(_SHAPE[0], suite.detectable), cell.detectable * np.eye(_SHAPE[0])[-1]
        fallen = [usual - drop.reshape(-1, 1, 1, 1) + luck(random, _SHAPE) for drop in drops]
        outcomes.append([bool(steady.regressions), *(_trial(was, now).judged()[0] for now in fallen)])
    return list(np.mean(outcomes, axis=0).tolist())


def _trial(was: Floats, now: Floats) -> Trial:
    trial = Trial()
    for side, scores in ((trial.was, was), (trial.now, now)):
        for cell, of_cell in zip(GROUPS["business"], scores.tolist(), strict=True):
            for seed, repeats in zip(DEFAULT_SEEDS, of_cell, strict=True):
                side[cell, seed] = [Sample({"score": sum(one) / MATCHES}, list(map(Scored, one))) for one in repeats]
    return trial
