"""Who may make a call now: the limits on calls in flight and per minute, the budget, and the order to stop.

Every call is admitted before it is sent and released when it ends. Each call in flight reserves the dearest cost so
far, so a cap on dollars is passed by one call at most, if calls cost alike.
"""

import asyncio
import heapq
import itertools
import math
import threading
import time
from collections import Counter
from collections.abc import Hashable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from llm_economist.calls.call import TIMED_OUT, Usage
from llm_economist.errors import BudgetSpent, EconError

# Under 429s the window of calls in flight shrinks by a factor, and each reply widens it a little.
SHRINK = 0.7
WIDEN = 0.25
ROOM_TO_SPARE = 1.5  # in a cap that is advised: prompts grow, some questions are asked again, and ties are broken
_ALMOST = 1 - 1e-9  # so that the rounding of a sum of dollars never buys one more call


class Limit(NamedTuple):
    in_flight: int
    per_minute: float | None = None


class Admission(NamedTuple):
    is_up: bool
    """This is false if the model is known to be down."""
    lone_throttles: int
    """How often since its last reply the model has said "too many at once" to a single call."""
    calls_left: float
    """About how many more calls the caps allow. Infinite if there is none."""


class Meter(Protocol):
    """A caller's view of a ledger, which may be in another process."""

    async def admit(self, model: str) -> Admission:
        """Wait for a slot, or raise why the run has stopped."""

    def throttle(self, model: str) -> None: ...

    def release(self, model: str, usage: Usage | None, gave_up: bool) -> None:
        """The usage of a failed try has no calls, or is None if it reported nothing and did not time out."""

    def halt_of(self, model: str) -> EconError | None: ...


@dataclass
class Budget:
    """What may be spent, and what has been. None is no limit."""

    max_calls: int | None = None
    max_cost: float | None = None
    calls: int = 0
    cost: float = 0.0
    dearest_call: float | None = None
    """This is None until a call has been charged."""

    def charge(self, usage: Usage) -> None:
        self.calls += 1 if usage == TIMED_OUT else usage.calls
        if usage != TIMED_OUT:
            self.dearest_call = max(self.dearest_call or 0, usage.cost_usd or 0)
        # A reply that does not say what it cost must not be free, or the cap would not hold.
        self.cost += (self.dearest_call or 0) if usage.cost_usd is None else usage.cost_usd

    def calls_left(self) -> float:
        """How many more calls fit under both caps, if each is as dear as the dearest so far."""
        left = math.inf if self.max_calls is None else self.max_calls - self.calls
        if self.max_cost is None or self.dearest_call == 0:
            return left
        if self.dearest_call is None:
            return min(left, 1)
        return min(left, (self.max_cost * _ALMOST - self.cost) / self.dearest_call)

    def exhausted(self) -> str | None:
        if self.max_calls is not None and self.calls >= self.max_calls:
            return "--econ-max-calls"
        if self.max_cost is not None and self.cost >= self.max_cost * _ALMOST:
            return "--econ-max-cost"
        return None


class _Request(NamedTuple):
    """Requests sort by their first two fields."""

    rank: int
    arrival: int
    owner: Hashable
    ticket: Future[Admission]


@dataclass
class _Line:
    limit: Limit
    window: float
    holders: Counter[Hashable] = field(default_factory=Counter)
    waiting: list[_Request] = field(default_factory=list)
    """The requests are kept as a heap."""
    is_up: bool = True
    lone_throttles: int = 0
    next_start: float = 0
    alarm: threading.Timer | None = None


class Ledger:
    """A ledger is safe to use from several threads. An owner is whoever must give its slots back if it dies."""

    def __init__(self, limits: Mapping[str, Limit], budget: Budget) -> None:
        self.budget = budget
        self.halts: dict[str | None, EconError] = {}
        """Why each model, or under None the whole run, has stopped."""
        self._lines = {model: _Line(limit, limit.in_flight) for model, limit in limits.items()}
        self._in_flight = 0
        self._arrivals = itertools.count()
        self._lock = threading.RLock()

    def request(self, model: str, owner: Hashable = None, rank: int = 0) -> Future[Admission]:
        """A lower rank is served first."""
        ticket: Future[Admission] = Future()
        with self._lock:
            heapq.heappush(self._lines[model].waiting, _Request(rank, next(self._arrivals), owner, ticket))
            self._serve()
        return ticket

    async def admit(self, model: str) -> Admission:
        return await asyncio.wrap_future(self.request(model))

    def throttle(self, model: str) -> None:
        with self._lock:
            line = self._lines[model]
            # More in flight than the window means that the last cut has yet to take effect.
            if (in_flight := line.holders.total()) <= line.window:
                line.window = max(1, SHRINK * in_flight)
            line.lone_throttles += in_flight == 1

    def release(self, model: str, usage: Usage | None, gave_up: bool, owner: Hashable = None) -> None:
        with self._lock:
            line = self._lines[model]
            if line.holders[owner]:
                line.holders[owner] -= 1
                self._in_flight -= 1
            if usage is not None:
                self.budget.charge(usage)
            if is_answered := usage is not None and usage.calls > 0:
                line.window, line.lone_throttles = min(line.limit.in_flight, line.window + WIDEN), 0
            line.is_up = is_answered or (line.is_up and not gave_up)
            self._serve()

    def pace(self, model: str) -> None:
        """A call has just started. Under a limit per minute, starts are evenly spaced."""
        line = self._lines[model]
        line.next_start = time.monotonic() + 60 / line.limit.per_minute if line.limit.per_minute else 0

    def forget(self, owner: Hashable) -> None:
        with self._lock:
            for line in self._lines.values():
                self._in_flight -= line.holders.pop(owner, 0)
                line.waiting = sorted(request for request in line.waiting if request.owner != owner)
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
                if not halt and not (self._has_room(line) and self._is_due(line)):
                    break
                _, _, owner, ticket = heapq.heappop(line.waiting)
                if not ticket.set_running_or_notify_cancel():
                    continue
                if halt:
                    ticket.set_exception(type(halt)(str(halt)))
                else:
                    line.holders[owner] += 1
                    self._in_flight += 1
                    self.pace(model)
                    ticket.set_result(Admission(line.is_up, line.lone_throttles, self.budget.calls_left()))

    def _is_due(self, line: _Line) -> bool:
        if (wait := line.next_start - time.monotonic()) > 0 and line.alarm is None:
            line.alarm = threading.Timer(wait, self._wake, [line])
            line.alarm.daemon = True
            line.alarm.start()
        return wait <= 0

    def _wake(self, line: _Line) -> None:
        with self._lock:
            line.alarm = None
            self._serve()

    def _has_room(self, line: _Line) -> bool:
        return line.holders.total() < int(line.window) and self._in_flight < self.budget.calls_left()
