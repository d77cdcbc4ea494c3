"""Plays a case: its repeats side by side, and one more if they tie."""

import asyncio
import contextlib
import time
from pathlib import Path

from llm_economist.episode import play
from llm_economist.errors import EconError, Stopped
from llm_economist.players.calls import Responder
from llm_economist.players.connections import Connections
from llm_economist.players.language import LanguagePlayer
from llm_economist.players.models import Model
from llm_economist.players.scripted import scripted_player
from llm_economist.results import Played
from llm_economist.seats.prompts import Prompter
from llm_economist.world import World
from llm_economist.yardstick import Yardstick
from pytest_econ.analysis.gate import Gate
from pytest_econ.plan import Brief, Case
from pytest_econ.records import Record
from pytest_econ.settings import Settings
from pytest_econ.worker.client import Client
from pytest_econ.worker.verdict import judged


class Stage:
    def __init__(self, settings: Settings, brief: Brief, client: Client, started_in: Path) -> None:
        self._settings = settings
        self._brief = brief
        self._client = client
        self._connections = Connections(client, started_in)
        # With a factory, the runner leaves the thread's current loop alone for the user's own async tests.
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = self._runner.get_loop()
        self._aborted = False
        self._is_closing = False

    def gate_for(self, case: Case) -> Gate | None:
        gate = self._brief.gates.get(case.model)
        return gate if gate and gate.covers(case.cell.name, case.seed) else None

    def play(self, case: Case) -> list[Record]:
        try:
            return self._runner.run(self._play_case(case))
        except asyncio.CancelledError:
            raise Stopped("interrupted") from None
        except KeyboardInterrupt:
            raise KeyboardInterrupt from None  # without the frames of the call in flight, which hold its key
        finally:
            self._cancel_tasks()
            if leftovers := asyncio.all_tasks(self._loop):
                self._loop.run_until_complete(asyncio.wait(leftovers))
            self._client.leave()

    def abort(self) -> None:
        """Drop the calls in flight. May be called from any thread."""
        self._aborted = True
        with contextlib.suppress(RuntimeError):  # the loop is closed
            self._loop.call_soon_threadsafe(self._cancel_tasks)

    def close(self) -> None:
        self._is_closing = True  # every run ends with an abort, which must not cut this short
        with self._runner:
            self._runner.run(self._connections.close())

    def _cancel_tasks(self) -> None:
        for task in () if self._is_closing else asyncio.all_tasks(self._loop):
            task.cancel()

    async def _play_case(self, case: Case) -> list[Record]:
        if self._aborted:
            raise Stopped("interrupted")
        model, world, repeats = self._settings.model(case.model), World(case.cell, case.seed), self._settings.repeats
        if not model.is_scripted:
            await self._client.claim(case)
        yardstick = asyncio.create_task(asyncio.to_thread(Yardstick.of, world))  # while the first calls wait
        records = await asyncio.gather(*(self._play_repeat(model, case, world, n, yardstick) for n in range(repeats)))
        outcomes = [record.outcome for record in records]
        if "error" not in outcomes and outcomes.count("passed") == outcomes.count("failed"):
            records.append(await self._play_repeat(model, case, world, repeats, yardstick))
        return records

    async def _play_repeat(
        self, model: Model, case: Case, world: World, repeat: int, yardstick: asyncio.Task[Yardstick]
    ) -> Record:
        started = time.monotonic()
        record = case.blank_record(model, repeat)
        record.sampling = self._brief.parameters[model.name]
        record.has_baseline = self.gate_for(case) is not None
        record.threshold = self._settings.lift_threshold(record.has_baseline)
        record.min_score = self._settings.min_score
        try:
            if model.is_scripted:
                played = await play(world, scripted_player(model.model, world, repeat), self._client.step_done)
            else:
                played = await self._play_model(model, case, world, record)
            record = judged(record, played, await yardstick)
        except EconError as error:
            self._client.report(error, model.name)
            record = record.as_error(f"stopped: {error}" if isinstance(error, Stopped) else str(error))
        record.duration_s = round(record.duration_s + time.monotonic() - started, 3)
        return record

    async def _play_model(self, model: Model, case: Case, world: World, record: Record) -> Played:
        """Whether or not the episode ends, `record` gets what it used."""
        journal = await self._client.journal(model, case, record.repeat)
        source: contextlib.AbstractContextManager[Responder] = contextlib.nullcontext(journal)
        if self._settings.mode != "replay":
            source = self._connections.caller(model, record.sampling, case.cell, journal)
        with source as responder:
            player = LanguagePlayer(Prompter(world), responder, self._settings.retries)
            try:
                return await play(world, player, self._client.step_done)
            finally:
                record.usage, record.duration_s = player.usage, player.journal_seconds
                record.served_by, record.warnings = dict(player.served_by), sorted(player.warnings)
