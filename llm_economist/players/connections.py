"""Opens the way to each model, and checks it before any episode is paid for."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from llm_economist.cells import Cell
from llm_economist.episode import Episode
from llm_economist.errors import SetupError
from llm_economist.players.caller import Caller
from llm_economist.players.calls import Call, Reply, Usage
from llm_economist.players.command import Command
from llm_economist.players.journal import Journal
from llm_economist.players.ledger import Meter
from llm_economist.players.models import Model, Parameters
from llm_economist.players.responses import Refused
from llm_economist.seats.extraction import Unusable
from llm_economist.seats.prompts import Prompter
from llm_economist.seats.questions import PLANNER, Question
from llm_economist.seats.replies import read_reply, reply_schema
from llm_economist.world import World

if TYPE_CHECKING:
    from llm_economist.players.endpoint import Endpoint

REASONING_MAX_TOKENS = 16_384  # the limit covers the hidden reasoning too
_CHECK_CELL = Cell(name="check", workers="fixed", timesteps=4, two_timescale=2)
_WANTS_NEW_NAME = re.compile(r"max_completion_tokens|unsupported|not supported", re.IGNORECASE)


class Checked(BaseModel):
    """What a model's first call showed."""

    parameters: Parameters
    adapted: list[str] = []
    usage: Usage = Usage()


class Connections:
    """Endpoints stay open from one episode to the next; a command gets a new folder for each."""

    def __init__(self, meter: Meter, started_in: Path) -> None:
        self._meter = meter
        self._started_in = started_in
        self._endpoints: dict[str, Endpoint] = {}

    @contextlib.contextmanager
    def caller(
        self, model: Model, parameters: Parameters, cell: Cell, journal: Journal | None = None
    ) -> Iterator[Caller]:
        def schema_for(question: Question) -> dict[str, Any] | None:
            enforced = parameters.get("response_format") == "json_schema"
            return reply_schema(question, cell.prompt_algo) if enforced else None

        if model.is_command:
            command = Command(model, self._started_in)
            try:
                yield Caller(model, command, self._meter, schema_for, journal)
            finally:
                command.close()
        else:
            from llm_economist.players.endpoint import Endpoint

            if model.name not in self._endpoints:
                self._endpoints[model.name] = Endpoint(model, parameters)
            yield Caller(model, self._endpoints[model.name], self._meter, schema_for, journal)

    async def check(self, model: Model) -> Checked:
        """Ask one real question, adapting the parameters until the endpoint takes them."""
        world = World(_CHECK_CELL, seed=0)
        question = next(Episode(world).play())
        call = Call(question, PLANNER, 0, Prompter(world).prompt(question, PLANNER))
        checked = Checked(parameters=model.parameters())
        with self.caller(model, checked.parameters, _CHECK_CELL) as caller:
            caller.is_check = True
            while True:
                try:
                    reply = await caller.reply(call)
                    break
                except Refused as refusal:
                    checked.adapted.append(_adapt(model, checked.parameters, refusal))
        _require_room_to_answer(model, question, reply)
        checked.usage = reply.usage
        return checked

    async def close(self) -> None:
        for endpoint in self._endpoints.values():
            await endpoint.close()


def _adapt(model: Model, parameters: Parameters, refusal: Refused) -> str:
    """Change the parameter that was refused, and say how. What the user chose is never dropped."""
    named = [name for name in parameters if name == refusal.parameter]
    named += [name for name in parameters if name in refusal.words]
    if not named:
        raise SetupError(f"{refusal}; check the model's name and its settings") from None
    name = named[0]
    if name == "max_tokens" and _WANTS_NEW_NAME.search(refusal.words):
        del parameters[name]
        parameters["max_completion_tokens"] = model.max_tokens or REASONING_MAX_TOKENS
        return "max_tokens is sent as max_completion_tokens"
    setting = name.replace("_completion", "")
    if getattr(model, setting) is not None:
        option = f"--econ-{setting.replace('_', '-')}"
        raise SetupError(f"{refusal}; change or drop {option} ({setting} in econ.toml)") from None
    del parameters[name]
    return f"{name} is not sent"


def _require_room_to_answer(model: Model, question: Question, reply: Reply) -> None:
    if reply.flaw != "truncated":
        return
    try:
        read_reply(question, reply.text)
    except Unusable:
        raise SetupError(
            f"{model.name}: its first reply was cut off before any answer; raise --econ-max-tokens, or hold a "
            "rambling model to --econ-response-format=json_schema"
        ) from None
