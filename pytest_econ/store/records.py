"""One record per episode: all that a worker hands back, and all that the reports are made from."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, ValidatorFunctionWrapHandler, model_validator

from llm_economist.calls.call import Usage
from llm_economist.calls.model import Parameters
from llm_economist.calls.prices import ListPriced, repriced
from llm_economist.core.cell import AnyCell
from llm_economist.core.results import Breach, Decisions, Played
from llm_economist.secrets import Shareable
from pytest_econ.kinds import all_views, view_of

if TYPE_CHECKING:
    from pytest_econ.view import View

SCHEMA_VERSION = 1

Outcome = Literal["passed", "failed", "error"]
TestVerdict = Literal["thresholds", "passed", "failed", "xfailed", "skipped"]
"""What a test made of an episode. "thresholds" means that it passed or failed as the thresholds did. "skipped" means
that it skipped once the episode was played, which a baseline then still judges."""
PlaySummary = dict[str, Any]
"""This says how one repeat was played, so that a regression can say what changed. No gate reads it."""
Item = TypeVar("Item")
OwnRecord = TypeVar("OwnRecord", bound="Record")
Key = TypeVar("Key", bound=Hashable)


class CaseKey(NamedTuple):
    model: str
    cell: str
    seed: int

    def __str__(self) -> str:
        return f"{self.model}-{self.cell}-seed{self.seed}"


class Scored(NamedTuple):
    """What the gate sees of one situation."""

    score: float
    digest: str | None = None
    identity: str | None = None
    payoff: float | None = None


class Sample(NamedTuple):
    """What the gate sees of an episode."""

    measures: Mapping[str, float]
    """The gated "score", and its named parts."""
    situations: Sequence[Scored] = ()
    confirms: bool = False
    ceiling: float | None = None
    is_above_ceiling: bool = False

    @classmethod
    def of(cls, measures: dict[str, float], ceiling: float | None, confirms: bool = False) -> "Sample":
        gated = at_most(measures["score"], ceiling)
        return cls(measures | {"score": gated}, (), confirms, ceiling, gated < measures["score"])


class Sweep(BaseModel):
    """This says where a cell stands in a sweep."""

    model_config = ConfigDict(frozen=True)

    cell: str
    values: dict[str, int | str]


def name_before_sweep(cell: str) -> str:
    """A sweep adds its values to a cell's name, each after a dot."""
    return cell.partition(".")[0]


class Exhibit(BaseModel):
    """An exchange that shows how the model played. Long texts are shortened."""

    why: str
    step: int
    seat: int | Literal["planner"]
    kind: str
    prompt: Shareable
    reply: Shareable
    reasoning: Shareable = ""
    trace: Shareable = ""
    requests: int = 1


class ConstantPlay(BaseModel):
    """One answer to every question, which would reach the default lift in this test."""

    answer: str
    lift: float


class InBaseline(BaseModel):
    """What a model's baseline holds for one cell and seed. Each figure is the mean of its repeats."""

    score: float
    parts: dict[str, float]
    situations: list[float | None] = []
    """These are in the order of the run. A case that is new or was edited has None."""
    play: list[PlaySummary]
    """There is one for each repeat, or none if the baseline does not say how it was played."""


class OfAKind(BaseModel):
    """Making or validating one gives the subclass that belongs to its kind of cell."""

    @classmethod
    def _class_for(cls, fields: Mapping[str, Any]) -> type[Any]:
        raise NotImplementedError

    def __new__(cls, /, **fields: Any) -> Self:
        return super().__new__(cls._class_for(fields))  # type: ignore[no-any-return]

    @model_validator(mode="wrap")
    @classmethod
    def _as_its_kind(cls, value: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        own = cls._class_for(value) if isinstance(value, Mapping) else cls
        return handler(value) if own is cls else own.model_validate(value, context=info.context)


class Record(OfAKind):
    """docs/reports.md describes each key. A stored record that lacks one means its default.

    Users read all records alike, so the keys that only another kind has are there too, and are empty.
    """

    model_config = ConfigDict(allow_inf_nan=False, extra="allow")

    schema_version: int = SCHEMA_VERSION
    model: str
    cell: str
    seed: int
    repeat: int
    outcome: Outcome
    reason: Shareable | None = None
    fault: str | None = None
    tests: dict[str, TestVerdict] = {}
    score: float | None = None
    measure: str = ""
    parts: dict[str, float] = {}
    mistakes: dict[str, str] = {}
    chance: float | None = None
    oracle: float | None = None
    lift: float | None = None
    threshold: float | None = None
    min_score: float | None = None
    has_default_threshold: bool = False
    constant: ConstantPlay | None = None
    breaches: list[Breach] = []
    has_baseline: bool = False
    baseline: InBaseline | None = None
    met_thresholds: bool | None = None
    confirms: bool = False
    decisions: Decisions = Field(default_factory=Decisions)
    usage: Usage = Usage()
    known_cost_usd: float | None = None
    """What the replies with a known cost came to, where `usage` has no cost since some reply has none."""
    list_priced: list[ListPriced] = []
    usage_by_member: dict[str, Usage] = {}
    timed_out_calls: int = 0
    claimed_success: bool | None = None
    false_green: bool = False
    duration_s: float = 0
    call_times: dict[int, int] = {}
    scripted: bool
    wording: int = 1
    sampling: Parameters = {}
    served_by: dict[str, int] = {}
    efforts: dict[str, int] = {}
    reasoning_tokens: int | None = None
    warnings: list[str] = []
    rules: AnyCell
    sweep: Sweep | None = None
    exhibits: list[Exhibit] = []

    @classmethod
    def _class_for(cls, fields: Mapping[str, Any]) -> type["Record"]:
        rules = fields.get("rules")
        kind = rules.get("kind") if isinstance(rules, Mapping) else getattr(rules, "kind", None)
        return view_of(kind).record_type if isinstance(kind, str) else cls

    @model_validator(mode="after")
    def _fill_in(self) -> Self:
        fields = (field for view in all_views() for field in view.record_type.__pydantic_fields__.items())
        self.__pydantic_extra__ = {
            key: "" if field.annotation is str else None for key, field in fields if key not in self.__pydantic_fields__
        }
        self.measure = self.measure or self.rules.measure
        return self

    @property
    def case(self) -> CaseKey:
        return CaseKey(self.model, self.cell, self.seed)

    @property
    def place(self) -> tuple[str, str, int, int]:
        return self.model, self.cell, self.seed, self.repeat

    @property
    def view(self) -> "View[Self]":
        return view_of(self.rules.kind)

    @property
    def lacks_details(self) -> bool:
        """Whether it was stored without something that a replay of its journal gives back."""
        return False

    @property
    def answered_by(self) -> list[str]:
        """Returns the ids of the models that gave its replies, without the provider that a router sent them to."""
        return sorted({served.partition(" via ")[0] for served in self.served_by})

    def priced_at(self, moment: datetime) -> Self:
        """Returns it with the list prices of that moment, so that it can be compared with one of another hour."""
        if not self.list_priced:
            return self
        cost, known = (repriced(one, self.list_priced, moment) for one in (self.usage.cost_usd, self.known_cost_usd))
        usage = replace(self.usage, cost_usd=cost)
        return self.model_copy(update={"usage": usage, "known_cost_usd": known, "list_priced": []})

    def measures(self) -> dict[str, float]:
        """Returns the gated score and its named parts, of an episode that was scored."""
        assert self.score is not None
        return {"score": self.score, **self.parts}

    @property
    def ceiling(self) -> float | None:
        """The gate counts nothing above this score, since the tax game pays for overwork there."""
        return self.oracle if self.rules.is_bounded else None

    def sample(self) -> Sample:
        return Sample.of(self.measures(), self.ceiling, self.confirms)

    def scores_by_problem(self) -> list[tuple[str, float]]:
        """A problem has the same name wherever it comes again. Unless its kind knows better, an episode is one."""
        return [(str(self.seed), self.measures()["score"])]

    def lifts_by_problem(self) -> list[tuple[str, float]]:
        return [(str(self.seed), self.lift or 0)]

    @property
    def unrelated_figures(self) -> Collection[str]:
        """These are kept, but no table shows them, since they say nothing of what the cell asks."""
        return ()

    @property
    def side_figures(self) -> dict[str, str]:
        return {name: title for name, title in self.view.side_figures.items() if name not in self.unrelated_figures}

    def figures(self) -> dict[str, float]:
        """Returns every figure that a table of scores may show, by its name."""
        return self.parts | ({} if self.score is None else {self.measure: self.score})

    def play(self) -> PlaySummary | None:
        """Returns what a baseline keeps of how it was played, if its kind keeps anything."""
        return None

    def with_result(self, played: Played, oracle: Played) -> Self:
        """A record has every field of its kind's `Played`, under the same name."""
        return self.model_copy(update=dict(played))

    def as_error(self, reason: str, fault: str | None = None) -> "Record":
        """An error has no score, but what was spent stays."""
        kept = ("model", "cell", "seed", "repeat", "confirms", "scripted", "wording", "sampling", "rules", "sweep")
        spent = ("breaches", "usage", "usage_by_member", "duration_s", "served_by", "efforts", "reasoning_tokens")
        return Record(
            outcome="error", reason=reason, fault=fault, **{name: getattr(self, name) for name in kept + spent}
        )


def at_most(score: float, ceiling: float | None) -> float:
    return score if ceiling is None else min(score, ceiling)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def by_case(records: Iterable[Record]) -> dict[CaseKey, list[Record]]:
    return grouped(records, lambda record: record.case)


def scored(records: Iterable[Record]) -> list[Record]:
    return [record for record in records if record.outcome != "error"]


def most_passed(repeats: Sequence[Record]) -> bool:
    return 2 * sum(record.outcome == "passed" for record in repeats) > len(repeats)
