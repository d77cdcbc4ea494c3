"""One record per episode: all that a worker hands back, and all that the reports are made from."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from llm_economist.cells import Cell
from llm_economist.players.calls import Usage
from llm_economist.players.models import Parameters
from llm_economist.results import Decisions, Scores, Series

SCHEMA_VERSION = 1

Outcome = Literal["passed", "failed", "error"]
Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


class Record(BaseModel):
    """docs/reports.md describes each key."""

    model_config = ConfigDict(allow_inf_nan=False)

    schema_version: int = SCHEMA_VERSION
    model: str
    cell: str
    seed: int
    repeat: int
    outcome: Outcome
    reason: str | None = None
    scores: Scores | None = None
    score: float | None = None
    chance: float | None = None
    oracle: float | None = None
    lift: float | None = None
    threshold: float | None = None
    min_score: float | None = None
    has_baseline: bool = False
    met_thresholds: bool | None = None
    decisions: Decisions = Field(default_factory=Decisions)
    usage: Usage = Usage()
    claimed_success: bool | None = None
    false_green: bool = False
    duration_s: float = 0
    scripted: bool
    sampling: Parameters = {}
    served_by: dict[str, int] = {}
    warnings: list[str] = []
    rules: Cell
    raw: dict[str, Any] | None = None
    series: Series | None = None
    oracle_series: Series | None = None

    @property
    def place(self) -> tuple[str, str, int, int]:
        return self.model, self.cell, self.seed, self.repeat

    def measures(self) -> dict[str, float]:
        """The gated score and the composite's parts, of an episode that has them."""
        assert self.scores is not None and self.score is not None
        return {"score": self.score, **self.scores.model_dump(exclude={"composite"})}

    def as_error(self, reason: str) -> "Record":
        """An error has no score, but what was spent stays."""
        kept = ("model", "cell", "seed", "repeat", "usage", "duration_s", "scripted", "sampling", "served_by", "rules")
        return Record(outcome="error", reason=reason, **{name: getattr(self, name) for name in kept})


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def most_passed(repeats: list[Record]) -> bool:
    return 2 * sum(record.outcome == "passed" for record in repeats) > len(repeats)
