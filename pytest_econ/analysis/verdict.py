"""The verdict on a whole run, from its manifest and its records: for a live run, a resume and merged shards alike."""

from collections.abc import Mapping, Sequence

from llm_economist.errors import EconError, OutOfCredit, SetupError, Stopped, error_from
from pytest_econ.analysis.gate.combined import Gate
from pytest_econ.analysis.gate.cost import cost_rises, judge_cost, usage_changes
from pytest_econ.analysis.gate.paired import TOLERANCE_FLOOR, name_of_test
from pytest_econ.analysis.thresholds import Thresholds, with_outcome
from pytest_econ.store.comparisons import GateResult
from pytest_econ.store.manifest import Manifest
from pytest_econ.store.records import CaseKey, Record, TestVerdict, by_case, grouped, most_passed, scored
from pytest_econ.store.spent import Spent

PASSED, FAILED, STOPPED, WRONG_SETUP = 0, 1, 2, 4  # as pytest's exit statuses


def gates_of(manifest: Manifest, records: Sequence[Record] = ()) -> dict[str, Gate]:
    gates = {name: Gate.of(name, baseline, manifest.cases_of(name)) for name, baseline in manifest.baselines.items()}
    for gate in gates.values():
        gate.note_changes(manifest, records)
    return gates


def judge_all(manifest: Manifest, records: Sequence[Record]) -> list[GateResult]:
    return [_judge(gate, manifest, records) for gate in gates_of(manifest, records).values()]


def _judge(gate: Gate, manifest: Manifest, records: Sequence[Record]) -> GateResult:
    tests = {case[1:]: repeats for case, repeats in by_case(scored(records)).items() if case.model == gate.model}
    spans = {test: (repeats[0].oracle or 0) - (repeats[0].chance or 0) for test, repeats in tests.items()}
    result = gate.judge({test: [record.sample() for record in repeats] for test, repeats in tests.items()}, spans)
    result.not_compared += sum(case.model == gate.model for case in manifest.skipped)

    recorded = {test: gate.entries[test].usage for test in tests if gate.covers(*test)}
    spent = {test: (was, Spent.of(tests[test])) for test, was in recorded.items() if was}
    result.usage = list(usage_changes(list(spent.values())))
    if recorded and manifest.max_cost_rise is not None:
        pairs = [(was, tests[test]) for test, (was, _) in spent.items()]
        result.cost_failure, result.unchecked = judge_cost(pairs, manifest.max_cost_rise)
    by_cell = {cell: [spent[test] for test in own] for cell, own in grouped(spent, lambda test: test[0]).items()}
    result.cost_rises = cost_rises(by_cell, manifest.max_cost_rise if result.cost_failure else None)
    return result


def cases_in_doubt(manifest: Manifest, result: GateResult, records: Sequence[Record]) -> set[CaseKey]:
    """Returns what one run must play to clear this result: what regressed, or all if the rest regresses too.

    A cell that fell and lacks a test is in doubt as well, since that test alone is too small to show the drop.
    """
    planned = [case for case in manifest.cases if case.model == result.model]
    fallen = {c.subject for c in result.comparisons if c.level == "cell" and c.difference < -TOLERANCE_FLOOR}
    unscored = set(planned) - {record.case for record in scored(records)}
    subjects = {c.subject for c in result.regressions} | (fallen & {case.cell for case in unscored})
    cases = {case for case in planned if subjects & {case.cell, name_of_test((case.cell, case.seed))}}
    if not (result.has_regressed or result.unchecked):
        return cases
    gate = gates_of(manifest)[result.model]
    rest = _judge(gate, manifest, [record for record in records if record.case not in cases])
    if rest.regressions or result.cost_failure or result.unchecked:
        return {case for case in planned if gate.covers(case.cell, case.seed)}
    return cases


def verdicts_on(repeats: Sequence[Record]) -> Mapping[str, TestVerdict]:
    """Returns the verdict of each test that had the case. If none is named, the outcomes give one."""
    named = {name: verdict for record in repeats for name, verdict in record.tests.items()}
    named |= {name: "failed" for record in repeats for name, verdict in record.tests.items() if verdict == "failed"}
    if named or not (played := scored(repeats)):
        return named
    if all((record.outcome == "passed") == record.met_thresholds for record in played):
        return {"": "thresholds"}
    return {"": "passed" if most_passed(played) else "failed"}


def has_failed(repeats: Sequence[Record]) -> bool:
    """Whether some test of this case fails, as opposed to ending in an error."""
    if any(record.breaches for record in repeats):
        return True
    verdicts, played = set(verdicts_on(repeats).values()), scored(repeats)
    return bool(played) and ("failed" in verdicts or ("thresholds" in verdicts and not _most_met(played)))


def with_verdicts(repeats: Sequence[Record], verdicts: Mapping[str, TestVerdict], reason: str | None) -> list[Record]:
    """The one place where a record's outcome follows from its measurement and from its tests' verdicts.

    The worst verdict speaks for the case. `reason` is what a test that failed by its own assertion said.
    """
    tests, given = dict(sorted(verdicts.items())), set(verdicts.values())
    repeats = [record.model_copy(update={"tests": tests}) for record in repeats]
    if len(scored(repeats)) < len(repeats):
        return repeats
    failed_thresholds = given & {"thresholds", "xfailed"} and not _most_met(repeats)
    if breach := next((breach for record in repeats for breach in record.breaches), None):
        return [record.model_copy(update={"outcome": "failed", "reason": str(breach)}) for record in repeats]
    if failed_thresholds or given - {"passed", "skipped"} == {"thresholds"}:
        return [with_outcome(record, Thresholds.in_record(record)) for record in repeats]
    outcome = {"outcome": "passed", "reason": None}
    if failed := [name for name, verdict in tests.items() if verdict in ("failed", "xfailed")]:
        outcome = {"outcome": "failed", "reason": reason or f"{failed[0] or 'another test'} failed"}
    return [record.model_copy(update=outcome) for record in repeats]


def _most_met(repeats: Sequence[Record]) -> bool:
    return 2 * sum(bool(record.met_thresholds) for record in repeats) > len(repeats)


def unfinished(manifest: Manifest, records: Sequence[Record]) -> list[CaseKey]:
    """Returns the cases that lack some of their repeats, or the verdict of one of their tests."""
    played, repeats = by_case(record for record in records if not record.confirms), manifest.repeats
    unjudged = {
        case
        for test, cases in manifest.shared.items()
        for case in cases
        if (own := scored(played.get(case, ()))) and test not in verdicts_on(own)
    }
    return [case for case in manifest.cases if len(played.get(case, ())) < repeats or case in unjudged]


def status_of(
    records: Sequence[Record],
    gates: Sequence[GateResult],
    is_incomplete: bool,
    halts: Sequence[EconError] = (),
    pytests: int = PASSED,
) -> int:
    """The one place that decides how a run exits, whether it is live, resumed or merged from shards.

    `halts` are why calls were stopped, and `pytests` is the status that pytest came to from all of its tests.
    An error counts only where no other run scored the case.
    """
    if pytests not in (PASSED, FAILED):
        return pytests
    cases = list(by_case(records).values())
    errors = [error_from(r.fault or "", "") for repeats in cases if not scored(repeats) for r in repeats]
    if any(isinstance(error, SetupError) for error in [*errors, *halts]):
        return WRONG_SETUP
    if any(isinstance(error, Stopped | OutOfCredit) for error in [*errors, *halts]):
        return STOPPED
    if pytests or errors or any(map(has_failed, cases)) or any(gate.has_regressed for gate in gates):
        return FAILED
    if is_incomplete:
        return STOPPED
    return FAILED if any(gate.unchecked for gate in gates) else PASSED
