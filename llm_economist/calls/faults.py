"""Classes what went wrong with a try, for an endpoint and a command alike. There are four kinds.

set-up or billing   `SetupError`, `OutOfCredit`   stop
transient           `Transient`                   back off and try again
refused parameter   `RequestRefused`              adapt, before the episodes start
unusable reply      a flaw, such as "refused"     the model's fault: count it and ask again

An error's `error_type` comes first, then its codes and words, and last its status, since servers send the same thing
under many statuses.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from llm_economist.calls.bodies import count, get
from llm_economist.calls.call import Completion, RequestRefused, Transient, Usage, WrongApi
from llm_economist.errors import EconError, Outage, OutOfCredit, SetupError
from llm_economist.text import one_line


def _any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases), re.IGNORECASE)


# OpenRouter's values of `error_type`, each with the status that it stands for. The code beside one can mislead.
_STATUS_OF_TYPE = {
    **dict.fromkeys(("invalid_request", "invalid_prompt", "context_length_exceeded", "max_tokens_exceeded"), 400),
    **dict.fromkeys(("invalid_image", "image_too_large", "image_too_small", "unsupported_image_format"), 400),
    "image_download_failed": 400,
    "authentication": 401,
    **dict.fromkeys(("payment_required", "token_limit_exceeded"), 402),
    **dict.fromkeys(("permission_denied", "content_policy_violation", "refusal"), 403),
    **dict.fromkeys(("not_found", "image_not_found"), 404),
    "precondition_failed": 412,
    **dict.fromkeys(("payload_too_large", "string_too_long"), 413),
    "unprocessable": 422,
    "rate_limit_exceeded": 429,
    **dict.fromkeys(("server", "unmapped"), 500),
    "provider_unavailable": 502,
    "provider_overloaded": 503,
    "timeout": 504,
}
_FLAW_OF_TYPE = {"content_policy_violation": "refused", "refusal": "refused", "max_tokens_exceeded": "truncated"}
_VAGUE_TYPES = (None, "unmapped", "permission_denied")  # the provider's own code or words may tell more

_NO_CREDIT = _any_of(
    r"insufficient[ _](quota|credit|balance|funds)",
    r"balance is (too low|insufficient)",
    r"(out of|no more|all available) credits",
    r"(credits?|balance)[ _](are |is )?(depleted|exhausted)",
    r"(usage|spend|spending|key|credit) (limit|cap)s?\b.{0,30}\b(reached|exceeded)",
    r"(reached|hit|exceeded)\b.{0,40}\b(usage|spend|spending|session|weekly|monthly) (limit|cap\b)",
    r"hit your limit",
    r"(usage|spend)_limit_(reached|exceeded)",
    r"usage_not_included",
    r"budget[ _](has been )?exceeded",
    r"billing_(error|hard_limit|not_active)",
    r"exceeded_current_quota",
    r"quota exceeded\. check your plan",
    r"arrearage",
)
_SPENT_QUOTA = _any_of(r"quota_?(id|limit)\W{1,9}[\w-]{0,99}(PerDay|Daily|PerMonth)", r"\bQUOTA_EXHAUSTED\b")
_LONG_QUOTA = _any_of(r"(daily|weekly|monthly) quota")
_LONG_PERIOD = _any_of(
    r"(per|by|(calls|requests|tokens) ?/)[ _-]?(day|week|month)(\b|_)", "daily|weekly|monthly", r"\b[TR]PD\b"
)
_PER_MINUTE = _any_of(r"#(token|rate)-limit", r"per[ _-]?(minute|min|second)\b", r"\b[TR]PM\b")
_TOO_MANY_AT_ONCE = _any_of("context size has been exceeded", "too many requests", r"rate[ _]limit")
_BUSY = _any_of("capacity_exceeded", "overloaded", "rate_limit_exceeded", r"\bserver_error")
_NEVER_FITS = _any_of("request too large")
_OVERFLOW = _any_of(
    r"context[ _](length|window)", "exceed_context_size", "max_tokens must be at least 1", "prompt is too long"
)
_OTHER_API = _any_of(
    r"(only|instead|use)\b.{0,60}(v1/responses|responses api)",
    r"(v1/responses|responses api).{0,30}\b(only|instead)",
    "not a chat model",
    "OperationNotSupported",
    "unsupported_api_for_model",
)
_NO_SYSTEM_ROLE = _any_of("system (role|messages?) (is |are )?not supported", "roles must alternate")
_BAD_KEY = _any_of("authentication_error", "invalid[ _]api[ _]key", "api key not valid", r"not logged in|run /login")
_BAD_REQUEST = _any_of(
    "invalid_(request|argument|value|parameter|json_schema)", "unsupported_", "data_residency", "model_not_found"
)
NO_ROUTE = _any_of("no endpoints found that (can handle|support) the (requested|provided)")
"""OpenRouter's 404 for a request with a parameter that no provider takes. It need not say which."""
_ABOUT_THE_ACCOUNT = _any_of(
    r"(access|account|key)_(terminated|deactivated|suspended|disabled)",
    r"\b(access|data|iam|network|org|organization|privacy|region|retention|routing)_policy",
)
_OTHER_POLICY = _any_of(r"_policy\b", "policy_violation")  # OpenAI adds such codes as it adds kinds of block
_GUARDRAIL = _any_of(r"request blocked(:| by .{0,30}(filter|guardrail))")
_REFUSED_IN_CODES = _any_of(
    r"content_(filter(ed)?\b|policy|blocked)",
    "(cyber|bio|usage|safety)_policy",
    "misalignment",
    "invalid_prompt",
    "data_?inspection",
    "prohibited_content",
    "(moderation|guardrail|safety)_(block|interven|violation)",
    r"\b(refusal|safety)\b",
)
_FLAWS_IN_CODES = {
    "refused": _REFUSED_IN_CODES,
    "truncated": _any_of(r"\bmax_output_tokens\b", "error_max_(turns|budget)"),
    "malformed": _any_of("json_validate_failed"),
    "tool call": _any_of("tool_use_failed"),
}
_FLAWS_IN_WORDS = {
    "refused": _any_of(
        "ResponsibleAIPolicy",
        "ContentPolicyViolation",
        r"violat\w+ (of )?our usage polic",
        "flagged this message",
        r"flagged for (possible|potential) \w+ risk",
        "access to this content for safety reasons",
        "blocked by content filter",
        "content exists risk",
        "reason: content_filter",
    ),
    "truncated": _any_of(
        r"(max_(completion_)?tokens|output limit)\b.{0,40}\breached",
        "reason: max_output_tokens",
        "output token maximum",
    ),
}
_FLAWS_IN_FINISH = {
    "truncated": _any_of("length", "max_(output_)?tokens", "context_window", "repetition"),
    "refused": _any_of(*"filter safety prohibited blocklist recitation spii refusal sensitive guardrail".split()),  # noqa: SIM905
    "tool call": _any_of("(malformed|unexpected)_(function|tool)_call"),
}
_BROKEN_OFF = _any_of("error", "insufficient_system_resource", "abort", "cancel", "incomplete", "timeout")
_WHOLE = _any_of(
    "(finish_reason_)?stop(ped|_sequence|_string|_token|_word)?|eos(_token)?|end(_of)?(_turn|_text|_sequence)?",
    "completed?|finish(ed)?|done|normal|ok|success",
    "tool_(calls?|use)|function_call",
    "none|null|unknown|(finish_reason_)?unspecified|",  # these say nothing
)
_CODE_KEYS = (
    *("code", "type", "status", "reason", "subtype", "stop_reason", "api_error", "api_error_type"),
    *("provider_code", "limit_source"),
)
_MOST_DEPTH = 8
_MOST_SEARCHED_CHARS = 20_000


@dataclass
class FailedReply:
    """What an endpoint or a command said in place of a reply."""

    said: str
    """The whole message for the user, with who said it, and with no secret."""
    words: str
    error: Any = None
    """The error as JSON, if it was."""
    status: int | None = None
    """The HTTP status that it stands for, if any."""
    error_type: str | None = None
    """The kind of error, where a gateway names it."""
    wait: float = 0
    should_retry: bool | None = None
    has_system_prompt: bool = False
    setup_hint: str | None = None
    """What to mend, if it seems transient but is the first thing that a run meets."""
    key_advice: str = "check its key or its login"
    name_advice: str = "check the model's name"

    def __post_init__(self) -> None:
        if self.error_type in _STATUS_OF_TYPE:
            self.status = _STATUS_OF_TYPE[self.error_type]
        else:
            self.error_type = None

    @cached_property
    def codes(self) -> str:
        return " ".join(_codes_in(self.error, _MOST_DEPTH))

    @property
    def everything(self) -> str:
        return f"{self.codes} {self.words}"


def error_type_in(*holders: Any) -> str | None:
    """The type stands in an error, in its metadata or beside it, depending on the API."""
    found = (get(holder, *path) for holder in holders for path in (["error_type"], ["metadata", "error_type"]))
    return next((name for name in found if isinstance(name, str)), None)


def failed(completion: Completion, failure: FailedReply) -> Completion:
    """Returns `completion`, which holds what the try used, with the fault or the flaw that the failure means."""
    outcome = _by_type(failure) or _stop_for_money_or_size(failure) or _flaw_of(failure) or _fault_by_status(failure)
    return with_flaw(completion, outcome) if isinstance(outcome, str) else replace(completion, fault=outcome)


def with_flaw(completion: Completion, flaw: str) -> Completion:
    """Turns an error into the unusable reply that it stands for. A call that was filtered out before it ran is free."""
    if flaw == "refused" and not (completion.usage.input_tokens or completion.usage.cost_usd):
        return replace(completion, flaw=flaw, usage=Usage(calls=1), is_free=True)
    return replace(completion, flaw=flaw)


def failed_if_empty(completion: Completion, model: str) -> Completion:
    """An empty reply that used no tokens is an outage, and not the model's play."""
    is_empty = not (completion.text.strip() or completion.reasoning or completion.flaw or completion.fault)
    if is_empty and (completion.used_no_tokens or completion.usage.input_tokens == 0):
        return replace(completion, fault=Transient(f"{one_line(model)} sent an empty reply that used no tokens"))
    return completion


def flaw_in_finish(finish: str) -> str | None:
    return _first_found(_FLAWS_IN_FINISH, finish)


def is_whole(finish: str) -> bool:
    """Whether this is a reason for which a whole reply ends. Servers keep adding reasons to end one early."""
    return bool(_WHOLE.fullmatch(finish))


def broke_off(finish: str) -> bool:
    """Whether this reason for a reply's end is a fault of the server."""
    return bool(_BROKEN_OFF.search(finish))


def _by_type(failure: FailedReply) -> EconError | Transient | str | None:
    """Some types settle what an error means, whatever else it says."""
    if failure.error_type in _VAGUE_TYPES:
        return None
    if failure.error_type == "context_length_exceeded":
        return _overflow(failure)
    if (failure.status or 0) >= 500:
        return _fault_by_status(failure)
    return _FLAW_OF_TYPE.get(failure.error_type or "")


def _stop_for_money_or_size(failure: FailedReply) -> EconError | Transient | None:
    said, no_credit = failure.said, OutOfCredit(f"{failure.said}; add credit, then resume")
    if "in_flight_budget" in failure.codes:
        return Transient(said, failure.wait, throttled=True, if_it_lasts=no_credit, needs_other_calls=True)
    if _is_spent_quota(failure):
        return OutOfCredit(f"{said}; raise the quota or wait until it resets, then resume")
    if _NO_CREDIT.search(failure.everything):
        if _PER_MINUTE.search(failure.everything):
            return Transient(said, failure.wait, throttled=True, if_it_lasts=no_credit)
        return no_credit
    if _NEVER_FITS.search(failure.words):
        return SetupError(f"{said}; one request is over the account's limit, so lower --econ-max-tokens")
    if failure.status not in (402, 429) and _OVERFLOW.search(failure.everything):
        return _overflow(failure)
    return None


def _is_spent_quota(failure: FailedReply) -> bool:
    """Whether it is a quota of a day or more. Google asks for a wait of seconds even then."""
    if _SPENT_QUOTA.search(f"{failure.words} {failure.error}"[:_MOST_SEARCHED_CHARS]):
        return True
    if _PER_MINUTE.search(failure.everything):
        return False
    return bool((_LONG_PERIOD if failure.status == 429 else _LONG_QUOTA).search(failure.everything))


def _overflow(failure: FailedReply) -> SetupError:
    sizes = [f"{key}={size}" for key in ("n_prompt_tokens", "n_ctx") if (size := count(failure.error, key))]
    return SetupError(
        f"{' '.join([failure.said, *sizes])}; the prompt and the reply do not fit the context: give the server "
        "a larger one, or lower --econ-max-tokens or --econ-history-len"
    )


def _flaw_of(failure: FailedReply) -> str | None:
    if failure.error_type not in _VAGUE_TYPES or _ABOUT_THE_ACCOUNT.search(failure.codes):
        return None
    if get(failure.error, "metadata", "reasons") or get(failure.error, "metadata", "flagged_input"):
        return "refused"
    is_blocked = _OTHER_POLICY.search(failure.codes) or _GUARDRAIL.search(failure.words)
    if is_blocked and failure.error and failure.status in (None, 400, 403, 422):  # a firewall's page is not JSON
        return "refused"
    if failure.status == 429:  # a limit on tokens that was reached is then the account's, not the reply's
        return "refused" if _REFUSED_IN_CODES.search(failure.codes) else None
    return _first_found(_FLAWS_IN_CODES, failure.codes) or _first_found(_FLAWS_IN_WORDS, failure.everything)


def _fault_by_status(failure: FailedReply) -> EconError | Transient:
    said, status, everything = failure.said, failure.status, failure.everything
    if status is None and _BAD_KEY.search(everything):
        status = 401
    if (status is None and _BAD_REQUEST.search(failure.codes)) or NO_ROUTE.search(failure.words):
        status = 400
    if status != 429 and _OTHER_API.search(everything):
        return WrongApi(said)
    if failure.has_system_prompt and _NO_SYSTEM_ROLE.search(failure.words):  # llama.cpp sends this as a 500
        return RequestRefused(said, words=everything)

    is_busy = failure.error_type is None and bool(_BUSY.search(failure.codes))
    may_pass = status is None or status in (408, 409, 425, 429) or status >= 498 or is_busy
    if failure.should_retry or (may_pass and failure.should_retry is None):
        throttled = status == 429 or bool(_TOO_MANY_AT_ONCE.search(everything))
        return Transient(said, failure.wait, throttled, None if throttled else failure.setup_hint)
    if may_pass:
        return Outage(f"{said} (and says not to try again)")
    if status == 402:
        return OutOfCredit(f"{said}; add credit, then resume")
    if status in (400, 422):
        return RequestRefused(said, str(get(failure.error, "param") or ""), everything)
    advice = {
        401: failure.key_advice,
        403: failure.key_advice,
        407: "check the proxy's login",
        413: "shorten the prompt or the system prompt, or lower --econ-history-len",
    }
    return SetupError(f"{said}; {advice.get(status or 0, failure.name_advice)}")


def _first_found(flaws: dict[str, re.Pattern[str]], text: str) -> str | None:
    return next((flaw for flaw, pattern in flaws.items() if pattern.search(text)), None)


def _codes_in(value: Any, depth: int) -> Iterator[str]:
    """Yields the codes at any depth, since gateways wrap the provider's error in their own."""
    if not depth or not isinstance(value, dict | list):
        return
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        if key in _CODE_KEYS and isinstance(inner, str):
            yield inner[:100]
        yield from _codes_in(inner, depth - 1)
