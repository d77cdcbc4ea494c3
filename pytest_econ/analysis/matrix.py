"""Each model in each cell: how often it passes, whether it owns up, and what a pass costs.

All models are held to one bar here, whatever baseline each has and whatever their tests asserted.
"""

import math
from collections.abc import Collection, Sequence
from statistics import fmean, median

from pydantic import BaseModel

from llm_economist.calls.call import Usage
from pytest_econ.analysis.differences import Difference, difference, references_for
from pytest_econ.analysis.intervals import Interval, wilson_interval
from pytest_econ.analysis.thresholds import DEFAULT_LIFT, held, lift_threshold
from pytest_econ.store.manifest import Manifest
from pytest_econ.store.records import CaseKey, Record, grouped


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
    is_complete: bool
    """Whether it has a score for every seed that any model was to play."""
    winner: bool = False
    versus: dict[str, Difference] = {}


def build_matrix(manifest: Manifest, records: Sequence[Record]) -> list[Row]:
    """With `--econ-min-lift=none` every scored episode passes, but a win still takes the default lift."""
    rows = _rows(manifest, on_one_bar(manifest, records, unless_dropped=True))
    entrants = contenders(records)
    field = [row for row in _rows(manifest, on_one_bar(manifest, records)) if row.is_complete and row.model in entrants]
    winners = {cell: _winner(rivals) for cell, rivals in grouped(field, lambda row: row.cell).items()}
    groups = grouped((record for record in records if not record.confirms), lambda record: (record.model, record.cell))
    for row in rows:
        row.winner = winners.get(row.cell) == row.model
        for name in references_for(manifest.model(row.model), manifest.models):
            if found := difference(groups[row.model, row.cell], groups.get((name, row.cell), [])):
                row.versus[name] = found
    return rows


def on_one_bar(manifest: Manifest, records: Sequence[Record], unless_dropped: bool = False) -> list[Record]:
    """Held to the run's common thresholds. Confirmations are left out: only a model with a baseline plays them."""
    threshold = lift_threshold(manifest.choices.get("min_lift"), has_baseline=False)
    bars = DEFAULT_LIFT if threshold is None and not unless_dropped else threshold, manifest.choices.get("min_score")
    return [record if record.outcome == "error" else held(record, *bars) for record in records if not record.confirms]


def is_complete(records: Sequence[Record], planned: Collection[CaseKey], cells: Collection[str]) -> bool:
    """Whether one model's records hold a score, and no error, for all that any model was to play in these cells."""
    own = [record for record in records if record.cell in cells]
    tests = {(case.cell, case.seed) for case in planned if case.cell in cells}
    return all(record.outcome != "error" for record in own) and tests <= {(r.cell, r.seed) for r in own}


def _rows(manifest: Manifest, records: Sequence[Record]) -> list[Row]:
    groups = grouped(records, lambda record: (record.model, record.cell))
    return [
        _row(own, manifest.failure_cost, is_complete(own, manifest.cases, [cell])) for (_, cell), own in groups.items()
    ]


def _winner(rivals: Sequence[Row]) -> str | None:
    """Nobody wins alone, or in a tie."""
    first, *others = sorted(rivals, key=_rank)
    return first.model if first.passes and others and _rank(first) != _rank(others[0]) else None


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


def _row(records: Sequence[Record], failure_cost: float, is_complete: bool) -> Row:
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
        is_complete=is_complete,
    )


def _rank(row: Row) -> tuple[float, ...]:
    cost = math.inf if row.cost_per_pass is None else row.cost_per_pass
    measures = -(row.pass_rate or 0), row.false_green_rate or 0, cost, -(row.mean_lift or 0)
    return tuple(float(f"{measure:.9g}") for measure in measures)  # sums in another order are still a tie
