"""What went wrong in a run, worst first, each with its tests and its cause."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from llm_economist.text import counted, first_few, one_line
from pytest_econ.analysis.causes.summary import cause_of, change_in, most_changed, worst_of
from pytest_econ.analysis.gate.paired import name_of_test
from pytest_econ.analysis.verdict import STOPPED, has_failed, status_of
from pytest_econ.reports.counts import RunTests
from pytest_econ.reports.formats import sentence
from pytest_econ.reports.report import Report
from pytest_econ.store.comparisons import Comparison, GateResult
from pytest_econ.store.manifest import GATE_TEST
from pytest_econ.store.records import CaseKey, Record, by_case, grouped, scored

Kind = Literal["breach", "regressed", "cost", "failed", "error", "unchecked", "unfinished"]
KINDS: tuple[Kind, ...] = get_args(Kind)  # the gravest first


@dataclass
class Failure:
    kind: Kind
    what: str
    tests: list[str] = field(default_factory=list)
    """These are the ids of the tests that pytest shows for it. The example's comes first."""
    model: str | None = None
    cell: str | None = None
    cause: str | None = None
    example: Record | None = None
    """This is the episode to look at."""
    records: Sequence[Record] = ()
    """These are all the episodes that it is about."""

    @property
    def status(self) -> str:
        """This is pytest's word for its tests."""
        return "ERROR" if self.kind in ("error", "unfinished") else "FAILED"

    @property
    def after_test(self) -> str:
        """This is all that follows the name of its first test."""
        more = f" and {len(self.tests) - 1:,} more" if self.tests[1:] else ""
        text = f"{self.what}. {sentence(self.cause)}" if self.cause else self.what
        return f"{more}: {text}" if self.tests else text

    def __str__(self) -> str:
        return f"{self.status} {self.tests[0]}{self.after_test}" if self.tests else self.after_test


def failures(report: Report, tests: RunTests) -> list[Failure]:
    """Returns one for each broken rule, regression, failed cell and kind of error. Every red test is in one."""
    cases = list(by_case(report.episodes).values())
    found = [failure for gate in report.gates for failure in _against_baseline(gate, report, tests)]
    regressed = {record.case for failure in found for record in failure.records}
    failing = (repeats for repeats in cases if has_failed(repeats))
    for own in grouped(failing, lambda repeats: repeats[0].case[:2]).values():
        found += _in_cell(own, regressed, tests)
    found += _errors([repeats[0] for repeats in cases if not (scored(repeats) or has_failed(repeats))], tests)
    if missing := report.run.missing:
        found.append(Failure("unfinished", f"{counted(len(missing), 'test')} did not finish: {first_few(missing, 1)}"))
    if unplayed := report.run.played_by_nobody:
        found.append(Failure("unchecked", f"no shard played {first_few(unplayed, 10)}"))
    told = {test for failure in found for test in failure.tests}
    if others := [test.id for test in tests.all if test.is_red and test.id not in told]:
        found.append(Failure("failed", "pytest's own output has the message", others))
    return _in_turns(found)


def _in_turns(found: Sequence[Failure]) -> list[Failure]:
    """Each model's worst of each kind comes before any second one, so that a short list hides no model or kind."""

    def gravity(failure: Failure) -> tuple[int, float]:
        lift = failure.example.lift if failure.kind == "failed" and failure.example else None
        return KINDS.index(failure.kind), lift or 0

    queues = grouped(sorted(found, key=gravity), lambda failure: (failure.model, failure.kind)).values()
    turns = [(turn, failure) for queue in queues for turn, failure in enumerate(queue)]
    return [failure for _, failure in sorted(turns, key=lambda pair: (pair[0], gravity(pair[1])))]


def _against_baseline(gate: GateResult, report: Report, tests: RunTests) -> Iterator[Failure]:
    who, of_gate = f"{gate.model}: " if len(report.run.models) > 1 else "", tests.extra(GATE_TEST)
    if gate.unchecked:
        yield Failure("unchecked", who + gate.unchecked, of_gate, gate.model)
    if gate.cost_failure:
        what = f"{who}the cost regressed: {gate.cost_failure}"
        yield Failure("cost", what, of_gate, gate.model, cause=gate.dearer_cells)
    cells = grouped((r for r in scored(report.episodes) if r.model == gate.model), lambda record: record.cell)
    for comparison, cell, own in sorted(_regressions(gate, cells), key=lambda found: found[0].difference):
        is_overall, cause = comparison.level == "suite", change_in(own)
        if is_overall:
            cause = f"the largest drop is in {cell}" + (f"; there {cause}" if cause else "")
        what = f"{who}{comparison}{report.partial(gate.model, *(report.run.cells if is_overall else [cell]))}"
        failed = [repeats[0] for repeats in by_case(own).values() if has_failed(repeats) and repeats[0].met_thresholds]
        own_tests = tests.red(failed) if failed else []
        named = (own_tests or of_gate) if comparison.level == "episode" else of_gate + own_tests
        example = most_changed(own) or (worst_of(own) if own else None)
        yield Failure("regressed", what, named, gate.model, None if is_overall else cell, cause, example, own)


def _regressions(gate: GateResult, cells: dict[str, list[Record]]) -> Iterator[tuple[Comparison, str, list[Record]]]:
    """One drop is told once: for its cell if that regressed, and otherwise for its episode or its suite."""
    of_episodes = {c.subject: c for c in gate.regressions if c.level == "episode"}
    for suite, of_cells in gate.suites:
        for comparison in of_cells:
            cell, own = comparison.subject, cells.get(comparison.subject, [])
            if comparison.verdict == "regressed":
                yield comparison, cell, own
            elif suite.verdict == "regressed" and len(of_cells) == 1:
                yield suite.model_copy(update={"level": "cell", "subject": cell}), cell, own
            else:
                for seed, repeats in grouped(own, lambda record: record.seed).items():
                    if episode := of_episodes.get(name_of_test((cell, seed))):
                        yield episode, cell, repeats
        if suite.verdict == "regressed" and len(of_cells) > 1 and all(c.verdict != "regressed" for c in of_cells):
            lowest = min(of_cells, key=lambda comparison: comparison.difference).subject
            yield suite, lowest, cells.get(lowest, [])


def _in_cell(failing: Sequence[Sequence[Record]], regressed: set[CaseKey], tests: RunTests) -> Iterator[Failure]:
    """`failing` has the repeats of each case that failed. A regression lists the cases in `regressed` already."""
    model, cell, _ = failing[0][0].case
    if broke := [record for repeats in failing for record in repeats if record.breaches]:
        breaches = [breach for record in broke for breach in record.breaches]
        more = f" ({len(breaches):,} answers broke a rule)" if breaches[1:] else ""
        asked = f"it was asked: {one_line(breaches[0].prompt, 200)}"
        yield Failure("breach", f"{breaches[0]}{more}", tests.red(broke), model, cell, asked, broke[0], broke)
    rest = (repeats for repeats in failing if not any(record.breaches for record in repeats))
    own = [record for repeats in rest for record in scored(repeats) if record.outcome == "failed"]
    if own := [record for record in own if record.met_thresholds is False or record.case not in regressed]:
        worst = worst_of(own)
        what, cause = worst.reason or "it failed", cause_of(own)
        if cause and len({record.seed for record in own}) > 1:
            cause = f"over these tests, {cause}"
        yield Failure("failed", what, tests.red([worst, *own]), model, cell, cause, worst, own)


def _errors(broken: Sequence[Record], tests: RunTests) -> Iterator[Failure]:
    def alike(record: Record) -> tuple[Kind, str | None, str | None]:
        """A stop that hits several models is told once."""
        if status_of([record], [], False) == STOPPED:
            return "unfinished", None, record.reason
        return "error", record.model, record.fault or record.reason

    for (kind, model, _), own in grouped(broken, alike).items():
        what = one_line((own[0].reason or "it ended in an error").partition("\n")[0])
        yield Failure(kind, what, tests.red(own), model, example=own[0], records=own)
