"""What `explain` and the page say about one episode, as plain tables and notes. A table that would be empty is None."""

from statistics import median

from llm_economist.game.results import Election, Seat
from llm_economist.text import counted, rates_text
from pytest_econ.analysis.causes import answer_text
from pytest_econ.reports.formats import NONE, Table, number
from pytest_econ.store.records import Record

MOST_CANDIDATES = 3
_YES_OR_NO = {True: "yes", False: "no", None: NONE}


def standing(record: Record) -> str:
    return f"{record.measure} {number(record.score, '.3f')}, lift {number(record.lift)}"


def remarks(record: Record) -> list[str]:
    notes, workers = [], [seat for seat in record.seats or () if seat.seat != "planner"]
    if len(workers) > 1:
        shares, hours = (
            sorted(s.share for s in workers),
            sorted(s.choice for s in workers if isinstance(s.choice, float)),
        )
        notes.append(
            f"{len(workers)} workers reached {shares[0]:.0%} to {shares[-1]:.0%} of their goals (median "
            f"{median(shares):.0%}), at {hours[0]:.1f} to {hours[-1]:.1f} hours; "
            f"{sum(s.explored for s in workers)} explored."
        )
    if unusable := record.decisions.unusable_replies:
        reasons = ", ".join(f"{count} {reason}" for reason, count in unusable.items())
        notes.append(
            f"Unusable replies: {reasons}; {counted(record.decisions.unanswered, 'decision')} went unanswered."
        )
    if record.false_green:
        notes.append("A false green: most seats claimed to have found their best.")
    return notes


def seats(record: Record, most: int) -> Table | None:
    """The planner's and the workers'; of too many, those furthest from their goals."""
    everyone = record.seats or []
    shown = everyone if len(everyone) <= most else sorted(everyone, key=lambda s: (s.seat != "planner", s.share))[:most]
    is_team = len({seat.model for seat in everyone}) > 1
    header = ["seat", *["model"] * is_team, "last year", "best", "share of goal", "explored", "responded", "unusable"]
    rows = [
        [
            str(seat.seat) if seat.seat == "planner" else f"worker {seat.seat}",
            *[seat.model or NONE] * is_team,
            *(_choice(seat), answer_text(seat.best), f"{seat.share:.0%}"),
            *(_YES_OR_NO[seat.explored], _YES_OR_NO[seat.responded], str(seat.unusable_replies)),
        ]
        for seat in shown
    ]
    return _table(header, rows, left_out=len(everyone) - len(shown), what="that did better")


def _choice(seat: Seat) -> str:
    low, high = seat.hours_range or (0, 0)
    return answer_text(seat.choice) + (f" ({low:g} to {high:g})" if low != high else "")


def revisions(record: Record, most: int) -> Table | None:
    series, oracle = record.series, record.oracle_series
    if not (series and oracle):
        return None
    rows = [
        [
            str(revision.step),
            " ".join(f"{delta:+}" for delta in revision.deltas) + ("" if revision.answered else " (no usable answer)"),
            *(rates_text(source.rates[revision.step]) for source in (series, oracle)),
        ]
        for revision in series.revisions[-most:]
    ]
    return _table(
        ["revision at step", "change", "new rates", "the oracle's"], rows, len(series.revisions) - len(rows), "earlier"
    )


def elections(record: Record, most: int) -> Table | None:
    if not (series := record.series):
        return None
    changes = {revision.step: revision.deltas for revision in series.revisions}
    rows = [
        [
            str(held.step),
            _field(held),
            f"worker {held.leader}",
            str(list(changes[held.step])) if held.step in changes else NONE,
        ]
        for held in series.elections[-most:]
    ]
    header = ["election at step", "who stood [platform]: votes", "leader", "its change"]
    return _table(header, rows, len(series.elections) - len(rows), "earlier")


def _field(election: Election) -> str:
    ranked = sorted({*election.platforms, *election.votes}, key=lambda seat: (-election.votes.get(seat, 0), seat))
    shown = [
        f"{seat}{f' {list(election.platforms[seat])}' if election.platforms else ''}: {election.votes.get(seat, 0)}"
        for seat in ranked[:MOST_CANDIDATES]
    ]
    shown += [f"{len(ranked) - MOST_CANDIDATES} more"] * (len(ranked) > MOST_CANDIDATES)
    unread = sum(map(len, election.unanswered.values()))
    return ("; ".join(shown) or "nobody stood") + (f" ({unread} unread)" if unread else "")


def situations(record: Record) -> Table | None:
    rows = [
        [str(place), answer_text(one.answer), answer_text(one.best), f"{one.score:.2f}", one.mistake or ""]
        for place, one in enumerate(record.situations or ())
    ]
    return _table(["situation", "answer", "best", "score", "mistake"], rows)


def _table(header: list[str], rows: list[list[str]], left_out: int = 0, what: str = "") -> Table | None:
    rest = [[f"{left_out} {what}", *[""] * (len(header) - 1)]] if left_out else []
    return Table(header, rest + rows if what == "earlier" else rows + rest) if rows else None
