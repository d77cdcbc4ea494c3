"""report.html: one offline file with no script in it."""

from typing import Any

import jinja2

from llm_economist.game.results import Election
from llm_economist.text import printable
from pytest_econ.reports import comparing, formats, plots, sections
from pytest_econ.reports.confounds import confounds
from pytest_econ.reports.report import Report
from pytest_econ.store.records import Record, grouped

# The page stays small by thinning what it draws. The scores and the JSON report are never thinned.
PAGE_POINTS, MOST_POINTS, FEWEST_POINTS = 50_000, 300, 20
PAGE_ELECTIONS = 1000
MOST_PLOTTED = 1100
MOST_CANDIDATES = 5


def render_html(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    # Failures first, if not all can be drawn.
    plotted = sorted(report.episodes, key=lambda record: (record.outcome != "failed", record.repeat))[:MOST_PLOTTED]
    places = {record.place for record in plotted}
    points = min(MOST_POINTS, max(FEWEST_POINTS, PAGE_POINTS // max(1, len(plotted))))
    elections = max(2, PAGE_ELECTIONS // max(1, sum(record.rules.government == "elected" for record in plotted)))
    groups = grouped((r for r in report.episodes if r.place in places), lambda record: (record.model, record.cell))
    return environment.get_template("page.html.jinja").render(
        report=report,
        formats=formats,
        sections=sections,
        comparing=comparing,
        plots=plots,
        confounds=confounds(report),
        models=list(dict.fromkeys(row.model for row in report.matrix)),
        cells=list(dict.fromkeys(row.cell for row in report.matrix)),
        rows={(row.model, row.cell): row for row in report.matrix},
        scatter=plots.cost_against_lift(report.episodes),
        episodes={key: [_episode(record, points, elections) for record in own] for key, own in groups.items()},
        undrawn=len(report.episodes) - len(plotted),
    )


def _episode(record: Record, points: int, elections: int) -> dict[str, Any]:
    series, oracle = record.series, record.oracle_series
    held = series.elections if series else []
    return {
        "record": record,
        "plots": plots.episode_plots(series, oracle, points) if series and oracle else [],
        "elections": [_election(election) for election in held[-elections:]],
        "earlier_elections": max(0, len(held) - elections),
    }


def _election(election: Election) -> str:
    ranked = sorted(election.platforms, key=lambda seat: -election.votes.get(seat, 0))
    field = [f"{seat} {list(election.platforms[seat])}: {election.votes.get(seat, 0)}" for seat in ranked]
    if len(field) > MOST_CANDIDATES:
        field[MOST_CANDIDATES:] = [f"{len(field) - MOST_CANDIDATES} more"]
    unread = sum(map(len, election.unanswered.values()))
    return (
        f"Step {election.step}: worker {election.leader} leads. "
        + (f"Candidate [platform]: votes. {'; '.join(field)}." if field else "Nobody stood.")
        + (f" {unread} replies could not be read." if unread else "")
    )
