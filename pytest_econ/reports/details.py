"""All that stands behind a verdict: what `-v` prints, and what the comment folds away."""

from pytest_econ.reports import choice, comparing, levels, sections, sweeps
from pytest_econ.reports.formats import Section
from pytest_econ.reports.report import Report


def details(report: Report, briefly: bool = True) -> list[Section]:
    """The most wanted come first, since the comment leaves out the last if it has no room."""
    found = [
        report.choice and choice.models(report, report.choice),
        *sections.baselines(report),
        *levels.levels(report),
        comparing.winners(report) if report.choice and report.matrix else None,
        *sections.scores(report),
        *sweeps.sweeps(report),
        *sections.of_kinds(report, briefly),
        comparing.seating(report),
        comparing.differences(report),
        comparing.members(report),
    ]
    return [section for section in found if section]
