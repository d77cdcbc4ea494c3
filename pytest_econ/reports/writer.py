"""Writes a report in each of its forms. The page is imported late, since no worker starts until this module is."""

from pathlib import Path

from pytest_econ.reports.markdown import render_markdown
from pytest_econ.reports.report import Report
from pytest_econ.store.files import write_atomically


def load_ahead() -> None:
    """Best done while a run waits, and not at its end or after a Ctrl-C."""
    from pytest_econ.reports.page.render import templates

    templates()


def write_reports(report: Report, folder: Path, json_path: Path | None) -> None:
    from pytest_econ.reports.page.render import render_html

    if json_path:
        write_atomically(json_path, report.model_dump_json() + "\n")
    write_atomically(folder / "report.md", render_markdown(report))
    write_atomically(folder / "report.html", render_html(report))
