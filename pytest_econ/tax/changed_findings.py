"""Which seats of an episode got worse since the baseline, and how.

One tier's choices move the other's results: the same hours reach less of a worker's goal under other rates. So a seat
is blamed only if it fell short of every repeat in the baseline, and its own choice is not the one that it made there.
"""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from llm_economist.core.questions import PLANNER
from llm_economist.tax.answers import Kind
from llm_economist.text import counted, rates_text
from pytest_econ.analysis.gate.paired import TOLERANCE_FLOOR
from pytest_econ.tax.findings import Finding, Tier, findings, how_it_planned, in_hours, in_replies, in_satisfaction
from pytest_econ.tax.records import TaxPlay, TaxRecord

SAME_HOURS = 0.01
MINOR = 0.25  # a drop that is less than this share of the largest is left out


class _Change(NamedTuple):
    drop: float
    """This is in the share of a goal. It is 0 where a choice changed, and is no worse for the seat that made it."""
    finding: Finding


def changed_findings(record: TaxRecord) -> list[Finding]:
    """It takes a record that scored lower than its baseline. The weightiest findings come first."""
    assert record.baseline
    if not (record.baseline.play and (play := record.play())):
        first, *rest = findings(record) or [Finding("no seat is far off")]
        unknown = "the baseline does not show which seats got worse"
        return [first._replace(sentence=f"{unknown}; in this run {first.sentence}"), *rest]
    now, *was = map(TaxPlay.model_validate, [play, *record.baseline.play])
    changes = [*_in_rates(record, now, was), *_in_hours(record, now, was), *_in_satisfaction(record, now, was)]
    changes.sort(key=lambda change: -change.drop)
    found = [*in_replies(record), *(change.finding for change in changes if change.drop >= MINOR * changes[0].drop)]
    return found or [Finding("no seat played worse than it did in some repeat of the baseline")]


def _in_rates(record: TaxRecord, now: TaxPlay, was: Sequence[TaxPlay]) -> Iterator[_Change]:
    if now.rates is None or not _rates_changed(now, was):
        return
    rates = f"ended at {rates_text(now.rates)}, and in the baseline at {rates_text(was[0].rates or ())}"
    if record.series and record.series.elections:
        yield _Change(0, Finding(f"the leaders {rates}", record.series.elections[-1].leader, Kind.RATES))
        return
    share, shares = now.planner_share or 0, [play.planner_share or 0 for play in was]
    if not _is_below(share, shares):
        yield _Change(0, Finding(f"the planner {rates}", PLANNER, Kind.RATES))
        return
    fall = _fall(record, "planner", f"it reached {fmean(shares):.0%} of its goal, and now {share:.0%}")
    how = how_it_planned(record) or f"ended at {rates_text(now.rates)}"
    sentence = f"the planner got worse since the baseline ({fall}): it {how}"
    sentence += f"; in the baseline it ended at {rates_text(was[0].rates or ())}"
    yield _Change(fmean(shares) - share, Finding(sentence, PLANNER, Kind.RATES))


def _in_hours(record: TaxRecord, now: TaxPlay, was: Sequence[TaxPlay]) -> Iterator[_Change]:
    if not (now.hours and now.shares):
        return
    hours, shares = (_by_worker([getattr(play, name) for play in was]) for name in ("hours", "shares"))
    workers = record.workers
    moved = [n for n, own in enumerate(hours) if all(abs(now.hours[n] - before) > SAME_HOURS for before in own)]
    # The same mean can hide hours that now swing, unless other rates or satisfaction explain the lower share.
    is_explained = _rates_changed(now, was) or _is_less_satisfied(now, was)
    worse = [n for n in (moved if is_explained else range(len(hours))) if _is_below(now.shares[n], shares[n])]
    if worse:
        before, after = fmean(fmean(shares[n]) for n in worse), fmean(now.shares[n] for n in worse)
        reached = f"{counted(len(worse), 'worker')} reached {before:.0%} of their goals, and now {after:.0%}"
        other_rates = ", under other rates" if _rates_changed(now, was) else ""
        lead = f"the workers got worse since the baseline ({_fall(record, 'workers', reached)}{other_rates})"
        furthest = min(worse, key=now.shares.__getitem__)
        how = next(in_hours(record, [workers[n] for n in worse]), None)
        finding = how._replace(sentence=f"{lead}; {how.sentence}") if how else Finding(lead, furthest, Kind.HOURS)
        yield _Change((before - after) * len(worse) / len(workers), finding)
    elif moved:
        most = max(moved, key=lambda n: abs((now.hours or [])[n] - fmean(hours[n])))
        sentence = f"{len(moved)} of {len(workers)} workers worked other hours than in the baseline: "
        sentence += f"worker {most} went from {fmean(hours[most]):.4g} to {now.hours[most]:.4g}"
        yield _Change(0, Finding(sentence, most, Kind.HOURS))


def _in_satisfaction(record: TaxRecord, now: TaxPlay, was: Sequence[TaxPlay]) -> Iterator[_Change]:
    if not _is_less_satisfied(now, was):
        return
    before, after = fmean(play.dissatisfied or 0 for play in was), now.dissatisfied or 0
    plain = Finding(f"workers counted as dissatisfied in {after:.1%} of the last year's steps")
    found = next(in_satisfaction(record), plain)
    sentence = f"{found.sentence}; in the baseline it was {before:.0%}"
    yield _Change((after - before) / 2, found._replace(sentence=sentence))


def _fall(record: TaxRecord, tier: Tier, otherwise: str) -> str:
    """A cell that scores each tier has its own figure for it."""
    if record.baseline and tier in record.parts and tier in record.baseline.parts:
        return f"from a score of {record.baseline.parts[tier]:.2f} to {record.parts[tier]:.2f}"
    return otherwise


def _by_worker(repeats: Sequence[Sequence[float] | None]) -> list[tuple[float, ...]]:
    return list(zip(*filter(None, repeats), strict=False))


def _rates_changed(now: TaxPlay, was: Sequence[TaxPlay]) -> bool:
    return any(now.rates != play.rates for play in was)


def _is_less_satisfied(now: TaxPlay, was: Sequence[TaxPlay]) -> bool:
    return (now.dissatisfied or 0) > max(play.dissatisfied or 0 for play in was) + TOLERANCE_FLOOR


def _is_below(share: float, recorded: Sequence[float]) -> bool:
    return share < min(recorded) - TOLERANCE_FLOOR
