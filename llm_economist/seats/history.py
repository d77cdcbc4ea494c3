"""What has happened so far, as the seats may know it. Its size does not grow with the episode."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from llm_economist.cells import Cell
from llm_economist.economy import Floats
from llm_economist.world import Outcome

BEST_STEPS = 5


@dataclass(frozen=True)
class Step:
    index: int
    outcome: Outcome
    worker_goal: Floats
    planner_goal: float
    satisfied: Floats | None
    leader: int | None


class History:
    def __init__(self, cell: Cell) -> None:
        self.length = 0
        self.recent: deque[Step] = deque()
        self.best_for_planner: list[Step] = []
        self.best_for_workers = np.full((cell.agents, BEST_STEPS, 3), -np.inf)
        """For each worker, its best (goal, step, hours) in no order. Unused places are -inf."""
        self.total_hours = np.zeros(cell.agents)
        self.total_goal = np.zeros(cell.agents)
        self.last_change = np.zeros((cell.agents, 3))
        """For each worker, its last change of hours: from, to, and what its goal gained. Zeros if none."""
        self._keep = cell.history_len
        self._block = max(1, cell.history_len // 2)

    def add(self, step: Step) -> None:
        hours, goal = step.outcome.hours, step.worker_goal
        if self.recent:
            before = self.recent[-1]
            changed = hours != before.outcome.hours
            change = np.column_stack([before.outcome.hours, hours, goal - before.worker_goal])
            self.last_change[changed] = change[changed]
        self.length += 1
        self.total_hours += hours
        self.total_goal += goal
        self._rank(step)
        self.recent.append(step)
        # Dropping a block at a time keeps each prompt a continuation of the last, for prompt caches.
        if len(self.recent) >= self._keep + self._block:
            for _ in range(self._block):
                self.recent.popleft()

    def _rank(self, step: Step) -> None:
        ranked = sorted([*self.best_for_planner, step], key=lambda past: -past.planner_goal)
        self.best_for_planner = ranked[:BEST_STEPS]

        goals = self.best_for_workers[:, :, 0]
        better = np.flatnonzero(step.worker_goal > goals.min(axis=1))
        entries = np.column_stack([step.worker_goal, np.full(len(goals), step.index), step.outcome.hours])
        self.best_for_workers[better, goals.argmin(axis=1)[better]] = entries[better]
