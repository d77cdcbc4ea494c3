"""What a call costs: the user's price, else the endpoint's own figure, else the provider's list price."""

import contextlib
import ipaddress
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field

from llm_economist.calls.call import Completion, Usage
from llm_economist.calls.providers import OPENAI_URL, is_openai

MILLION = 1_000_000


class Price(BaseModel):
    """Dollars per million tokens, and per call."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached: float | None = Field(default=None, ge=0)
    cache_write: float | None = Field(default=None, ge=0)
    call: float = Field(default=0, ge=0)

    def times(self, multiplier: float) -> "Price":
        return Price(**{name: rate * multiplier for name, rate in self if rate is not None})

    def of(self, usage: Usage, written_tokens: int = 0) -> float | None:
        for_calls = self.call * max(1, usage.calls)  # a try that was billed and gave no reply has no calls
        if not (self.input or self.output or self.cached or self.cache_write):
            return for_calls
        if usage.input_tokens is None or usage.output_tokens is None:
            return None
        cached = usage.cached_tokens or 0
        tokens = (usage.input_tokens - cached - written_tokens) * self.input + usage.output_tokens * self.output
        tokens += cached * (self.input if self.cached is None else self.cached)
        tokens += written_tokens * (self.input if self.cache_write is None else self.cache_write)
        return tokens / MILLION + for_calls


NOMINAL_PRICE = Price(input=1, output=1)
"""What a multiplier of 1 stands for where there is no base price. Its unit is not dollars."""


def priced(completion: Completion, price: Price | None, model: str = "", base_url: str | None = None) -> Usage:
    """Returns the usage with its cost. A cost already there is the endpoint's figure, or one that a journal kept."""
    usage = completion.usage
    cost = price.of(usage, completion.written_tokens) if price and not completion.is_free else None
    if cost is None:
        cost = usage.cost_usd
    if cost is None:
        cost = _list_price(completion, model, base_url)
    return usage if cost == usage.cost_usd else replace(usage, cost_usd=cost)


def comparison_moment() -> datetime:
    """Today's noon in UTC. Some list prices change with the hour or the date, so a comparison takes all at one time."""
    return datetime.now(UTC).replace(hour=12, minute=0, second=0, microsecond=0)


class ListPriced(BaseModel):
    """These are replies whose dollars came from one list price, with all that it takes to price them again."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: str
    base_url: str | None = None
    served_by: str | None = None
    service_tier: str | None = None
    usage: Usage
    written_tokens: int = 0

    def cost_at(self, moment: datetime) -> float:
        """They are priced as so many average calls, because a list price can rise with the length of one prompt."""
        reply = Completion("", usage=self.usage, served_by=self.served_by, service_tier=self.service_tier)
        reply.written_tokens = self.written_tokens
        cost = _list_price(reply, self.model, self.base_url, moment, max(1, self.usage.calls))
        return self.usage.cost_usd or 0 if cost is None else cost  # the list may have dropped the model


def added_up(parts: Iterable[ListPriced]) -> list[ListPriced]:
    """Returns one sum for each list price."""
    sums: dict[str, ListPriced] = {}
    for part in parts:
        key = repr((part.model, part.base_url, part.served_by, part.service_tier))
        if earlier := sums.get(key):
            written = earlier.written_tokens + part.written_tokens
            part = part.model_copy(update={"usage": earlier.usage + part.usage, "written_tokens": written})
        sums[key] = part
    return [sums[key] for key in sorted(sums)]


def repriced(dollars: float | None, parts: Sequence[ListPriced], moment: datetime) -> float | None:
    """Returns the dollars with these parts of them at that moment's list price. The rest stays as it was."""
    if dollars is None or not parts:
        return dollars
    return max(0, dollars + sum(part.cost_at(moment) - (part.usage.cost_usd or 0) for part in parts))


def _is_self_hosted(base_url: str) -> bool:
    """No provider has such an address, so the price list need not be loaded."""
    host = urlsplit(base_url).hostname or ""
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return "." not in host
    return True


def _list_price(
    completion: Completion, model: str, base_url: str | None, moment: datetime | None = None, calls: int = 1
) -> float | None:
    usage, tier = completion.usage, completion.service_tier
    if not base_url or _is_self_hosted(base_url) or usage.input_tokens is None or usage.output_tokens is None:
        return None
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens / calls,
        cache_read_tokens=(usage.cached_tokens or 0) / calls,
        cache_write_tokens=completion.written_tokens / calls,
        output_tokens=usage.output_tokens / calls,
    )
    # A deployment or a router may have any name, and the model that answered is the one that is billed.
    served = (completion.served_by or "").partition(" via ")[0]
    for name in filter(None, (served, model)):
        with contextlib.suppress(LookupError):
            found = genai_prices.calc_price(
                tokens,
                name.removeprefix("models/"),  # Gemini lists its models so
                # Without the provider, a self-hosted model would be priced as its hosted namesake.
                provider_api_url=OPENAI_URL if is_openai(base_url) else base_url,
                genai_request_timestamp=moment,
                price_context={"service_tier": tier} if tier else None,
            )
            is_empty = not found.total_price and found.model_price.input_mtok is None
            return None if is_empty else calls * float(found.total_price)
    return None
