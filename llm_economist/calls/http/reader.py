"""Makes a reply, or a fault, of what an endpoint sent."""

import json
import math
import re
import time
from collections.abc import Mapping
from dataclasses import replace
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urljoin

from llm_economist.calls.bodies import get, having_used, parse_json, text_of
from llm_economist.calls.call import Completion, Transient
from llm_economist.calls.faults import FailedReply, broke_off, error_type_in, failed, flaw_in_finish, is_whole
from llm_economist.calls.http.apis.dialect import Dialect, Reading
from llm_economist.calls.http.streams import Stream
from llm_economist.calls.model import OPENAI_KEY_ENV, Checked, Model
from llm_economist.calls.transport import Received
from llm_economist.errors import SetupError
from llm_economist.replies.reader import as_one_object
from llm_economist.secrets import public_url
from llm_economist.text import one_line

CHECK_URL = "check --econ-base-url, which usually ends in /v1"
COST_HEADER = "x-litellm-response-cost"
MAX_ERROR_CHARS = 800


class HttpReader:
    def __init__(self, model: Model, checked: Checked) -> None:
        self._model = model
        self._checked = checked
        self._where = one_line(f"{model.name} at {model.public().base_url}")

    def read(self, dialect: Dialect, received: Received) -> Completion:
        """What arrived comes first, and then how the connection ended, so that a finished reply is always kept."""
        status, body, error = received.status or 0, parse_json(received.content), None
        if body is None:
            stream = Stream.of(received.content)
            body, error = dialect.join(stream.events, stream.is_done) or None, stream.error
        used = self._used(body, received.headers)

        if 300 <= status < 400 and "location" in received.headers:
            return replace(used, fault=self._redirected(dialect, received.headers["location"]))
        if status >= 300 or get(body, "error_type"):
            error = error or body
        if error := error or get(body, "error") or get(body, "choices", 0, "error"):
            holders = (_error_in(error), error, get(error, "response"), body)
            return self._failed(used, received, holders[0], error_type_in(*holders))
        if status >= 300:
            return self._failed(used, received, None)
        reading = dialect.read(body) if isinstance(body, dict) else None
        if reading is None or self._broke_off(reading):
            return replace(used, fault=self._unfinished(received, body))
        return self._reply(used, reading)

    def _used(self, body: Any, headers: Mapping[str, str]) -> Completion:
        """Returns a completion with all that its price depends on, and no text yet."""
        used = having_used(get(body, "usage") or get(body, "x_groq", "usage"))
        if used.usage.cost_usd is None and (cost := _number(headers.get(COST_HEADER, ""))) is not None:
            # A stream's headers are sent before its cost is known.
            used.usage = replace(used.usage, cost_usd=None if self._model.stream and not cost else cost)
        served_by = " via ".join(str(name) for key in ("model", "provider") if (name := get(body, key)))
        used.served_by = _clean(served_by) or None
        used.service_tier = _clean(text_of(get(body, "service_tier"))) or None
        used.effort = _clean(text_of(get(body, "reasoning", "effort") or get(body, "reasoning_effort"))) or None
        return used

    def _broke_off(self, reading: Reading) -> bool:
        if not reading.finish:
            return self._checked.gives_finish_reason
        self._checked.gives_finish_reason = True
        return broke_off(reading.finish)

    def _reply(self, used: Completion, reading: Reading) -> Completion:
        text, reasoning = reading.text, reading.reasoning
        flaw = "refused" if reading.is_refusal else flaw_in_finish(f"{reading.finish} {reading.native_finish}")
        if not (flaw or is_whole(reading.finish)) and (text or not used.used_no_tokens):
            flaw = "truncated"
        if not (flaw or text.strip()):
            is_constrained = self._model.response_format not in (None, "none")
            if reading.calls_a_tool:
                flaw = "tool call"
            elif is_constrained and reading.finish and as_one_object(reasoning) is not None:
                text, reasoning = reasoning, ""
        return replace(used, text=text, flaw=flaw, reasoning=reasoning)

    def _unfinished(self, received: Received, body: Any) -> Transient | TimeoutError:
        if received.timed_out:
            return TimeoutError()
        if received.trouble:
            return Transient(f"{self._where} {_clean(received.trouble)}", setup_hint=received.setup_hint)
        words = self._words(None, received.content)
        if isinstance(body, dict):
            return Transient(f"{self._where} sent no whole reply: {words}")
        hint = CHECK_URL if received.content.lstrip().startswith(b"<") else None
        return Transient(f"{self._where} sent no JSON: {words!r}", setup_hint=hint)

    def _redirected(self, dialect: Dialect, location: str) -> SetupError:
        try:
            location = public_url(urljoin(self._model.base_url or "", location))
        except ValueError:
            location = "something that is no URL"
        return SetupError(
            f"{self._where} redirects to {_clean(location)}, and no call or key is sent on; if you trust it, "
            f"give it as --econ-base-url, without /{dialect.path}"
        )

    def _failed(self, used: Completion, received: Received, error: Any, error_type: str | None = None) -> Completion:
        status, words = received.status, self._words(error, received.content)
        if is_in_a_reply := status is not None and status < 300:
            code = str(get(error, "code") or get(error, "status"))
            status = int(code) if re.fullmatch(r"[45]\d\d", code) else None
        failure = FailedReply(
            said=f"{self._where} answered {status or received.status}: {words}",
            words=words,
            error=error,
            status=status,
            error_type=error_type,
            wait=_asked_wait(received.headers, error),
            should_retry={"true": True, "false": False}.get(received.headers.get("x-should-retry", "").lower()),
            has_system_prompt=self._model.system_text is not None,
            setup_hint=CHECK_URL if is_in_a_reply and isinstance(error, str) else None,
            key_advice=self._key_advice(),
            name_advice=f"check the model's name, and {CHECK_URL}",
        )
        return failed(replace(used, text=text_of(get(error, "failed_generation"))), failure)

    def _key_advice(self) -> str:
        if variable := self._model.key_variable:
            return f"check the key in {variable}"
        return (
            f"check the key: {OPENAI_KEY_ENV} was not sent, since it goes only to OpenAI or to OPENAI_BASE_URL; "
            "name the variable that holds this server's key with --econ-api-key-env (api_key_env in econ.toml)"
        )

    def _words(self, error: Any, content: bytes) -> str:
        message = error if isinstance(error, str) else get(error, "message")
        if isinstance(raw := get(error, "metadata", "raw"), str):  # OpenRouter wraps the provider's error
            message = f"{message}: {raw}"
        if isinstance(message, str):
            return _clean(message)
        return _clean(json.dumps(error) if error else content.decode(errors="replace"))


def _clean(text: str) -> str:
    return one_line(text, MAX_ERROR_CHARS)


def _error_in(body: Any) -> Any:
    """The error itself, out of whichever envelope the server uses."""
    body = get(body, 0) if isinstance(body, list) else body
    return get(body, "error") or get(body, "detail") or body


def _asked_wait(headers: Mapping[str, str], error: Any) -> float:
    details = get(error, "details")
    delays = [str(get(detail, "retryDelay")).removesuffix("s") for detail in details] if type(details) is list else []
    exact = _seconds(headers.get("retry-after-ms", "")) / 1000
    return exact or max(map(_seconds, [headers.get("retry-after", ""), *delays]))


def _seconds(value: str) -> float:
    if ":" not in value:
        return _number(value) or 0
    try:
        return max(0, parsedate_to_datetime(value).timestamp() - time.time())
    except ValueError:
        return 0


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if 0 <= number < math.inf else None
