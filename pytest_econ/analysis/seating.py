"""Which model for which seat: the cheapest per pass of those that can be trusted with it."""

from collections.abc import Sequence
from statistics import fmean

from pydantic import BaseModel

from pytest_econ.analysis.matrix import contenders, cost_per_pass, is_complete, is_unstable, on_one_bar
from pytest_econ.store.manifest import Manifest
from pytest_econ.store.records import Record, grouped, most_passed, scored

JUDGED_ON = {
    "planner": ("planner_laffer",),
    "worker": ("workers_hidden_cost", "workers_saez", "workers_usfed"),
}


class SeatChoice(BaseModel):
    model: str | None
    reason: str
    cost_per_pass: float | None = None
    runs: int = 0
    passed_over: dict[str, str] = {}


def seat_models(manifest: Manifest, records: Sequence[Record]) -> dict[str, SeatChoice]:
    """Teams are left out, since a team cannot be a member of one."""
    alone = [record for record in on_one_bar(manifest, records) if not manifest.model(record.model).members]
    return {seat: _fill(manifest, alone, cells) for seat, cells in JUDGED_ON.items()}


def _fill(manifest: Manifest, records: Sequence[Record], cells: Sequence[str]) -> SeatChoice:
    judged = [record for record in records if record.cell in cells]
    if absent := [cell for cell in cells if all(record.cell != cell for record in judged)]:
        return SeatChoice(model=None, reason=f"{', '.join(absent)} did not run; use --econ-cells=seating")
    if not any(record.repeat for record in judged):
        return SeatChoice(model=None, reason="no repeats ran, so stability is unknown; use --econ-repeats=2")

    by_model = {name: [record for record in judged if record.model == name] for name in contenders(records)}
    costs = {name: cost_per_pass(own, manifest.failure_cost) for name, own in by_model.items()}
    objections = {name: _objections(own, is_complete(own, manifest.cases, cells)) for name, own in by_model.items()}
    passed_over = {name: objection for name, objection in objections.items() if objection}
    fit = [name for name in by_model if name not in passed_over]
    if not fit:
        reason = "no model passes, is stable, has no false green and has a known cost"
        return SeatChoice(model=None, reason=reason, passed_over=passed_over)
    best = min(fit, key=lambda name: (costs[name], -fmean(record.lift or 0 for record in by_model[name])))
    runs = len(by_model[best])
    return SeatChoice(
        model=best,
        reason=f"the lowest cost per pass of {len(fit)} that qualified; it rests on only {runs} runs",
        cost_per_pass=costs[best],
        runs=runs,
        passed_over=passed_over | {name: "costs no less per pass" for name in fit if name != best},
    )


def _objections(records: Sequence[Record], is_whole: bool) -> str:
    """Every one that applies."""
    played = scored(records)
    tests = grouped(played, lambda record: (record.cell, record.seed))
    failed = dict.fromkeys(cell for (cell, _), repeats in tests.items() if not most_passed(repeats))
    objections = {
        f"fails {', '.join(failed)}": failed,
        "has a false green": any(record.false_green for record in played),
        "is unstable": is_unstable(played),
        "has episodes that ended in errors or did not run": not is_whole,
        "was not repeated": any(len(repeats) < 2 for repeats in tests.values()),
        "ran at a size that cannot tell players apart": any(record.lift is None for record in played),
        "its cost is unknown": any(record.usage.cost_usd is None for record in records),
    }
    return " and ".join(objection for objection, applies in objections.items() if applies)
