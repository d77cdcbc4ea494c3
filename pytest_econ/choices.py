"""The options' values, checked and typed. Unset stays distinct from any default."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from llm_economist.cells import MAX_SEED, find_cells
from llm_economist.errors import SetupError, explain
from pytest_econ.options import flag

MAX_SEEDS = 10_000
SIZES = ("agents", "timesteps", "two_timescale", "history_len", "prompt_algo")
PATHS = ("config", "baseline", "dir", "json", "resume", "replay")


class Choices(BaseModel):
    """What `Cell` and `Model` check for themselves is only typed here."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)

    model: list[str] | None = Field(default=None, min_length=1)
    matrix: bool | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    cells: list[str] | None = None
    seeds: list[int] | None = None
    repeats: int | None = Field(default=None, ge=1, le=100)
    agents: int | None = None
    timesteps: int | None = None
    two_timescale: int | None = None
    history_len: int | None = None
    prompt_algo: str | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    reasoning_effort: str | None = None
    response_format: str | None = None
    retries: int | None = Field(default=None, ge=0, le=20)
    min_lift: Annotated[float, Field(le=1)] | Literal["none"] | None = None
    min_score: float | None = Field(default=None, ge=0, le=1)
    update_baseline: bool | None = None
    timeout: float | None = None
    max_concurrent: int | None = None
    max_cost: float | None = Field(default=None, gt=0)
    max_calls: int | None = Field(default=None, ge=1)
    estimate: bool | None = None

    @field_validator("cells", mode="before")
    @classmethod
    def _split_cells(cls, text: str) -> list[str]:
        return [cell.name for cell in find_cells(_items(text))]

    @field_validator("seeds", mode="before")
    @classmethod
    def _split_seeds(cls, text: str) -> list[int]:
        seeds: list[int] = []
        for item in _items(text):
            span = re.fullmatch(r"([0-9]{1,10})(?:-([0-9]{1,10}))?", item)
            first, last = (int(span[1]), int(span[2] or span[1])) if span else (1, 0)
            if not first <= last <= MAX_SEED:
                raise ValueError(f"{item!r} is neither a seed from 0 to {MAX_SEED} nor a rising range such as 1-20")
            if len(seeds) + last - first >= MAX_SEEDS:
                raise ValueError(f"at most {MAX_SEEDS} seeds fit in one run")
            seeds += range(first, last + 1)
        return list(dict.fromkeys(seeds))


def _items(text: str) -> list[str]:
    if items := re.sub(r"\s*-\s*", "-", text).replace(",", " ").split():
        return items
    raise ValueError("the list is empty")


def parse_choices(given: dict[str, Any], paths_from: Path) -> dict[str, Any]:
    for name, value in given.items():
        if value == "" or (name == "model" and not all(map(str.strip, value or [""]))):
            also = ", or ECON_MODEL," if name == "model" else ""
            raise SetupError(f"{flag(name)}{also} is empty; is a variable unset?")
    try:
        choices = Choices.model_validate({name: value for name, value in given.items() if name not in PATHS})
    except ValidationError as error:
        key, problem = explain(error)
        raise SetupError(f"{flag(key.partition('.')[0])}: {problem}") from None
    paths = {name: paths_from / Path(given[name]).expanduser() for name in PATHS if name in given}
    return choices.model_dump(exclude_none=True) | paths
