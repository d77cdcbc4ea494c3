"""The history as compact text: a line for each step, and a line wherever the rates or the leader change."""

from collections.abc import Iterable

import numpy as np

from llm_economist.economy import Floats
from llm_economist.seats import wording
from llm_economist.seats.history import History, Step
from llm_economist.world import Outcome

UTILITY_BINS = (0, 10_000, 30_000, 100_000, 300_000)


def rates_text(rates: Floats) -> str:
    return "/".join(f"{rate:g}%" for rate in rates.tolist())


def leader_text(leader: int | None) -> str:
    return "" if leader is None else wording.LEADER.format(leader=leader)


def money(amount: float) -> str:
    """Whole units, but with enough digits that the poorest worker can compare its steps."""
    return f"{amount:.0f}" if abs(amount) >= 1000 else f"{amount:.4g}"


class OwnTables:
    """Every worker's table of its own steps. A step is formatted once, and then appended."""

    def __init__(self, workers: int) -> None:
        self._tables = [""] * workers
        self._rows: dict[int, list[str]] = {}
        self._start = self._end = 0

    def since(self, first_step: int, history: History) -> list[str]:
        start = max(first_step, history.recent[0].index)
        if start != self._start:
            self._tables, self._start, self._end = [""] * len(self._tables), start, start
        if self._end < history.length:
            self._rows = {step.index: self._rows.get(step.index) or _own_rows(step) for step in history.recent}
            for (index, rows), lead in zip(self._rows.items(), year_lines(history.recent), strict=True):
                if index >= self._end:
                    self._tables = [f"{table}{lead}{row}" for table, row in zip(self._tables, rows, strict=True)]
            self._end = history.length
        return self._tables


def _own_rows(step: Step) -> list[str]:
    """Each worker's line for this step."""
    outcome = step.outcome
    index, rebate = step.index, money(outcome.rebate.item())
    columns = outcome.hours, outcome.income, outcome.tax, outcome.consumption, step.worker_goal
    rows = [
        f"{index} {hours:g} {money(income)} {money(tax)} {rebate} {money(consumption)} {money(goal)}"
        for hours, income, tax, consumption, goal in np.column_stack(columns).tolist()
    ]
    if step.satisfied is None:
        return rows
    return [row + (" yes" if said else " no") for row, said in zip(rows, step.satisfied.tolist(), strict=True)]


def society_row(step: Step, brackets: Floats) -> str:
    income, utility = step.outcome.income, step.outcome.utility
    counts = _histogram(income, brackets[1:]), _histogram(utility, np.array(UTILITY_BINS))
    return " ".join([str(step.index), f"{step.planner_goal:.7g}", *counts, _spread(income), _spread(utility)])


def _histogram(values: Floats, edges: Floats) -> str:
    counts = np.bincount(np.searchsorted(edges, values, side="right"), minlength=len(edges) + 1)
    return "/".join(map(str, counts))


def _spread(values: Floats) -> str:
    return "/".join(money(float(measure(values))) for measure in (np.mean, np.median, np.std))


def year_lines(steps: Iterable[Step]) -> list[str]:
    """What goes before each step's line: its rates and leader, where they differ from the line above."""
    lines, above = [], None
    for step in steps:
        regime = step.outcome.rates.tobytes(), step.leader
        if regime == above:
            lines.append("\n")
        else:
            lines.append(f"\n{wording.YEAR.format(rates=rates_text(step.outcome.rates))}{leader_text(step.leader)}\n")
        above = regime
    return lines


def own_summary(history: History, seat: int) -> str:
    ranked = sorted(history.best_for_workers[seat].tolist(), reverse=True)[: history.length]
    summary = wording.OWN_SUMMARY.format(
        best="; ".join([f"{step:.0f}: {hours:g}, {money(goal)}" for goal, step, hours in ranked]),
        hours=f"{history.total_hours.item(seat) / history.length:.1f}",
        utility=money(history.total_goal.item(seat) / history.length),
    )
    before, after, gain = history.last_change[seat].tolist()
    if before == after:
        return summary
    effect = wording.EFFECTS[(gain > 0) - (gain < 0)]
    return summary + wording.LAST_CHANGE.format(before=f"{before:g}", after=f"{after:g}", effect=effect)


def society_summary(history: History) -> str:
    best = (
        f"{step.index}: {rates_text(step.outcome.rates)}, {step.planner_goal:.7g}" for step in history.best_for_planner
    )
    return wording.SOCIETY_SUMMARY.format(best="; ".join(best))


def pending_step(outcome: Outcome, seat: int) -> str:
    return wording.PENDING.format(
        hours=f"{outcome.hours.item(seat):g}",
        income=money(outcome.income.item(seat)),
        tax=money(outcome.tax.item(seat)),
        rebate=money(outcome.rebate.item()),
    )
