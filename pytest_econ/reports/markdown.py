"""report.md, which also serves as a CI job's summary page."""

import html
import re

from llm_economist.text import printable
from pytest_econ.reports import comparing, failures, sections, sweeps
from pytest_econ.reports.confounds import confounds
from pytest_econ.reports.formats import Section
from pytest_econ.reports.report import Report

MOST_FAILURES = 30

# An underscore inside a word is plain already. A dot or a colon is escaped where it would make a link.
_MARKUP = re.compile(r"[\\`*\[\]|~$#@]|(?<![a-zA-Z0-9])_|_(?![a-zA-Z0-9])|:(?=//)|(?<=www)\.")


def render_markdown(report: Report) -> str:
    overview = Section("", notes=[*sections.overview(report), *map(str, failures.failures(report)[:MOST_FAILURES])])
    body = [sections.false_greens(report), comparing.matrix(report), comparing.seating(report), confounds(report)]
    body += [*comparing.differences(report), *comparing.members(report), *sections.baselines(report)]
    body += [*sections.scores(report), *sweeps.sweeps(report), *sweeps.schedules(report)]
    blocks = [f"# pytest-econ run {_escape(report.run.id)}", *_blocks(overview)]
    for section in body:
        blocks += [f"## {_escape(section.title)}", *_blocks(section)]
    return "\n\n".join(blocks) + "\n"


def _blocks(section: Section) -> list[str]:
    blocks = []
    if table := section.table:
        header, *rows = (f"| {' | '.join(map(_escape, row))} |" for row in [table.header, *table.rows])
        blocks.append("\n".join([header, "|---" * len(table.header) + "|", *rows]))
    if section.notes:
        blocks.append("\n".join(f"- {_escape(note)}" for note in section.notes))
    if section.code:
        blocks += ["To copy:", "\n".join(f"    {printable(line)}" for line in section.code)]
    return blocks


def _escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", html.escape(printable(text), quote=False))
