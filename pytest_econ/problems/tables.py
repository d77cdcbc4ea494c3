"""The tables of one episode of a drill, a table of cases or a game."""

from collections.abc import Sequence

from llm_economist.problems.results import Situation
from llm_economist.text import amount_of, decimals_for, one_line
from pytest_econ.analysis.causes.answers import given_text, is_the_references, noun_of, plural_of, was_cut_off
from pytest_econ.analysis.causes.summary import telling_situations
from pytest_econ.reports.episodes import Room
from pytest_econ.reports.formats import NONE, Table, so_many
from pytest_econ.store.problems import ProblemRecord

MOST_MATCHES = 8


def situations(record: ProblemRecord, room: Room) -> Table | None:
    if not (shown := _most_telling(record, room.situations)):
        return None
    decimals = _decimals(shown)
    rows = [
        [
            *(str(number) if one.id is None else one_line(one.id, room.widest_answer), str(one.level)),
            *(one_line(text, room.widest_answer) for text in (given_text(record, one), one.written(one.best))),
            *_result(record, one, decimals),
        ]
        for number, one in shown
    ]
    first, left_out = shown[0][1], len(record.situations) - len(shown)
    header = [noun_of(first), "level", "answer", "best", "payoff", "best payoff", "score", "mistake"]
    table = Table(header, rows, so_many(left_out, f"more {plural_of(first)}"))
    if all(one.payoff is None for _, one in shown):
        table = table.without("payoff").without("best payoff")
    return table.without("level") if all(one.level is None for _, one in shown) else table


def matches(record: ProblemRecord, room: Room) -> dict[str, Table | None]:
    """Returns a table of the matches, and the one that says most move by move."""
    shown, everything = _most_telling(record, max(MOST_MATCHES, room.situations // 2)), record.situations
    header = ["match", "payoff", "the reference's", "score", "mistake"]
    decimals = _decimals(shown)
    rows = [[str(number), *_result(record, one, decimals)] for number, one in shown]
    tables: dict[str, Table | None] = {
        "Matches": Table(header, rows, so_many(len(everything) - len(shown), "more matches"))
    }
    worst_first = telling_situations(record) or sorted(shown, key=lambda pair: pair[1].score)
    for number, match in worst_first[: room.matches_by_move]:
        tables[f"Moves of match {number}"] = moves_of(number, match, room)
    return tables


def moves_of(number: int, match: Situation, room: Room) -> Table:
    """Of too many, those are shown that differ from the reference's first."""
    moves = match.moves or []
    kept = sorted(sorted(range(len(moves)), key=lambda place: is_the_references(moves[place]))[: room.situations])
    rows = [
        [str(m.step), m.seat, *(one_line(match.written(answer), room.widest_answer) for answer in (m.answer, m.best))]
        for m in map(moves.__getitem__, kept)
    ]
    has_seats = len({move.seat for move in moves}) > 1
    header = [f"move of match {number}", "seat", "answer", "the reference's"]
    table = Table(header, rows, so_many(len(moves) - len(kept), "more moves"), naming=1 + has_seats)
    return table if has_seats else table.without("seat")


def _most_telling(record: ProblemRecord, most: int) -> Sequence[tuple[int, Situation]]:
    """If some are left out, the rest stay in order of what they tell, or right answers would bury the wrong ones."""
    telling = {number: place for place, (number, _) in enumerate(telling_situations(record))}
    ranked = sorted(enumerate(record.situations), key=lambda pair: telling.get(pair[0], len(telling)))
    return ranked[:most] if len(ranked) > most else sorted(ranked, key=lambda pair: pair[0])


def _decimals(shown: Sequence[tuple[int, Situation]]) -> int:
    """All payoffs of a table get the same, which the largest decides."""
    return decimals_for(max((abs(p or 0) for _, one in shown for p in (one.payoff, one.reference_payoff)), default=0))


def _result(record: ProblemRecord, one: Situation, decimals: int) -> list[str]:
    payoffs = [NONE if p is None else amount_of(p, record.unit, decimals) for p in (one.payoff, one.reference_payoff)]
    mistake = "cut off" if one.answer is None and was_cut_off(one) else one.mistake or ""
    return [*payoffs, f"{one.score:z.2f}", mistake]
