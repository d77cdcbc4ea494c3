"""Serves the workers. Each message calls a method here, on the thread of the link that it came by."""

import dataclasses
import threading
import traceback
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from llm_economist.errors import EconError, Outage, Stopped, error_from, kind_of
from llm_economist.players.calls import Usage
from llm_economist.players.ledger import Budget, Ledger
from pytest_econ.controller.tally import Tally
from pytest_econ.files import writing
from pytest_econ.folder import RunFolder
from pytest_econ.link import Message, Peer
from pytest_econ.plan import Brief, Plan, Share
from pytest_econ.settings import Settings

PIECE_BYTES = 32_768  # execnet can interleave two threads' writes to a socket if one has to wait


@dataclasses.dataclass
class Opening:
    """What the desk needs to serve episodes, once the run has started."""

    brief: Brief
    folder: RunFolder
    ledger: Ledger
    share: Share


class Desk:
    def __init__(self, settings: Callable[[], Settings]) -> None:
        self.planned: Plan | None = None
        self.tally = Tally()
        self._settings = settings
        self._opening: Opening | None = None
        self._lock = threading.RLock()
        self._listeners: set[Peer] = set()
        self._claims: dict[tuple[Any, ...], deque[tuple[Peer, Future[None]]]] = defaultdict(deque)
        self._spent_remotely: dict[int, Budget] = defaultdict(Budget)
        self._aborted = False

    def open(self, opening: Opening) -> None:
        self._opening = opening

    @property
    def _open(self) -> Opening:
        if self._opening is None or self._aborted:
            raise Stopped("interrupted")
        return self._opening

    @property
    def halts(self) -> dict[str | None, EconError]:
        return self._opening.ledger.halts if self._opening else {}

    def handle(self, peer: Peer, message: Message) -> None:
        ticket, name, arguments = message
        try:
            with self._lock:
                result = getattr(self, f"_on_{name}")(peer, *arguments)
        except Exception as error:
            result = Future()
            # A fault of ours would end the link's thread and hang the run, so it travels as an error too.
            failure = error if isinstance(error, EconError) else EconError(traceback.format_exc())
            result.set_exception(failure)
            if ticket is None:
                self.halt(failure)
        if ticket is not None and isinstance(result, Future):
            result.add_done_callback(lambda done: peer.send(_answer(ticket, done)))
        elif ticket is not None:
            peer.send((ticket, None, result))

    def halt(self, error: EconError, model: str | None = None) -> None:
        """Admit no more calls, of one model or of any. Those in flight end and are kept."""
        with self._lock:
            if self._opening:
                self._opening.ledger.halt(error, model)
            for peer in self._listeners:
                peer.send((None, "halt", (model, kind_of(error), str(error))))

    def abort(self) -> None:
        with self._lock:
            self.halt(Stopped("interrupted"))
            self._aborted = True
            for peer in self._listeners:
                peer.send((None, "abort", ()))

    def leave(self, peer: Peer) -> None:
        """Take back all that a worker holds, when its test ends or it dies."""
        with self._lock:
            if self._opening:
                self._opening.ledger.forget(peer)
            for case, queue in list(self._claims.items()):
                left = self._claims[case] = deque(entry for entry in queue if entry[0] is not peer)
                if not left:
                    del self._claims[case]
                elif queue[0][0] is peer:
                    left[0][1].set_result(None)

    _on_leave = leave

    def _on_settings(self, peer: Peer) -> str:
        return self._settings().model_dump_json()

    def _on_plan(self, peer: Peer, plan: str) -> None:
        if self.planned is None:  # xdist checks that all workers collect the same
            self.planned = Plan.model_validate_json(plan)

    def _on_brief(self, peer: Peer) -> str:
        if peer.remote_place is None:
            return self._open.brief.model_dump_json()
        share, spent = self._open.share, self._spent_remotely[peer.remote_place]
        budget = dataclasses.replace(share.budget, calls=spent.calls, cost=spent.cost)
        own = Share(limits=share.limits, budget=budget)
        return self._open.brief.model_copy(update={"share": own}).model_dump_json()

    def _on_listen(self, peer: Peer) -> None:
        self._listeners.add(peer)
        for model, error in list(self.halts.items()):
            peer.send((None, "halt", (model, kind_of(error), str(error))))
        if self._aborted:
            peer.send((None, "abort", ()))

    def _on_claim(self, peer: Peer, *case: Any) -> Future[None]:
        turn: Future[None] = Future()
        self._claims[case].append((peer, turn))
        if len(self._claims[case]) == 1:
            turn.set_result(None)
        return turn

    def _on_admit(self, peer: Peer, model: str) -> Future[bool]:
        return self._open.ledger.request(model, peer)

    def _on_throttle(self, peer: Peer, model: str) -> None:
        self._open.ledger.throttle(model)

    def _on_release(self, peer: Peer, model: str, used: tuple[Any, ...] | None, gave_up: bool) -> None:
        usage = Usage(*used) if used else None
        if usage:
            self.tally.add(usage)
        elif not self._aborted:
            self.tally.retries += 1
        if peer.remote_place is None:
            self._open.ledger.release(model, usage, gave_up, peer)
        elif usage:
            self._spent_remotely[peer.remote_place].charge(usage)

    def _on_steps(self, peer: Peer, steps: int) -> None:
        self.tally.steps += steps

    def _on_trouble(self, peer: Peer, model: str, kind: str, message: str) -> None:
        error = error_from(kind, message)
        if not isinstance(error, Outage):
            self.halt(error, None if isinstance(error, Stopped) else model)

    def _on_prepare_journal(self, peer: Peer, name: str) -> None:
        if self._settings().mode != "replay":
            self._open.folder.prepare(name)

    def _on_read_journal(self, peer: Peer, name: str, offset: int) -> bytes:
        return self._open.folder.read(name, offset, PIECE_BYTES)

    def _on_append_journal(self, peer: Peer, name: str, lines: bytes) -> None:
        assert self._opening is not None
        with writing(self._opening.folder.path / name):
            self._opening.folder.append(name, lines)


def _answer(ticket: int, done: Future[Any]) -> Message:
    error = done.exception()
    if isinstance(error, EconError):
        return ticket, (kind_of(error), str(error)), None
    return ticket, None, done.result()
