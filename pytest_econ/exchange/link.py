"""A worker's line to the controller: a channel of xdist's gateway, or a direct call when there is no xdist.

A worker sends `(ticket, name, arguments)`, which calls `on_<name>` of the controller's `ControllerService`. If
there is a ticket, `(ticket, failure, value)` comes back. `(None, name, arguments)` is a notice to the worker.
Only plain values travel: execnet cannot send others.
"""

import contextlib
import itertools
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from dataclasses import dataclass
from typing import Any

Message = tuple[int | None, Any, Any]


@dataclass(eq=False)
class Peer:
    """A worker, as the controller sees it."""

    deliver: Callable[[Message], None]
    remote_place: int | None = None
    """Which `--tx` entry it fills, if it is on another machine. A replacement takes the same place."""
    dealt: Callable[[], list[int]] = list
    """The places in the collection of the tests that it is sure to run and has not finished, in order."""

    def send(self, message: Message) -> None:
        with contextlib.suppress(OSError):  # it has died, which xdist reports
            self.deliver(message)


class Link:
    def __init__(self, deliver: Callable[[Message], None], is_between_processes: bool = True) -> None:
        self.is_between_processes = is_between_processes
        self.on_notice: Callable[[str, Any], None] = lambda name, arguments: None
        self._deliver = deliver
        self._tickets = itertools.count()
        self._waiting: dict[int, Future[Any]] = {}
        self._is_closed = False

    def tell(self, name: str, *arguments: Any) -> None:
        with contextlib.suppress(OSError):  # the controller has gone, and `receive` is told
            self._deliver((None, name, arguments))

    def ask(self, name: str, *arguments: Any) -> Future[Any]:
        """Cancelling the answer cancels the controller's work on it."""
        ticket = next(self._tickets)
        answer = self._waiting[ticket] = Future()
        answer.add_done_callback(lambda done: self.tell("cancel", ticket) if done.cancelled() else None)
        try:
            self._deliver((ticket, name, arguments))
        except OSError:
            self._is_closed = True
        if self._is_closed:  # sending can still succeed then, but no answer will come
            self.receive(None)
        return answer

    def receive(self, message: Message | None) -> None:
        """Takes None when the channel closes."""
        if message is None:
            self._is_closed = True
            self.on_notice("abort", ())
            for waiting in list(self._waiting):
                self.receive((waiting, ("Stopped", "the controller has gone"), None))
            return
        ticket, head, body = message
        if ticket is None:
            self.on_notice(head, body)
        elif answer := self._waiting.pop(ticket, None):
            with contextlib.suppress(InvalidStateError):  # the asker was cancelled
                if head:
                    from llm_economist.errors import error_from  # too slow to load in every pytest run

                    answer.set_exception(error_from(*head))
                else:
                    answer.set_result(body)
