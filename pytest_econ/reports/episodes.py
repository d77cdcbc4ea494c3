"""What `explain` and the page say about one episode, as plain tables and notes."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from llm_economist.text import counted
from pytest_econ.analysis.causes.summary import has_fallen
from pytest_econ.analysis.gate.paired import name_of_test
from pytest_econ.reports.formats import Table, number
from pytest_econ.store.comparisons import GateResult
from pytest_econ.store.records import Exhibit, Record


class Room(NamedTuple):
    """How much a table of one episode may show."""

    situations: int
    seats: int
    rounds: int
    long_rounds: int
    """This limits the rounds that take several rows each."""
    widest_answer: int
    matches_by_move: int
    """The page needs none among its tables, since it has a panel for each match."""


ON_A_SCREEN = Room(situations=16, seats=8, rounds=6, long_rounds=1, widest_answer=34, matches_by_move=1)
ON_THE_PAGE = Room(situations=100, seats=8, rounds=10, long_rounds=5, widest_answer=400, matches_by_move=0)


def standing(record: Record) -> str:
    return f"{record.measure} {number(record.score, '.3f')}, lift {number(record.lift)}"


def result(record: Record, gates: Sequence[GateResult]) -> str:
    """A test can pass while its cell regresses, since one test is too small to show a drop."""
    regressed = (c for gate in gates if gate.model == record.model for c in gate.regressions)
    subjects = [c.subject for c in regressed if c.subject == record.cell or (c.level == "suite" and has_fallen(record))]
    if record.outcome == "passed" and subjects:
        return f"{'its cell' if record.cell in subjects else subjects[0]} regressed, though this one test passed"
    return "failed" if record.breaches else record.outcome


def shortfall(record: Record, gates: Sequence[GateResult]) -> str | None:
    """A test's message about a regression goes on to the cause, which the page gives in a place of its own."""
    if not record.reason or record.breaches or "thresholds" in record.tests.values():
        return record.reason
    regressed = {c.subject: str(c) for gate in gates if gate.model == record.model for c in gate.regressions}
    return regressed.get(name_of_test((record.cell, record.seed)), record.reason)


def remarks(record: Record) -> list[str]:
    notes = record.view.remarks(record)
    if unusable := record.decisions.unusable_replies:
        reasons = ", ".join(f"{count} {reason}" for reason, count in unusable.items())
        notes.append(
            f"Unusable replies: {reasons}; {counted(record.decisions.unanswered, 'decision')} went unanswered."
        )
    if record.false_green:
        notes.append("A false green: most seats claimed to have found their best.")
    return notes


def tables(record: Record, room: Room) -> dict[str, Table]:
    """Returns them by their titles."""
    return {title: table for title, table in record.view.tables(record, room).items() if table}


def heading(record: Record, exhibit: Exhibit) -> str:
    took = "" if exhibit.requests == 1 else f" ({exhibit.requests:,} requests)"
    return f"{record.view.place_of(record, exhibit)}{took}"


def command(name: str, folder: str, record: Record, models: int) -> str:
    """Returns the `pytest-econ` command for this episode, in a run of so many models."""
    words = ["pytest-econ", name, folder, record.cell, str(record.seed)]
    if models > 1:
        words.append(f"--model={record.model}")
    if record.repeat:
        words.append(f"--repeat={record.repeat}")
    return shlex.join(words)
