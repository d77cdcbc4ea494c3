"""The tables of one episode of the tax game."""

import operator
from collections.abc import Iterator, Sequence
from statistics import median

from llm_economist.tax.answers import Kind
from llm_economist.tax.economy.scores import FULL_REGRET
from llm_economist.tax.results import Election, Revision, Seat, Series
from llm_economist.text import counted, first_few, rates_text
from pytest_econ.reports.formats import NONE, Table, number, so_many
from pytest_econ.tax.findings import choice_text
from pytest_econ.tax.records import TaxRecord

MOST_CANDIDATES, MOST_VOTERS = 8, 10
ABOUT_SEATS = (
    "In a table of seats, “last year” is a worker's mean hours or the planner's rates, "
    "and “best” would have served that seat best. "
    "“Share of goal” is how much of its best it reached. “Explored” means that it tried more than one choice, and "
    "“responded” that its hours followed the last change of rates. “Unusable” counts its unreadable replies."
)
_YES_OR_NO = {True: "yes", False: "no", None: NONE}


def remarks(record: TaxRecord) -> Iterator[str]:
    workers, raw = record.workers, record.raw or {}
    if len(workers) > 1:
        shares = sorted(share for seat in workers if (share := _share_of_goal(record, seat)) is not None)
        hours = sorted(seat.choice for seat in workers if isinstance(seat.choice, float))
        how = "worked"
        if shares:
            how = f"reached {shares[0]:.0%} to {shares[-1]:.0%} of their goals (median {median(shares):.0%}), at"
        explored = sum(seat.explored for seat in workers)
        yield f"{len(workers)} workers {how} {hours[0]:.1f} to {hours[-1]:.1f} hours; {explored} explored."
    if workers and record.rules.scenario.scores_regret:
        yield f"A worker's score for a step is 1 at its best, and 0 once it gives up {FULL_REGRET:.0%} of its goal."
    if "brackets" in raw:
        floors = ", ".join(f"${floor:,.0f}" for floor in raw["brackets"])
        goal = sum(map(operator.mul, raw["weights"], raw["last_step"]["utility"]))
        yield f"This seed's brackets start at {floors}. The planner's goal, weighted utility, ended at {goal:,.0f}."


def _share_of_goal(record: TaxRecord, seat: Seat) -> float | None:
    """A run from before 0.4.0 kept only the score of a worker that was scored for regret."""
    return seat.reached if record.rules.scenario.scores_regret and seat.seat != "planner" else seat.share


def seats(record: TaxRecord, most: int) -> Table:
    """Of too many, it shows the planner and the workers that are furthest from their goals."""
    everyone = record.seats or []
    shown = everyone if len(everyone) <= most else sorted(everyone, key=lambda s: (s.seat != "planner", s.share))[:most]
    is_team = len({seat.model for seat in everyone}) > 1
    header = ["seat", "model", "last year", "best", "share of goal", "score", "explored", "responded", "unusable"]
    rows = [
        [
            str(seat.seat) if seat.seat == "planner" else f"worker {seat.seat}",
            *(seat.model or NONE, _choice(seat), choice_text(seat.best), number(_share_of_goal(record, seat), ".0%")),
            number(record.parts.get("planner") if seat.seat == "planner" else seat.share),
            *(_YES_OR_NO[seat.explored], _YES_OR_NO[seat.responded], str(seat.unusable_replies)),
        ]
        for seat in shown
    ]
    table = Table(header, rows, so_many(len(everyone) - len(shown), "seats that did better"))
    if not record.rules.scenario.scores_regret:
        table = table.without("score")
    return table if is_team else table.without("model")


def _choice(seat: Seat) -> str:
    low, high = seat.hours_range or (0, 0)
    text = choice_text(seat.choice) + (f" ({low:g} to {high:g})" if low != high else "")
    if seat.given is not None:
        text += f", after answering {seat.given:g}"
    return f"{text}, kept without an answer in {counted(seat.unanswered, 'step')}" if seat.unanswered else text


def revisions(record: TaxRecord, most: int) -> Table | None:
    """Of too many, it shows the latest that changed the rates, and then the latest of the others."""
    series, oracle = record.series, record.oracle_series
    if not (series and oracle):
        return None
    ranked = sorted(series.revisions, key=lambda one: (_changed_rates(series, one), not one.answered, one.step))
    rows = [
        [
            str(revision.step),
            " ".join(f"{delta:+}" for delta in revision.deltas) if revision.answered else "no usable answer",
            *(rates_text(source.rates[revision.step]) for source in (series, oracle)),
        ]
        for revision in sorted(ranked[-most:], key=lambda one: one.step)
    ]
    changes = sum(_changed_rates(series, revision) for revision in ranked[:-most])
    others = f"other revisions ({changes or 'none'} changed the rates)"
    header = ["revision at step", "asked for", "rates after it", "the oracle's"]
    return Table(header, rows, so_many(len(ranked) - most, others))


def _changed_rates(series: Series, revision: Revision) -> bool:
    return series.rates[revision.step] != series.rates[revision.step - 1]


def _outcome(series: Series, revision: Revision) -> str:
    """The rates stop at their limits, and a seat with no usable answer repeats its last change."""
    rates = rates_text(series.rates[revision.step])
    outcome = f"the rates {'went to' if _changed_rates(series, revision) else 'stayed at'} {rates}"
    return f"{f'asked for {list(revision.deltas)}' if revision.answered else 'gave no usable answer'}; {outcome}"


def elections(record: TaxRecord, most: int) -> Table | None:
    """It has a row for each candidate in the last few. The winner comes first, so that it is never left out."""
    if not (series := record.series):
        return None
    changes = {revision.step: _outcome(series, revision) for revision in series.revisions}
    rows = [
        [str(held.step), *row] for held in series.elections[-most:] for row in _candidates(held, changes.get(held.step))
    ]
    header = ["election at step", "candidate", "platform", "votes", "voters", "result"]
    table = Table(header, rows, so_many(len(series.elections) - most, "earlier elections"), naming=2)
    return table if record.rules.platforms else table.without("platform")


def _candidates(election: Election, change: str | None) -> Iterator[list[str]]:
    votes, leader = election.votes, election.leader
    ranked = sorted({*election.platforms, *votes, leader}, key=lambda seat: (seat != leader, -votes.get(seat, 0), seat))
    tied = [seat for seat in votes if votes[seat] == votes.get(leader)]
    won = "won a tie by lot" if len(tied) > 1 else "won" if votes else "stays leader, since no vote counted"
    for seat in ranked[:MOST_CANDIDATES]:
        voters = [voter for voter, candidate in election.ballots.items() if candidate == seat]
        result = "lost a tie by lot" if seat in tied else "lost"
        if seat == leader:
            result = f"{won}, and {change}" if change else won
        platform = str(list(election.platforms[seat])) if seat in election.platforms else NONE
        yield [f"worker {seat}", platform, str(votes.get(seat, 0)), _numbers(voters) or NONE, result]
    if rest := ranked[MOST_CANDIDATES:]:
        yield [f"{len(rest)} more", NONE, str(sum(votes.get(seat, 0) for seat in rest)), NONE, "lost"]
    remarks = {
        "declined to stand": election.declined,
        "platform could not be read": election.unanswered.get(Kind.PLATFORM),
        "vote could not be read": election.unanswered.get(Kind.VOTE),
    }
    for remark, seats in remarks.items():
        if seats:
            yield [f"worker{'s' if len(seats) > 1 else ''} {_numbers(seats)}", NONE, NONE, NONE, remark]


def _numbers(seats: Sequence[int]) -> str:
    return first_few(list(map(str, seats)), MOST_VOTERS)
