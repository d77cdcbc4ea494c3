"""report.md: a comment for a pull request, or a CI job's summary page. The verdict comes first."""

import html
import re
from collections.abc import Sequence

from llm_economist.secrets import hide
from llm_economist.text import capitalised, counted, printable, shortened
from pytest_econ.reports import comparing, sections
from pytest_econ.reports.confounds import confounds
from pytest_econ.reports.details import details
from pytest_econ.reports.failures import Failure
from pytest_econ.reports.formats import Advice, Section
from pytest_econ.reports.report import Report
from pytest_econ.reports.verdict import verdict_of

MARKER = "<!-- pytest-econ -->"  # by which a workflow finds its earlier comment
MAX_BYTES = 65_000  # GitHub takes 65,536 characters
SHOWN_FAILURES = 8  # the rest are folded, so that the table stays near the top
MOST_FAILURES, MOST_NOTES, MOST_OPEN_ROWS = 30, 15, 20
MOST_CHARS = 1_000

# An underscore inside a word is plain already. A dot or a colon is escaped where it would make a link.
_MARKUP = re.compile(r"[\\`*\[\]|~$#@]|(?<![a-zA-Z0-9])_|_(?![a-zA-Z0-9])|:(?=//)|(?<=www)\.")
_LINKED = re.compile(r"@|#\d|\bGH-\d|://|www\.|(?<![\w:]):[\w+-]+:|\b[0-9a-f]{40}\b", re.IGNORECASE)


def render_markdown(report: Report) -> str:
    verdict, run = verdict_of(report), report.run
    git = f", at commit {run.git}" if run.git else ""
    blocks = [MARKER, f"## {'✅' if verdict.state == 'passed' else '❌'} pytest-econ: {_escape(verdict.headline)}"]
    blocks += [_bullets(verdict.choice[:MOST_NOTES]), _failures(verdict.failures[:SHOWN_FAILURES])]
    if rest := verdict.failures[SHOWN_FAILURES:]:
        blocks.append(_fold(f"{len(rest):,} more", [_failures(rest[:MOST_FAILURES])]))
    for text, command in verdict.remedies:
        blocks.append(_escape(capitalised(text)) + (f": {_as_code(_one_span(command))}" if command else "."))
    table = _blocks(Section("", verdict.table))
    blocks += table if len(verdict.table.rows) <= MOST_OPEN_ROWS else [_fold("Results", table)]
    where = f"run {run.id}{git}; report.html in its folder shows each episode"
    blocks.append(_bullets([*verdict.notes[:MOST_NOTES], verdict.usage, where]))
    folded = details(report, briefly=False)
    if false_greens := sections.false_greens(report):
        folded.append(false_greens)
    if report.choice:
        folded += [comparing.matrix(report), confounds(report)]
    return _within_limit([*filter(None, blocks), *(_fold(section.title, _blocks(section)) for section in folded)])


def render_no_verdict(reason: str) -> str:
    lines = [line for line in hide(reason).splitlines() if line.strip()]
    return f"{MARKER}\n\n## ❌ pytest-econ: nothing was checked\n\n{_bullets(lines[:MOST_NOTES])}\n"


def _failures(found: Sequence[Failure]) -> str:
    lines = []
    for failure in found:
        test = f"**{failure.status}** {_as_code(_one_span(failure.tests[0]))}" if failure.tests else ""
        lines.append(f"- {test}{_escape(failure.after_test)}")
    return "\n".join(lines)


def _fold(title: str, blocks: Sequence[str]) -> str:
    # Markdown is not read inside a tag, but GitHub still makes mentions and links there, except in code.
    title = html.escape(_one_span(title)).replace("]", "&#93;")
    title = f"<code>{title}</code>" if re.search(r"@|(?<!&)#|://|www\.", title) else title
    return "\n\n".join([f"<details><summary>{title}</summary>", *blocks, "</details>"])


def _within_limit(blocks: Sequence[str]) -> str:
    """Whole blocks are left out, so that no table or fold is cut in two."""
    kept, room = [], MAX_BYTES
    for block in blocks:
        if (size := len(block.encode()) + 2) <= room:
            kept.append(block)
            room -= size
    if left_out := len(blocks) - len(kept):
        kept.append(f"{counted(left_out, 'section')} left out for room. report.html has everything.")
    return "\n\n".join(kept) + "\n"


def _bullets(notes: Sequence[str | Advice]) -> str:
    return "\n".join(f"- {_escape(str(note))}" for note in notes)


def _blocks(section: Section) -> list[str]:
    blocks = []
    if table := section.table:
        header, *rows = (f"| {' | '.join(map(_escape, row))} |" for row in [table.header, *table.rows])
        blocks.append("\n".join([header, "|---" * len(table.header) + "|", *rows]))
    if section.notes:
        blocks.append(_bullets(section.notes))
    if section.code:
        blocks += ["To copy:", "\n".join(f"    {printable(line)}" for line in section.code)]
    return blocks


def _escape(text: str) -> str:
    """GitHub makes mentions, links and emoji of some words whatever is escaped in them, but never in code."""
    words = _one_span(text).split(" ")
    return " ".join(_as_code(word) if _LINKED.search(word) else _as_plain(word) for word in words)


def _one_span(text: str) -> str:
    return printable(shortened(text, MOST_CHARS))


def _as_plain(word: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", html.escape(word, quote=False))


def _as_code(word: str) -> str:
    """A backtick would end the span, and a bar would end a table's cell."""
    return f"<code>{_as_plain(word)}</code>" if {"`", "|"} & set(word) else f"`{word}`"
