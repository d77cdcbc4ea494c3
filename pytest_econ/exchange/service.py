"""The controller's end. Each message calls a method here, on the thread of the link that it came by."""

import contextlib
import dataclasses
import importlib
import threading
import traceback
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple

from pydantic import ValidationError

from llm_economist.calls.call import Usage
from llm_economist.calls.ledger import Admission, Budget, Ledger
from llm_economist.calls.model import Api
from llm_economist.calls.processes.ending import end_commands
from llm_economist.calls.transport import Commands, Received
from llm_economist.errors import AgentError, EconError, GameError, Outage, Stopped, error_from, fault_of, first_mistake
from llm_economist.lines import read_piece
from llm_economist.problems.draws import difference_in_draws
from pytest_econ.config.settings import Settings
from pytest_econ.exchange.link import Message, Peer
from pytest_econ.exchange.messages import Plan, Share, WorkerSetup
from pytest_econ.exchange.relay import Relay
from pytest_econ.exchange.tally import Tally
from pytest_econ.imports import slow_imports
from pytest_econ.store.files import writing
from pytest_econ.store.folder import RunFolder

PIECE_BYTES = 32_768  # execnet can interleave two threads' writes to a socket if one has to wait


class _Owner(NamedTuple):
    """One case that a worker is playing. Its rank is its place among those that the worker has queued."""

    peer: Peer
    rank: int


class _Claim(NamedTuple):
    case: tuple[Any, ...]
    turn: Future[None]


@dataclasses.dataclass
class OpenRun:
    """What the service needs to serve episodes."""

    setup: WorkerSetup
    journals: RunFolder
    ledger: Ledger
    share: Share


class ControllerService:
    def __init__(self, settings: Callable[[], Settings]) -> None:
        self.planned: Plan | None = None
        self.tally = Tally()
        self.halts: dict[str | None, EconError] = {}
        """Why each model, or under None the whole run, has stopped."""
        self.opener: Callable[[], Future[OpenRun]] | None = None
        """Called when an episode first wants to play, so that tests that are skipped need no key and cost nothing."""
        self.say: Callable[[str], None] = lambda text: None
        self._settings = settings
        self._opening: Future[OpenRun] | None = None
        self._lock = threading.RLock()
        self._listeners: set[Peer] = set()
        self._claims: dict[_Owner, _Claim] = {}
        """Of those who claim one case, the first plays it and the others wait."""
        self._unanswered: dict[Peer, dict[int, Future[Any]]] = defaultdict(dict)
        self._spent_remotely: dict[int, Budget] = defaultdict(Budget)
        self._crashed: set[str] = set()
        self._ledger: Ledger | None = None
        self._relay: Relay | None = None
        self._commands: dict[Peer, dict[str, Commands]] = defaultdict(dict)
        self._aborted = False

    def handle(self, peer: Peer, message: Message) -> None:
        ticket, name, arguments = message
        try:
            with self._lock:
                result = getattr(self, f"on_{name}")(peer, *arguments)
        except Exception as error:
            result = Future()
            result.set_exception(error)
            if ticket is None:
                self.halt(as_econ_error(error))
        if ticket is not None and isinstance(result, Future):
            self._unanswered[peer][ticket] = result
            result.add_done_callback(partial(self._send_answer, peer, ticket))
        elif ticket is not None:
            peer.send((ticket, None, result))

    def _send_answer(self, peer: Peer, ticket: int, done: Future[Any]) -> None:
        self._unanswered[peer].pop(ticket, None)
        peer.send(_answer(ticket, done))

    def halt(self, error: EconError, model: str | None = None) -> None:
        """Admit no more calls, of one model or of any. Those in flight end and are kept."""
        with self._lock:
            self.halts.setdefault(model, error)
            if self._ledger:
                self._ledger.halt(error, model)
            for peer in self._listeners:
                peer.send(_halt_notice(model, error))

    def abort(self) -> None:
        with self._lock:
            self.halt(Stopped("interrupted"))
            self._aborted = True
            for peer in self._listeners:
                peer.send((None, "abort", ()))

    def import_ahead(self) -> None:
        """Imports what the models' calls will need. Wrong settings are reported when the run starts."""
        with contextlib.suppress(EconError), slow_imports():
            settings = self._settings()
            if settings.mode != "replay":
                for name in {name for callee in settings.callees().values() for name in callee.slow_imports}:
                    importlib.import_module(name)

    def close(self) -> None:
        with self._lock:
            relay, self._relay, self._aborted = self._relay, None, True
        if relay:
            relay.close()

    def on_settings(self, peer: Peer) -> str:
        return self._settings().model_dump_json()

    def on_plan(self, peer: Peer, plan: str) -> None:
        if self.planned is None:  # xdist checks that all workers collect the same
            self.planned = _read_plan(plan)
        elif self.planned.drills:
            other = _read_plan(plan)
            difference = other.problem or difference_in_draws(self.planned.drills, other.drills)
            self.planned.problem = self.planned.problem or difference

    def on_setup(self, peer: Peer) -> Future[str]:
        if self.opener is None or self._aborted:
            raise Stopped("interrupted")
        if self._opening is None:
            self.import_ahead()  # then the check is on its way before the worker's own imports begin
            self._opening = self.opener()
        setup: Future[str] = Future()

        def answer(opening: Future[OpenRun]) -> None:
            if setup.cancelled():
                return
            if error := opening.exception():
                setup.set_exception(error)
            else:
                setup.set_result(self._setup_for(peer, opening.result()).model_dump_json())

        self._opening.add_done_callback(answer)
        return setup

    def _setup_for(self, peer: Peer, opening: OpenRun) -> WorkerSetup:
        with self._lock:
            if self._ledger is None:
                self._ledger = opening.ledger
                self._ledger.halts = self.halts
        if peer.remote_place is None:
            return opening.setup
        spent = self._spent_remotely[peer.remote_place]
        budget = dataclasses.replace(opening.share.budget, calls=spent.calls, cost=spent.cost)
        return opening.setup.model_copy(update={"share": Share(limits=opening.share.limits, budget=budget)})

    def on_listen(self, peer: Peer) -> None:
        self._listeners.add(peer)
        for model, error in list(self.halts.items()):
            peer.send(_halt_notice(model, error))
        if self._aborted:
            peer.send((None, "abort", ()))

    def on_cancel(self, peer: Peer, ticket: int) -> None:
        if unanswered := self._unanswered[peer].get(ticket):
            unanswered.cancel()

    def on_dealt(self, peer: Peer) -> list[int]:
        return peer.dealt()

    def on_claim(self, peer: Peer, rank: int, *case: Any) -> Future[None]:
        claim = self._claims[_Owner(peer, rank)] = _Claim(case, Future())
        self._give_turn(case)
        return claim.turn

    def _give_turn(self, case: tuple[Any, ...]) -> None:
        first = next((claim for claim in self._claims.values() if claim.case == case), None)
        if first and not first.turn.done():
            first.turn.set_result(None)

    def on_admit(self, peer: Peer, rank: int, model: str) -> Future[Admission]:
        return self._open.ledger.request(model, _Owner(peer, rank), rank)

    def on_post(self, peer: Peer, model: str, api: Api, body: bytes) -> Future[Received]:
        if self._aborted:
            raise Stopped("interrupted")
        self._relay = self._relay or Relay({name: kind.model for name, kind in self._settings().callees().items()})
        return self._relay.post(model, api, body)

    def on_commands(self, peer: Peer, model: str, folders: list[str], groups: list[int]) -> None:
        self._commands[peer][model] = Commands(folders, groups)

    def on_throttle(self, peer: Peer, model: str) -> None:
        self._open.ledger.throttle(model)

    def on_retry(self, peer: Peer) -> None:
        self.tally.retries += 1

    def on_release(self, peer: Peer, rank: int, model: str, used: tuple[Any, ...] | None, gave_up: bool) -> None:
        usage = Usage(*used) if used else None
        if usage:
            self.tally.add(usage)
        if peer.remote_place is None:
            self._open.ledger.release(model, usage, gave_up, _Owner(peer, rank))
        elif usage:
            self._spent_remotely[peer.remote_place].charge(usage)

    def on_steps(self, peer: Peer, steps: int) -> None:
        self.tally.steps += steps

    def on_trouble(self, peer: Peer, model: str, fault: str, message: str) -> None:
        error = error_from(fault, message)
        if isinstance(error, AgentError) and model not in self._crashed:
            self._crashed.add(model)
            self.say(message.partition("\n")[0])
        if not isinstance(error, Outage | AgentError | GameError):
            self.halt(error, None if isinstance(error, Stopped) else model)

    def on_read_journal(self, peer: Peer, name: str, offset: int) -> bytes:
        return read_piece(self._open.journals.path / name, offset, PIECE_BYTES)

    def on_append_journal(self, peer: Peer, name: str, lines: bytes) -> None:
        with writing(self._open.journals.path / name):
            self._open.journals.append(name, lines)

    def on_leave(self, peer: Peer, rank: int) -> None:
        """Take back a case and its slots, and give the case to the next test that waits for it."""
        owner = _Owner(peer, rank)
        if self._ledger:
            self._ledger.forget(owner)
        if claim := self._claims.pop(owner, None):
            self._give_turn(claim.case)

    def forget(self, peer: Peer) -> None:
        """Take back all that a worker holds, when it has ended or died."""
        with self._lock:
            for unanswered in list(self._unanswered[peer].values()):
                unanswered.cancel()
            for commands in self._commands.pop(peer, {}).values():
                end_commands(commands)
            for owner in [owner for owner in self._claims if owner.peer is peer]:
                self.on_leave(*owner)

    @property
    def _open(self) -> OpenRun:
        assert self._opening is not None, "a worker asks for its setup first"
        return self._opening.result()


def _read_plan(text: str) -> Plan:
    try:
        return Plan.model_validate_json(text)
    except ValidationError as error:
        cause = ": ".join(first_mistake(error))
        return Plan(problem=f"a worker's tests cannot be read ({cause}); give every machine the same release")


def as_econ_error(error: BaseException) -> EconError:
    """A fault of ours would end the link's thread and hang the run, so it travels as an error too."""
    return error if isinstance(error, EconError) else EconError("".join(traceback.format_exception(error)))


def _halt_notice(model: str | None, error: EconError) -> Message:
    return None, "halt", (model, fault_of(error), str(error))


def _answer(ticket: int, done: Future[Any]) -> Message:
    if raised := Stopped("interrupted") if done.cancelled() else done.exception():
        error = as_econ_error(raised)
        return ticket, (fault_of(error), str(error)), None
    result = done.result()
    return ticket, None, tuple(result) if isinstance(result, tuple) else result  # execnet takes no named tuple
