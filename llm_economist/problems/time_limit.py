"""Ends a user's drill or game that does not return, which would otherwise hold up every test of the process."""

import contextlib
import ctypes
import functools
import math
import signal
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import FrameType

from llm_economist.threads import after_fork

SECONDS = {"situation": 20, "match": 10, "move": 10}
WATCH_SECONDS = 0.25


@dataclass
class _Limit:
    deadline: float
    message: str
    lock: threading.Lock = field(default_factory=threading.Lock)


_limits: dict[int, _Limit] = {}
"""The last limit that each thread was put under, by the thread's id."""


class TooSlow(BaseException):
    """This is no `Exception`, which a loop in the user's code might swallow."""

    def __init__(self) -> None:
        """Only a class can be raised in another thread, so it finds its own message."""
        super().__init__(_limits[threading.get_ident()].message)


@contextlib.contextmanager
def time_limit(what: str) -> Iterator[None]:
    """Raises `TooSlow` in the block. Only on the main thread, and not on Windows, can that also end a wait."""
    seconds = SECONDS[what]
    message = f"it was still running after {seconds} s, which is the limit for one {what}"
    can_signal = threading.current_thread() is threading.main_thread() and hasattr(signal, "setitimer")
    limit = _limits[threading.get_ident()] = _Limit(time.monotonic() + seconds, message)
    try:
        if can_signal:
            with _alarm_after(seconds):
                yield
        else:
            _start_watching()
            yield
    finally:
        with limit.lock:  # so that nothing is raised once the block has ended
            limit.deadline = math.inf


@contextlib.contextmanager
def _alarm_after(seconds: float) -> Iterator[None]:
    def give_up(number: int, frame: FrameType | None) -> None:
        raise TooSlow

    started, handler = time.monotonic(), signal.signal(signal.SIGALRM, give_up)
    earlier_alarm, interval = signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
        if earlier_alarm:  # such as pytest-timeout's
            signal.setitimer(signal.ITIMER_REAL, max(1e-3, earlier_alarm - (time.monotonic() - started)), interval)


@functools.cache
def _start_watching() -> None:
    threading.Thread(target=_watch, daemon=True, name="econ-time-limit").start()


def _watch() -> None:
    while True:
        time.sleep(WATCH_SECONDS)
        for thread, limit in list(_limits.items()):
            with limit.lock:
                if limit.deadline < time.monotonic():
                    limit.deadline = math.inf
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(TooSlow))


after_fork(_start_watching.cache_clear)
