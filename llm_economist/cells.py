"""Each cell of the suite as one frozen, validated value."""

import itertools
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from llm_economist.economy.tax import RATE_GRID, THREE_BRACKETS, US_FEDERAL_BRACKETS, US_FEDERAL_RATES
from llm_economist.errors import SetupError

DEFAULT_SEEDS = (8, 42, 123)
MAX_SEED = 2**32 - 1
MAX_REVISED_BRACKETS = 4  # chance and the oracle list every schedule

Seed = Annotated[int, Field(ge=0, le=MAX_SEED, strict=True)]
Rate = Annotated[float, Field(ge=0, le=100)]


class Cell(BaseModel):
    """Who works, who sets the rates, and for how long. docs/cells.md describes each field."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: str = Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]*$", max_length=80)
    workers: Literal["rational", "persona", "hidden_cost", "fixed", "responsive"] = "rational"
    government: Literal["planner", "elected", "reform", "none"] = "planner"
    brackets: tuple[float, ...] = Field(default=THREE_BRACKETS, min_length=1, max_length=20)
    rates: tuple[Rate, ...] | Literal["saez"] = (50.0, 50.0, 50.0)
    agents: int = Field(default=5, ge=1, le=20_000)
    timesteps: int = Field(default=50, ge=1, le=200_000)
    two_timescale: int = Field(default=25, ge=1, le=200_000)
    history_len: int = Field(default=50, ge=1, le=200_000)
    prompt_algo: Literal["io", "cot"] = "io"

    @model_validator(mode="after")
    def _check_schedule(self) -> Self:
        if self.brackets[0] != 0 or any(low >= high for low, high in itertools.pairwise(self.brackets)):
            raise ValueError("brackets must start at 0 and rise")
        if self.rates == "saez" and self.agents < 2:
            raise ValueError("the Saez schedule needs at least 2 workers, to estimate the density of incomes")
        if self.rates != "saez" and len(self.rates) != len(self.brackets):
            raise ValueError(f"{len(self.brackets)} brackets need as many rates")
        if self.is_revised and (self.rates == "saez" or not set(self.rates) <= set(RATE_GRID)):
            raise ValueError("rates that are revised must open at multiples of 10")
        if self.is_revised and len(self.brackets) > MAX_REVISED_BRACKETS:
            raise ValueError(f"at most {MAX_REVISED_BRACKETS} brackets can be revised")
        return self

    @model_validator(mode="after")
    def _check_seats(self) -> Self:
        if not self.model_plays_workers and self.government != "planner":
            raise ValueError(f"{self.workers} workers need government='planner', or the model has no seat")
        if (self.workers == "hidden_cost") != (self.government == "reform"):
            raise ValueError("workers='hidden_cost' and government='reform' go together")
        if self.government == "reform" and (len(set(self.rates)) > 1 or self.rates[0] not in range(10, 91)):
            raise ValueError("a reform needs one whole rate from 10 to 90 in every bracket")
        return self

    def replace(self, **changes: Any) -> "Cell":
        """A validated copy with other values."""
        return Cell(**{**self.model_dump(), **changes})

    @property
    def model_plays_workers(self) -> bool:
        return self.workers not in ("fixed", "responsive")

    @property
    def is_revised(self) -> bool:
        return self.government in ("planner", "elected")

    @property
    def is_hard(self) -> bool:
        """Whether the gated score is efficiency, not the composite."""
        return self.workers in ("hidden_cost", "responsive")

    @property
    def share_of_tax_borne(self) -> float:
        """A worker gets 1/N of its own tax back, but in hard cells it does not count on that."""
        return 1 if self.is_hard else 1 - 1 / self.agents

    @property
    def years(self) -> int:
        return -(-self.timesteps // self.two_timescale)

    @property
    def last_year_start(self) -> int:
        return (self.years - 1) * self.two_timescale


STANDARD_CELLS = (
    Cell(name="stackelberg_llm"),
    Cell(name="planner_fixedpop", workers="fixed"),
    Cell(name="workers_saez", government="none", rates="saez"),
    Cell(name="workers_usfed", government="none", brackets=US_FEDERAL_BRACKETS, rates=US_FEDERAL_RATES),
    Cell(name="bounded_personas", workers="persona"),
    Cell(name="democratic_platforms", workers="persona", government="elected"),
)
HARD_CELLS = (
    Cell(
        name="workers_hidden_cost",
        workers="hidden_cost",
        government="reform",
        rates=(35, 35, 35),
        timesteps=45,
        two_timescale=15,
    ),
    Cell(name="planner_laffer", workers="responsive", agents=100, timesteps=21, two_timescale=1),
)
CELLS: Mapping[str, Cell] = MappingProxyType({cell.name: cell for cell in STANDARD_CELLS + HARD_CELLS})
_GROUPS = {"standard": STANDARD_CELLS, "hard": HARD_CELLS, "all": STANDARD_CELLS + HARD_CELLS}


def find_cells(names: Iterable[str]) -> list[Cell]:
    """The cells that these names of cells and of groups stand for, each once."""
    known = {name: (cell,) for name, cell in CELLS.items()} | _GROUPS
    found: list[Cell] = []
    for name in names:
        if name not in known:
            raise SetupError(f"unknown cell {name!r}; choose from {', '.join(known)}")
        found += known[name]
    return list(dict.fromkeys(found))
