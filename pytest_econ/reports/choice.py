"""What the reports say about which model to use."""

from llm_economist.text import counted
from pytest_econ.analysis.models.choice import ModelChoice
from pytest_econ.reports.comparing import costs_per_pass
from pytest_econ.reports.formats import NONE, Advice, Section, dollars, number, prices, table_of, with_interval
from pytest_econ.reports.report import Report


def headline(choice: ModelChoice) -> list[Advice]:
    """Returns the choice, and what it would take to decide each cheaper model that is undecided."""
    lines = [Advice(f"choice: {choice.reason}")]
    for row in (row for row in choice.models if row.more_seeds):
        cost = "at an unknown cost" if row.more_cost_usd is None else f"for about {dollars(row.more_cost_usd)}"
        where = row.other_way and f", {row.other_way}"
        seeds = counted(row.more_seeds or 0, "more seed")
        lines.append(Advice(f"undecided: {row.model}. About {seeds} would decide it, {cost}{where}", row.command))
    return lines


def models(report: Report, choice: ModelChoice) -> Section:
    rows, repeated = choice.models, {r.model for r in report.episodes if r.repeat and not r.confirms}
    columns = {
        "model": [report.label(row.model) for row in rows],
        "cost per pass": costs_per_pass(rows, report),
        "verdict": [row.verdict for row in rows],
        "lift": [with_interval(row.lift, row.lift_interval, "z.2f") for row in rows],
        f"against {choice.against}": [with_interval(row.difference, row.difference_interval, "+z.3f") for row in rows],
        "false greens": [NONE if row.false_green_rate is None else str(row.false_greens) for row in rows],
        "unstable": [("yes" if row.unstable else "no") if row.model in repeated else NONE for row in rows],
        "$ per decision": prices([row.cost_per_decision for row in rows], "unknown"),
        "tokens per decision": [number(row.tokens_per_decision, ",.0f") for row in rows],
        "time per call: median, 95%": [
            NONE if row.median_call_s is None else f"{row.median_call_s:g}s, {row.p95_call_s:g}s" for row in rows
        ],
        "unanswered": [number(row.unanswered_share, ".1%") for row in rows],
        "commonest mistake": [row.commonest_mistake or NONE for row in rows],
    }
    note = "Lift is the mean over the cells, with its 95% interval."
    if len({record.rules.constant_passes for record in report.episodes}) > 1:
        note += " Cells that a constant answer passes count only where they lower it, or the difference."
    note += f" A model is as good if the whole interval of its difference is above -{choice.margin:g}."
    return Section("Models", table_of(columns), [note, *report.about_partial()])
