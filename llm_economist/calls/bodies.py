"""Takes figures and text out of JSON whose shape no one guarantees."""

import json
from typing import Any

from llm_economist.calls.call import Completion, Usage

_TOKENS = ("prompt_tokens", "completion_tokens", "input_tokens", "output_tokens", "total_tokens")
# Parts of the input. Anthropic's names are not among them, since it counts those tokens beside the input.
_CACHED_TOKENS = (
    "prompt_tokens_details.cached_tokens",
    "input_tokens_details.cached_tokens",
    "prompt_cache_hit_tokens",
    "cached_input_tokens",
    "cached_tokens",
    "cached",
)
_WRITTEN_TOKENS = (
    "prompt_tokens_details.cache_write_tokens",
    "input_tokens_details.cache_write_tokens",
    "cache_write_input_tokens",
)
_REASONING_TOKENS = (
    "completion_tokens_details.reasoning_tokens",
    "output_tokens_details.reasoning_tokens",
    "reasoning_output_tokens",
    "reasoning_tokens",
)


def parse_json(content: bytes | str) -> Any:
    try:
        return json.loads(content if isinstance(content, str) else content.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None


def get(value: Any, *path: str | int) -> Any:
    try:
        for key in path:
            value = value[key]
    except (LookupError, TypeError):
        return None
    return value


def objects_in(items: Any) -> list[dict[str, Any]]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def amount(value: Any, *paths: str) -> float | None:
    """Returns the number at the first of these dotted paths that has one."""
    for path in paths:
        if type(found := get(value, *path.split("."))) in (int, float) and 0 <= found < 1e12:
            return float(found)
    return None


def count(value: Any, *paths: str) -> int | None:
    return None if (found := amount(value, *paths)) is None else int(found)


def text_of(content: Any) -> str:
    if isinstance(content, list):
        parts = (get(part, "text") for part in content if get(part, "type") in ("text", "output_text", None))
        return "".join(part for part in parts if isinstance(part, str))
    return content if isinstance(content, str) else ""


def token_counts(usage: Any) -> list[int]:
    return [found for name in _TOKENS if (found := count(usage, name)) is not None]


def having_used(usage: Any) -> Completion:
    """Returns a completion with no text yet, and with one call's usage, in OpenAI's terms or Anthropic's."""
    prompt, output = count(usage, "prompt_tokens"), count(usage, "completion_tokens", "output_tokens")
    read, written = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
    if prompt is None and (uncached := count(usage, "input_tokens")) is not None:
        prompt = uncached + (read or 0) + (written or 0)
    cached = count(usage, *_CACHED_TOKENS)
    cached = read if cached is None else cached
    written = count(usage, *_WRITTEN_TOKENS) or written or 0
    if prompt and max(cached or 0, written) > prompt:  # then they were counted beside the input, not in it
        prompt += (cached or 0) + written
    if prompt is not None and (total := count(usage, "total_tokens")) is not None and total >= prompt:
        output = max(output or 0, total - prompt)  # Gemini leaves thinking out of completion_tokens
    cost = amount(usage, "cost")
    if get(usage, "is_byok") is True:  # then OpenRouter's cost is only its fee
        upstream = amount(usage, "cost_details.upstream_inference_cost")
        cost = None if upstream is None else upstream + (cost or 0)
    if prompt == 0:  # no prompt is that short: the server does not count
        prompt, cached, output, written = None, None, None, 0
    if prompt is not None:
        written = min(written, prompt - (cached or 0))
    return Completion(
        text="",
        usage=Usage(1, prompt, cached, output, cost),
        written_tokens=written,
        reasoning_tokens=count(usage, *_REASONING_TOKENS),
        used_no_tokens=not (prompt or any(token_counts(usage))),
    )
