"""Who may make a call now: the limit on calls in flight, the budget, and the order to stop.

Every call is admitted before it is sent and released when it ends. Nothing is admitted once the budget is
spent, so a run overshoots by the calls in flight at most.
"""

import asyncio
import threading
from collections import Counter, deque
from collections.abc import Hashable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Protocol

from llm_economist.errors import BudgetSpent, EconError
from llm_economist.players.calls import Usage

# Under 429s the window of calls in flight shrinks by a factor, and each reply widens it a little.
SHRINK = 0.7
WIDEN = 0.25


class Meter(Protocol):
    """A caller's view of a ledger, which may be in another process."""

    async def admit(self, model: str) -> bool:
        """Wait for a slot, or raise why the run has stopped. False if the model is known to be down."""

    def throttle(self, model: str) -> None: ...

    def release(self, model: str, usage: Usage | None, gave_up: bool) -> None: ...

    def halt_of(self, model: str) -> EconError | None: ...


@dataclass
class Budget:
    """What may be spent, and what has been. None is no limit."""

    max_calls: int | None = None
    max_cost: float | None = None
    calls: int = 0
    cost: float = 0.0
    dearest_call: float = 0.0

    def charge(self, usage: Usage) -> None:
        self.calls += usage.calls
        self.dearest_call = max(self.dearest_call, usage.cost_usd or 0)
        # A reply that does not say what it cost must not be free, or the cap would not hold.
        self.cost += self.dearest_call if usage.cost_usd is None else usage.cost_usd

    def exhausted(self) -> str | None:
        if self.max_calls is not None and self.calls >= self.max_calls:
            return "--econ-max-calls"
        if self.max_cost is not None and self.cost >= self.max_cost:
            return "--econ-max-cost"
        return None


@dataclass
class _Line:
    limit: int
    window: float
    holders: Counter[Hashable] = field(default_factory=Counter)
    waiting: deque[tuple[Hashable, Future[bool]]] = field(default_factory=deque)
    is_up: bool = True


class Ledger:
    """Safe to use from several threads. An owner is whoever must give its slots back if it dies."""

    def __init__(self, limits: Mapping[str, int], budget: Budget) -> None:
        self.budget = budget
        self.halts: dict[str | None, EconError] = {}
        """Why each model, or under None the whole run, has stopped."""
        self._lines = {model: _Line(limit, limit) for model, limit in limits.items()}
        self._in_flight = 0
        self._lock = threading.RLock()

    def request(self, model: str, owner: Hashable = None) -> Future[bool]:
        ticket: Future[bool] = Future()
        with self._lock:
            self._lines[model].waiting.append((owner, ticket))
            self._serve()
        return ticket

    async def admit(self, model: str) -> bool:
        return await asyncio.wrap_future(self.request(model))

    def throttle(self, model: str) -> None:
        with self._lock:
            line = self._lines[model]
            # More in flight than the window means that the last cut has yet to take effect.
            if (in_flight := line.holders.total()) <= line.window:
                line.window = max(1, SHRINK * in_flight)

    def release(self, model: str, usage: Usage | None, gave_up: bool, owner: Hashable = None) -> None:
        with self._lock:
            line = self._lines[model]
            if line.holders[owner]:
                line.holders[owner] -= 1
                self._in_flight -= 1
            if usage is not None:
                line.window = min(line.limit, line.window + WIDEN)
                self.budget.charge(usage)
            line.is_up = usage is not None or (line.is_up and not gave_up)
            self._serve()

    def forget(self, owner: Hashable) -> None:
        with self._lock:
            for line in self._lines.values():
                self._in_flight -= line.holders.pop(owner, 0)
                line.waiting = deque(entry for entry in line.waiting if entry[0] != owner)
            self._serve()

    def halt(self, error: EconError, model: str | None = None) -> None:
        with self._lock:
            self.halts.setdefault(model, error)
            self._serve()

    def halt_of(self, model: str) -> EconError | None:
        return self.halts.get(model) or self.halts.get(None)

    def _serve(self) -> None:
        for model, line in self._lines.items():
            while line.waiting:
                if cap := self.budget.exhausted():
                    self.halts.setdefault(None, BudgetSpent(f"the budget of {cap} is spent"))
                halt = self.halt_of(model)
                if not halt and not self._has_room(line):
                    break
                owner, ticket = line.waiting.popleft()
                if not ticket.set_running_or_notify_cancel():
                    continue
                if halt:
                    ticket.set_exception(type(halt)(str(halt)))
                else:
                    line.holders[owner] += 1
                    self._in_flight += 1
                    ticket.set_result(line.is_up)

    def _has_room(self, line: _Line) -> bool:
        cap = self.budget.max_calls
        return line.holders.total() < int(line.window) and (cap is None or self.budget.calls + self._in_flight < cap)
