"""Plays a case: its repeats side by side, one more if they tie, and two more if it looks low against its baseline."""

import time
from collections.abc import Awaitable, Callable
from functools import cached_property, partial
from pathlib import Path

from llm_economist.calls.journal import Replayer
from llm_economist.calls.ledger import Meter
from llm_economist.calls.prices import added_up
from llm_economist.core.results import Played
from llm_economist.core.yardstick import Yardstick
from llm_economist.errors import EconError, Outage, Stopped, fault_of
from llm_economist.players.connections import Connections
from llm_economist.players.kind import EpisodeContext
from llm_economist.players.kinds import kind_of, play_episode
from llm_economist.players.language import all_of
from llm_economist.threads import in_daemon_thread
from pytest_econ.analysis.causes.exhibits import exhibits_of
from pytest_econ.analysis.gate.combined import CONFIRMATIONS, Gate
from pytest_econ.analysis.thresholds import DEFAULT_LIFT, PERFECT, SLACK, Thresholds, with_outcome
from pytest_econ.config.settings import Settings
from pytest_econ.exchange.client import Client
from pytest_econ.exchange.messages import Case, WorkerSetup
from pytest_econ.store.records import ConstantPlay, Record, scored

PlayRepeat = Callable[[int], Awaitable[Record]]


class Drawn:
    """A case as its seed draws it. Making one takes processor time, and no call."""

    def __init__(self, case: Case) -> None:
        self.scenario = case.cell.drawn(case.seed)
        self.yardstick = Yardstick.of(self.scenario)

    async def constant_to_beat(self, score: float) -> ConstantPlay | None:
        """Trying the constants takes time, and matters only for a score that would pass and is not perfect."""
        if not DEFAULT_LIFT - SLACK <= (self.yardstick.lift(score) or 0) < PERFECT:
            return None
        return await in_daemon_thread(lambda: self._constant_that_passes)

    @cached_property
    def _constant_that_passes(self) -> ConstantPlay | None:
        constant = self.scenario.best_constant()
        if constant and (lift := self.yardstick.lift(constant.score) or 0) >= DEFAULT_LIFT - SLACK:
            return ConstantPlay(answer=constant.answer, lift=lift)
        return None


class CaseRunner:
    def __init__(self, settings: Settings, setup: WorkerSetup, client: Client, root: Path) -> None:
        self._settings = settings
        self._setup = setup
        self._client = client
        self._connections = Connections(client, root, setup.checks, client.host())

    def gate_for(self, case: Case) -> Gate | None:
        gate = self._setup.gates.get(case.model)
        return gate if gate and gate.covers(case.cell.name, case.seed) else None

    async def close(self) -> None:
        await self._connections.close()

    async def play(self, case: Case, drawn: Drawn, meter: Meter) -> list[Record]:
        play = partial(self._play_repeat, case, drawn, meter)
        records = await _and_more([], self._settings.options.repeats, play)

        gate = self.gate_for(case)
        samples = [record.sample() for record in scored(records)]
        if not (gate and len(samples) == len(records) and gate.looks_low(case.cell.name, case.seed, samples)):
            return records
        confirmations = (await _and_more(records, CONFIRMATIONS, play))[len(records) :]
        if self._settings.mode == "replay" and any(record.fault == Outage.__name__ for record in confirmations):
            return records  # the run never played them
        return records + [record.model_copy(update={"confirms": True}) for record in confirmations]

    async def _play_repeat(self, case: Case, drawn: Drawn, meter: Meter, repeat: int) -> Record:
        started = time.monotonic()
        kind = kind_of(self._settings.model(case.model))
        context = EpisodeContext(drawn.scenario, repeat, self._settings.options.wording, self._settings.options.retries)
        record = case.blank_record(self._settings, repeat)
        receipt = context.receipt
        try:
            played = await self._play(case, context, meter)
            receipt.require_whole_prompts()
            constant = await drawn.constant_to_beat(played.score)
        except EconError as error:
            for name in [error.culprit] if error.culprit else [callee.model.name for callee in kind.callees]:
                self._client.trouble(name, error)
            record.reason = f"stopped: {error}" if isinstance(error, Stopped) else str(error)
            record.fault = fault_of(error)
            record.timed_out_calls = receipt.timed_out
            record.breaches = receipt.breaches
        else:
            record = record.with_result(played, drawn.yardstick.oracle)
            record = record.model_copy(update={**drawn.yardstick.placing(played.score), "constant": constant})
            record = self._judged(case, record)
            record.exhibits = exhibits_of(record, receipt)
        record.sampling = kind.sampling(self._setup.checks)
        record.served_by = dict(receipt.served_by)
        record.usage = receipt.usage
        record.call_times = dict(sorted(receipt.call_times.items()))
        record.known_cost_usd = receipt.known_cost if record.usage.cost_usd is None and receipt.known_cost else None
        callees = {callee.model.name: callee.model for callee in kind.callees}
        record.list_priced = added_up(one for n, own in receipt.by_model.items() for one in own.list_priced(callees[n]))
        record.efforts = dict(receipt.efforts)
        record.reasoning_tokens = receipt.reasoning_tokens
        record.usage_by_member = {name: part.usage for name, part in receipt.by_model.items() if kind.model.members}
        record.duration_s = round(receipt.journal_seconds + time.monotonic() - started, 3)
        return record

    def _judged(self, case: Case, record: Record) -> Record:
        options = self._settings.options
        if gate := self.gate_for(case):
            record.has_baseline = True
            record.baseline = gate.entries[case.cell.name, case.seed].beside(record)
        return with_outcome(record, Thresholds.of(options.min_lift, options.min_score, record.has_baseline))

    async def _play(self, case: Case, context: EpisodeContext, meter: Meter) -> Played:
        model = self._settings.model(case.model)
        journal = await self._client.journal(case.model, context.episode_id)
        with self._connections.responders(context, journal, meter, self._client.retry) as live:
            responders = partial(Replayer, journal) if self._settings.mode == "replay" else live
            return await play_episode(model, context, responders, lambda step: self._client.steps(1))


async def _and_more(records: list[Record], more: int, play: PlayRepeat) -> list[Record]:
    """Plays so many more repeats, and then one to break a tie."""
    records = records + await all_of([play(repeat) for repeat in range(len(records), len(records) + more)])
    outcomes = [record.outcome for record in records]
    if "error" not in outcomes and outcomes.count("passed") == outcomes.count("failed"):
        records.append(await play(len(records)))
    return records
