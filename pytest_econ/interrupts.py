"""CI systems cancel a job with SIGTERM. It deserves what Ctrl-C gets: a report, and no process left behind."""

import signal
import threading

import pytest


def treat_sigterm_as_interrupt(config: pytest.Config) -> None:
    if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _interrupt)
        config.add_cleanup(_restore)


def _interrupt(*_: object) -> None:
    if not callable(signal.getsignal(signal.SIGINT)):  # a shell's background job ignores SIGINT
        raise KeyboardInterrupt
    signal.raise_signal(signal.SIGINT)


def _restore() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
