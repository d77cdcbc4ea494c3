"""The lines of the header and of the summary."""

from llm_economist.players.connections import Checked
from llm_economist.players.models import Model
from llm_economist.text import printable
from pytest_econ.reports import sections
from pytest_econ.reports.formats import Section, Table, episodes, model_label
from pytest_econ.reports.report import Report

_TEXT_COLUMNS = {"cell", "model", "seat", "winner", "why", "false greens", "unstable"}


def describe_model(model: Model, checked: Checked | None) -> str:
    if not model.is_endpoint:
        return model_label(model.name, model.is_scripted)
    sent = ", ".join(
        f"{name}={value}" for name, value in (checked.parameters if checked else model.parameters()).items()
    )
    adapted = f" (adapted: {'; '.join(checked.adapted)})" if checked and checked.adapted else ""
    return f"{model.name} at {model.base_url}, {sent}{adapted}"


def summary_lines(report: Report) -> list[str]:
    shown = sections.scores(report) + sections.baselines(report)
    if len({record.model for record in report.episodes}) > 1:
        shown += [sections.winners(report), sections.seating(report)]
    elif any(report.seating.values()):
        shown.append(sections.seating(report))
    lines = [line for section in shown for line in [*section_lines(section), ""]]
    if false_greens := sum(record.false_green for record in report.episodes):
        lines.append(f"false greens: {episodes(false_greens)} claimed a success that was not earned")
    return lines + sections.overview(report)


def section_lines(section: Section) -> list[str]:
    return [section.title, *(_table_lines(section.table) if section.table else []), *section.notes]


def _table_lines(table: Table) -> list[str]:
    rows = [list(map(printable, row)) for row in [table.header, *table.rows]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligns = ["<" if name in _TEXT_COLUMNS else ">" for name in table.header]
    return ["  ".join(map("{:{}{}}".format, row, aligns, widths)).rstrip() for row in rows]
