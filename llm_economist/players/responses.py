"""Reads a chat-completions response: a reply, or a fault of one of four kinds.

set-up or billing   `SetupError`, `OutOfCredit`   stop
transient           `Transient`                   back off and try again
refused parameter   `Refused`                     adapt, before the episodes start
unusable reply      `Reply.flaw`                  the model's fault: count it and ask again
"""

import json
import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from llm_economist.errors import OutOfCredit, SetupError
from llm_economist.players.calls import Reply, Transient, Usage
from llm_economist.players.models import Model
from llm_economist.text import one_line

CHECK_URL = "check --econ-base-url, which usually ends in /v1"

_OVERFLOW = re.compile(r"context_length_exceeded|maximum context length|exceed_context_size_error", re.I)
_FILTERED = re.compile(r"content_filter|content_policy_violation|invalid_prompt")
_FLAWS = {"length": "truncated", "content_filter": "refused"}


class Refused(SetupError):
    """The endpoint rejected the request as written."""

    def __init__(self, message: str, parameter: str = "", words: str = "") -> None:
        super().__init__(message)
        self.parameter = parameter
        self.words = words


class ResponseReader:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._scrub = model.scrubber()
        self.where = one_line(f"{model.name} at {model.public().base_url}")

    def read(self, status: int, headers: Mapping[str, str], content: bytes) -> Reply:
        body = _json(content)
        if status >= 300:
            return self._failure(status, headers, body, content)
        if not isinstance(body, dict):
            hint = CHECK_URL if content.lstrip().startswith(b"<") else None
            raise Transient(f"{self.where} sent no JSON: {self._words(None, content)!r}", setup_hint=hint)
        if error := body.get("error"):
            code = str(_get(error, "code"))
            if re.fullmatch(r"[45]\d\d", code) or code == "insufficient_quota":
                return self._failure(int(code) if code.isdigit() else 402, headers, body, content)
            hint = CHECK_URL if isinstance(error, str) else None
            raise Transient(f"{self.where} answered: {self._words(body, content)}", setup_hint=hint)

        choice = _get(body, "choices", 0)
        finish = str(_get(choice, "finish_reason"))
        if not isinstance(choice, dict) or finish == "error" or choice.get("error"):
            raise Transient(f"{self.where} sent no whole reply: {self._words(body, content)}")
        served_by = " via ".join(str(body[key]) for key in ("model", "provider") if body.get(key))
        return Reply(
            text=self._scrub(_text(_get(choice, "message", "content"))),
            flaw="refused" if _get(choice, "message", "refusal") else _FLAWS.get(finish),
            usage=_usage(body.get("usage")),
            served_by=self.clean(served_by) or None,
        )

    def clean(self, text: str) -> str:
        return one_line(self._scrub(text))

    def _failure(self, status: int, headers: Mapping[str, str], body: Any, content: bytes) -> Reply:
        details, words = _details(body), self._words(body, content)
        codes = [str(_get(details, key)) for key in ("code", "type")]
        said = f"{self.where} answered {status}: {words}"
        everything = " ".join([*codes, words])
        if status == 402 or "insufficient_quota" in codes:
            raise OutOfCredit(f"{said}; add credit, then resume")
        if status != 429 and _OVERFLOW.search(everything):
            sizes = [f"{key}={size}" for key in ("n_prompt_tokens", "n_ctx") if (size := _count(details, key))]
            raise SetupError(
                f"{' '.join([said, *sizes])}; the prompt and the reply do not fit the context: give the server "
                "a larger one, or lower --econ-max-tokens or --econ-history-len"
            )
        if status in (408, 409, 429) or status >= 500:
            raise Transient(said, wait=_retry_after(headers), throttled=status == 429)
        if status in (401, 403):
            raise SetupError(f"{said}; check the key in {self._model.api_key_env or 'the variable api_key_env names'}")
        if status not in (400, 422):
            raise SetupError(f"{said}; check the model's name, and {CHECK_URL}")
        if _FILTERED.search(" ".join(codes)):
            return Reply("", flaw="refused")
        raise Refused(said, str(_get(details, "param") or ""), everything)

    def _words(self, body: Any, content: bytes) -> str:
        details = _details(body)
        message = details if isinstance(details, str) else _get(details, "message")
        if isinstance(raw := _get(details, "metadata", "raw"), str):  # OpenRouter wraps the provider's error
            message = f"{message}: {raw}"
        return self.clean(message if isinstance(message, str) else content.decode(errors="replace"))


def _json(content: bytes) -> Any:
    try:
        return json.loads(content.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None


def _get(value: Any, *path: str | int) -> Any:
    try:
        for key in path:
            value = value[key]
    except (LookupError, TypeError):
        return None
    return value


def _details(body: Any) -> Any:
    """The error itself, out of whichever envelope the server uses."""
    body = _get(body, 0) if isinstance(body, list) else body
    return _get(body, "error") or _get(body, "detail") or body


def _text(content: Any) -> str:
    if isinstance(content, list):
        parts = (_get(part, "text") for part in content if _get(part, "type") in ("text", None))
        return "".join(part for part in parts if isinstance(part, str))
    return content if isinstance(content, str) else ""


def _count(value: Any, *path: str) -> int | None:
    count = _get(value, *path)
    return int(count) if type(count) in (int, float) and 0 <= count < 1e12 else None


def _usage(usage: Any) -> Usage:
    prompt, output, total = (_count(usage, f"{part}_tokens") for part in ("prompt", "completion", "total"))
    if prompt is not None and total is not None and total >= prompt:
        output = max(output or 0, total - prompt)  # Gemini leaves thinking out of completion_tokens
    cached = _count(usage, "prompt_tokens_details", "cached_tokens")
    if cached is None:
        cached = _count(usage, "prompt_cache_hit_tokens")
    if cached and prompt is not None:
        cached = min(cached, prompt)
    cost = None if _count(usage, "cost") is None else float(usage["cost"])
    if prompt == 0:  # no prompt is that short: the server does not count
        return Usage(1, None, None, None, cost)
    return Usage(1, prompt, cached, output, cost)


def _retry_after(headers: Mapping[str, str]) -> float:
    value = headers.get("retry-after", "0")
    try:
        seconds = parsedate_to_datetime(value).timestamp() - time.time() if ":" in value else float(value)
    except ValueError:
        return 0
    return max(0, seconds) if math.isfinite(seconds) else 0
