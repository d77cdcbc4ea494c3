"""What went wrong in an episode that is played step by step, in sentences that say only what its record shows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from llm_economist.core.questions import PLANNER
from llm_economist.core.results import Counts
from llm_economist.tax.answers import Kind, hours_are_near
from llm_economist.tax.results import Revision, Seat
from llm_economist.text import counted, rates_text
from pytest_econ.analysis.causes.answers import because, number_text, unanswered_reasons
from pytest_econ.tax.records import TaxRecord

NEAR_ITS_GOAL = 0.95
FAR_FROM_ITS_GOAL = 0.5
UNSETTLED_HOURS = 30

Tier = Literal["planner", "workers"]
"""A cell that scores each tier has parts with these names."""
TIERS: tuple[Tier, ...] = ("planner", "workers")


class Finding(NamedTuple):
    sentence: str
    seat: int | None = None
    """This seat's last answer of that `kind` shows it best."""
    kind: Kind | None = None


def findings(record: TaxRecord) -> list[Finding]:
    """The weightiest come first. An episode that was played as the oracle plays has none."""
    workers = record.workers
    by_tier: dict[Tier, list[Finding]] = {
        "workers": [*in_hours(record, workers), *in_satisfaction(record)],
        "planner": [*in_planning(record), *in_elections(record)],
    }
    if not (short := _short_tiers(record)):
        return [*in_replies(record), *by_tier["workers"], *by_tier["planner"]]
    who = "both the planner and the workers" if len(short) > 1 else f"the {short[0]}"
    parts = ", ".join(f"{tier} {record.parts[tier]:.2f}" for tier in TIERS)
    first, *rest = [*in_replies(record), *(found for tier in short for found in by_tier[tier][:1])] or [Finding("")]
    lead = f"{who} fell short ({parts})"
    return [first._replace(sentence=f"{lead}; {first.sentence}" if first.sentence else lead), *rest]


def _short_tiers(record: TaxRecord) -> list[Tier]:
    """Where the score is the lower of two parts, this returns that tier, and the other one too if it did badly."""
    if not record.parts.keys() >= set(TIERS):
        return []
    lower, higher = sorted(TIERS, key=record.parts.__getitem__)
    if record.parts[lower] >= NEAR_ITS_GOAL:
        return []
    return [lower, higher] if record.parts[higher] < FAR_FROM_ITS_GOAL else [lower]


def choice_text(choice: float | Sequence[float]) -> str:
    """Writes a seat's hours, or its rates."""
    return rates_text(choice) if isinstance(choice, Sequence) else f"{round(choice, 2):g}"


def is_off(seat: Seat) -> bool:
    """Whether its last year was not spent at its best choice."""
    if isinstance(seat.best, list) or seat.hours_range is None:
        return seat.share < NEAR_ITS_GOAL
    return not all(hours_are_near(hours, seat.best) for hours in seat.hours_range)


def in_replies(record: TaxRecord) -> Iterator[Finding]:
    if kinds := _mostly_unanswered(record):
        counts = " and ".join(f"{own.unanswered} of {own.total} questions on {kind}" for kind, own in kinds.items())
        yield Finding(f"{counts} got no usable answer, {because(unanswered_reasons([record]))}")


def _mostly_unanswered(record: TaxRecord) -> dict[str, Counts]:
    """Returns the kinds of decision that are over the limit, and not mainly for answers beyond their range."""
    over_the_limit = record.decisions.too_often_unanswered().items()
    return {kind: counts for kind, counts in over_the_limit if counts.unanswered >= counts.out_of_range}


def in_hours(record: TaxRecord, among: Sequence[Seat]) -> Iterator[Finding]:
    """Hours that a worker only kept, for want of a usable answer, are no choice of its own."""
    off = sorted(filter(is_off, among), key=lambda seat: seat.share)
    silent = [seat for seat in off if _lacked_an_answer(record, seat)]
    found = [_in_chosen_hours(record, chose)] if (chose := [seat for seat in off if seat not in silent]) else []
    if silent and Kind.HOURS not in _mostly_unanswered(record):
        sentence = f"{len(silent)} of {len(record.workers)} workers gave replies that could not be used, "
        sentence += "and a worker with no usable answer keeps its earlier hours"
        found.insert(0 if len(silent) > len(chose) else 1, Finding(sentence))
    yield from found


def _lacked_an_answer(record: TaxRecord, worker: Seat) -> bool:
    if worker.unanswered is None:  # an older record, which shows only whether it may have
        return bool(worker.unusable_replies and _counts(record, Kind.HOURS).unanswered)
    return worker.unanswered > 0


def _in_chosen_hours(record: TaxRecord, off: Sequence[Seat]) -> Finding:
    workers, worst, counts = record.workers, off[0], _counts(record, Kind.HOURS)
    mistakes = Counter(name for seat in off for name in seat.mistakes)
    times = max(mistakes.values(), default=0)
    spans = [span for seat in off if (span := seat.hours_range) and span[1] - span[0] > UNSETTLED_HOURS]
    is_one_choice = {seat.hours_range for seat in workers} == {(worst.choice, worst.choice)}
    if len(workers) > 1 and is_one_choice and not any(seat.explored for seat in workers):
        verb = "worked" if counts.unanswered or counts.out_of_range else "answered"
        sentence = f"every worker {verb} {choice_text(worst.choice)} hours, whatever its best, and none explored"
    elif 2 * times > len(off) and (times > 1 or len(off) == 1):
        worst = next(seat for seat in off if any(mistakes[name] == times for name in seat.mistakes))
        alike = [name for name in record.mistakes if mistakes[name] == times and name in worst.mistakes]
        doing = " or ".join(record.mistakes[name] for name in alike)
        sentence = f"{times} of {len(workers)} workers worked the hours that {doing} would give ({', '.join(alike)})"
    elif 2 * len(spans) > len(off):
        low, high = min(span[0] for span in spans), max(span[1] for span in spans)
        how = f"in the last year their hours ran from {low:g} to {high:g}"
        return Finding(f"{len(spans)} of {len(workers)} workers never settled: {how}", int(worst.seat), Kind.HOURS)
    else:
        sides = set(map(_side_of_best, off))
        sentence = (
            f"{len(off)} of {len(workers)} workers {sides.pop() if len(sides) == 1 else 'missed their best hours'}"
        )
        if unmoved := sum(seat.responded is False for seat in off):
            sentence += f", and {unmoved} did not respond when the rates changed"
    given = "" if worst.given is None else f"answered {number_text(worst.given)}, which is out of range, and "
    example = f"{given}worked {choice_text(worst.choice)} where its best was {choice_text(worst.best)}"
    return Finding(f"{sentence}: worker {worst.seat} {example}", int(worst.seat), Kind.HOURS)


def _side_of_best(worker: Seat) -> str:
    assert not isinstance(worker.choice, list) and not isinstance(worker.best, list)
    if hours_are_near(worker.choice, worker.best):
        return "missed their best hours"
    return f"worked {'more' if worker.choice > worker.best else 'fewer'} hours than their best"


def in_satisfaction(record: TaxRecord) -> Iterator[Finding]:
    workers, counts = record.workers, _counts(record, Kind.SATISFACTION)
    if not workers or (share := fmean(seat.dissatisfied for seat in workers)) <= 1 - NEAR_ITS_GOAL:
        return
    verb = "counted as" if counts.unanswered else "were"
    sentence = f"workers {verb} dissatisfied in {share:.0%} of the last year's steps, which halves their utility"
    if counts.unanswered:
        sentence += " (with no usable answer, a worker counts as it last did, and at first as dissatisfied)"
    yield Finding(sentence, int(max(workers, key=lambda seat: seat.dissatisfied).seat), Kind.SATISFACTION)


def in_planning(record: TaxRecord) -> Iterator[Finding]:
    if how := how_it_planned(record):
        yield Finding(f"the planner {how}", PLANNER, Kind.RATES)


def how_it_planned(record: TaxRecord) -> str | None:
    """Returns what the planner did, to follow its name, if it fell short."""
    planner = next((seat for seat in record.seats or () if seat.seat == "planner"), None)
    if not (planner and is_off(planner)):
        return None
    habit = _habit(record, planner, record.series.revisions if record.series else [])
    ending = f"ended at {choice_text(planner.choice)} where the best rates were {choice_text(planner.best)}"
    if _had_nothing_to_learn_from(record, planner):
        ending += " (no worker's hours followed the rates, so it could not learn how they would respond)"
    return f"{habit}, and {ending}" if habit else ending


def _had_nothing_to_learn_from(record: TaxRecord, planner: Seat) -> bool:
    """A planner that is scored apart from its workers still has only their hours to go by."""
    is_scored_apart = record.parts.keys() >= set(TIERS)
    return is_scored_apart and planner.explored and not any(seat.explored for seat in record.workers)


def _habit(record: TaxRecord, planner: Seat, revisions: Sequence[Revision]) -> str | None:
    changes, asked_for = [revision.deltas for revision in revisions], {revision.given for revision in revisions}
    if unanswered := sum(not revision.answered for revision in revisions):
        return f"gave no usable answer at {unanswered} of {counted(len(revisions), 'revision')}"
    if len(asked_for) == 1 and (given := asked_for.pop()):
        return f"asked at every revision for [{', '.join(map(number_text, given))}], which counts as {list(changes[0])}"
    if changes and not any(map(any, changes)):
        return "never changed the rates"
    if len(changes) > 2 and len(set(changes)) == 1:
        altered = " once its answers were moved into range" if _counts(record, Kind.RATES).out_of_range else ""
        return f"made the same change, {list(changes[0])}, at every revision{altered}"
    if len(changes) > 2 and all(len(set(deltas)) == 1 for deltas in changes) and planner.mistakes:
        return f"was {record.mistakes[planner.mistakes[0]]} ({planner.mistakes[0]})"
    if len(changes) > 4 and len(set(changes)) > 0.8 * len(changes):
        return "wandered, with a different change at almost every revision"
    return None


def in_elections(record: TaxRecord) -> Iterator[Finding]:
    series, oracle = record.series, record.oracle_series
    if not (series and oracle and series.elections):
        return
    if series.rates[-1] != oracle.rates[-1] and (record.lift or 0) < NEAR_ITS_GOAL:
        ending = f"ended at {rates_text(series.rates[-1])}, and the oracle at {rates_text(oracle.rates[-1])}"
        yield Finding(f"the leaders {ending}", series.elections[-1].leader, Kind.RATES)


def _counts(record: TaxRecord, kind: Kind) -> Counts:
    return record.decisions.by_kind.get(kind, Counts())
