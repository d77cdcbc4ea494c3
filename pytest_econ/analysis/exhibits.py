"""Picks, from an episode just played, the few exchanges that say most about how it went."""

from collections.abc import Iterator

from llm_economist.game.questions import PLANNER, Kind
from llm_economist.players.receipt import Exchange, Receipt
from llm_economist.text import shortened
from pytest_econ.analysis.causes import answer_text, findings, worst_situations
from pytest_econ.store.records import Exhibit, Record

MOST_EXHIBITS = 3
PROMPT_CHARS, REPLY_CHARS = 3_000, 1_500


def exhibits_of(record: Record, receipt: Receipt) -> list[Exhibit]:
    found = list(_about_play(record, receipt))
    if unusable := receipt.first_unusable:
        is_the_cause = bool(record.decisions.too_often_unanswered())
        found.insert(0 if is_the_cause else 1, (f"the first unusable reply ({unusable.unusable})", unusable))
    return [_exhibit(*pair) for pair in found[:MOST_EXHIBITS]]


def _about_play(record: Record, receipt: Receipt) -> Iterator[tuple[str, Exchange]]:
    by_step = {exchange.call.question.step: exchange for exchange in receipt.last_usable.values()}
    for number, situation in worst_situations(record):
        if number in by_step:
            yield (
                f"it answered {answer_text(situation.answer)}, and the best is {answer_text(situation.best)}",
                by_step[number],
            )
    shown = [(f"the last {f.kind} answer of the seat that shows it best", f.seat, f.kind) for f in findings(record)]
    if record.seats and not any(kind for _, _, kind in shown):
        seat = min(record.seats, key=lambda seat: seat.share).seat
        place = (PLANNER, Kind.RATES) if seat == "planner" else (seat, Kind.HOURS)
        shown.append(("the last choice of the seat that was furthest from its goal", *place))
    for why, whose, kind in shown:
        if whose is not None and kind and (exchange := receipt.last_usable.get(((whose, 0), kind))):
            yield why, exchange


def _exhibit(why: str, exchange: Exchange) -> Exhibit:
    call, completion, _ = exchange
    return Exhibit(
        why=why,
        step=call.question.step,
        seat="planner" if call.seat == PLANNER else call.seat,
        kind=call.question.kind,
        prompt=shortened(call.prompt, PROMPT_CHARS),
        reply=_storable(completion.text),
        reasoning=_storable(completion.reasoning),
    )


def _storable(text: str) -> str:
    """A reply can hold half of a surrogate pair, which UTF-8 cannot."""
    return shortened(text, REPLY_CHARS).encode(errors="backslashreplace").decode()
