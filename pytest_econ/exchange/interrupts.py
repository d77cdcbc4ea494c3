"""Stopping quickly, with a report and no process left behind."""

import signal
import threading

import pytest


def shorten_traceback(interrupt: pytest.ExceptionInfo[BaseException]) -> None:
    """pytest parses the source of every frame, in every process, and then shows only the last unhidden one."""
    interrupt.traceback = interrupt.traceback.filter(interrupt)[-1:]


def treat_sigterm_as_interrupt(config: pytest.Config) -> None:
    """CI systems cancel a job with SIGTERM."""
    if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _interrupt)
        config.add_cleanup(_restore)


def _interrupt(*_: object) -> None:
    if not callable(signal.getsignal(signal.SIGINT)):  # a shell's background job ignores SIGINT
        raise KeyboardInterrupt
    signal.raise_signal(signal.SIGINT)


def _restore() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
