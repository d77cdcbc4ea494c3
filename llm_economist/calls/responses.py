"""Reads a chat-completions response: a reply, or a fault of one of four kinds.

set-up or billing   `SetupError`, `OutOfCredit`   stop
transient           `Transient`                   back off and try again
refused parameter   `RequestRefused`              adapt, before the episodes start
unusable reply      `Completion.flaw`             the model's fault: count it and ask again
"""

import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from llm_economist.calls.bodies import count, get, joined_stream, parse_json, text_of, usage_of
from llm_economist.calls.call import Completion, RequestRefused, Transient, Usage
from llm_economist.calls.model import Model
from llm_economist.errors import Outage, OutOfCredit, SetupError
from llm_economist.text import one_line
from llm_economist.wording.readers import is_one_object

CHECK_URL = "check --econ-base-url, which usually ends in /v1"

# What an error's codes and message say.
_NO_CREDIT = re.compile(r"credit balance is too low", re.I)
_TOO_MANY_AT_ONCE = re.compile(r"context size has been exceeded", re.I)
_NEVER_FITS = re.compile(r"request too large", re.I)
_OVERFLOW = re.compile(
    r"context[ _](length|window)|exceed_context_size|max_tokens must be at least 1|prompt is too long", re.I
)
_OUTPUT_LIMIT = re.compile(r"(max_(completion_)?tokens|output limit)\b.{0,40}\breached", re.I)
_NO_SYSTEM_ROLE = re.compile(r"system (role|messages?) (is |are )?not supported|roles must alternate", re.I)
_FILTER_CODE = re.compile(r"content_filter|content_policy|invalid_prompt|ResponsibleAIPolicy", re.I)

# What a reply's `finish_reason` says.
_BROKEN_OFF = re.compile(r"error|insufficient_system_resource|abort", re.I)
_FLAWS = {
    "truncated": re.compile(r"length|max_(output_)?tokens|context_window", re.I),
    "refused": re.compile(r"filter|safety|prohibited|blocklist|recitation|spii|refusal|sensitive|guardrail", re.I),
}


class ResponseReader:
    def __init__(self, model: Model, route: str = "") -> None:
        self._model = model
        self._scrub = model.scrubber()
        self.where = one_line(f"{model.name} at {model.public().base_url}{route}")

    def read(self, status: int, headers: Mapping[str, str], content: bytes) -> Completion:
        body = parse_json(content)
        if body is None and self._model.stream:
            body = joined_stream(content)
        if status >= 300:
            return self._failure(status, headers, body, content)
        if not isinstance(body, dict):
            hint = CHECK_URL if content.lstrip().startswith(b"<") else None
            raise Transient(f"{self.where} sent no JSON: {self._words(None, content)!r}", setup_hint=hint)
        if body.get("error"):
            code = str(get(body, "error", "code"))
            return self._failure(int(code) if re.fullmatch(r"[45]\d\d", code) else status, headers, body, content)
        choice = get(body, "choices", 0)
        finish = str(get(choice, "finish_reason"))
        if not isinstance(choice, dict) or _BROKEN_OFF.search(finish) or choice.get("error"):
            raise Transient(f"{self.where} sent no whole reply: {self._words(body, content)}")
        return self._completion(body, get(choice, "message"), finish)

    def clean(self, text: str) -> str:
        return one_line(self._scrub(text))

    def _completion(self, body: dict[str, Any], message: Any, finish: str) -> Completion:
        text = text_of(get(message, "content"))
        reasoning = text_of(get(message, "reasoning") or get(message, "reasoning_content"))
        is_constrained = self._model.response_format not in (None, "none")
        if is_constrained and finish.lower() == "stop" and not text.strip() and is_one_object(reasoning):
            text, reasoning = reasoning, ""
        flaw = next((flaw for flaw, said in _FLAWS.items() if said.search(finish)), None)
        usage, written_tokens = usage_of(body.get("usage"))
        served_by = " via ".join(str(body[key]) for key in ("model", "provider") if body.get(key))
        return Completion(
            text=self._scrub(text),
            flaw="refused" if get(message, "refusal") else flaw,
            usage=usage,
            served_by=self.clean(served_by) or None,
            reasoning=self._scrub(reasoning),
            written_tokens=written_tokens,
            service_tier=self.clean(text_of(body.get("service_tier"))) or None,
        )

    def _failure(self, status: int, headers: Mapping[str, str], body: Any, content: bytes) -> Completion:
        """What the body says comes first, since servers send the same thing under many statuses."""
        error, words = _error_in(body), self._words(body, content)
        codes = [str(get(error, *path)) for path in (["code"], ["type"], ["innererror", "code"])]
        said, everything = f"{self.where} answered {status}: {words}", " ".join([*codes, words])
        no_credit, wait = OutOfCredit(f"{said}; add credit, then resume"), _asked_wait(headers, error)
        if get(error, "metadata", "reason") == "in_flight_budget_exhausted":
            raise Transient(said, wait, throttled=True, if_it_lasts=no_credit)
        if "insufficient_quota" in codes or _NO_CREDIT.search(words):
            raise no_credit
        if _NEVER_FITS.search(words):
            raise SetupError(f"{said}; one request is over the account's limit, so lower --econ-max-tokens")
        if status not in (402, 429) and _OVERFLOW.search(everything):
            sizes = [f"{key}={size}" for key in ("n_prompt_tokens", "n_ctx") if (size := count(error, key))]
            raise SetupError(
                f"{' '.join([said, *sizes])}; the prompt and the reply do not fit the context: give the server "
                "a larger one, or lower --econ-max-tokens or --econ-history-len"
            )
        is_flagged = get(error, "metadata", "reasons") or get(error, "metadata", "flagged_input")
        if is_flagged or _FILTER_CODE.search(" ".join(codes)):
            return Completion("", flaw="refused", usage=Usage(calls=1), is_free=True)
        if status in (400, 422) and _OUTPUT_LIMIT.search(words):
            return Completion("", flaw="truncated", usage=usage_of(get(body, "usage"))[0])

        if self._model.system_text is not None and _NO_SYSTEM_ROLE.search(words):  # llama.cpp sends this as a 500
            raise RequestRefused(said, words=everything)

        may_pass = status in (408, 409, 429) or status >= 500 or status < 300
        advice = headers.get("x-should-retry", "").lower()
        if advice == "true" or (may_pass and advice != "false"):
            hint = CHECK_URL if status < 300 and isinstance(error, str) else None
            raise Transient(said, wait, status == 429 or bool(_TOO_MANY_AT_ONCE.search(words)), hint)
        if may_pass:
            raise Outage(f"{said} (and says not to try again)")
        if status == 402:
            raise no_credit
        if status in (400, 422):
            raise RequestRefused(said, str(get(error, "param") or ""), everything)
        key = f"check the key in {self._model.api_key_env or 'the variable api_key_env names'}"
        fixes = {401: key, 403: key, 407: "check the proxy's login"}
        raise SetupError(f"{said}; " + fixes.get(status, f"check the model's name, and {CHECK_URL}"))

    def _words(self, body: Any, content: bytes) -> str:
        error = _error_in(body)
        message = error if isinstance(error, str) else get(error, "message")
        if isinstance(raw := get(error, "metadata", "raw"), str):  # OpenRouter wraps the provider's error
            message = f"{message}: {raw}"
        return self.clean(message if isinstance(message, str) else content.decode(errors="replace"))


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
    try:
        seconds = parsedate_to_datetime(value).timestamp() - time.time() if ":" in value else float(value)
    except ValueError:
        return 0
    return max(0, seconds) if math.isfinite(seconds) else 0
