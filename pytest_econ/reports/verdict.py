"""The one verdict that the terminal, the comment, `explain` and the page are drawn from.

It has fields, and each sentence is made from them. Nothing decides anything by reading a sentence. A report shows, in
this order: `headline`, `choice`, `failures`, `remedies`, `table`, `notes` and `usage`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from llm_economist.text import counted, first_few
from pytest_econ.reports import choice
from pytest_econ.reports.counts import RunTests, counts_of, counts_text
from pytest_econ.reports.failures import KINDS, Failure, failures
from pytest_econ.reports.formats import Advice, Table
from pytest_econ.reports.notes import limits_of, notes_on, usage_text
from pytest_econ.reports.overview import overview
from pytest_econ.reports.remedies import remedies
from pytest_econ.reports.report import Report
from pytest_econ.store.records import grouped

State = Literal["passed", "failed", "stopped"]
_DID = {
    "breach": "broke a rule",
    "regressed": "regressed",
    "cost": "costs too much more than its baseline",
    "failed": "fell short",
    "error": "had an error",
    "unchecked": "could not be fully checked",
}


@dataclass
class Verdict:
    state: State
    headline: str
    choice: list[Advice]
    """With several models, this says which to use, and what would decide an undecided one."""
    failures: list[Failure]
    remedies: list[Advice]
    table: Table
    notes: list[str]
    usage: str


def verdict_of(report: Report) -> Verdict:
    tests = RunTests(report)
    found = failures(report, tests)
    state: State = "failed" if found or report.run.exit_status or not report.episodes else "passed"
    if any(failure.kind == "unfinished" for failure in found):
        state = "stopped"
    return Verdict(
        state=state,
        headline=_headline(report, state, counts_of(tests.all), found) + limits_of(report),
        choice=choice.headline(report.choice) if report.choice else [],
        failures=found,
        remedies=remedies(report, found),
        table=overview(report, tests, found),
        notes=[note for note in notes_on(report) if all(note != failure.what for failure in found)],
        usage=usage_text(report),
    )


def _headline(report: Report, state: State, counts: dict[str, int], found: Sequence[Failure]) -> str:
    run, tally = report.run, counts_text(counts)
    names = [row.model for row in report.choice.models] if report.choice else [row.model for row in report.matrix]
    who = report.label(names[0]) if names and not report.choice else None
    clauses = list(_of_one(found) if who else _of_several(found))
    said = f"{who} {' and '.join(clauses)}" if who and clauses else "; ".join(clauses)
    if state == "stopped":
        tally = counts_text(counts | {"not finished": len(run.missing)} if run.missing else counts)
        return f"stopped before the end{f', and so far {said}' if said else ''}: {tally}"
    if said:
        return f"{said}: {tally}"
    if not report.episodes:
        return "no episode finished"
    if state == "failed":
        return f"pytest exited with status {run.exit_status}, though no episode failed: {tally}"
    steady = ", with no regression" if any(gate.comparisons for gate in report.gates) else ""
    who = who or counted(len(names), "model")
    if set(counts) == {"passed"}:
        return f"{who} passed {counts['passed']:,} of {counted(counts['passed'], 'test')}{steady}"
    return f"{who} failed no test{steady}: {tally}"


def _of_one(found: Sequence[Failure]) -> Iterator[str]:
    for did, own in _by_kind(found):
        cells = list(dict.fromkeys(failure.cell for failure in own if failure.cell))
        yield f"{did} in {first_few(cells) if len(cells) <= 3 else f'{len(cells)} cells'}" if cells else did


def _of_several(found: Sequence[Failure]) -> Iterator[str]:
    for did, own in _by_kind(found):
        yield f"{first_few(list(dict.fromkeys(f.model for f in own if f.model))) or 'the run'} {did}"


def _by_kind(found: Sequence[Failure]) -> list[tuple[str, list[Failure]]]:
    regressed = {(failure.model, failure.cell) for failure in found if failure.kind == "regressed"}
    told = (f for f in found if f.kind != "failed" or not f.cell or (f.model, f.cell) not in regressed)
    kinds = grouped(told, lambda failure: failure.kind)
    return [(_DID[kind], kinds[kind]) for kind in KINDS if kind in kinds and kind != "unfinished"]
