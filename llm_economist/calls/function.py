"""A Python function as a model. It never runs on the episodes' own loop, so whatever it does, deadlines hold."""

import asyncio
import contextvars
import functools
import inspect
import json
import re
import sys
import threading
import traceback
from collections.abc import Awaitable, Sequence
from typing import Any

from llm_economist.calls.call import CHECK_CELL, Call, Completion, Usage, as_one_message
from llm_economist.calls.model import Model
from llm_economist.calls.transport import Transport
from llm_economist.calls.turn import Agent, Reply, Turn
from llm_economist.errors import AgentError
from llm_economist.secrets import hide_sure_secrets
from llm_economist.text import one_line
from llm_economist.threads import DaemonThread, LoopThread, after_fork, in_daemon_thread
from llm_economist.user_code.loading import users_traceback

MAX_MEMORY_CHARS = 100_000  # it is journalled with every reply
MAX_TRACE_ENTRIES = 100

_ABOUT_LOOPS = re.compile(
    r"(Runtime|Value)Error: .*(event loop|different loop|used inside a task|Non-thread-safe operation)", re.IGNORECASE
)
_ABOUT_SQLITE = "SQLite objects created in a thread"


class FunctionTransport(Transport):
    can_abandon_a_call = False

    def __init__(self, model: Model, function: Agent, context: contextvars.Context, origin: object) -> None:
        """Each call gets a copy of `context`. With `max_concurrent = 1`, functions of one `origin` share a thread."""
        self._model = model
        self._name = one_line(model.name)
        self._function = function
        self._context = context
        self._origin = origin
        self._is_async = inspect.iscoroutinefunction(function)

    async def send(self, call: Call) -> Completion:
        episode_id, question = call.episode_id, call.question
        turn = Turn(
            prompt=as_one_message(self._model.system_text, call.prompt),
            key=question.answer.key,
            schema=call.schema(),
            cell=episode_id.cell.name,
            seed=episode_id.seed,
            repeat=episode_id.repeat,
            step=question.step,
            attempt=call.attempt,
            seat=question.seat_label(call.seat),
            match=question.match,
            kind=str(question.kind),
            memory=json.loads(call.memory),
            data=json.loads(question.data),
        )
        try:
            return self._completion(await self._decide(turn), turn.memory)
        except AgentError as error:
            first_line, newline, rest = str(error).partition("\n")
            raise AgentError(f"{first_line} ({_where(call)}){newline}{rest}") from None

    async def _decide(self, turn: Turn) -> object:
        context, threads = self._context.copy(), []

        def call() -> object:
            threads.append(threading.get_ident())
            return context.run(self._call, turn)

        try:
            async with asyncio.timeout(self._model.timeout):
                if self._is_async:
                    decision = context.run(self._call, turn)
                elif self._model.max_concurrent == 1:
                    decision = await DaemonThread.of(self._origin).run(call)
                else:
                    decision = await in_daemon_thread(call)
                if not inspect.isawaitable(decision):
                    return decision
                running = context.run(_agents_loop().submit, self._await(decision))
                return await asyncio.wrap_future(running)
        except TimeoutError:
            if any(map(_is_in_event_loop, threads)):
                raise TimeoutError(self._advice_on_loops()) from None
            raise

    def _call(self, turn: Turn) -> object:
        try:
            return self._function(turn)
        except BaseException as error:  # sys.exit and pytest.fail too
            failure = self._raised(error)
        raise failure

    async def _await(self, decision: Awaitable[object]) -> object:
        try:
            return await decision
        except BaseException as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            failure = self._raised(error)
        raise failure

    def _raised(self, error: BaseException) -> AgentError:
        lines = [f"{self._name} raised {users_traceback(error)}"]
        with_causes = "".join(traceback.format_exception(error))
        if not self._is_async and _ABOUT_LOOPS.search(with_causes):
            lines.append(f"hint: {self._advice_on_loops()}")
        if _ABOUT_SQLITE in with_causes:
            lines.append(f"hint: {self._advice_on_sqlite()}")
        return AgentError("\n".join(lines))

    def _advice_on_loops(self) -> str:
        advice = "an async client works on one event loop only; if calls share one, make the function `async def`"
        if self._model.max_concurrent == 1:
            return f"{advice}, or run every call on one loop that you keep"
        return f"{advice}, or set max_concurrent = 1 and run every call on one loop that you keep"

    def _advice_on_sqlite(self) -> str:
        if self._is_async or self._model.max_concurrent == 1:
            return "the connection was opened on another thread; open it in the first call"
        return "calls run on several threads; set max_concurrent = 1 to keep them on one"

    def _completion(self, decision: object, memory: object) -> Completion:
        if not isinstance(decision, str | dict | Reply):
            raise AgentError(f"{self._name} returned {type(decision).__name__}; return text, a dict or a Reply")
        reply = decision if isinstance(decision, Reply) else Reply(decision)
        text = reply.text if isinstance(reply.text, str) else self._json("the dict that it returned", reply.text)
        kept = self._json("turn.memory", memory)
        if len(kept) > MAX_MEMORY_CHARS or not isinstance(memory, dict):
            raise AgentError(f"{self._name}: turn.memory must be a dict of at most {MAX_MEMORY_CHARS:,} characters")
        if hide_sure_secrets(kept) != kept:  # hiding it would change what the agent remembers
            raise AgentError(f"{self._name}: turn.memory holds a key or a login, which would be saved to disk")
        sent, cached, received = (
            None if count is None else int(count)
            for count in (reply.input_tokens, reply.cached_tokens, reply.output_tokens)
        )
        cost = None if reply.cost_usd is None else float(reply.cost_usd)
        usage = Usage(1, sent, cached and min(cached, sent or 0), received, cost, int(reply.calls))
        trace, is_dict = self._trace(reply.trace), isinstance(reply.text, dict)
        return Completion(text, usage=usage, is_dict=is_dict, reasoning=reply.reasoning or "", trace=trace, memory=kept)

    def _trace(self, entries: Sequence[Any]) -> tuple[str, ...]:
        """A long trace is shortened and not refused, since its reply has been paid for."""
        if len(entries) > MAX_TRACE_ENTRIES:
            half = MAX_TRACE_ENTRIES // 2
            entries = [*entries[:half], f"({len(entries) - 2 * half:,} entries left out)", *entries[-half:]]
        return tuple(
            entry if isinstance(entry, str) else self._json("a Reply's trace", entry, is_ascii=False)
            for entry in entries
        )

    def _json(self, what: str, value: object, is_ascii: bool = True) -> str:
        try:
            return json.dumps(value, default=_plain, ensure_ascii=is_ascii)
        except (TypeError, ValueError, RecursionError) as error:
            raise AgentError(f"{self._name}: {what} must hold JSON values only: {error}") from None


def _where(call: Call) -> str:
    cell, question = call.episode_id.cell.name, call.question
    if cell == CHECK_CELL:
        return "in the check before the run"
    return f"in {cell} seed {call.episode_id.seed}, {question.place(call.seat)}"


def _is_in_event_loop(thread: int) -> bool:
    frames = traceback.walk_stack(sys._current_frames()[thread])
    return any(frame.f_code is asyncio.BaseEventLoop.run_forever.__code__ for frame, _ in frames)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        return value.tolist()
    raise TypeError(f"it has a {type(value).__name__}")


@functools.cache
def _agents_loop() -> LoopThread:
    """This loop lasts as long as the process, since an async client belongs to the loop that first used it."""
    return LoopThread("econ-agents")


after_fork(_agents_loop.cache_clear)
