"""Writes a report in each of its forms."""

from pathlib import Path

from pytest_econ.reports.html import render_html
from pytest_econ.reports.markdown import render_markdown
from pytest_econ.reports.report import Report
from pytest_econ.store.files import write_atomically


def write_reports(report: Report, folder: Path, json_path: Path | None) -> None:
    if json_path:
        write_atomically(json_path, report.model_dump_json() + "\n")
    write_atomically(folder / "report.md", render_markdown(report))
    write_atomically(folder / "report.html", render_html(report))
