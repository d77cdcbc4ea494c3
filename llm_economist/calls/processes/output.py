"""Makes a reply, or a fault, of what a command printed: text, a JSON object, an array of them or JSON lines."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from llm_economist.calls.bodies import amount, count, get, having_used, objects_in, text_of, token_counts
from llm_economist.calls.call import Completion, Transient
from llm_economist.calls.faults import FailedReply, error_type_in, failed, flaw_in_finish, with_flaw
from llm_economist.secrets import hide
from llm_economist.text import one_line

TRY_BY_HAND = "try the command by hand, with a prompt on its standard input"
MOST_UNREADABLE_LINES = 1_000

Message = dict[str, Any]

_ABSENT = object()
_COSTS = ("total_cost_usd", "cost_usd", "total_cost", "cost", "usage.cost_usd", "usage.cost")
_JSON_START = re.compile(r"^(?:\{|\[\s*+\{)", re.MULTILINE)
_STATUS_IN_WORDS = re.compile(r"\b(?:status(?: code)?|error(?: code)?|http):? ([45]\d\d)\b", re.IGNORECASE)
# Gemini CLI says in words alone how the model's reply ended.
_FLAWS_IN_ERROR = {"refused": re.compile("blocked", re.I), "truncated": re.compile("truncated|no final response", re.I)}
_ABOUT_THE_LINE = re.compile(r"\b(network|connection|socket|proxy|firewall|account|key|IP|stream|JSON)\b", re.I)


@dataclass
class Output:
    stdout: str
    stderr: str
    status: int | None
    """This is None if it was killed at its deadline."""


@dataclass
class OutputReader:
    name: str
    reply_field: str | None
    advice: str
    """What to add about a command that failed with no error that we know."""

    def read(self, output: Output, key: str) -> Completion:
        """The output is read whatever the status. `key` is the one that a reply to this call should have."""
        is_the_reply = not self.reply_field and output.status == 0 and key.lower() in output.stdout.lower()
        messages, is_torn = ([], False) if is_the_reply else _messages_in(output.stdout)
        used = replace(_used(messages), stderr=output.stderr)
        reply = _reply_in(messages, self.reply_field) if self.reply_field else output.stdout.strip() and output.stdout

        error = _last_error(messages, self.reply_field)
        if not error and (output.status or not reply):
            error = _last_error(_messages_in(output.stderr)[0], None)
        if output.status is None and not (self.reply_field and messages and _reports_usage(messages[-1])):
            return replace(used, fault=TimeoutError())
        if error:
            return self._failed(used, error)
        if output.status:
            return self._crashed(used, output)
        if not self.reply_field:
            return replace(used, text=output.stdout)
        if (is_torn and messages) or _has_open_turn(messages):
            return replace(used, fault=Transient(f"{self.name} stopped in the middle of its output"))
        if reply is None:
            message = f"{self.name} printed no JSON object with the key {self.reply_field!r}: {one_line(output.stdout)}"
            return replace(used, fault=Transient(message, setup_hint="check reply_field"))
        return replace(used, text=reply, flaw=flaw_in_finish(str(messages[-1].get("stop_reason"))))

    def _failed(self, used: Completion, message: Message) -> Completion:
        error = message.get("error") or message
        texts = (error, get(error, "message"), message.get("result"), message.get(self.reply_field or ""))
        words = one_line(next((text for text in texts if text and isinstance(text, str)), None) or json.dumps(error))
        codes = (count(message, "api_error_status", "error.code", "error.status"), _status_in(words))
        status = next((code for code in codes if code and 400 <= code < 600), None)
        said = f"{self.name} reports an error: {words}"
        failure = FailedReply(said, words, message, status, error_type_in(error, message), setup_hint=TRY_BY_HAND)
        completion = failed(used, failure)
        if isinstance(completion.fault, Transient) and failure.status is None and not _ABOUT_THE_LINE.search(words):
            for flaw, pattern in _FLAWS_IN_ERROR.items():
                if pattern.search(words):
                    return with_flaw(used, flaw)
        return completion

    def _crashed(self, used: Completion, output: Output) -> Completion:
        """A crash's text may be about anything, so only a status that can be about nothing else is believed."""
        words = one_line(f"{hide(output.stdout)[-400:]} {hide(output.stderr)[-400:]}", 800)
        status = _status_in(words) if _status_in(words) in (401, 402, 429) else None
        said = f"{self.name} exited with status {output.status}: {words}"
        completion = failed(used, FailedReply(said, words, status=status, setup_hint=TRY_BY_HAND))
        if isinstance(completion.fault, Transient):
            completion.fault.message += self.advice
        return completion


def _messages_in(text: str) -> tuple[list[Message], bool]:
    """The JSON objects that start a line, or are in an array that does; and whether the last is cut short."""
    decoder, text = json.JSONDecoder(), text.removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}").strip()
    messages: list[Message] = []
    position, unreadable, is_torn = 0, 0, False
    while unreadable < MOST_UNREADABLE_LINES and (start := _JSON_START.search(text, position)):
        try:
            value, position = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            position, unreadable, is_torn = start.end(), unreadable + 1, True
        else:
            messages += objects_in(value if isinstance(value, list) else [value])
            is_torn = False
    return messages, is_torn


def _at(message: Message, field: str) -> Any:
    """A key that has a dot in it comes before a path."""
    if field in message:
        return message[field]
    value: Any = message
    for part in field.split("."):
        try:
            value = value[int(part) if isinstance(value, list) else part]
        except (LookupError, TypeError, ValueError):
            return _ABSENT
    return value


def _holds_reply(message: Message, field: str) -> bool:
    holder = _at(message, field.rpartition(".")[0])
    kinds = f"{message.get('type')} {get(holder, 'type')} {message.get('role')}"
    return _at(message, field) is not _ABSENT and not re.search("reasoning|thinking|thought|user", kinds)


def _reply_in(messages: Sequence[Message], field: str) -> str | None:
    """Returns the last reply, joined if it was printed in pieces, or None if there is none."""
    text = None
    for previous, message in zip([{}, *messages], messages, strict=False):
        if _holds_reply(message, field):
            is_continued = message.get("delta") is True and previous.get("delta") is True
            text = ((text or "") if is_continued else "") + _as_text(_at(message, field))
    # Codex prints no message where the model wrote none. If it printed one, the field is wrong.
    is_silent = messages and messages[-1].get("type") == "turn.completed"
    if text is None and is_silent and all(get(message, "item", "type") != "agent_message" for message in messages):
        return ""
    return text


def _as_text(value: Any) -> str:
    return text_of(value) or ("" if value in (None, "") else json.dumps(value))


def _last_error(messages: Sequence[Message], field: str | None) -> Message | None:
    """An error that a reply or a final account follows was only a reconnection."""
    for message in reversed(messages):
        outcomes = (str(message.get(key)).lower() for key in ("type", "subtype", "status"))
        if message.get("is_error") is True or message.get("error") or any(map(_names_a_failure, outcomes)):
            return message
        if _reports_usage(message) or (field and _holds_reply(message, field)):
            return None
    return None


def _names_a_failure(outcome: str) -> bool:
    return outcome.startswith("error") or outcome in ("failed", "failure", "turn.failed")


def _has_open_turn(messages: Sequence[Message]) -> bool:
    turns = [kind for message in messages if (kind := str(message.get("type"))).startswith("turn.")]
    return turns[-1:] == ["turn.started"]


def _status_in(words: str) -> int | None:
    return int(found[1]) if (found := _STATUS_IN_WORDS.search(words)) else None


def _reports_usage(message: Message) -> bool:
    return bool(_usage_in(message)) or amount(message, *_COSTS) is not None


def _usage_in(message: Message) -> Any:
    """Usage comes in the terms of OpenAI or of Anthropic. Gemini CLI has its own, for each model that it called."""
    models = get(message, "stats", "models")
    tokens = objects_in([get(model, "tokens") for model in models.values()]) if isinstance(models, dict) else []
    if not tokens:
        return message.get("usage") or message.get("stats")

    def total(*names: str) -> int:
        return sum(count(of_model, name) or 0 for of_model in tokens for name in names)

    sent, received = total("prompt", "tool"), total("candidates", "thoughts")
    return {"prompt_tokens": sent, "cached_tokens": total("cached"), "completion_tokens": received}


def _used(messages: Sequence[Message]) -> Completion:
    """The last figures that were printed are the totals."""
    reported = next(filter(None, map(_usage_in, reversed(messages))), None)
    cost = next((cost for message in reversed(messages) if (cost := amount(message, *_COSTS)) is not None), None)
    used = having_used(reported)
    used.usage = replace(used.usage, cost_usd=cost)
    used.used_no_tokens &= bool(token_counts(reported))  # unlike an endpoint, a command need not count them
    return used
