"""Work that may block for ever, awaited without holding up Ctrl-C or the exit of the process.

`asyncio.to_thread` will not do: the interpreter waits for its threads.
"""

import asyncio
import contextvars
import os
import queue
import threading
from collections.abc import Callable, Collection, Coroutine
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")


class DaemonThread:
    """One thread, which does its jobs in turn."""

    def __init__(self, when_done: Callable[["DaemonThread"], None] = lambda thread: None) -> None:
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._when_done = when_done
        self._is_stuck = False
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    @staticmethod
    def of(owner: object) -> "DaemonThread":
        """An owner keeps one thread, unless that is stuck in work that nobody waits for any more."""
        if owner not in _owned or _owned[owner]._is_stuck:
            _owned[owner] = DaemonThread()
        return _owned[owner]

    def is_current(self) -> bool:
        return threading.current_thread() is self._thread

    def submit(self, work: Callable[[], T]) -> Future[T]:
        done: Future[T] = Future()
        self._jobs.put((work, done))
        return done

    async def run(self, work: Callable[[], T]) -> T:
        done = self.submit(work)
        try:
            return await asyncio.wrap_future(done)
        except asyncio.CancelledError:
            if done.running():
                self._is_stuck = True
                done.add_done_callback(self._note_freed)
            raise

    def _note_freed(self, done: Future[Any]) -> None:
        self._is_stuck = False

    def _serve(self) -> None:
        while True:
            self._do(*self._jobs.get())
            self._when_done(self)

    def _do(self, work: Callable[[], T], done: Future[T]) -> None:
        if done.set_running_or_notify_cancel():
            try:
                done.set_result(work())
            except BaseException as error:
                done.set_exception(error)


_owned: dict[object, DaemonThread] = {}
_idle: list[DaemonThread] = []  # starting a thread costs more than the rest of a call


async def in_daemon_thread(work: Callable[[], T]) -> T:
    """The job runs with the caller's context variables."""
    try:
        thread = _idle.pop()
    except IndexError:
        thread = DaemonThread(when_done=_idle.append)
    return await thread.run(partial(contextvars.copy_context().run, work))


class LoopThread:
    """An event loop that runs on a thread of its own, whatever the other threads are doing."""

    def __init__(self, name: str) -> None:
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True, name=name)
        self._thread.start()

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """The work gets the context variables of the thread that submits it."""
        return asyncio.run_coroutine_threadsafe(work, self.loop)

    def close(self, last_work: Callable[[], Coroutine[Any, Any, None]], seconds: float) -> None:
        """Cancel every task, and then do the last work. A loop that is stuck is left behind after so many seconds."""

        async def wind_up() -> None:
            await cancel_and_wait(asyncio.all_tasks() - {asyncio.current_task()})
            await last_work()

        self.submit(wind_up()).add_done_callback(lambda done: self.loop.call_soon_threadsafe(self.loop.stop))
        self._thread.join(seconds)
        if not self._thread.is_alive():
            self.loop.close()


async def cancel_and_wait(tasks: Collection[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def has_running_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def after_fork(forget: Callable[[], None]) -> None:
    """A forked child has none of its parent's threads, and would wait for them for ever."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=forget)


after_fork(_owned.clear)
after_fork(_idle.clear)
