"""How an answer is written, and why a reply held none. An answer that was not given is never shown as if it were."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from llm_economist.core.results import commonest
from llm_economist.core.unusable import TRUNCATED
from llm_economist.problems.results import Move, Situation
from llm_economist.text import amount_of
from pytest_econ.store.problems import ProblemRecord
from pytest_econ.store.records import Record

CUT_OFF_ADVICE = "raise --econ-max-tokens, and --econ-timeout with it"

_UNUSABLE = {
    TRUNCATED: "was cut off",
    "refused": "was a refusal, or was filtered",
    "empty": "was empty",
    "too long": "was far too long",
    "no answer": "had no JSON object with the key that was asked for",
    "ambiguous": "could be read in two ways",
    "malformed": "was not valid JSON",
    "invalid value": "had a value that is not allowed",
    "tool call": "called a tool and gave no answer",
}


def number_text(number: float) -> str:
    return f"{number:z.15g}" if float(number).is_integer() else f"{number:.8g}"


def noun_of(situation: Situation) -> str:
    return "match" if situation.moves is not None else "situation" if situation.id is None else "case"


def plural_of(situation: Situation) -> str:
    return "matches" if situation.moves is not None else f"{noun_of(situation)}s"


def name_of(number: int, situation: Situation) -> str:
    return f"{noun_of(situation)} {number if situation.id is None else situation.id}"


class Asked(NamedTuple):
    place: str
    prompt: str
    outcome: str


def telling_question(record: ProblemRecord, number: int, situation: Situation) -> Asked:
    name, written = name_of(number, situation), situation.written
    if not situation.moves:
        outcome = f"answered: {given_text(record, situation)}; best: {written(situation.best)}"
        return Asked(f"{name}, the worst", situation.prompt, outcome)
    move = telling_move(situation.moves)
    outcome = f"answered: {written(move.answer)}; the reference: {written(move.best)}"
    return Asked(f"{name}, the worst, at move {move.step}", move.prompt, outcome)


def telling_move(moves: Sequence[Move]) -> Move:
    """This is the move that got no answer, or else the first that differs from the reference's."""
    return min(moves, key=lambda move: (move.answer is not None, is_the_references(move)))


def is_the_references(move: Move) -> bool:
    """A field of text that the reference leaves empty does not count."""
    if isinstance(move.answer, dict) and isinstance(move.best, dict):
        return all(move.answer.get(key) == value for key, value in move.best.items() if value != "")
    return move.answer == move.best


def given_text(record: ProblemRecord, situation: Situation) -> str:
    """Returns what the reply said, and what that was scored as if the two differ."""
    if situation.answer is None:
        return "no usable answer"
    scored_as = situation.written(situation.answer)
    if situation.given is not None:
        return f"{situation.written(situation.given)} (scored as {scored_as})"
    return f"(scored as {scored_as})" if lacks_given_answers(record) else scored_as


def lacks_given_answers(record: ProblemRecord) -> bool:
    """Whether some answers that were out of range are kept only as they were scored, as the moves of a game are."""
    out_of_range = record.decisions.out_of_range
    return out_of_range > 0 and out_of_range > sum(one.given is not None for one in record.situations)


def outcome_text(record: ProblemRecord, situation: Situation) -> str:
    best = f"the best is {situation.written(situation.best)}"
    if situation.moves is not None:
        own, reference = (amount_of(p or 0, record.unit) for p in (situation.payoff, situation.reference_payoff))
        result = "a move got no usable answer" if situation.answer is None else f"its payoff was {own}"
        return f"{result}, and the reference's payoff was {reference}"
    if situation.answer is None:
        reason = (
            f" (the reply {_UNUSABLE[commonest(situation.unusable_replies)]})" if situation.unusable_replies else ""
        )
        return f"it gave no usable answer{reason}, and {best}"
    if situation.given is None and lacks_given_answers(record):
        return f"its answer was scored as {situation.written(situation.answer)}, and {best}"
    after = " after a reply that was cut off" if was_cut_off(situation) else ""
    return f"it answered {given_text(record, situation)}{after}, and {best}"


def was_cut_off(situation: Situation) -> bool:
    """Whether any reply to it was. A later reply was then asked to be brief."""
    return TRUNCATED in situation.unusable_replies


def unanswered_reasons(records: Sequence[Record]) -> Counter[str]:
    """Counts why decisions went unanswered. For a record that gives no such reason, it counts the unusable replies."""
    decisions = (record.decisions for record in records)
    return sum((Counter(own.unanswered_reasons or own.unusable_replies) for own in decisions), Counter[str]())


def because(reasons: Counter[str]) -> str:
    (reason, _), *others = reasons.most_common()
    advice = f" ({CUT_OFF_ADVICE})" if reason == TRUNCATED else ""
    return f"{'most often ' if others else ''}because the reply {_UNUSABLE[reason]}{advice}"
