"""The paper's headline: a model's planner against the Saez and the US schedules, in SWF, on the same seeds."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Literal

from pydantic import BaseModel

from llm_economist.tax.scenarios.standard import FIXED_SCHEDULES, fixed_schedule_of
from pytest_econ.analysis.intervals import Interval, t_interval
from pytest_econ.store.records import grouped
from pytest_econ.tax.records import TaxRecord

_OF_THE_SCHEDULE = {"name", "government", "brackets", "rates", "elasticity", "warmup", "platforms"}
_NEGLIGIBLE = 1e-6

Figures = Mapping[int, tuple[float, float]]
"""Each seed has its SWF and its composite."""


class AgainstSchedule(BaseModel):
    model: str
    cell: str
    schedule: str
    workers: Literal["played", "best-responding"]
    """They are played if the run has episodes under that schedule. Otherwise both sides are computed."""
    seeds: int
    swf: float
    schedule_swf: float
    swf_difference: float
    swf_interval: Interval | None
    composite_difference: float
    disagree: bool


def against_schedules(records: Sequence[TaxRecord]) -> list[AgainstSchedule]:
    groups = grouped((r for r in records if r.scores and not r.confirms), lambda r: (r.model, r.cell))
    fixed = {
        (model, name, _people(own[0])): own
        for (model, _), own in groups.items()
        if (name := fixed_schedule_of(own[0].rules))
    }
    rows = []
    for (model, _), own in groups.items():
        if not own[0].rules.is_revised:
            continue
        for name in FIXED_SCHEDULES:
            rival = _played(fixed.get((model, name, _people(own[0])), []))
            if rival.keys() & _played(own).keys():
                rows.append(_row(own[0], name, "played", _played(own), rival))
            elif computed := _computed(own, name):
                rows.append(_row(own[0], name, "best-responding", _computed(own, "own"), computed))
    return rows


def opposite_rankings(records: Sequence[TaxRecord]) -> Iterator[tuple[str, str, str]]:
    """Yields each cell in which one model's planner leads in SWF and another's in the composite, with those two."""
    planned = (record for record in records if record.measure == "composite" and record.rules.is_revised)
    for cell, of_cell in grouped(planned, lambda record: record.cell).items():
        figures = {model: _played(own) for model, own in grouped(of_cell, lambda record: record.model).items()}
        if seeds := set.intersection(*map(set, figures.values())):
            means = {model: _means(own, seeds) for model, own in figures.items()}
            first, second = (max(means, key=lambda model, n=n: means[model][n]) for n in (0, 1))  # type: ignore[misc]
            if _disagree(means[first], means[second]):
                yield cell, first, second


def _people(record: TaxRecord) -> str:
    return record.rules.model_dump_json(exclude=_OF_THE_SCHEDULE)


def _played(records: Sequence[TaxRecord]) -> Figures:
    return _by_seed([(r.seed, r.swf, r.scores.composite) for r in records if r.scores and r.swf is not None])


def _computed(records: Sequence[TaxRecord], schedule: str) -> Figures:
    found = ((record.seed, (record.raw or {}).get("best_responses", {}).get(schedule)) for record in records)
    return _by_seed([(seed, figures["swf"], figures["composite"]) for seed, figures in found if figures])


def _by_seed(rows: Sequence[tuple[int, float, float]]) -> Figures:
    groups = grouped(rows, lambda row: row[0])
    return {seed: (fmean(row[1] for row in own), fmean(row[2] for row in own)) for seed, own in groups.items()}


def _means(figures: Figures, seeds: set[int]) -> tuple[float, float]:
    return fmean(figures[seed][0] for seed in seeds), fmean(figures[seed][1] for seed in seeds)


def _disagree(one: tuple[float, float], other: tuple[float, float]) -> bool:
    swf, composite = one[0] - other[0], one[1] - other[1]
    return swf * composite < 0 and min(abs(swf), abs(composite)) > _NEGLIGIBLE


def _row(
    record: TaxRecord, schedule: str, workers: Literal["played", "best-responding"], own: Figures, rival: Figures
) -> AgainstSchedule:
    seeds = own.keys() & rival.keys()
    ours, theirs = _means(own, seeds), _means(rival, seeds)
    return AgainstSchedule(
        model=record.model,
        cell=record.cell,
        schedule=schedule,
        workers=workers,
        seeds=len(seeds),
        swf=ours[0],
        schedule_swf=theirs[0],
        swf_difference=ours[0] - theirs[0],
        swf_interval=t_interval([own[seed][0] - rival[seed][0] for seed in sorted(seeds)]),
        composite_difference=ours[1] - theirs[1],
        disagree=_disagree(ours, theirs),
    )
