"""What a run and a baseline keep of an episode of the tax game."""

from collections.abc import Collection, Sequence
from statistics import fmean
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, field_validator

from llm_economist.core.results import Played
from llm_economist.tax.cell import TaxCell
from llm_economist.tax.results import PARTS, PlayedEpisode, Scores, Seat, Series
from pytest_econ.store.baseline import BaselineEntry, Repeats
from pytest_econ.store.records import PlaySummary, Record

DIGITS = 4


class TaxPlay(BaseModel):
    """How one repeat was played. A figure is None where no player had that seat. Workers' are of the last year."""

    model_config = ConfigDict(allow_inf_nan=False)

    rates: list[float] | None = None
    """These are the last rates, if a planner or elected leaders set them."""
    planner_share: float | None = None
    hours: list[float] | None = None
    shares: list[float] | None = None
    """Each worker has its hours, and its share of its goal."""
    dissatisfied: float | None = None


class TaxRecord(Record):
    rules: TaxCell
    scores: Scores | None = None
    swf: float | None = None
    raw: dict[str, Any] | None = None
    series: Series | None = None
    oracle_series: Series | None = None
    seats: list[Seat] | None = None

    @property
    def workers(self) -> list[Seat]:
        return [seat for seat in self.seats or () if seat.seat != "planner"]

    @property
    def lacks_details(self) -> bool:
        return self.seats is None and self.series is not None

    def figures(self) -> dict[str, float]:
        return dict(self.scores or {}) | super().figures() | ({} if self.swf is None else {"swf": self.swf})

    @property
    def unrelated_figures(self) -> Collection[str]:
        return () if self.measure == "composite" else {"composite", "swf", *PARTS} - self.parts.keys()

    def play(self) -> PlaySummary | None:
        if not (self.seats and self.series):
            return None
        return TaxPlay(
            rates=[round(rate, DIGITS) for rate in self.series.rates[-1]] if self.series.revisions else None,
            planner_share=_mean([seat.share for seat in self.seats if seat.seat == "planner"]),
            hours=[round(seat.choice, DIGITS) for seat in self.workers if not isinstance(seat.choice, list)] or None,
            shares=[round(seat.share, DIGITS) for seat in self.workers] or None,
            dissatisfied=_mean([seat.dissatisfied for seat in self.workers]),
        ).model_dump(exclude_none=True)

    def with_result(self, played: Played, oracle: Played) -> Self:
        assert isinstance(oracle, PlayedEpisode)
        return super().with_result(played, oracle).model_copy(update={"oracle_series": oracle.series})


class TaxEntry(BaselineEntry):
    welfare: Repeats | None = None
    productivity: Repeats | None = None
    equity: Repeats | None = None

    @classmethod
    def _figures_of(cls, repeats: Sequence[TaxRecord]) -> dict[str, Any]:
        """The parts of the composite stand beside the score, and any others in `parts`."""
        figures = super()._figures_of(repeats)
        parts = figures["parts"] or {}
        own = {name: parts.pop(name) for name in PARTS if name in parts}
        return figures | own | {"parts": parts or None}

    def measures(self) -> dict[str, list[float]]:
        own = {name: values for name in ("score", *PARTS) if (values := getattr(self, name))}
        return own | super().measures()

    @field_validator("play")
    @classmethod
    def _check_play(cls, repeats: list[PlaySummary] | None) -> list[PlaySummary] | None:
        return repeats and [TaxPlay.model_validate(play).model_dump(exclude_none=True) for play in repeats]


def of_tax_game(records: Sequence[Record]) -> list[TaxRecord]:
    """Returns those of the tax game that have a score."""
    return [record for record in records if isinstance(record, TaxRecord) and record.outcome != "error"]


def _mean(values: Sequence[float]) -> float | None:
    return round(fmean(values), DIGITS) if values else None
