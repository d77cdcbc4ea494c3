"""report.html: one offline file with no script in it."""

import base64
import hashlib
import re
import shlex
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup, escape

from llm_economist.text import capitalised, counted, one_line, printable, shortened
from pytest_econ.analysis.causes import answers, summary
from pytest_econ.reports import choice, comparing, episodes, formats, levels, sections, sweeps
from pytest_econ.reports.confounds import confounds
from pytest_econ.reports.counts import RunTests
from pytest_econ.reports.failures import Kind
from pytest_econ.reports.formats import Section
from pytest_econ.reports.page import listing
from pytest_econ.reports.page.costs import cost_chart
from pytest_econ.reports.page.tiles import regressed_overall, tiles
from pytest_econ.reports.report import Report
from pytest_econ.reports.verdict import Verdict, verdict_of
from pytest_econ.store.records import grouped

PAGE_BYTES = 4_800_000
MOST_TEXT, MOST_IN_A_LINE, MOST_BREACHES, LONGEST_UNBROKEN = 4_000, 1_000, 10, 28
SHOWN_FAILURES = 4  # so that the table is on the first screen
KIND_WORDS: dict[Kind, str] = {"breach": "broke a rule", "cost": "costs more", "unchecked": "not checked"}


def render_html(report: Report) -> str:
    verdict = verdict_of(report)
    examples = [failure.example for failure in verdict.failures if failure.example]
    entries = listing.listed_entries(report.episodes, examples)
    context = _context(report, verdict) | {
        "entries": entries,
        "anchors": {entry.record.place: entry.anchor for entry in entries},
        "groups": grouped(entries, lambda entry: entry.record.case[:2]),
    }
    page, parts = templates()
    room = PAGE_BYTES - len(page.render(context).encode())
    listing.fill(entries, room, vars(parts.module))
    return page.render(context)


def _context(report: Report, verdict: Verdict) -> dict[str, Any]:
    tests, labels = RunTests(report), {model.name: report.label(model.name) for model in report.run.models}
    return {
        "report": report,
        "verdict": verdict,
        "labels": labels,
        "cells": list(dict.fromkeys([*report.run.cells, *(row.cell for row in report.matrix)])),
        "command": lambda record: episodes.command("show", report.run.folder, record, len(labels)),
        "any_episode": shlex.join(["pytest-econ", "explain", report.run.folder, "CELL", "SEED"]),
        "tests": tests,
        "tiles": tiles(report, tests, verdict.failures),
        "regressed_overall": regressed_overall(report),
        "figures": comparing.matrix(report),
        "winners": [comparing.winners(report), comparing.passed_over(report)] if report.choice else [],
        "models": report.choice and choice.models(report, report.choice),
        "costs": report.choice and cost_chart(report, report.choice),
        "baselines": sections.baselines(report),
        "levels": levels.levels(report),
        "sweeps": sweeps.sweeps(report),
        "scores": sections.scores(report),
        "others": _other_sections(report),
    }


def _other_sections(report: Report) -> dict[str, Section | None]:
    """Returns them by their anchors. One that does not apply to this run is None."""
    compared = [*sections.of_kinds(report), comparing.differences(report), comparing.members(report)]
    return {
        **{f"comparison-{place}": section for place, section in enumerate(filter(None, compared))},
        "seating": comparing.seating(report),
        "false-greens": sections.false_greens(report),
        "confounds": confounds(report),
    }


def templates() -> tuple[jinja2.Template, jinja2.Template]:
    """Returns the page, and the parts of it that are filled in as room allows."""
    return environment().get_template("page.html.jinja"), environment().get_template("parts.html.jinja")


@cache
def environment() -> jinja2.Environment:
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    jinja = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # each template is compiled for one page, so folding its constants costs more than it saves
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    jinja.filters |= {
        "verbatim": _verbatim,
        "breakable": _breakable,
        "brief": lambda text: one_line(text, MOST_IN_A_LINE),
        "capitalised": capitalised,
        "as_command": _as_command,
        "number": formats.number,
        "sentence": formats.sentence,
    }
    jinja.tests["wordy"] = lambda text: len(text) > LONGEST_UNBROKEN
    jinja.globals |= {
        "answers": answers,
        "causes": summary,
        "counted": counted,
        "KIND_WORDS": KIND_WORDS,
        "MOST_BREACHES": MOST_BREACHES,
        "SHOWN_FAILURES": SHOWN_FAILURES,
        "NONE": formats.NONE,
        "episodes": episodes,
        "lacking": listing.lacking,
        "style": Markup(style),
        "style_hash": base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    }
    return jinja


def _verbatim(text: str) -> Markup:
    """It keeps its line breaks, which every other text has spelled out."""
    return escape(printable(shortened(text, MOST_TEXT), keep="\n\t"))


def _breakable(text: str) -> Markup:
    """Lets a narrow screen break a schedule between its rates, and a test's name between its parts."""
    return Markup("<wbr>").join(re.split(r"(?<=%/)|(?<=::)|(?<=\w)(?=\[)", printable(text)))


def _as_command(command: str) -> Markup:
    """A line breaks between its words, and not at the hyphens of an option."""
    words = Markup("</span> <span>").join(printable(command).split(" "))
    return Markup('<code class="command"><span>{}</span></code>').format(words)
