"""What an episode of the tax game comes to."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from llm_economist.core.results import Played
from llm_economist.tax.answers import Kind


class Scores(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    composite: float
    welfare: float
    productivity: float
    equity: float

    @classmethod
    def mean(cls, many: Sequence["Scores"]) -> "Scores":
        return cls(**{name: fmean(getattr(one, name) for one in many) for name in cls.model_fields})

    def parts(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in PARTS}


PARTS = ("welfare", "productivity", "equity")


class Election(BaseModel):
    step: int
    platforms: dict[int, tuple[int, ...]]
    votes: dict[int, int]
    ballots: dict[int, int] = {}
    """The candidate that each voter was counted for."""
    leader: int
    unanswered: dict[Kind, list[int]]
    """The seats whose platform or vote could not be read, as opposed to those that declined."""
    declined: list[int] = []
    """The seats that chose not to stand."""


class Revision(BaseModel):
    step: int
    deltas: tuple[int, ...]
    answered: bool
    """This is false where no reply could be read, so that the deltas are the seat's last choice, or zeros."""
    given: tuple[float, ...] | None = None
    """What the reply said, if that had to be rounded or moved into range to give `deltas`."""


class Series(BaseModel):
    """A list has one entry per step, where it applies to the cell; elections and revisions carry their own step."""

    hours: list[float] = Field(default_factory=list)
    rates: list[list[float]] = Field(default_factory=list)
    welfare: list[float] = Field(default_factory=list)
    swf: list[float] = Field(default_factory=list)
    unscaled_swf: list[float] = Field(default_factory=list)
    efficiency: list[float] = Field(default_factory=list)
    parts: dict[str, list[float]] = Field(default_factory=dict)
    """These are the parts of the score, where it has its own."""
    elections: list[Election] = Field(default_factory=list)
    revisions: list[Revision] = Field(default_factory=list)


class Seat(BaseModel):
    """How one seat played. A choice is hours, or the planner's rates."""

    seat: int | Literal["planner"]
    model: str | None = None
    choice: float | list[float]
    """This is a worker's mean hours in the last year, or that year's rates."""
    best: float | list[float]
    share: float
    """This is its share of its goal in the last year, or a worker's score for regret in a cell that scores that."""
    reached: float | None = None
    """This is the share of its goal, where `share` is a score for regret."""
    explored: bool
    """Whether it tried more than one choice before the last year's."""
    responded: bool | None = None
    """Whether its hours went the way that its best hours did when the rates last changed. None if they stayed."""
    hours_range: tuple[float, float] | None = None
    """These are its fewest and its most hours in the last year."""
    dissatisfied: float = 0
    """It was not satisfied in this share of the last year's steps."""
    unusable_replies: int = 0
    unanswered: int | None = None
    """How many steps of the last year a worker gave no usable hours for."""
    given: float | None = None
    """The last hours that a worker gave in the last year that were out of range."""
    mistakes: list[str] = []
    """The named mistakes that would have made this choice, where it is not the best."""


class PlayedEpisode(Played):
    scores: Scores
    swf: float
    raw: dict[str, Any]
    series: Series
    seats: list[Seat]

    def name_players(self, players: Mapping[str, str]) -> None:
        for seat in self.seats:
            seat.model = players["planner" if seat.seat == "planner" else "worker"]
