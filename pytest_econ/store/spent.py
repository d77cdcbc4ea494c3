"""What a test used, as a baseline keeps it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field

from llm_economist.calls.call import Usage
from llm_economist.calls.prices import ListPriced, added_up, repriced
from pytest_econ.store.records import Record

Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Spent(BaseModel):
    """The figures are summed over a test's repeats, and are None where they are unknown."""

    model_config = ConfigDict(extra="forbid")

    decisions: int = Field(ge=1)
    calls: int = Field(ge=0)
    requests: int = Field(ge=0)
    input_tokens: int | None = Field(default=None, ge=0)
    output_tokens: int | None = Field(default=None, ge=0)
    cost_usd: Amount | None = None
    list_priced: list[ListPriced] | None = None
    seconds: Amount | None = None
    """This is the sum of the calls' times."""

    @classmethod
    def of(cls, records: Sequence[Record]) -> Self:
        usage = sum((record.usage for record in records), Usage())
        times = [milliseconds * calls for record in records for milliseconds, calls in record.call_times.items()]
        return cls(
            decisions=max(1, sum(record.decisions.total for record in records)),
            calls=usage.calls,
            requests=usage.requests or 0,
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cost_usd=None if usage.cost_usd is None else float(f"{usage.cost_usd:.6g}"),
            list_priced=added_up(part for record in records for part in record.list_priced) or None,
            seconds=sum(times) / 1000 if times else None,
        )

    def priced_at(self, moment: datetime) -> Self:
        cost = repriced(self.cost_usd, self.list_priced or (), moment)
        return self.model_copy(update={"cost_usd": cost, "list_priced": None})

    @property
    def tokens(self) -> int | None:
        if self.input_tokens is None or self.output_tokens is None:
            return None
        return self.input_tokens + self.output_tokens
