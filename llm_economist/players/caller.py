"""Makes one call succeed: admission, a deadline, retries with backoff, the price and the journal."""

import asyncio
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from llm_economist.errors import Outage, SetupError
from llm_economist.players.calls import Call, Reply, Transient, Transport
from llm_economist.players.journal import Journal
from llm_economist.players.ledger import Meter
from llm_economist.players.models import Model
from llm_economist.players.prices import priced
from llm_economist.seats.questions import Question
from llm_economist.text import one_line

FIRST_BACKOFF = 0.1
LONGEST_BACKOFF = 30
LONGEST_RETRY_AFTER = 900
PATIENT_TRIES, HASTY_TRIES, SETUP_TRIES = 10, 6, 3
HALT_POLL_SECONDS = 0.1


@dataclass
class Caller:
    model: Model
    transport: Transport
    meter: Meter
    schema_for: Callable[[Question], dict[str, Any] | None]
    journal: Journal | None = None
    is_check: bool = False

    async def reply(self, call: Call) -> Reply:
        if self.journal and (recorded := self.journal.find(call)):
            return recorded
        name = self.model.name
        tries, troubled_seconds, patient = 0, 0.0, False
        while True:
            is_up = await self.meter.admit(name)
            patient |= is_up and not self.is_check
            tries += 1
            started, usage, gave_up = time.monotonic(), None, False
            try:
                reply = await self._try(call)
                reply.seconds = round(troubled_seconds + time.monotonic() - started, 3)
                usage = reply.usage
                if self.journal:
                    self.journal.add(call, reply)
                return reply
            except Transient as fault:
                troubled_seconds += time.monotonic() - started
                if self.is_check and fault.setup_hint and tries >= SETUP_TRIES:
                    raise SetupError(f"{fault}; {fault.setup_hint}") from None
                if gave_up := self._is_hopeless(fault, tries, troubled_seconds, patient):
                    asked = f", and it asks to wait {fault.wait:.0f} s" if fault.wait > LONGEST_RETRY_AFTER else ""
                    raise Outage(f"{fault} (gave up after {tries} tries{asked})") from None
                pause = max(fault.wait, self._backoff(tries))
                troubled_seconds += pause
                if fault.throttled:
                    # Waiting in the slot keeps other calls from taking its place, which slows the whole run.
                    self.meter.throttle(name)
                    await self._pause(pause)
                    pause = 0
            finally:
                self.meter.release(name, usage, gave_up and not self.is_check)
            await self._pause(pause)

    async def _try(self, call: Call) -> Reply:
        model = self.model
        try:
            async with asyncio.timeout(model.timeout):
                reply = await self.transport.send(call.prompt, self.schema_for(call.question))
        except TimeoutError:
            raise Transient(f"{one_line(model.name)} gave no reply within --econ-timeout={model.timeout:g}") from None
        reply.usage = priced(reply.usage, model.price, model.model, model.base_url)
        return reply

    def _is_hopeless(self, fault: Transient, tries: int, troubled_seconds: float, patient: bool) -> bool:
        long_enough = troubled_seconds >= 2 * self.model.timeout
        if fault.wait > LONGEST_RETRY_AFTER:
            return True
        if patient:
            return tries >= PATIENT_TRIES and long_enough
        return tries >= HASTY_TRIES or (long_enough and tries >= SETUP_TRIES)

    def _backoff(self, tries: int) -> float:
        longest = min(LONGEST_BACKOFF, self.model.timeout / 4)
        return min(longest, FIRST_BACKOFF * 2.0 ** min(tries - 1, 20)) * random.uniform(0.5, 1)

    async def _pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0 and not self.meter.halt_of(self.model.name):
            await asyncio.sleep(min(left, HALT_POLL_SECONDS))
