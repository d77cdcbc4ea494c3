"""What the reports say about models side by side."""

import json
import shlex
from collections.abc import Sequence

from llm_economist.calls.call import Usage
from llm_economist.calls.model import ModelSettings
from llm_economist.players.kinds import kind_of
from llm_economist.secrets import HIDDEN
from llm_economist.text import first_few
from pytest_econ.analysis.models.cells import CellRow, ModelRow, controls_for
from pytest_econ.analysis.models.lifts import Estimate
from pytest_econ.reports.formats import (
    NONE,
    Section,
    Table,
    duration,
    models_by_remark,
    number,
    prices,
    table_of,
    with_interval,
)
from pytest_econ.reports.report import Report
from pytest_econ.store.records import grouped

# The seats were judged under these options and those of the models, so the seated team plays under them too.
JUDGED_UNDER = ("agents", "timesteps", "two_timescale", "years", "history_len", "prompt_algo", "retries")
_NEVER_OVER_A_TABLE = ("base_url", "api_key_env")


def costs_per_pass(rows: Sequence[ModelRow], report: Report) -> list[str]:
    """A model that passed nothing has none, which is not the same as an unknown one."""
    unpriced = {record.model for record in report.episodes if record.usage.cost_usd is None}
    texts = zip(rows, prices([row.cost_per_pass for row in rows]), strict=True)
    return ["unknown" if row.cost_per_pass is None and row.model in unpriced else text for row, text in texts]


def matrix(report: Report) -> Section:
    rows = sorted(report.matrix, key=lambda row: report.run.cells.index(row.cell))
    columns = {
        "cell": [row.cell for row in rows],
        "model": [report.label(row.model) for row in rows],
        "runs": [str(row.runs) for row in rows],
        "pass rate": [with_interval(row.pass_rate, row.pass_rate_interval, ".0%") for row in rows],
        "false greens": [with_interval(row.false_green_rate, row.false_green_rate_interval, ".0%") for row in rows],
        "lift": [number(row.mean_lift) for row in rows],
        "unanswered": [str(row.unanswered) for row in rows],
        "out of range": [str(row.out_of_range) for row in rows],
        "median cost": prices([row.median_cost for row in rows]),
        "median time": [duration(row.median_duration_s) for row in rows],
        "cost per pass": costs_per_pass(rows, report),
    }
    for model in (model for model in report.run.models if model.control):
        columns[f"lift against {model.name} ({model.control})"] = [_gap(row.versus.get(model.name)) for row in rows]
    columns["remarks"] = [", ".join(remarks(row, says_incomplete=True)) for row in rows]
    note = "Here a pass means meeting the run's thresholds, whatever a model's baseline says. "
    note += "A rate has its 95% Wilson interval, and a difference has the interval that the choice of a model uses."
    return Section("Matrix", table_of(columns, naming=2), [note, *report.about_partial()])


def remarks(row: CellRow, says_incomplete: bool) -> list[str]:
    flags = {"winner": row.winner, "unstable": row.unstable, f"{row.errors} in error": row.errors}
    flags["incomplete"] = says_incomplete and not (row.is_complete or row.errors)
    flags["worse than the incumbent"] = row.worse_than_incumbent
    return [flag for flag, applies in flags.items() if applies]


def _gap(gap: Estimate | None) -> str:
    return with_interval(gap.mean, gap.interval, "+z.3f") if gap else NONE


def winners(report: Report) -> Section:
    """Returns the matrix in a line for each cell."""
    cells = grouped(report.matrix, lambda row: row.cell)
    best = [max(rows, key=_nearness_to_winning) for rows in cells.values()]
    columns = {
        "cell": list(cells),
        "winner": [report.label(row.model) if row.winner else "none" for row in best],
        "cost per pass": prices([row.cost_per_pass if row.winner else None for row in best]),
        "false greens": [", ".join(row.model for row in rows if row.false_greens) or NONE for rows in cells.values()],
        "unstable": [", ".join(row.model for row in rows if row.unstable) or NONE for rows in cells.values()],
        "why": [_why_it_won(row, cells[row.cell]) for row in best],
    }
    note = "A winner had the lowest cost per pass in this run, of the models that were not clearly worse. "
    note += "That may be luck, so go by the choice when you pick a model."
    return Section("Winners", table_of(columns), [note])


def _nearness_to_winning(row: CellRow) -> tuple[float, ...]:
    return row.winner, row.is_complete, row.pass_rate or 0, row.mean_lift or 0


def _why_it_won(best: CellRow, rows: Sequence[CellRow]) -> str:
    if not best.winner:
        return f"{best.model}: {best.passed_over}"
    unfinished = [row.model for row in rows if not row.is_complete]
    so_far = f"; so far, since {first_few(unfinished)} did not finish" if unfinished else ""
    return f"passed {best.passes} of {best.runs} at a lift of {number(best.mean_lift)}{so_far}"


def passed_over(report: Report) -> Section:
    rows = [[row.cell, report.label(row.model), row.passed_over] for row in report.matrix if row.passed_over]
    rows.sort(key=lambda row: report.run.cells.index(row[0]))
    return Section("Why the others did not win", Table(["cell", "model", "why"], rows, naming=2))


def seating(report: Report) -> Section | None:
    """Seats mean nothing in a run of drills alone."""
    if not any(report.seating.values()) and not (report.choice and any(r.view.seats for r in report.episodes)):
        return None
    seats = report.seating_details
    columns = {
        "seat": list(seats),
        "model": [report.label(seat.model) if seat.model else "none" for seat in seats.values()],
        "cost per pass": prices([seat.cost_per_pass for seat in seats.values()]),
        "why": [seat.reason for seat in seats.values()],
    }
    notes = [
        f"Passed over as {name}, {models}: {why}."
        for name, seat in seats.items()
        for why, models in models_by_remark(seat.passed_over.items()).items()
    ]
    return Section("Seating", table_of(columns), notes + report.about_partial(), _team_to_paste(report))


def _team_to_paste(report: Report) -> list[str]:
    if not all(report.seating.values()):
        return []
    settings, taken = report.run.settings, {model.name for model in report.run.models}
    seated = [model for model in report.run.models if model.name in report.seating.values()]
    team = "seated"
    while team in taken:
        team = f"re{team}"
    options = {"model": team, "cells": "all", "config": settings.get("config_file")}
    options |= {name: settings.get(name) for name in JUDGED_UNDER}
    for name in (name for name in ModelSettings.model_fields if name in settings):
        # A model's own table outranks the ini file, and would not outrank the same value on the command line.
        if name in _NEVER_OVER_A_TABLE or all(getattr(model, name) in (None, settings[name]) for model in seated):
            options[name] = settings[name]
    command = ["pytest"]
    for name, value in options.items():
        text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        if value is not None and HIDDEN not in text:
            command.append(f"--econ-{name.replace('_', '-')}={text}")
    members = [f"{role} = {json.dumps(name, ensure_ascii=False)}" for role, name in report.seating.items()]
    return [f"# in {options['config'] or 'econ.toml'}", f"[teams.{team}]", *members, "# then", shlex.join(command)]


def differences(report: Report) -> Section | None:
    """Each model is set against the controls, and against itself under another system prompt."""
    rows, by_model = [], grouped(report.matrix, lambda row: row.model)
    overall = {row.model: row for row in report.choice.models} if report.choice and len(report.run.cells) > 1 else {}
    for name, own in by_model.items():
        parts: dict[str, ModelRow] = {row.cell: row for row in own}
        if name in overall:
            parts["all cells"] = overall[name]
        for other, why in controls_for(report.model(name), report.run.models).items():
            sides = report.label(name), f"{report.label(other)} ({why})"
            for part, row in parts.items():
                cells = report.run.cells if row is overall.get(name) else [part]
                partial = report.partial(name, *cells) or report.partial(other, *cells)
                if gap := row.versus.get(other):
                    rows.append([*sides, part, _gap(gap) + partial, str(gap.pairs)])
    note = "These are differences in lift, paired by situation where a cell has them and otherwise by seed."
    table = Table(["model", "against", "cell", "difference", "pairs"], rows, naming=3)
    return Section("Paired differences", table, [note]) if rows else None


def members(report: Report) -> Section | None:
    rows, costs = [], []
    for team, records in grouped(report.episodes, lambda record: record.model).items():
        for name, seats in grouped(report.model(team).members.items(), lambda seat: seat[1].name).items():
            usage = sum((record.usage_by_member.get(name, Usage()) for record in records), Usage())
            roles = " and ".join(role for role, _ in seats)
            rows.append([report.label(team), kind_of(seats[0][1]).label, roles, f"{usage.calls:,}"])
            costs.append(usage.cost_usd)
    rows = [[*row, cost] for row, cost in zip(rows, prices(costs, "unknown"), strict=True)]
    note = "Each member's one call for the check comes on top."
    table = Table(["team", "member", "seat", "calls", "cost"], rows, naming=2)
    return Section("Cost by member", table, [note]) if rows else None
