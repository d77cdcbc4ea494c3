"""Picks, from an episode just played, the few exchanges that say most about how it went."""

from collections.abc import Iterator

from llm_economist.core.questions import PLANNER
from llm_economist.core.results import commonest
from llm_economist.players.receipt import Exchange, Receipt
from llm_economist.text import shortened
from pytest_econ.analysis.causes.answers import outcome_text, telling_move, unanswered_reasons
from pytest_econ.analysis.causes.summary import telling_situations
from pytest_econ.store.problems import ProblemRecord
from pytest_econ.store.records import Exhibit, Record

MOST_EXHIBITS = 3
PROMPT_CHARS, REPLY_CHARS = 3_000, 1_500

Explained = tuple[str, Exchange]


def exhibits_of(record: Record, receipt: Receipt) -> list[Exhibit]:
    """The first shows the cause. If the score fell below the baseline's, they show what got worse."""
    return [_exhibit(*pair) for pair in record.view.exhibits(record, receipt)[:MOST_EXHIBITS]]


def of_situations(record: ProblemRecord, receipt: Receipt) -> Iterator[Explained]:
    usable = {_situation_of(exchange): exchange for exchange in receipt.last_usable.values()}
    unusable = {(_situation_of(e), e.unusable): e for e in receipt.first_unusable.values()}
    for number, situation in telling_situations(record):
        exchange = None if situation.answer is None else usable.get(number)
        if exchange and situation.moves:
            move = telling_move(situation.moves)
            exchange = receipt.last_usable[number, move.step, move.seat]
        if not exchange and situation.unusable_replies:
            exchange = unusable.get((number, commonest(situation.unusable_replies)))
        if exchange:
            within = "" if situation.moves is None else f"in match {number}, "
            yield within + outcome_text(record, situation), exchange


def _situation_of(exchange: Exchange) -> int:
    question = exchange.call.question
    return question.match if question.seat_name else question.step


def commonest_unusable(record: Record, receipt: Receipt) -> list[Explained]:
    """The list is empty if every reply could be used."""
    reasons, failing_kinds = unanswered_reasons([record]), record.decisions.too_often_unanswered()
    exchange = max(
        receipt.first_unusable.values(),
        key=lambda exchange: (reasons[exchange.unusable or ""], exchange.call.question.kind in failing_kinds),
        default=None,
    )
    return [(f"an unusable reply of the commonest kind ({exchange.unusable})", exchange)] if exchange else []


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
        trace=_storable("\n".join(completion.trace)),
        requests=completion.usage.requests or 0,
    )


def _storable(text: str) -> str:
    """A reply can hold half of a surrogate pair, which UTF-8 cannot."""
    return shortened(text, REPLY_CHARS).encode(errors="backslashreplace").decode()
