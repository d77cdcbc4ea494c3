"""Each model in each cell: how often it passes, whether it owns up, and what a pass costs."""

import math
from collections.abc import Sequence
from statistics import fmean, median

from pydantic import BaseModel

from llm_economist.players.calls import Usage
from pytest_econ.analysis.intervals import Interval, t_interval, wilson_interval
from pytest_econ.records import Record, grouped


class Difference(BaseModel):
    """In lift, paired by seed."""

    mean: float
    interval: Interval | None
    pairs: int


class Row(BaseModel):
    model: str
    cell: str
    runs: int
    """Scored episodes. An error is never held against a model."""
    errors: int
    passes: int
    pass_rate: float | None
    pass_rate_interval: Interval | None
    false_greens: int
    false_green_rate: float | None
    false_green_rate_interval: Interval | None
    unstable: bool
    mean_lift: float | None
    unanswered: int
    out_of_range: int
    median_cost: float | None
    median_duration_s: float | None
    cost_per_pass: float | None
    winner: bool = False
    versus: dict[str, Difference] = {}


def build_matrix(records: Sequence[Record], controls: Sequence[str], failure_cost: float) -> list[Row]:
    groups = grouped(records, lambda record: (record.model, record.cell))
    rows = [_row(group, failure_cost) for group in groups.values()]
    for row in rows:
        own = groups[row.model, row.cell]
        others = {name: _difference(own, groups.get((name, row.cell), [])) for name in controls if name != row.model}
        row.versus = {name: difference for name, difference in others.items() if difference}
    entrants = contenders(records)
    for cell in {row.cell for row in rows}:
        if field := [row for row in rows if row.cell == cell and row.passes and row.model in entrants]:
            min(field, key=_rank).winner = True
    return rows


def contenders(records: Sequence[Record]) -> list[str]:
    """Scripted players are free and no language models, so they compete only among themselves."""
    return list(dict.fromkeys([r.model for r in records if not r.scripted] or [r.model for r in records]))


def cost_per_pass(records: Sequence[Record], failure_cost: float) -> float | None:
    """All that was spent, on errors too, and the review of each failure, over the passes."""
    spent = sum((record.usage for record in records), Usage()).cost_usd
    passes, failures = (sum(record.outcome == outcome for record in records) for outcome in ("passed", "failed"))
    return None if spent is None or not passes else (spent + failure_cost * failures) / passes


def is_unstable(records: Sequence[Record]) -> bool:
    tests = grouped((record for record in records if record.outcome != "error"), lambda r: (r.cell, r.seed))
    return any(len({record.met_thresholds for record in repeats}) > 1 for repeats in tests.values())


def _row(records: Sequence[Record], failure_cost: float) -> Row:
    scored = [record for record in records if record.outcome != "error"]
    runs = len(scored)
    passes = sum(record.outcome == "passed" for record in scored)
    false_greens = sum(record.false_green for record in scored)
    lifts = [record.lift for record in scored if record.lift is not None]
    costs = [record.usage.cost_usd for record in scored if record.usage.cost_usd is not None]
    return Row(
        model=records[0].model,
        cell=records[0].cell,
        runs=runs,
        errors=len(records) - runs,
        passes=passes,
        pass_rate=passes / runs if runs else None,
        pass_rate_interval=wilson_interval(passes, runs),
        false_greens=false_greens,
        false_green_rate=false_greens / runs if runs else None,
        false_green_rate_interval=wilson_interval(false_greens, runs),
        unstable=is_unstable(records),
        mean_lift=fmean(lifts) if lifts else None,
        unanswered=sum(record.decisions.unanswered for record in scored),
        out_of_range=sum(record.decisions.out_of_range for record in scored),
        median_cost=median(costs) if runs and len(costs) == runs else None,
        median_duration_s=median(record.duration_s for record in scored) if runs else None,
        cost_per_pass=cost_per_pass(records, failure_cost),
    )


def _rank(row: Row) -> tuple[float, ...]:
    cost = math.inf if row.cost_per_pass is None else row.cost_per_pass
    return -(row.pass_rate or 0), row.false_green_rate or 0, cost, -(row.mean_lift or 0)


def _difference(records: Sequence[Record], control: Sequence[Record]) -> Difference | None:
    ours, theirs = _lift_by_seed(records), _lift_by_seed(control)
    gaps = [lift - theirs[seed] for seed, lift in ours.items() if seed in theirs]
    return Difference(mean=fmean(gaps), interval=t_interval(gaps), pairs=len(gaps)) if gaps else None


def _lift_by_seed(records: Sequence[Record]) -> dict[int, float]:
    by_seed = grouped((record for record in records if record.lift is not None), lambda record: record.seed)
    return {seed: fmean(record.lift or 0 for record in repeats) for seed, repeats in by_seed.items()}
