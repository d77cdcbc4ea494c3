"""Every reply of one episode, a JSON line each, written as it arrives.

A reply is served again only for the very prompt that it answered. Prompts can be rebuilt from the replies
before them, so a line holds just a digest of its prompt. Lines are read only as far as the episode has come.
The exception is a prompt that shows a tie which processors break differently. Its place alone finds its reply.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from llm_economist.calls.call import NO_MEMORY, TIMED_OUT, Call, Completion, EpisodeId, Usage
from llm_economist.calls.journal_upgrade import add_reading, has_known_reader, with_todays_fields
from llm_economist.calls.model import Model
from llm_economist.calls.prices import priced
from llm_economist.core.answers import Answer
from llm_economist.core.questions import seat_name
from llm_economist.core.unusable import ReplyError
from llm_economist.errors import Outage, SetupError
from llm_economist.lines import whole_part
from llm_economist.secrets import hide
from llm_economist.text import digest

FORMAT_VERSION = 4
_HEADER_START = b'{"journal_version":'

# What a line holds only where it differs from this.
_IMPLIED = {
    "reader": 1,
    "reasoning": "",
    "stderr": "",
    "trace": (),
    "memory": NO_MEMORY,
    "written_tokens": 0,
    "service_tier": None,
    "effort": None,
    "reasoning_tokens": None,
    "is_free": False,
    "is_list_priced": False,
}
_ANSWER_NOTES = ("out_of_range", "given", "broken_rules", "marks")


class Place(NamedTuple):
    step: int
    kind: str
    seat: int
    attempt: int
    match: int = 0
    seat_name: str = ""

    @classmethod
    def of(cls, call: Call) -> "Place":
        question = call.question
        return cls(question.step, str(question.kind), call.seat, call.attempt, question.match, question.seat_name)

    def __str__(self) -> str:
        match = f" of match {self.match}" if self.match or self.seat_name else ""
        return f"{self.seat_name or seat_name(self.seat)}'s {self.kind} at step {self.step}{match}"


class JournalEntry(NamedTuple):
    place: Place
    prompt: str | None
    """This is the prompt's digest, or None for a failed try, whose completion holds only what it used."""
    completion: Completion
    asked: str | None = None
    """The whole prompt, which only a move of a game has."""


def read_journal(name: str, lines: Iterable[bytes]) -> Iterator[dict[str, Any] | JournalEntry | None]:
    """Yields the header, each entry, and None for each line that a crash or a full disk tore."""
    for number, line in enumerate(lines, 1):
        try:
            try:
                fields = json.loads(line) if line.strip() else None
            except ValueError:
                if (whole := whole_part(line, b'{"at":[', _HEADER_START)) is None:
                    raise
                yield None
                fields = json.loads(whole) if whole else None
            if fields is not None:
                yield _header(name, fields) if "journal_version" in fields else _entry(name, fields)
        except (ValueError, TypeError, KeyError):
            raise SetupError(f"line {number} of the journal {name} is damaged") from None


def _header(name: str, fields: dict[str, Any]) -> dict[str, Any]:
    if (version := fields.pop("journal_version")) not in range(1, FORMAT_VERSION + 1):
        raise SetupError(f"the journal {name} has format {version!r}; upgrade pytest-econ to read it")
    return fields


def _entry(name: str, fields: dict[str, Any]) -> JournalEntry:
    rest: dict[str, Any] = {key: fields.get(key, implied) for key, implied in _IMPLIED.items()}
    if not _is_known(fields):
        raise SetupError(f"the journal {name} is from a newer version; upgrade pytest-econ to read it")
    if "failed_try" in fields:
        failed = Completion("", usage=Usage(0, *fields["failed_try"]), written_tokens=rest["written_tokens"])
        return JournalEntry(Place(*fields["at"]), None, failed)
    usage = Usage(1, *fields["usage"])
    completion = Completion(fields["text"], fields["flaw"], usage, fields["by"], fields["s"], from_journal=True, **rest)
    completion.reading = _reading_in(fields)
    return JournalEntry(Place(*fields["at"]), fields["prompt"], completion, fields.get("asked"))


def _is_known(fields: dict[str, Any]) -> bool:
    if "unusable" in fields:
        return fields["unusable"] in ReplyError.__members__
    return "value" in fields or has_known_reader(fields)


def _reading_in(fields: dict[str, Any]) -> Answer | ReplyError | None:
    if "unusable" in fields:
        return ReplyError[fields["unusable"]]
    if "value" not in fields:
        return None
    return Answer(**{key: _with_tuples(fields[key]) for key in ("value", *_ANSWER_NOTES) if key in fields})


def _fields_of(reading: Answer | ReplyError) -> dict[str, Any]:
    if isinstance(reading, ReplyError):
        return {"unusable": reading.name}
    notes = {key: note for key in _ANSWER_NOTES if (note := getattr(reading, key)) != Answer._field_defaults[key]}
    return {"value": reading.value, **notes}


def _with_tuples(value: Any) -> Any:
    """An answer holds tuples, which JSON gives back as lists."""
    if isinstance(value, dict):
        return {key: _with_tuples(item) for key, item in value.items()}
    return tuple(value) if isinstance(value, list) else value


def renumbered(journal: bytes, repeat: int) -> bytes:
    """Returns the same journal, as that of another repeat."""
    return b"".join(_with_repeat(line, repeat) for line in journal.splitlines(keepends=True))


def _with_repeat(line: bytes, repeat: int) -> bytes:
    torn, start, rest = line.rpartition(_HEADER_START)
    try:
        return torn + _line(json.loads(start + rest) | {"repeat": repeat}) if start else line
    except ValueError:  # the header itself was torn
        return line


class Journal:
    def __init__(
        self,
        name: str,
        model: str,
        episode_id: EpisodeId,
        lines: Iterable[bytes],
        write: Callable[[bytes], None] = lambda lines: None,
    ) -> None:
        self.name = name
        self._write = write
        cell = episode_id.cell.model_dump(mode="json", exclude={"source"})
        self._header: dict[str, Any] = {
            "model": model,
            "cell": cell,
            "seed": episode_id.seed,
            "repeat": episode_id.repeat,
        }
        self._unread = read_journal(name, lines)
        self._read_ahead: dict[Place, dict[str, Completion]] = {}
        self._failed_tries: dict[Place, list[Completion]] = {}
        self._has_header = self._has_hole = False
        self._unsaved = b""

    def find(self, call: Call, model: Model) -> Completion | None:
        """Returns the reply at the price that `model` has now. The call is told of its earlier failed tries."""
        completion = self._find_reply(call)
        for failed in self._failed_tries.pop(Place.of(call), ()):
            call.on_failed_try(priced(failed, model.price))
        if completion:
            add_reading(completion, call)
            completion.usage = priced(completion, model.price)
        return completion

    def _find_reply(self, call: Call) -> Completion | None:
        place, prompt = Place.of(call), None
        while True:
            if recorded := self._read_ahead.get(place):
                prompt = prompt or _digest_of(call)
                if completion := recorded.get(prompt):
                    del self._read_ahead[place]
                    return completion
            if not self._read_on():
                break
        # A lost reply is asked for again, and a new answer changes the prompts that follow.
        if recorded and not (self._has_hole or call.question.lineage):
            if len(recorded) == 1 and call.may_differ_by_machine():
                return self._read_ahead.pop(place).popitem()[1]
            raise SetupError(
                f"the prompt for {place} is not the one that the journal {self.name} answers: "
                "the prompts or the settings have changed, so start a new run"
            )
        return None

    def _read_on(self) -> bool:
        match next(self._unread, False):
            case JournalEntry(_, None, completion) if completion.usage == TIMED_OUT:
                pass  # only the caps count it
            case JournalEntry(place, None, completion):
                self._failed_tries.setdefault(place, []).append(completion)
            case JournalEntry(place, str(prompt), completion):
                self._read_ahead.setdefault(place, {})[prompt] = completion
            case dict(header):
                header["cell"] = with_todays_fields(header["cell"], self._header["cell"])
                if changed := [key for key in self._header if self._header[key] != header.get(key)]:
                    raise SetupError(f"the journal {self.name} was recorded with another {changed[0]}; start a new run")
                self._has_header = True
            case None:
                self._has_hole = True
            case _:
                return False
        return True

    def add(self, call: Call, completion: Completion) -> None:
        entry = {
            "at": Place.of(call),
            "prompt": _digest_of(call),
            "text": completion.text,
            "flaw": completion.flaw,
            **_fields_of(completion.read(call.question.answer)),
            "usage": completion.usage.figures()[1:],
            "by": completion.served_by,
            "s": completion.seconds,
        }
        if call.question.lineage:  # only the game's code could build it again
            entry["asked"] = hide(call.prompt)
        entry |= {key: value for key, implied in _IMPLIED.items() if (value := getattr(completion, key)) != implied}
        self._append(entry)

    def add_failed_try(self, call: Call, completion: Completion) -> None:
        used = completion.usage.figures()[1:]
        self._append({"at": Place.of(call), "failed_try": used, "written_tokens": completion.written_tokens})

    def _append(self, entry: dict[str, Any]) -> None:
        if not self._has_header:
            self._unsaved, self._has_header = _line({"journal_version": FORMAT_VERSION, **self._header}), True
        self._unsaved += _line(entry)
        self.save()

    def save(self) -> None:
        """What cannot be written now is kept, and tried again with the next reply and when the episode ends."""
        try:
            if self._unsaved:
                self._write(self._unsaved)
        except OSError as error:
            raise SetupError(f"the journal {self.name} cannot be written: {error.strerror}") from None
        self._unsaved = b""


@dataclass
class Replayer:
    """A replayer answers from a journal alone."""

    journal: Journal
    model: Model

    async def reply(self, call: Call) -> Completion:
        if (recorded := self.journal.find(call, self.model)) is None:
            raise Outage(f"the journal {self.journal.name} has no reply for {Place.of(call)}; resume the run first")
        return recorded


def _digest_of(call: Call) -> str:
    return digest(call.prompt + call.question.lineage)


def _line(entry: dict[str, Any]) -> bytes:
    return json.dumps(entry, separators=(",", ":")).encode() + b"\n"
