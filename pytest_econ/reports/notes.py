"""What a verdict says besides its failures: what a pass does not show, what to beware of, and what was spent."""

from collections.abc import Iterator
from statistics import fmean

from llm_economist.library.catalog import GROUPS
from llm_economist.text import counted, first_few
from pytest_econ.analysis.served_by import served_in_place_of
from pytest_econ.kinds import all_views
from pytest_econ.reports.formats import models_by_remark, spending
from pytest_econ.reports.report import Report
from pytest_econ.store.records import grouped, scored

TOO_EASY = 0.95


def limits_of(report: Report) -> str:
    """Returns what the counts do not show, as clauses to end the headline with."""
    clauses = ""
    if not_compared := sum(gate.not_compared for gate in report.gates):
        clauses += f"; not compared with the baseline: {counted(not_compared, 'test')}"
    for cell, changes in {cell: own for gate in report.gates for cell, own in gate.changed_cases.items()}.items():
        clauses += f"; cases of {cell}: " + ", ".join(f"{count:,} {how}" for how, count in changes.items() if count)
    if report.episodes and all(record.rules.constant_passes for record in report.episodes):
        clauses += "; a constant answer passes these cells too, and --econ-cells=default has some that it fails"
    return clauses


def notes_on(report: Report) -> list[str]:
    notes = [*report.run.notes, *_about_baselines(report), *_cautions(report)]
    if false_greens := sum(record.false_green for record in report.episodes):
        notes.append(f"false greens: {counted(false_greens, 'episode')} claimed a success that was not earned")
    judged_on = {cell for view in all_views() for cells in view.seats.values() for cell in cells}
    if any(report.seating.values()) and judged_on <= set(report.run.cells):
        seats = ", ".join(f"{model or 'nobody'} as {seat}" for seat, model in report.seating.items())
        notes.append(f"seating: {seats}; -v and report.html give the reasons, and a team to paste")
    return [*notes, *_too_easy(report)]


def usage_text(report: Report) -> str:
    run, usage = report.run, report.run.usage
    if not usage.calls:
        return "usage: no calls"
    counts = {"in": usage.input_tokens, "of them cached": usage.cached_tokens or None, "out": usage.output_tokens}
    tokens = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count is not None)
    retries = f", {run.retries:,} {'try' if run.retries == 1 else 'tries'} that failed" if run.retries else ""
    requests = f" ({usage.requests:,} requests)" if usage.requests != usage.calls else ""
    return (
        f"{'recorded usage (a replay spends nothing)' if run.mode == 'replay' else 'usage'}: "
        f"{counted(usage.calls, 'call')}{requests}{retries}; "
        f"{f'tokens: {tokens}' if tokens else 'tokens not reported'}; {spending(usage, run.known_cost_usd)}"
    )


def _about_baselines(report: Report) -> Iterator[str]:
    for gate in report.gates:
        notes = [*gate.notes, *(str(change) for change in gate.usage if change.is_clear and not gate.cost_failure)]
        if gate.dearer_cells and not gate.cost_failure:
            notes.append(gate.dearer_cells)
        if replayed := gate.confirmed + gate.cleared:
            notes.append(
                f"{counted(replayed, 'test')} scored low and played twice more: "
                f"{gate.confirmed} confirmed, {gate.cleared} cleared"
            )
        if gate.unconfirmed:
            notes.append(
                f"{counted(gate.unconfirmed, 'test')} scored low and could not be repeated, so the first score was used"
            )
        if not gate.has_regressed and any(c.verdict == "improved" for c in gate.comparisons if c.level != "episode"):
            notes.append("a clear improvement: run --econ-update-baseline to make it the new baseline")
        if notes:
            yield f"baseline {gate.baseline}: {'; '.join(notes)}"


def _cautions(report: Report) -> list[str]:
    played = scored(report.episodes)
    warnings = [(record.model, warning) for record in played for warning in record.warnings]
    for name, records in grouped(report.episodes, lambda record: record.model).items():
        if others := served_in_place_of(report.model(name), records):
            warnings.append((name, f"replies came from {first_few(others)}, which is not the model that was asked for"))
        if timed_out := sum(record.timed_out_calls for record in records):
            warnings.append(
                (name, f"{counted(timed_out, 'call')} timed out, which the caps count and the totals do not")
            )
    adapted = models_by_remark((model.name, "; ".join(model.adapted)) for model in report.run.models if model.adapted)
    lines = [f"warning: {models}: {warning}" for warning, models in models_by_remark(warnings).items()]
    for own in grouped(played, lambda record: record.cell).values():
        lines += [f"warning: {flaw}" for flaw in own[0].view.flaws(own)]
    return lines + [f"adapted for {models}: {how}" for how, models in adapted.items()]


def _too_easy(report: Report) -> Iterator[str]:
    if set(GROUPS["ladder"]) & set(report.run.cells):
        return
    quick = (r for r in scored(report.episodes) if r.cell in GROUPS["quick"] and not r.scripted)
    at_the_top = [
        model
        for model, own in grouped(quick, lambda record: record.model).items()
        if {record.cell for record in own} == set(GROUPS["quick"]) and fmean(r.score or 0 for r in own) > TOO_EASY
    ]
    if at_the_top:
        yield (
            f"hint: {first_few(at_the_top)} scored over {TOO_EASY} on the quick suite, which leaves little room to "
            "show a difference; --econ-cells=ladder has harder levels"
        )
