"""A model's first call, before any episode is paid for: it finds a wrong set-up, and what the endpoint refuses."""

import asyncio
import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from llm_economist.calls.call import CHECK_CELL, Call, Completion, RequestRefused, Transient, Usage, WrongApi
from llm_economist.calls.caller import Caller
from llm_economist.calls.faults import NO_ROUTE
from llm_economist.calls.http.apis import DIALECTS
from llm_economist.calls.model import REASONING_MAX_TOKENS, TOKEN_LIMITS, Checked, Model
from llm_economist.calls.providers import is_anthropic
from llm_economist.core.answers import Numbers
from llm_economist.core.cell import Cell
from llm_economist.core.questions import Role, constant
from llm_economist.core.unusable import Unusable
from llm_economist.errors import AgentError, SetupError
from llm_economist.library.catalog import PROBE
from llm_economist.players.connections import Connections
from llm_economist.players.endpoint import Endpoint
from llm_economist.players.kind import CalledKind, EpisodeContext
from llm_economist.problems.cells import has_source
from llm_economist.replies.reader import read_reply
from llm_economist.replies.schema import MAX_THOUGHT_CHARS

QUIET_SECONDS, REMINDER_SECONDS = 3, 30
FILTERED_TRIES = 3
SCHEMA_KEYWORDS = ("minItems", "maxItems", "minimum", "maximum", "maxLength")

_SHORTEST = PROBE.replace(name=CHECK_CELL)
_BOUNDED_LIST = Numbers("UNUSED", 1, 0, 1)
_WANTS_NEW_NAME = re.compile(r"max_completion_tokens|unsupported|not supported", re.IGNORECASE)
_ABOUT_ROLES = re.compile(r"\bsystem\b|\broles?\b|developer instruction", re.IGNORECASE)
_ABOUT_SCHEMA = re.compile(r"schema|response_format|text\.format", re.IGNORECASE)

Say = Callable[[str], None]


class _ProbingCall(Call):
    def schema(self) -> dict[str, Any]:
        """This schema has every keyword of any question's, so that none is first refused in mid-run."""
        schema = super().schema()
        items = schema["properties"][self.question.answer.key].get("items", {})
        if "enum" in items:
            items |= {"minimum": min(items["enum"]), "maximum": max(items["enum"])}
        else:
            schema["properties"]["_unused"] = _BOUNDED_LIST.schema()
        properties = {"thought": {"type": "string", "maxLength": MAX_THOUGHT_CHARS}, **schema["properties"]}
        return schema | {"properties": properties, "required": [*properties]}


async def check(
    kind: CalledKind,
    connections: Connections,
    cell: Cell,
    role: Role,
    wording: int,
    say: Say = lambda line: None,
    on_failed_try: Callable[[Usage], None] = lambda usage: None,
) -> Checked:
    """Ask one real question, adapting the request until it is taken. `cell` and `role` are some that it will play."""
    model, checked = kind.model, connections.checks[kind.model.name]
    with _Commentary(kind, say).running() as on_retry:
        caller = replace(connections.caller(kind), is_check=True, on_retry=on_retry)
        for seed in range(FILTERED_TRIES):
            if kind.checks_with_the_runs_questions:
                call = _first_call(cell.replace(name=CHECK_CELL), seed, role, wording)
            elif has_source(cell):  # an agent behind an endpoint may know only these questions
                call = _ProbingCall(*_first_call(cell.replace(name=CHECK_CELL), seed, role, wording))
            else:
                call = _ProbingCall(*_first_call(_SHORTEST, seed, "planner", wording))
            try:
                completion = await _adapting(caller, call._replace(on_failed_try=on_failed_try), checked)
            except AgentError as error:
                raise SetupError(str(error)) from None
            finally:
                caller.transport.end(call.episode_id)
            checked.usage += completion.usage
            if completion.flaw != "refused":
                _require_room_to_answer(kind, call, completion)
                return checked
    raise SetupError(
        f"{model.name}: its first {FILTERED_TRIES} calls were all refused or filtered; check the provider's content "
        "filter and any system prompt"
    )


async def _adapting(caller: Caller, call: Call, checked: Checked) -> Completion:
    while True:
        try:
            return await caller.reply(call)
        except WrongApi as refusal:
            _move_to_responses(caller.model, checked, refusal)
        except RequestRefused as refusal:
            checked.adapted.append(_adapt(caller.model, checked, refusal))


def _first_call(cell: Cell, seed: int, role: Role, wording: int) -> Call:
    context = EpisodeContext(cell.example(seed), wording=wording)
    question = next(question for question in context.scenario.rehearsal(constant) if question.role == role)
    seat = question.seats[0]
    return Call(context.episode_id, question, seat, 0, context.prompter().prompt(question, seat))


class _Commentary:
    """After a few silent seconds, this says what the check waits for, and each retry with its cause."""

    def __init__(self, kind: CalledKind, say: Say) -> None:
        self._model, self._say = kind.model, say
        self._advice = "" if kind.makes_its_own_requests else "; if it rambles, lower --econ-max-tokens"
        self._held: list[str] | None = []

    @contextlib.contextmanager
    def running(self) -> Iterator[Callable[[Transient, float], None]]:
        reminders = asyncio.create_task(self._remind())
        try:
            yield self._retry
        finally:
            reminders.cancel()

    async def _remind(self) -> None:
        name, waited = self._model.name, QUIET_SECONDS
        await asyncio.sleep(waited)
        self._say(f"checking {name}: waiting for its first reply, for up to {self._model.timeout:g} s a try")
        held, self._held = self._held or [], None
        for line in held[-1:]:
            self._say(line)
        while True:
            await asyncio.sleep(REMINDER_SECONDS)
            waited += REMINDER_SECONDS
            self._say(f"checking {name}: no reply after {waited} s{self._advice}")

    def _retry(self, fault: Transient, pause: float) -> None:
        (self._say if self._held is None else self._held.append)(f"checking: {fault}; trying again in {pause:.1f} s")


def _move_to_responses(model: Model, checked: Checked, refusal: WrongApi) -> None:
    """What was adapted for chat is found out anew."""
    if model.api == "chat":
        raise SetupError(f'{refusal}; use --econ-api=responses (api = "responses" in econ.toml)') from None
    if checked.api != "chat" or model.base_url is None:
        raise SetupError(f"{refusal}; check the model's name and its settings") from None
    checked.api, checked.refused = "responses", []
    checked.parameters = Endpoint(model.model_copy(update={"api": "responses"})).parameters()
    checked.adapted = ["calls go to the Responses API, since the server does not offer this model over chat"]


def _adapt(model: Model, checked: Checked, refusal: RequestRefused) -> str:
    """Change what was refused, and say how. What the user chose is never dropped."""
    parameters, words = checked.parameters, f"{refusal.parameter} {refusal.words}"
    keywords = [
        k for k in SCHEMA_KEYWORDS if k not in checked.refused and parameters.get("response_format") == "json_schema"
    ]
    named = _parameters_named(checked, refusal)
    if NO_ROUTE.search(words) and not named:
        return _drop_default_temperature(model, checked, refusal)
    if keywords and set(named) <= {"response_format"}:
        blamed = [k for k in keywords if re.search(rf"\b{k[:3]}_?{k[3:]}\b", words, re.IGNORECASE)]
        if dropped := blamed or (keywords if _ABOUT_SCHEMA.search(words) else []):
            checked.refused += dropped
            return f"schemas are sent without {', '.join(dropped)}"
    if model.stream and "stream_options" not in checked.refused and re.search("stream_options|include_usage", words):
        checked.refused.append("stream_options")
        return "stream_options is not sent"
    if model.system_text is not None and "system" not in checked.refused and not named and _ABOUT_ROLES.search(words):
        checked.refused.append("system")
        return "the system prompt goes at the top of the user message, since the system role is refused"
    if not named:
        raise SetupError(f"{refusal}; check the model's name and its settings") from None
    return _adapt_parameter(model, checked, named[0], refusal)


def _drop_default_temperature(model: Model, checked: Checked, refusal: RequestRefused) -> str:
    """The server does not say which parameter it cannot take, and this is the only one that can safely go."""
    if model.temperature is None and "temperature" in checked.parameters:
        return _adapt_parameter(model, checked, "temperature", refusal)
    advice = "; --econ-temperature=none sends no temperature" if "temperature" in checked.parameters else ""
    sent = ", ".join([*checked.parameters, *model.extra_body])
    raise SetupError(f"{refusal}; the request had {sent}, so drop what this model does not take{advice}") from None


def _parameters_named(checked: Checked, refusal: RequestRefused) -> list[str]:
    """Returns our names for the parameter that the error points at, or else for those in its words."""
    dialect, sent = DIALECTS[checked.api], checked.parameters
    as_sent = {dialect.parameter_names.get(name, name): name for name in sent}
    pointed_at = [name for theirs, name in as_sent.items() if theirs == refusal.parameter]
    return pointed_at or [name for theirs, name in as_sent.items() if theirs in f"{refusal.parameter} {refusal.words}"]


def _adapt_parameter(model: Model, checked: Checked, name: str, refusal: RequestRefused) -> str:
    value = checked.parameters.pop(name)
    if name == "max_tokens" and checked.api == "chat" and _WANTS_NEW_NAME.search(refusal.words):
        checked.parameters["max_completion_tokens"] = value if model.token_limits() else REASONING_MAX_TOKENS
        return "max_tokens is sent as max_completion_tokens"
    if name in model.extra_body:
        raise SetupError(f"{refusal}; change or drop {name} in extra_body") from None
    setting = "max_tokens" if name in TOKEN_LIMITS else name
    if getattr(model, setting) is not None:
        option = f"--econ-{setting.replace('_', '-')}"
        raise SetupError(f"{refusal}; change or drop {option} ({setting} in econ.toml)") from None
    return f"{name} is not sent"


def _require_room_to_answer(kind: CalledKind, call: Call, completion: Completion) -> None:
    if completion.flaw != "truncated":
        return
    try:
        read_reply(call.question.answer, completion.text)
    except Unusable:
        raise SetupError(
            f"{kind.model.name}: its first reply was cut off before any answer; {_room_advice(kind)}"
        ) from None


def _room_advice(kind: CalledKind) -> str:
    model = kind.model
    if kind.makes_its_own_requests:
        return "raise the agent's own limit on tokens or turns"
    in_the_body = [name for name in TOKEN_LIMITS if name in model.extra_body]
    advice = f"raise {in_the_body[0]} in extra_body" if in_the_body else "raise --econ-max-tokens"
    if model.response_format == "json_schema" or is_anthropic(model.base_url or ""):
        return advice
    return f"{advice}, or hold a rambling model to --econ-response-format=json_schema"
