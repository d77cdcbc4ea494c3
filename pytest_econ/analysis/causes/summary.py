"""Why a model scored as it did, and why it scored lower than in its baseline. The two are often not the same."""

from collections import Counter
from collections.abc import Sequence

from llm_economist.problems.results import OTHER, UNANSWERED, Situation
from pytest_econ.analysis.causes.drills import Answered, worsened_answers, wrong_answers
from pytest_econ.analysis.gate.paired import TOLERANCE_FLOOR
from pytest_econ.store.records import OwnRecord, Record, at_most, grouped

NEARLY_PERFECT = 0.9  # in lift


def cause_of(records: Sequence[Record]) -> str | None:
    """Says why one model scored as it did in one cell. The records must have scores."""
    return records[0].view.cause(records)


def change_in(records: Sequence[Record]) -> str | None:
    """Says what got worse in those records since the baseline, if any of them scored lower."""
    example = most_changed(records)
    return example.view.change(records, example) if example else None


def causes_in_episode(record: Record) -> list[str]:
    """Says what changed in a scored record, and what else is wrong if that matters or is all there is."""
    change, cause = change_in([record]), cause_of([record])
    if not change:
        was_there = "it scored no lower than in the baseline; " if record.baseline else ""
        return [f"{was_there}{cause}"] if cause else []
    has_failed_anyway = record.met_thresholds is False and not record.decisions.too_often_unanswered()
    return [change, f"in all, {cause}"] if cause and cause not in change and has_failed_anyway else [change]


def worst_of(records: Sequence[OwnRecord]) -> OwnRecord:
    """Returns the record that best shows `cause_of(records)`."""
    showing = _with_same_mistake(records, wrong_answers(records))
    return min(records, key=lambda r: (r.outcome != "failed", r.place not in showing, r.lift or 0))


def most_changed(records: Sequence[Record]) -> Record | None:
    """Returns the record that best shows `change_in(records)`: the middle repeat of the seed that fell most."""
    paired = [record for record in records if record.baseline]
    showing = _with_same_mistake(paired, worsened_answers(paired))
    seeds = grouped(sorted(paired, key=_drop, reverse=True), lambda record: record.seed).values()
    middles = [repeats[(len(repeats) - 1) // 2].place for repeats in seeds]
    fallen = filter(has_fallen, paired)
    return min(fallen, key=lambda r: (r.place not in showing, r.place not in middles, -_drop(r)), default=None)


def commonest_mistake(records: Sequence[Record]) -> str | None:
    """Returns the named mistake that most failed episodes are put down to, or with none, most weak ones.

    Each episode has one vote, or a drill's many answers would hide what goes wrong in the other cells.
    """
    weak = [record for record in records if record.lift is not None and record.lift < NEARLY_PERFECT]
    votes = Counter[str]()
    for record in [record for record in records if record.outcome == "failed"] or weak:
        votes.update([one.mistake for one in wrong_answers([record])[:1]] or record.view.mistakes(record))
    name = max(sorted(votes), key=votes.__getitem__, default=None)
    return None if name in (OTHER, UNANSWERED) else name


def has_fallen(record: Record) -> bool:
    return _drop(record) > TOLERANCE_FLOOR


def telling_answers(record: Record) -> list[Answered]:
    """Returns those that got worse if the score fell, and else the wrong ones. The most telling comes first."""
    return worsened_answers([record]) if has_fallen(record) else wrong_answers([record])


def telling_situations(record: Record) -> list[tuple[int, Situation]]:
    return [(one.number, one.situation) for one in telling_answers(record)]


def _drop(record: Record) -> float:
    if record.baseline is None or record.score is None:
        return 0
    return record.baseline.score - at_most(record.score, record.ceiling)


def _with_same_mistake(records: Sequence[Record], ranked: Sequence[Answered]) -> set[tuple[str, str, int, int]]:
    """Returns the places of the records whose own most telling situation has the mistake of the first of these."""
    firsts = {record.place: own[0] for record in records if (own := telling_answers(record))}
    return {place for place, first in firsts.items() if ranked and first.mistake == ranked[0].mistake}
