"""Makes one call succeed: the journal first, then admission, retries with backoff, the price and the reading."""

import asyncio
import random
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from llm_economist.calls.call import TIMED_OUT, Call, Completion, Transient, Usage
from llm_economist.calls.faults import failed_if_empty
from llm_economist.calls.journal import Journal
from llm_economist.calls.keeping import fit_to_keep
from llm_economist.calls.ledger import Meter
from llm_economist.calls.model import Model
from llm_economist.calls.prices import priced
from llm_economist.calls.transport import Transport
from llm_economist.errors import AgentError, EconError, Outage, SetupError
from llm_economist.text import one_line

FIRST_BACKOFF = 0.1
LONGEST_BACKOFF = 30
LONGEST_RETRY_AFTER = 900
PATIENT_TRIES, HASTY_TRIES, SETUP_TRIES = 10, 6, 3
TIMED_OUT_TRIES = 3  # each may be billed
HALT_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Caller:
    model: Model
    transport: Transport
    meter: Meter
    descriptors: asyncio.Semaphore
    """This is held for each call, so that calls never take the file descriptors that the journal needs."""
    journal: Journal | None = None
    is_check: bool = False
    on_retry: Callable[[Transient, float], None] = lambda fault, pause: None
    on_timeout: Callable[[], None] = lambda: None

    async def reply(self, call: Call) -> Completion:
        if self.journal and (recorded := self.journal.find(call, self.model)):
            return recorded
        try:
            async with self.descriptors:
                return await self._reply_with_retries(call)
        except EconError as error:
            error.culprit = self.model.name
            raise

    async def _reply_with_retries(self, call: Call) -> Completion:
        name = self.model.name
        tries, timeouts, troubled_seconds, patient = 0, 0, 0.0, False
        while True:
            is_up, lone_throttles, _ = await self.meter.admit(name)
            patient |= is_up
            tries += 1
            started, usage, gave_up = time.monotonic(), None, False
            try:
                completion = await self._try(call)
                if completion.fault:
                    usage = self._count_failed_try(call, completion)
                    timeouts += isinstance(completion.fault, TimeoutError)
                    raise self._as_fault(completion.fault)
                completion.seconds = round(troubled_seconds + time.monotonic() - started, 3)
                is_unpriced = completion.usage.cost_usd is None and not self.model.price
                usage = completion.usage = self._priced(completion)
                completion.is_list_priced = is_unpriced and usage.cost_usd is not None
                kept = fit_to_keep(completion, call.question)
                if self.journal:
                    self.journal.add(call, kept)
                return kept
            except Transient as fault:
                troubled_seconds += time.monotonic() - started
                if self.is_check and fault.setup_hint and tries >= SETUP_TRIES:
                    raise SetupError(f"{fault}; {fault.setup_hint}") from None
                if fault.if_it_lasts and fault.needs_other_calls and lone_throttles >= HASTY_TRIES:
                    raise fault.if_it_lasts from None
                if gave_up := timeouts >= TIMED_OUT_TRIES or self._is_hopeless(fault, tries, troubled_seconds, patient):
                    asked = f", and it asks to wait {fault.wait:.0f} s" if fault.wait > LONGEST_RETRY_AFTER else ""
                    raise fault.if_it_lasts or Outage(f"{fault} (gave up after {tries} tries{asked})") from None
                pause = max(fault.wait, self._backoff(max(tries, lone_throttles)))
                troubled_seconds += pause
                self.on_retry(fault, pause)
                if fault.throttled:
                    # Waiting in the slot keeps other calls from taking its place, which slows the whole run.
                    self.meter.throttle(name)
                    await self._pause(pause)
                    pause = 0
            finally:
                self.meter.release(name, usage, gave_up)
            await self._pause(pause)

    async def _try(self, call: Call) -> Completion:
        try:
            return failed_if_empty(await self.transport.send(call), self.model.name)
        except TimeoutError as error:
            return Completion("", fault=error)

    def _count_failed_try(self, call: Call, completion: Completion) -> Usage | None:
        """Returns what the try used, or None if it reported no tokens and no cost, and did not time out."""
        reported = completion.usage
        is_billed = reported.input_tokens or reported.output_tokens or reported.cost_usd
        if isinstance(completion.fault, TimeoutError) and not is_billed:
            if self.journal:
                self.journal.add_failed_try(call, Completion("", usage=TIMED_OUT))
            return TIMED_OUT
        if not is_billed:
            return None
        completion.usage = replace(
            self._priced(completion), calls=0, requests=0, cached_tokens=reported.cached_tokens or 0
        )
        call.on_failed_try(completion.usage)
        if self.journal:
            self.journal.add_failed_try(call, completion)
        return completion.usage

    def _priced(self, completion: Completion) -> Usage:
        return priced(completion, self.model.price, self.model.model, self.model.base_url)

    def _as_fault(self, fault: Exception) -> Exception:
        if not isinstance(fault, TimeoutError):
            return fault
        self.on_timeout()
        message = f"{one_line(self.model.name)} gave no reply within --econ-timeout={self.model.timeout:g}"
        if advice := str(fault):
            message += f"; {advice}"
        return Transient(message) if self.transport.can_abandon_a_call else AgentError(message)

    def _is_hopeless(self, fault: Transient, tries: int, troubled_seconds: float, patient: bool) -> bool:
        long_enough = troubled_seconds >= 2 * self.model.timeout
        if fault.wait > LONGEST_RETRY_AFTER:
            return True
        if not patient and tries >= HASTY_TRIES:
            return True
        has_seen_it_work = patient and not self.is_check
        return long_enough and tries >= (PATIENT_TRIES if has_seen_it_work or fault.throttled else SETUP_TRIES)

    def _backoff(self, tries: int) -> float:
        longest = min(LONGEST_BACKOFF, self.model.timeout / 4)
        return min(longest, FIRST_BACKOFF * 2.0 ** min(tries - 1, 20)) * random.uniform(0.5, 1)

    async def _pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0 and not self.meter.halt_of(self.model.name):
            await asyncio.sleep(min(left, HALT_POLL_SECONDS))
