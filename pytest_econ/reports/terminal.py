"""The verdict, and any section, as lines for a terminal."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from llm_economist.text import counted, first_few, printable
from pytest_econ.reports.details import details
from pytest_econ.reports.formats import Section, Table
from pytest_econ.reports.report import Report
from pytest_econ.reports.verdict import Verdict, verdict_of

MOST_LINES, MOST_LINES_BESIDE_ROWS = 19, 12  # pytest puts a rule above them
_FIGURE = re.compile(r"[-+]?\$?\d[^a-z\s]*(s|min|h)?( [\[(].*)?")  # with any unit of time, interval or remark


def summary_lines(report: Report, is_verbose: bool = False, more_notes: Sequence[str] = ()) -> list[str]:
    """Only failures give way to the limit on lines, and never the first."""
    verdict, folder = verdict_of(report), report.run.folder
    opening, remedies = [verdict.headline, *map(str, verdict.choice)], [*map(str, verdict.remedies), *more_notes]
    ending = [*table_lines(verdict.table), *verdict.notes]
    if is_verbose:
        ending += ["", *(line for section in details(report) for line in [*section_lines(section), ""])]
    ending += [verdict.usage, f"reports: {Path(folder, 'report.html')}, .md{'' if is_verbose else '; -v prints more'}"]
    room = max(MOST_LINES, MOST_LINES_BESIDE_ROWS + len(verdict.table.rows)) - len(opening + remedies + ending)
    return opening + _failure_lines(verdict, len(verdict.failures) if is_verbose else room, folder) + remedies + ending


def _failure_lines(verdict: Verdict, room: int, folder: str) -> list[str]:
    lines = list(map(str, verdict.failures))
    if len(lines) <= max(room, 2):
        return lines
    shown = verdict.failures[: max(room - 1, 1)]
    cells = list(dict.fromkeys(failure.cell for failure in verdict.failures[len(shown) :] if failure.cell))
    told = {test for failure in shown for test in failure.tests}
    tests = {test for failure in verdict.failures for test in failure.tests} - told
    more = (counted(len(tests), "more test") if tests else "more") + (f", for {first_few(cells)}" if cells else "")
    return [*lines[: len(shown)], f"and {more}: {shlex.join(['pytest-econ', 'explain', folder])}"]


def section_lines(section: Section) -> list[str]:
    return [section.title, *(table_lines(section.table) if section.table else []), *section.notes, *section.code]


def table_lines(table: Table) -> list[str]:
    rows = [list(map(printable, row)) for row in [table.header, *table.rows]]
    columns = list(zip(*rows, strict=True))
    widths = [max(map(len, column)) for column in columns]
    aligns = [">" if any(map(_FIGURE.fullmatch, column[1:])) else "<" for column in columns]
    lines = ["  ".join(map("{:{}{}}".format, row, aligns, widths)).rstrip() for row in rows]
    return [*lines, f"left out: {table.left_out}"] if table.left_out else lines
