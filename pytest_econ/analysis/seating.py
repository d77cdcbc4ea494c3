"""Which model for which seat: the cheapest per pass of those that can be trusted with it."""

from collections.abc import Sequence
from statistics import fmean

from pydantic import BaseModel

from pytest_econ.analysis.matrix import contenders, cost_per_pass, is_unstable
from pytest_econ.records import Record, grouped, most_passed

JUDGED_ON = {
    "planner": ("planner_laffer",),
    "worker": ("workers_hidden_cost", "workers_saez", "workers_usfed"),
}


class Seat(BaseModel):
    model: str | None
    reason: str
    cost_per_pass: float | None = None
    runs: int = 0
    passed_over: dict[str, str] = {}


def seat_models(records: Sequence[Record], failure_cost: float) -> dict[str, Seat]:
    return {seat: _fill(records, cells, failure_cost) for seat, cells in JUDGED_ON.items()}


def _fill(records: Sequence[Record], cells: Sequence[str], failure_cost: float) -> Seat:
    judged = [record for record in records if record.cell in cells]
    if absent := [cell for cell in cells if all(record.cell != cell for record in judged)]:
        return Seat(model=None, reason=f"{', '.join(absent)} did not run; use --econ-cells=all")
    if not any(record.repeat for record in judged):
        return Seat(model=None, reason="no repeats ran, so stability is unknown; use --econ-repeats=2")

    by_model = {name: [record for record in judged if record.model == name] for name in contenders(records)}
    costs = {name: cost_per_pass(own, failure_cost) for name, own in by_model.items()}
    objections = {name: _objection(own, cells, costs[name]) for name, own in by_model.items()}
    passed_over = {name: objection for name, objection in objections.items() if objection}
    fit = [name for name in by_model if name not in passed_over]
    if not fit:
        reason = "no model passes, is stable, has no false green and has a known cost"
        return Seat(model=None, reason=reason, passed_over=passed_over)
    best = min(fit, key=lambda name: (costs[name], -fmean(record.lift or 0 for record in by_model[name])))
    runs = len(by_model[best])
    return Seat(
        model=best,
        reason=f"the lowest cost per pass of {len(fit)} that qualified; it rests on only {runs} runs",
        cost_per_pass=costs[best],
        runs=runs,
        passed_over=passed_over | {name: "costs no less per pass" for name in fit if name != best},
    )


def _objection(records: Sequence[Record], cells: Sequence[str], cost: float | None) -> str | None:
    scored = [record for record in records if record.outcome != "error"]
    tests = grouped(scored, lambda record: (record.cell, record.seed))
    failed = [cell for (cell, _), repeats in tests.items() if not most_passed(repeats)]
    faults = [f"fails {cell}" for cell in failed[:1]] + ["has a false green"] * any(r.false_green for r in scored)
    if faults:
        return " and ".join(faults)
    if is_unstable(scored):
        return "is unstable"
    if {cell for cell, _ in tests} != set(cells) or any((r.cell, r.seed) not in tests for r in records):
        return "has episodes that ended in errors or did not run"
    if any(len(repeats) < 2 for repeats in tests.values()):
        return "was not repeated"
    if any(record.lift is None for record in scored):
        return "ran at a size that cannot tell players apart"
    return "qualifies, but its cost is unknown" if cost is None else None
