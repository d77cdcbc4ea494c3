"""Each model's result in a run, in a few figures. The lift is the one that the choice of a model uses."""

from collections.abc import Sequence

from pytest_econ.analysis.models.results import RunResults, ratio
from pytest_econ.analysis.verdict import PASSED, STOPPED, has_failed, judge_all, status_of, unfinished
from pytest_econ.store.comparisons import GateResult
from pytest_econ.store.manifest import Manifest
from pytest_econ.store.records import Record, by_case, scored
from pytest_econ.store.summary import ModelSummary, ModelVerdict


def summarize(manifest: Manifest, records: Sequence[Record]) -> list[ModelSummary]:
    run, gates = RunResults(manifest, records), manifest.gates or judge_all(manifest, records)
    left, summaries = unfinished(manifest, scored(records)), []
    for results in run.in_cells(run.cells):
        name, places = results.name, {record.place for record in results.compared}
        own = [record for record in records if record.model == name]
        as_paid = [record for record in own if record.place in places]
        decisions = sum(record.decisions.total for record in as_paid)
        planned, missing = len(manifest.cases_of(name)), sum(case.model == name for case in left)
        summaries.append(
            ModelSummary(
                model=name,
                verdict=_verdict(own, [gate for gate in gates if gate.model == name], bool(missing)),
                lift=results.lift,
                cost_per_decision=ratio([record.usage.cost_usd for record in as_paid], decisions),
                finished_tests=planned - missing,
                planned_tests=planned,
            )
        )
    return summaries


def _verdict(records: Sequence[Record], gates: Sequence[GateResult], is_incomplete: bool) -> ModelVerdict:
    status = status_of(records, gates, is_incomplete)
    if status == PASSED:
        return "passed"
    if status == STOPPED:
        return "unfinished"
    if any(gate.has_regressed for gate in gates):
        return "regressed"
    if any(map(has_failed, by_case(records).values())):
        return "failed"
    return "error" if is_incomplete else "unchecked"
