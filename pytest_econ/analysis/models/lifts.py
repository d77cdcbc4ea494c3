"""A model's lift on each problem of a cell, and the one estimate that is made of lifts or of their differences.

A problem is a situation, or else a whole episode. One that comes again, on any seed, is a repeat and no new evidence.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from llm_economist.core.numbers import Floats
from llm_economist.problems.draws import SAMPLE_SEED
from pytest_econ.analysis.intervals import Interval
from pytest_econ.analysis.models.means import ENDLESS, CellSample, interval_of
from pytest_econ.store.records import Record


class CellLifts(NamedTuple):
    values: Floats  # one for each problem that any model met, in the same order for all; NaN where it has none
    floor: float  # the lift of a problem that went wholly wrong
    new_per_seed: float
    unseen: float = ENDLESS
    most_gap: float = math.inf
    constant_passes: bool = False
    times: Floats | None = None  # how many situations each problem stood for, if some stood for several

    def weighted(self) -> Floats:
        """Returns its known values, spread out so that their mean is that of all the situations."""
        is_known = ~np.isnan(self.values)
        values = self.values[is_known]
        if self.times is None or not values.size:
            return values
        weights = self.times[is_known] / self.times[is_known].mean()
        mean = (values * weights).mean()
        return np.asarray(mean + (values - mean) * weights)


Lifts = Mapping[str, CellLifts]


class Estimate(BaseModel):
    """It is the lower of the means over the sets of cells that `parts_of` gives."""

    mean: float
    interval: Interval | None
    pairs: int
    parts: list[list[CellSample]] = Field(default=[], exclude=True)


def parts_of(lifts: Lifts) -> list[list[str]]:
    """Cells that a constant answer passes must not make up for the others, so the others are also judged alone."""
    telling = [name for name, cell in lifts.items() if not cell.constant_passes]
    return [list(lifts), telling] if 0 < len(telling) < len(lifts) else [list(lifts)]


def mean_lift(lifts: Lifts) -> float | None:
    """Returns the mean without its interval, which would need SciPy. It is None unless each cell has a value."""
    known = {name: cell.weighted() for name, cell in lifts.items()}
    if not (known and all(values.size for values in known.values())):
        return None
    return min(fmean(known[name].mean() for name in part) for part in parts_of(lifts))


def estimate(lifts: Lifts, risk: float) -> Estimate | None:
    if (mean := mean_lift(lifts)) is None:
        return None
    samples = {}
    for name, cell in lifts.items():
        values = cell.weighted()
        # One value shows no spread. Its square is about the variance of a difference between equal models.
        variance = values.var(ddof=1) if values.size > 1 else values[0] ** 2
        samples[name] = CellSample(values.mean(), variance, values.size, cell.floor, cell.new_per_seed, cell.unseen)
    parts = [[samples[name] for name in part] for part in parts_of(lifts)]
    ends = [interval for part in parts if (interval := interval_of(part, risk))]
    lowest = (min(low for low, _ in ends), min(high for _, high in ends)) if len(ends) == len(parts) else None
    return Estimate(mean=mean, interval=lowest, pairs=sum(int(cell.pairs) for cell in parts[0]), parts=parts)


def difference(ours: Lifts, theirs: Lifts, risk: float) -> Estimate | None:
    """It is None unless both met a problem of each cell. The worst pair is the floor beside perfect play."""
    if ours.keys() != theirs.keys():
        return None
    gaps = {}
    for name, own in ours.items():
        values = np.clip(own.values - theirs[name].values, -own.most_gap, own.most_gap)
        gaps[name] = own._replace(values=values, floor=max(min(own.floor, theirs[name].floor) - 1, -own.most_gap))
    return estimate(gaps, risk)


def lifts_in_cell(records: Sequence[Record], sample: Collection[str] = ()) -> dict[str, CellLifts]:
    """Returns each model's lifts, from all models' episodes of one cell that have a lift.

    One seed cannot show whether another brings new problems, so `sample` has those of a seed that was only drawn.
    """
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    situations: dict[str, set[tuple[str, int, int]]] = defaultdict(set)
    for record in records:
        for number, (problem, lift) in enumerate(record.lifts_by_problem()):
            found[record.model][problem].append(lift)
            situations[record.model].add((problem, record.seed, number))
    met = {(problem, seed) for own in situations.values() for problem, seed, _ in own}
    problems = sorted({problem for problem, _ in met})
    if len({seed for _, seed in met}) == 1:
        met |= {(problem, SAMPLE_SEED) for problem in sample}
    seeds_of = Counter(problem for problem, _ in met)
    once = sum(seeds == 1 for seeds in seeds_of.values())
    new_per_seed = once / len({seed for _, seed in met})  # Good's estimate
    unseen = once**2 / (2 * (len(seeds_of) - once)) if once < len(seeds_of) else ENDLESS  # after Chao's
    if not records[0].view.depends_on_seed:
        new_per_seed = unseen = 0

    floor, most_gap = records[0].view.lift_limits(records)
    lifts, constant_passes = {}, records[0].rules.constant_passes
    for model, repeats in found.items():
        values = np.array([fmean(repeats.get(problem, [math.nan])) for problem in problems])
        lowest = min(floor, *map(min, repeats.values()))
        counts = Counter(problem for problem, _, _ in situations[model])
        times = np.array([counts[problem] for problem in problems], float) if len(set(counts.values())) > 1 else None
        lifts[model] = CellLifts(values, lowest, new_per_seed, unseen, most_gap, constant_passes, times)
    return lifts
