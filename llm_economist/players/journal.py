"""Every reply of one episode, a JSON line each, written as it arrives.

A reply is served again only for the very prompt that it answered. Prompts can be rebuilt from the replies
before them, so a line holds just a digest of its prompt.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import astuple
from typing import Any

from llm_economist.cells import Cell
from llm_economist.errors import Outage, SetupError
from llm_economist.players.calls import Call, Reply, Usage
from llm_economist.players.models import Model
from llm_economist.players.prices import priced
from llm_economist.seats.questions import seat_name
from llm_economist.text import digest

FORMAT_VERSION = 1


def journal_header(model: Model, cell: Cell, seed: int, repeat: int) -> dict[str, Any]:
    return {
        "journal_version": FORMAT_VERSION,
        "model": model.name,
        "cell": cell.model_dump(mode="json"),
        "seed": seed,
        "repeat": repeat,
    }


def whole_lines(content: bytes) -> bytes:
    """Without the torn line that a killed process may have left at the end."""
    return content[: content.rfind(b"\n") + 1]


def read_journal(name: str, content: bytes) -> tuple[dict[str, Any] | None, Iterator[tuple[Any, str, Reply]]]:
    """The header, and each line as its call's place, its prompt's digest and its reply."""
    lines = whole_lines(content).splitlines()

    def parse(number: int, convert: Callable[[Any], Any]) -> Any:
        try:
            return convert(json.loads(lines[number]))
        except (ValueError, TypeError, KeyError):
            raise SetupError(f"line {number + 1} of the journal {name} is damaged") from None

    if not lines:
        return None, iter(())
    if (version := parse(0, lambda header: header["journal_version"])) != FORMAT_VERSION:
        raise SetupError(f"the journal {name} has format {version!r}; upgrade pytest-econ to read it")
    return parse(0, dict), (parse(number, _entry) for number in range(1, len(lines)))


def _entry(line: dict[str, Any]) -> tuple[Any, str, Reply]:
    reply = Reply(line["text"], line["flaw"], Usage(1, *line["usage"]), line["by"], line["s"], from_journal=True)
    return tuple(line["at"]), line["prompt"], reply


def repriced(usage: Usage, model: Model) -> Usage:
    """A price that was given later applies to the replies that had none."""
    return priced(usage, model.price, model.model, None) if usage.cost_usd is None else usage


class Journal:
    def __init__(
        self, name: str, model: Model, header: dict[str, Any], content: bytes, write: Callable[[bytes], None]
    ) -> None:
        self._name = name
        self._model = model
        self._write = write
        stored, entries = read_journal(name, content)
        if stored is not None and stored != header:
            changed = [key for key in header if header[key] != stored.get(key)]
            raise SetupError(f"the journal {name} was recorded with another {changed[0]}; start a new run")
        self._unwritten_header = _line(header) if stored is None else b""
        self._replies = {place: (prompt, reply) for place, prompt, reply in entries}

    def find(self, call: Call) -> Reply | None:
        if (entry := self._replies.pop(_place(call), None)) is None:
            return None
        prompt, reply = entry
        if prompt != digest(call.prompt):
            raise SetupError(
                f"the prompt for {_describe(call)} is not the one that the journal {self._name} answers: "
                "the prompts or the settings have changed, so start a new run"
            )
        reply.usage = repriced(reply.usage, self._model)
        return reply

    def add(self, call: Call, reply: Reply) -> None:
        entry = {
            "at": _place(call),
            "prompt": digest(call.prompt),
            "text": reply.text,
            "flaw": reply.flaw,
            "usage": astuple(reply.usage)[1:],
            "by": reply.served_by,
            "s": reply.seconds,
        }
        try:
            self._write(self._unwritten_header + _line(entry))
        except OSError as error:
            raise SetupError(f"the journal {self._name} cannot be written: {error.strerror}") from None
        self._unwritten_header = b""

    async def reply(self, call: Call) -> Reply:
        """Answer from the journal alone."""
        if (recorded := self.find(call)) is None:
            raise Outage(f"the journal {self._name} has no reply for {_describe(call)}; resume the run first")
        return recorded


def _place(call: Call) -> tuple[int, str, int, int]:
    return call.question.step, call.question.kind.value, call.seat, call.attempt


def _describe(call: Call) -> str:
    return f"{seat_name(call.seat)}'s {call.question.kind} at step {call.question.step}"


def _line(entry: dict[str, Any]) -> bytes:
    return json.dumps(entry, separators=(",", ":")).encode() + b"\n"
