"""The summary, and any section, as lines for a terminal."""

import shlex
from pathlib import Path

from llm_economist.text import counted, printable
from pytest_econ.reports import comparing, sections, sweeps
from pytest_econ.reports.failures import failures
from pytest_econ.reports.formats import Section, Table
from pytest_econ.reports.report import Report

_TEXT_COLUMNS = {
    *("cell", "model", "seat", "winner", "why", "false greens", "unstable", "against", "team", "member", "schedule"),
    *("workers", "mistake", "verdict", "parts that moved"),
}


def summary_lines(report: Report, folder: str, with_records: bool = True) -> list[str]:
    """`folder` is where the reports are, as the user would type it."""
    shown = [*sections.scores(report), *sweeps.sweeps(report), *sweeps.schedules(report, briefly=True)]
    shown += [*sections.baselines(report), *comparing.differences(report), *comparing.members(report)]
    if has_several := len({record.model for record in report.episodes}) > 1:
        shown.append(comparing.winners(report))
    if has_several or any(report.seating.values()):
        shown.append(comparing.seating(report))
    lines = [line for section in shown for line in [*section_lines(section), ""]]
    if false_greens := sum(record.false_green for record in report.episodes):
        lines.append(f"false greens: {counted(false_greens, 'episode')} claimed a success that was not earned")
    lines += sections.overview(report)
    if with_records and failures(report):
        lines.append(f"why: {shlex.join(['pytest-econ', 'explain', folder])}")
    return [*lines, f"reports: {Path(folder, 'report.html')}, .md"]


def section_lines(section: Section) -> list[str]:
    return [section.title, *(table_lines(section.table) if section.table else []), *section.notes, *section.code]


def table_lines(table: Table) -> list[str]:
    rows = [list(map(printable, row)) for row in [table.header, *table.rows]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligns = ["<" if name in _TEXT_COLUMNS else ">" for name in table.header]
    return ["  ".join(map("{:{}{}}".format, row, aligns, widths)).rstrip() for row in rows]
