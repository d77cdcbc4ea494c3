"""The worker's end: what it asks of the controller before it plays, and while it does."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from llm_economist.calls.call import EpisodeId, Usage
from llm_economist.calls.journal import Journal
from llm_economist.calls.ledger import Admission, Ledger
from llm_economist.calls.model import Api
from llm_economist.calls.transport import Host, Received
from llm_economist.errors import EconError, error_from, fault_of
from llm_economist.players.connections import direct_http
from pytest_econ.config.settings import Settings
from pytest_econ.exchange.link import Link
from pytest_econ.exchange.messages import Case, Plan, WorkerSetup
from pytest_econ.store.folder import RunFolder, journal_name

PROGRESS_SECONDS = 0.25


class Client:
    """Workers beside the controller share its ledger, and a remote one keeps its own.

    A `rank` names one case among those that this worker plays. A lower one gets its calls admitted first.
    """

    def __init__(self, link: Link) -> None:
        self._link = link
        self._own_ledger: Ledger | None = None
        self._halts: dict[str | None, EconError] = {}
        self._steps = 0
        self._steps_told_at = 0.0

    def settings(self) -> Settings:
        return Settings.model_validate_json(self._link.ask("settings").result())

    def plan(self, plan: Plan) -> None:
        self._link.tell("plan", plan.model_dump_json())

    def ask_for_setup(self) -> Callable[[], WorkerSetup]:
        """The first to ask sets off the check of the models. The function that is returned waits for the answer."""
        return partial(self._setup_from, self._link.ask("setup"))

    def _setup_from(self, asked: Future[Any]) -> WorkerSetup:
        setup = WorkerSetup.model_validate_json(asked.result())
        self._journals = RunFolder(Path(setup.journals))
        self._own_ledger = Ledger(setup.share.limits, setup.share.budget) if setup.share else None
        return setup

    def listen(self, on_abort: Callable[[], None]) -> None:
        def on_notice(name: str, arguments: Any) -> None:
            if name == "abort":
                on_abort()
                return
            model, error = arguments[0], error_from(*arguments[1:])
            self._halts.setdefault(model, error)
            if self._own_ledger:
                self._own_ledger.halt(error, model)

        self._link.on_notice = on_notice
        self._link.tell("listen")

    def dealt(self) -> list[int]:
        """The places in the collection of the tests that this xdist worker is sure to run, in order."""
        return list(self._link.ask("dealt").result())

    async def claim(self, rank: int, case: Case) -> None:
        """Wait while another test plays this case; its journals then answer for free."""
        await asyncio.wrap_future(self._link.ask("claim", rank, *case.key))

    async def admit(self, model: str, rank: int = 0) -> Admission:
        if self._own_ledger:
            return await asyncio.wrap_future(self._own_ledger.request(model, rank, rank))
        return Admission(*await asyncio.wrap_future(self._link.ask("admit", rank, model)))

    def throttle(self, model: str) -> None:
        if self._own_ledger:
            self._own_ledger.throttle(model)
        else:
            self._link.tell("throttle", model)

    def retry(self) -> None:
        self._link.tell("retry")

    def release(self, model: str, usage: Usage | None, gave_up: bool, rank: int = 0) -> None:
        if self._own_ledger:
            self._own_ledger.release(model, usage, gave_up, rank)
        self._link.tell("release", rank, model, usage and usage.figures(), gave_up)

    def halt_of(self, model: str) -> EconError | None:
        return self._halts.get(model) or self._halts.get(None)

    def steps(self, done: int, at_once: bool = False) -> None:
        self._steps += done
        if at_once or time.monotonic() - self._steps_told_at > PROGRESS_SECONDS:
            self._link.tell("steps", self._steps)
            self._steps, self._steps_told_at = 0, time.monotonic()

    def trouble(self, model: str, error: EconError) -> None:
        self._link.tell("trouble", model, fault_of(error), str(error))

    async def journal(self, model: str, episode_id: EpisodeId) -> Journal:
        """A remote worker's journal is kept by the controller."""
        if not self._own_ledger:
            return self._journals.journal(model, episode_id)
        name, content = journal_name(model, episode_id.cell.name, episode_id.seed, episode_id.repeat), bytearray()
        while piece := await asyncio.wrap_future(self._link.ask("read_journal", name, len(content))):
            content += piece
        write = partial(self._link.tell, "append_journal", name)
        return Journal(name, model, episode_id, bytes(content).split(b"\n"), write)

    def leave(self, rank: int) -> None:
        """Give back the case and every slot."""
        if self._own_ledger:
            self._own_ledger.forget(rank)
        self.steps(0, at_once=True)
        self._link.tell("leave", rank)

    def host(self) -> Host:
        """A worker on the controller's machine leaves its requests, and the ending of its commands, to it."""
        if self._own_ledger or not self._link.is_between_processes:
            return Host(direct_http)
        return Host(
            http=lambda model: _RelayedHttp(self._link, model.name),
            note_commands=lambda model, commands: self._link.tell("commands", model.name, *commands),
        )


@dataclass
class _RelayedHttp:
    link: Link
    model: str

    async def post(self, api: Api, body: bytes) -> Received:
        return Received(*await asyncio.wrap_future(self.link.ask("post", self.model, api, body)))

    async def close(self) -> None:
        """The connections are the controller's."""
