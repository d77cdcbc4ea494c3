"""Work that may block for ever, awaited without holding up Ctrl-C or the exit of the process.

`asyncio.to_thread` will not do: the interpreter waits for its threads.
"""

import asyncio
import contextlib
import queue
import threading
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

_jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
_idle_threads: queue.SimpleQueue[None] = queue.SimpleQueue()  # starting a thread costs more than the rest of a call


def _serve() -> None:
    while True:
        _jobs.get()()
        _idle_threads.put(None)


async def in_daemon_thread(work: Callable[[], T]) -> T:
    loop = asyncio.get_running_loop()
    done: asyncio.Future[T] = loop.create_future()

    def settle(setter: Callable[[Any], None], value: object) -> None:
        if not done.cancelled():
            setter(value)

    def run() -> None:
        outcome: tuple[Callable[[Any], None], object]
        try:
            outcome = done.set_result, work()
        except Exception as error:
            outcome = done.set_exception, error
        with contextlib.suppress(RuntimeError):  # nobody waits any more, and the loop is closed
            loop.call_soon_threadsafe(settle, *outcome)

    try:
        _idle_threads.get_nowait()
    except queue.Empty:
        threading.Thread(target=_serve, daemon=True).start()
    _jobs.put(run)
    return await done
