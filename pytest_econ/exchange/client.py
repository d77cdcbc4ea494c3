"""What a worker asks of the controller while it plays: slots for calls, and the journals."""

import asyncio
import time
from concurrent.futures import Future
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any

from llm_economist.errors import EconError, error_from, kind_of
from llm_economist.players.calls import Usage
from llm_economist.players.journal import Journal, journal_header
from llm_economist.players.ledger import Ledger
from llm_economist.players.models import Model
from pytest_econ.folder import RunFolder, journal_name
from pytest_econ.link import Link, Refusal
from pytest_econ.plan import Brief, Case

PROGRESS_SECONDS = 0.25


def answer_of(future: Future[Any]) -> Any:
    try:
        return future.result()
    except Refusal as refusal:
        raise error_from(*refusal.args) from None


class Client:
    """Workers beside the controller share its ledger. A remote one keeps its own, for its share."""

    def __init__(self, link: Link, brief: Brief) -> None:
        self._link = link
        self._folder = RunFolder(Path(brief.journals))
        self._is_remote = brief.share is not None
        self._ledger = Ledger(brief.share.limits, brief.share.budget) if brief.share else None
        self._halts: dict[str | None, EconError] = {}
        self._steps = 0
        self._steps_told_at = 0.0

    async def admit(self, model: str) -> bool:
        return bool(await (self._ledger.admit(model) if self._ledger else self._ask("admit", model)))

    def throttle(self, model: str) -> None:
        self._ledger.throttle(model) if self._ledger else self._link.tell("throttle", model)

    def release(self, model: str, usage: Usage | None, gave_up: bool) -> None:
        if self._ledger:
            self._ledger.release(model, usage, gave_up)
        self._link.tell("release", model, usage and astuple(usage), gave_up)

    def halt_of(self, model: str) -> EconError | None:
        return self._halts.get(model) or self._halts.get(None)

    def note_halt(self, error: EconError, model: str | None) -> None:
        self._halts.setdefault(model, error)
        if self._ledger:
            self._ledger.halt(error, model)

    def report(self, error: EconError, model: str) -> None:
        self._link.tell("trouble", model, kind_of(error), str(error))

    def step_done(self) -> None:
        self._steps += 1
        if time.monotonic() - self._steps_told_at > PROGRESS_SECONDS:
            self._tell_steps()

    def _tell_steps(self) -> None:
        self._link.tell("steps", self._steps)
        self._steps, self._steps_told_at = 0, time.monotonic()

    async def claim(self, case: Case) -> None:
        """Wait while another test plays this case; its journals then answer for free."""
        await self._ask("claim", *case.key)

    def leave(self) -> None:
        """Give back the case and every slot."""
        if self._ledger:
            self._ledger.forget(None)
        self._tell_steps()
        self._link.tell("leave")

    async def journal(self, model: Model, case: Case, repeat: int) -> Journal:
        name = journal_name(*case.key, repeat)
        await self._ask("prepare_journal", name)
        if self._is_remote:
            content, write = bytearray(), partial(self._link.tell, "append_journal", name)
            while piece := await self._ask("read_journal", name, len(content)):
                content += piece
        else:
            content, write = bytearray(self._folder.read(name)), partial(self._folder.append, name)
        return Journal(name, model, journal_header(model, case.cell, case.seed, repeat), bytes(content), write)

    async def _ask(self, name: str, *arguments: Any) -> Any:
        try:
            return await asyncio.wrap_future(self._link.ask(name, *arguments))
        except Refusal as refusal:
            raise error_from(*refusal.args) from None
