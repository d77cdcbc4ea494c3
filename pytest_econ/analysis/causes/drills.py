"""What went wrong in a drill: among all its answers, or among those that got worse since the baseline."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from llm_economist.core.results import commonest
from llm_economist.problems.results import OTHER, RIGHT, UNANSWERED, Situation
from llm_economist.text import counted, first_few
from pytest_econ.analysis.causes.answers import (
    because,
    given_text,
    lacks_given_answers,
    name_of,
    plural_of,
    unanswered_reasons,
    was_cut_off,
)
from pytest_econ.analysis.gate.paired import TOLERANCE_FLOOR
from pytest_econ.store.problems import ProblemRecord, of_problems
from pytest_econ.store.records import Record, grouped

LIKE_GUESSING = 0.15  # in lift
FEWEST_IN_A_PATTERN = 3
NEARLY_ALL = 0.9


class Answered(NamedTuple):
    """One situation of one record."""

    record: ProblemRecord
    number: int
    situation: Situation

    @property
    def mistake(self) -> str:
        return self.situation.mistake or ""

    @property
    def score_in_baseline(self) -> float:
        assert self.record.baseline
        score = self.record.baseline.situations[self.number]
        return self.situation.score if score is None else score

    @property
    def loss(self) -> float:
        return self.score_in_baseline - self.situation.score


def answers_in(records: Sequence[Record]) -> list[Answered]:
    return [Answered(record, *numbered) for record in of_problems(records) for numbered in enumerate(record.situations)]


def wrong_answers(records: Sequence[Record]) -> list[Answered]:
    """Those with the commonest mistake come first, and of those the worst."""
    wrong = [one for one in answers_in(records) if one.mistake]
    return _ranked(wrong, Counter(one.mistake for one in wrong))


def worsened_answers(records: Sequence[Record]) -> list[Answered]:
    """Returns those that went from right to wrong, by the growth of their mistake, or else those that lost score."""
    if newly_wrong := gone_wrong(records):
        return _ranked(newly_wrong, _growth(newly_wrong, records))
    return sorted((one for one in answers_in(records) if one.loss > TOLERANCE_FLOOR), key=lambda one: -one.loss)


def cause_in_drill(records: Sequence[Record]) -> str | None:
    everything = answers_in(records)
    clauses = _clauses_on(
        wrong_answers(records),
        pattern_among=lambda wrong: _pattern_among(wrong, everything, records),
        so_many=lambda count: f"{count} of {len(everything)} {plural_of(everything[0].situation)}",
    )
    return "; ".join(clauses) or None


def change_in_drill(records: Sequence[Record]) -> str | None:
    """Each of the records must have a baseline."""
    everything, worsened = answers_in(records), worsened_answers(records)
    if not worsened:
        return None
    share = f"{len(worsened)} of {len(everything)}"
    if not gone_wrong(records):
        worst = worsened[0]
        of_seed = f" of seed {worst.record.seed}" if worst.situation.id is None else ""
        noun = "answer" if worst.situation.moves is None else "match"
        lead = f"no {noun} went from right to wrong since the baseline, but {share} score lower"
        fall = f"{name_of(worst.number, worst.situation)}{of_seed} fell most"
        return f"{lead}; {fall}, from {worst.score_in_baseline:.2f} to {worst.situation.score:.2f}"

    lead = f"{share} {plural_of(worsened[0].situation)} went from right to wrong since the baseline"
    if newly_right := len(mended(records)):
        lead += f", and {newly_right} from wrong to right"
    clauses = _clauses_on(
        worsened,
        pattern_among=lambda wrong: _new_pattern_among(wrong, worsened, records),
        so_many=lambda count: _so_many(count, worsened),
    )
    return "; ".join([lead, *clauses])


def _clauses_on(
    ranked: Sequence[Answered], pattern_among: Callable[[Sequence[Answered]], str], so_many: Callable[[int], str]
) -> list[str]:
    """Returns clauses on the wrong answers and on the missing ones. The kind that ranks first is told first."""
    wrong = [one for one in ranked if one.mistake != UNANSWERED]
    unanswered = [one for one in ranked if one.mistake == UNANSWERED]
    clauses = [pattern_among(wrong), *_remarks_on(wrong)] if wrong else []
    if unanswered:
        place = 0 if ranked[0].mistake == UNANSWERED else len(clauses)
        clauses.insert(place, f"{so_many(len(unanswered))} {_got_no_answer(unanswered)}")
    return clauses


def _ranked(answers: Sequence[Answered], weights: Counter[str]) -> list[Answered]:
    reasons = Counter(map(_reason, answers))
    return sorted(
        answers, key=lambda one: (-weights[one.mistake], one.mistake, -reasons[_reason(one)], one.situation.score)
    )


def _reason(one: Answered) -> str | None:
    """Returns why it got no answer."""
    replies = one.situation.unusable_replies
    return commonest(replies) if replies and one.mistake == UNANSWERED else None


def gone_wrong(records: Sequence[Record]) -> list[Answered]:
    return [one for one in answers_in(records) if one.mistake and one.score_in_baseline >= RIGHT]


def mended(records: Sequence[Record]) -> list[Answered]:
    return [one for one in answers_in(records) if not one.mistake and one.score_in_baseline < RIGHT]


def _growth(gone_wrong: Sequence[Answered], records: Sequence[Record]) -> Counter[str]:
    """Counts how many of these answers each mistake accounts for.

    A noisy model makes its old mistakes in new places. So where the baseline counted its mistakes, none accounts for
    more answers than it has gained.
    """
    growth = Counter(one.mistake for one in gone_wrong)
    recorded = [record.baseline.play for record in records if record.baseline]
    if not all(recorded):
        return growth
    now = Counter(one.mistake for one in answers_in(records))
    for name, times in growth.items():
        before = sum(fmean((play.get("mistakes") or {}).get(name, 0) for play in repeats) for repeats in recorded)
        growth[name] = max(0, min(times, round(now[name] - before)))
    return growth


def _pattern_among(wrong: Sequence[Answered], everything: Sequence[Answered], records: Sequence[Record]) -> str:
    total, first = len(everything), wrong[0]
    of_all = f"of {total} {'answers' if first.situation.moves is None else 'matches'}"
    times = sum(one.mistake == first.mistake for one in wrong)
    answer, repeats = _commonest_answer(everything)
    always = f"; every answer is {answer}" if repeats == total >= FEWEST_IN_A_PATTERN else ""
    is_a_pattern = times == len(wrong) or (2 * times > len(wrong) and times >= FEWEST_IN_A_PATTERN)
    if first.mistake in first.record.mistakes and is_a_pattern:
        return f"{times} {of_all} {_is_or_are(times)} {_named(first)}{always}"
    text = f"{len(wrong)} {of_all} {_is_or_are(len(wrong))} wrong"
    if always:
        return text + always
    answer, repeats = _commonest_answer(wrong)
    if 3 * repeats > 2 * len(wrong) and repeats >= FEWEST_IN_A_PATTERN:
        return f"{text}, and {'all' if repeats == len(wrong) else repeats} of those are the same, {answer}"
    text += f": {listed}" if (listed := _named_mistakes(wrong)) else ", in no one pattern" if wrong[1:] else ""
    is_all_answered = all(one.mistake != UNANSWERED for one in everything)
    is_guessing = abs(fmean(record.lift or 0 for record in records)) < LIKE_GUESSING
    if is_all_answered and is_guessing and first.situation.moves is None:  # in a game, 0 is the best foolish player
        return f"{text}, and no better than guessing"
    return text


def _new_pattern_among(wrong: Sequence[Answered], worsened: Sequence[Answered], records: Sequence[Record]) -> str:
    first, growth = wrong[0], _growth(wrong, records)
    counts, is_named = Counter(one.mistake for one in wrong), first.mistake in first.record.mistakes
    what, so_many = "answer" if first.situation.moves is None else "result", _so_many(len(wrong), worsened)
    if is_named and (2 * growth[first.mistake] > growth.total() or len(counts) == 1):
        old = "" if growth[first.mistake] else ", which it did as often in the baseline"
        return f"{_so_many(counts[first.mistake], worsened)} got {_named(first, f'the {what} that')}{old}"
    if listed := _named_mistakes(wrong):
        return f"{so_many} got a wrong {what}: {listed}"
    answer, repeats = _commonest_answer(wrong)
    named = ", ".join(f"{times} {name}" for name, times in counts.items() if name != OTHER and growth[name])
    named = named and f" ({named})"
    if 2 * repeats > len(wrong) and repeats >= FEWEST_IN_A_PATTERN:
        return f"{_so_many(repeats, worsened)} got the same answer, {answer}{named}"
    pattern = "that fits no named mistake" if set(counts) == {OTHER} else f"in no {'one' if named else 'new'} pattern"
    return f"{so_many} got a wrong {what} {pattern}{named}"


def _named_mistakes(wrong: Sequence[Answered]) -> str | None:
    """Lists them, if nearly all of these answers have one."""
    named = grouped((one for one in wrong if one.mistake in one.record.mistakes), lambda one: one.mistake).values()
    if sum(map(len, named)) < NEARLY_ALL * len(wrong):
        return None
    return first_few([f"{len(own)} {_is_or_are(len(own))} {_named(own[0])}" for own in named])


def _remarks_on(wrong: Sequence[Answered]) -> Iterator[str]:
    if altered := [one for one in wrong if one.situation.given is not None]:
        example = given_text(altered[0].record, altered[0].situation)
        yield f"{counted(len(altered), 'wrong answer')} had to be rounded or moved into range, such as {example}"
    elif any(lacks_given_answers(one.record) for one in wrong):
        yield "some answers were out of range, and were scored as the nearest one that is allowed"
    if hurried := sum(was_cut_off(one.situation) for one in wrong):
        yield f"{counted(hurried, 'wrong answer')} came after a reply that was cut off"


def _got_no_answer(unanswered: Sequence[Answered]) -> str:
    reasons = Counter(filter(None, map(_reason, unanswered))) or unanswered_reasons([one.record for one in unanswered])
    return f"got no usable answer, {because(reasons)}" if reasons else "got no usable answer"


def _commonest_answer(answers: Sequence[Answered]) -> tuple[str, int]:
    """Only answers that are known to have been given count. A match has one only if all its moves were the same."""
    given = (one for one in answers if one.situation.answer is not None and not lacks_given_answers(one.record))
    steady = (one for one in given if all(move.answer == one.situation.answer for move in one.situation.moves or ()))
    return next(iter(Counter(given_text(one.record, one.situation) for one in steady).most_common(1)), ("", 0))


def _named(one: Answered, opening: str = "what") -> str:
    return f"{opening} {one.record.mistakes[one.mistake]} would give ({one.mistake})"


def _so_many(count: int, worsened: Sequence[Answered]) -> str:
    if len(worsened) == 1:
        return "that one"
    return f"all {count}" if count == len(worsened) else f"{count} of the {len(worsened)}"


def _is_or_are(count: int) -> str:
    return "is" if count == 1 else "are"
