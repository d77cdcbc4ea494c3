"""How to mend a red run, and how to accept it. A run has one remedy of each kind, however many tests failed."""

import shlex
from collections.abc import Iterator, Sequence

from llm_economist.core.results import MAX_UNANSWERED_PERCENT
from llm_economist.errors import AgentError
from pytest_econ.analysis.thresholds import DEFAULT_LIFT
from pytest_econ.analysis.verdict import verdicts_on
from pytest_econ.reports import episodes
from pytest_econ.reports.failures import Failure
from pytest_econ.reports.formats import Advice
from pytest_econ.reports.report import Report
from pytest_econ.store.records import scored


def remedies(report: Report, found: Sequence[Failure]) -> list[Advice]:
    return [*_to_mend(report, found), *_to_accept(report, found), *_to_go_on(report, found)]


def _to_mend(report: Report, found: Sequence[Failure]) -> Iterator[Advice]:
    run, played_badly = report.run, (f.example for f in found if f.kind in ("breach", "regressed", "failed"))
    if example := next(filter(None, played_badly), None):
        command = episodes.command("explain", run.folder, example, len(run.models))
        yield Advice("to mend it, start from what was asked and answered", command)
    if gate := next((gate for gate in report.gates if gate.cost_failure), None):
        command = shlex.join(["pytest-econ", "diff", gate.baseline, run.folder])
        yield Advice("to mend the cost, use fewer tokens or requests, or a cheaper model; see what grew", command)


def _to_accept(report: Report, found: Sequence[Failure]) -> Iterator[Advice]:
    kinds = {failure.kind for failure in found}
    failed = [record for failure in found if failure.kind == "failed" for record in failure.records]
    answered = [record for record in failed if not record.decisions.too_often_unanswered()]
    short = [r for r in answered if r.met_thresholds is False and "thresholds" in verdicts_on([r]).values()]
    own_bar = [record for record in short if not record.has_default_threshold or record.min_score is not None]
    if "breach" in kinds:
        yield Advice("a broken rule cannot be accepted: mend the agent, or take the rule out of `never`")
    if len(answered) < len(failed):
        yield Advice(f"a test with over {MAX_UNANSWERED_PERCENT}% of its decisions unanswered cannot be accepted")
    if any("failed" in verdicts_on([record]).values() for record in answered):
        yield Advice("to accept what a test's own assertion refuses, change that assertion")
    if own_bar:
        yield Advice("to accept lower scores, lower your --econ-min-lift or --econ-min-score")
    if "breach" not in kinds and (kinds & {"regressed", "cost"} or len(own_bar) < len(short)):
        yield _to_record(report)
    if "unchecked" in kinds:
        yield Advice("what could not be checked stays red until a run checks it, or no longer asks for it")


def _to_record(report: Report) -> Advice:
    options = ["--econ-update-baseline", *{f"--econ-baseline={g.baseline}" for g in report.gates if g.is_strict}]
    if any(r.constant or (r.lift or 0) < DEFAULT_LIFT for r in scored(report.episodes) if r.has_default_threshold):
        options.append("--econ-min-lift=none")
    if not (resume := report.run.resume_command):
        return Advice("to accept this as the baseline, run the tests again with", shlex.join(options))
    typed = shlex.split(resume)
    if is_recording := options[0] in typed:
        options.append(f"--econ-repeats={report.run.settings['repeats']}")
    command = f"{resume} {shlex.join(option for option in options if option not in typed)}"
    return Advice(
        f"to accept this as the baseline ({'free' if is_recording else 'it plays the missing repeats'})", command
    )


def _to_go_on(report: Report, found: Sequence[Failure]) -> Iterator[Advice]:
    if not any(failure.kind in ("error", "unfinished") for failure in found):
        return
    how = ", with a cap that should be enough" if report.run.resume_raises_caps else ""
    if any(record.fault == AgentError.__name__ for record in report.episodes):
        how += ", unless you edit the agent"
    command = report.run.resume_command
    yield Advice(f"to go on{how}", command) if command else Advice("to go on, finish the shards and merge them again")
