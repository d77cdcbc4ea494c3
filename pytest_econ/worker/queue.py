"""Decides when each case of a process is played. They all play on one thread, while pytest goes from test to test.

A case starts when its test's turn comes, or sooner if the cases before it leave slots unused and the caps can pay for
all of them. So a run that is cut short has finished its first tests, and no case sits idle with its clock running.
"""

import asyncio
import contextlib
import itertools
import threading
from collections import deque
from collections.abc import Mapping
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from llm_economist.calls.call import Usage
from llm_economist.calls.ledger import Admission
from llm_economist.errors import EconError, Stopped
from llm_economist.players.kind import CalledKind
from llm_economist.players.kinds import kind_of
from llm_economist.threads import DaemonThread, LoopThread, cancel_and_wait
from pytest_econ.config.settings import Settings
from pytest_econ.exchange.client import Client
from pytest_econ.exchange.messages import Case
from pytest_econ.store.records import Record
from pytest_econ.worker.runner import CaseRunner, Drawn

DRAWN_AHEAD = 8  # so that a slot that comes free does not wait for a draw
WIND_UP_SECONDS = 2
SIGNAL_SECONDS = 0.1  # a signal that reaches another thread is handled only when pytest's thread wakes


def start_drawing(cases: Mapping[str, Case]) -> dict[str, Future[Drawn]]:
    """Begins to draw the first of these, which takes no call and so need not wait for the check of the models."""
    first = itertools.islice(cases.items(), 2 * DRAWN_AHEAD)
    return {test: DaemonThread.of(Drawn).submit(partial(Drawn, case)) for test, case in first}


@dataclass(eq=False)
class _Queued:
    """One test's case, which is also the `Meter` of its calls."""

    queue: "CaseQueue"
    case: Case
    rank: int
    most_at_once: int
    calls_to_make: int
    """How many of its planned calls have not been made yet."""
    may_start: asyncio.Event = field(default_factory=asyncio.Event)
    may_draw: asyncio.Event = field(default_factory=asyncio.Event)
    task: asyncio.Task[list[Record]] | None = None

    @property
    def slots_wanted(self) -> int:
        return max(1, min(self.most_at_once, self.calls_to_make))

    async def admit(self, model: str) -> Admission:
        admission = await self.queue.client.admit(model, self.rank)
        self.queue.note_calls_left(admission.calls_left, self.case.model)
        return admission

    def throttle(self, model: str) -> None:
        self.queue.client.throttle(model)

    def release(self, model: str, usage: Usage | None, gave_up: bool) -> None:
        self.queue.client.release(model, usage, gave_up, self.rank)
        if usage and usage.calls:
            self.calls_to_make = max(0, self.calls_to_make - 1)
            self.queue.start_what_fits(self.case.model)

    def halt_of(self, model: str) -> EconError | None:
        return self.queue.client.halt_of(model)


@dataclass
class _Line:
    """The cases of one model."""

    slots: float
    """This process's share of the calls that the model may have in flight."""
    waiting: deque[_Queued] = field(default_factory=deque)
    playing: set[_Queued] = field(default_factory=set)


class CaseQueue:
    """pytest's thread calls `add`, `records_of`, `drop` and `close`. All else runs on the queue's own thread."""

    def __init__(self, settings: Settings, runner: CaseRunner, client: Client, root: Path, processes: int) -> None:
        self.client = client
        self._settings = settings
        self._runner = runner
        self._root = root
        self._processes = processes
        self._thread = LoopThread("econ-episodes")
        self._ranks = itertools.count()
        self._tests: dict[str, tuple[_Queued, Future[list[Record]]]] = {}
        self._lines: dict[str, _Line] = {}
        self._calls_left = 0.0  # nothing starts early until the ledger has said what the caps allow
        self._is_aborted = threading.Event()

    def __contains__(self, test: str) -> bool:
        return test in self._tests

    def add(self, cases: Mapping[str, Case], drawn: Mapping[str, Future[Drawn]]) -> None:
        """`cases` are by the node ids of their tests, in the order in which those will run. Some may be `drawn`."""
        for model in {case.model for case in cases.values()} - self._lines.keys():
            callees = [] if self._settings.mode == "replay" else kind_of(self._settings.model(model)).callees
            for callee in callees:
                callee.load(self._root)
            self._lines[model] = _Line(min((self._slots_of(callee, cases) for callee in callees), default=0))
        repeats = self._settings.options.repeats
        for test, case in cases.items():
            calls = repeats * sum(case.cell.calls.values())
            queued = _Queued(self, case, next(self._ranks), repeats * case.cell.widest_round, calls)
            self._tests[test] = queued, self._thread.submit(self._play(queued, drawn.get(test)))

    def _slots_of(self, callee: CalledKind, cases: Mapping[str, Case]) -> float:
        if callee.shares_slots_among_tests:
            return callee.model.max_concurrent / self._processes
        return self._settings.options.repeats * max(case.cell.widest_round for case in cases.values())

    def records_of(self, test: str) -> list[Record]:
        """Its turn has come, so this starts its case if need be, and waits for it."""
        queued, records = self._tests[test]
        self._thread.loop.call_soon_threadsafe(self._start, queued)
        try:
            while not records.done():
                with contextlib.suppress(TimeoutError):
                    records.exception(SIGNAL_SECONDS)
            return records.result()
        except CancelledError:
            raise Stopped("interrupted") from None
        except KeyboardInterrupt:
            self.abort()
            raise
        finally:
            self.drop(test)

    def drop(self, test: str) -> None:
        """Forget the test. If its case is still playing, its calls in flight are dropped."""
        if test not in self._tests:
            return
        queued, records = self._tests.pop(test)
        if records.cancelled() or not records.done():
            with contextlib.suppress(TimeoutError):  # the user's code is holding up the thread
                self._thread.submit(self._cancel(queued)).result(WIND_UP_SECONDS)

    def abort(self) -> None:
        """Drop every case. May be called from any thread."""
        self._is_aborted.set()
        for _, records in list(self._tests.values()):
            records.cancel()

    def close(self) -> None:
        self._tests.clear()  # every run ends with an abort, which must not cut the closing short
        self._thread.close(self._runner.close, WIND_UP_SECONDS)

    def note_calls_left(self, calls_left: float, model: str) -> None:
        was_unknown = not self._calls_left
        self._calls_left = calls_left / self._processes
        for name in self._lines if was_unknown else [model]:
            self.start_what_fits(name)

    def start_what_fits(self, model: str) -> None:
        line = self._lines[model]
        while line.waiting and self._fits(line.waiting[0], line):
            self._start(line.waiting[0])

    def _fits(self, queued: _Queued, line: _Line) -> bool:
        if sum(other.slots_wanted for other in line.playing) + queued.slots_wanted > line.slots:
            return False
        promised = sum(other.calls_to_make for own in self._lines.values() for other in own.playing)
        return promised + queued.calls_to_make <= self._calls_left and not self._is_aborted.is_set()

    def _start(self, queued: _Queued) -> None:
        line = self._lines[queued.case.model]
        if queued.task and not queued.task.done() and queued not in line.playing:
            line.waiting.remove(queued)
            line.playing.add(queued)
        queued.may_start.set()
        for early in (queued, *itertools.islice(line.waiting, DRAWN_AHEAD)):
            early.may_draw.set()

    async def _play(self, queued: _Queued, drawing: Future[Drawn] | None) -> list[Record]:
        if self._is_aborted.is_set():
            raise Stopped("interrupted")
        case, line = queued.case, self._lines[queued.case.model]
        queued.task = asyncio.current_task()
        line.waiting.append(queued)
        try:
            if queued.may_start.is_set():
                self._start(queued)
            await queued.may_draw.wait()
            # At the largest sizes this takes minutes, during which the other cases must go on.
            if drawing:
                drawn = await asyncio.wrap_future(drawing)
            else:
                drawn = await DaemonThread.of(Drawn).run(partial(Drawn, case))
            await queued.may_start.wait()
            if line.slots:
                await self.client.claim(queued.rank, case)
            return await self._runner.play(case, drawn, queued)
        finally:
            if queued in line.playing:
                line.playing.remove(queued)
            else:
                line.waiting.remove(queued)
            self.client.leave(queued.rank)
            self.start_what_fits(case.model)

    async def _cancel(self, queued: _Queued) -> None:
        await asyncio.sleep(0)  # a case that was just added gets its task first
        if queued.task:
            await cancel_and_wait([queued.task])
