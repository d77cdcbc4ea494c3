"""What the terminal, the CSV and the page say of results over time."""

from collections.abc import Sequence

from llm_economist.library.catalog import GROUPS
from llm_economist.text import counted, first_few, one_line
from pytest_econ.analysis.history import Entry, Group
from pytest_econ.reports.formats import NONE, Section, Table, number, prices
from pytest_econ.store.conditions import Difference, Part

HEADER = ["date (UTC)", "model", "lift", "$ per decision", "verdict", "commit", "folder", "remarks"]
PARTIAL = "* The run is unfinished, so this figure is of some of its tests only."


def section_of(group: Group, place: int) -> Section:
    """`place` counts from 1. The table has a row for each entry, in their order."""
    named = next((name for name, cells in GROUPS.items() if set(cells) == set(group.cells)), None)
    title = f"Group {place}: {f'the {named} cells' if named else first_few(group.cells, 6)}"
    if group.differs_from:
        title += f"; unlike group {group.differs_from[0]}: {changes_text(group.differs_from[1])}"
    costs = prices([entry.result.cost_per_decision for entry in group.entries], "unknown")
    rows = [_row(entry, cost) for entry, cost in zip(group.entries, costs, strict=True)]
    table, is_finished = Table(HEADER, rows), all(entry.result.is_finished for entry in group.entries)
    has_remarks = any(row[-1] for row in rows)
    return Section(title, table if has_remarks else table.without("remarks"), [] if is_finished else [PARTIAL])


def _row(entry: Entry, cost: str) -> list[str]:
    result, git = entry.result, entry.git
    mark, verdict = "", str(result.verdict)
    if not result.is_finished:
        mark, verdict = "*", f"{verdict} ({result.finished_tests:,} of {counted(result.planned_tests, 'test')} scored)"
    return [
        f"{entry.started:%Y-%m-%d %H:%M}",
        entry.label,
        NONE if result.lift is None else number(result.lift) + mark,
        cost if result.cost_per_decision is None else cost + mark,
        verdict,
        git.commit[:8] + ("-dirty" if git.dirty else "") if git else NONE,
        str(entry.folder),
        "; ".join(filter(None, [entry.origin, changes_text(entry.changes)])),
    ]


def changes_text(changes: Sequence[Difference]) -> str:
    return first_few(list(dict.fromkeys(map(_change_text, changes))))


def _change_text(change: Difference) -> str:
    if change.is_file:
        return f"{change.key} changed"
    if change.part is Part.DRILL:
        return f"other problems in {change.owner.partition(' ')[0]}"
    return one_line(str(change), 100)
