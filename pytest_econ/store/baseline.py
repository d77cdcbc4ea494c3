"""The baseline file: one model's scores for each cell and seed, with every repeat kept to show the noise."""

import functools
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from llm_economist.cells import Cell, Seed
from llm_economist.episode import play_script
from llm_economist.players.models import Parameters
from llm_economist.players.scripted import constant
from llm_economist.results import PARTS
from llm_economist.seats.prompts import Prompter
from llm_economist.seats.questions import Question
from llm_economist.text import digest, file_stem
from llm_economist.world import World
from pytest_econ.files import parse_stored, read_text, write_atomically
from pytest_econ.records import Record

FORMAT_VERSION = 1
MEASURES = ("score", *PARTS)
_PROMPT_FIELDS = ("history_len", "prompt_algo")

Repeats = Annotated[list[Annotated[float, Field(ge=0, le=1, strict=True)]], Field(min_length=1)]


def economy_of(cell: Cell) -> dict[str, Any]:
    """The rules and sizes that a score depends on. How the seats are prompted is not among them."""
    return cell.model_dump(mode="json", exclude={"name", *_PROMPT_FIELDS})


@functools.cache
def prompts_of(cell: Cell) -> dict[str, Any]:
    """How the seats are prompted. The wording is known by a digest of a miniature episode's prompts."""
    world = World(cell.replace(agents=2, timesteps=3, two_timescale=2, history_len=3, prompt_algo="io"), seed=0)
    prompter, prompts = Prompter(world), []

    def note(question: Question) -> Sequence[Any]:
        prompts.append(prompter.prompt(question, question.seats[0]))
        return constant(question)

    play_script(world, note)
    return {"wording": digest("".join(prompts)), **cell.model_dump(include=set(_PROMPT_FIELDS))}


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    cell: str
    seed: Seed
    score: Repeats
    welfare: Repeats
    productivity: Repeats
    equity: Repeats
    economy: dict[str, Any]
    prompts: dict[str, Any]
    sampling: Parameters

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({len(getattr(self, measure)) for measure in MEASURES}) > 1:
            raise ValueError("the score and its parts must have as many repeats each")
        if self.economy.keys() != Cell.model_fields.keys() - {"name", *_PROMPT_FIELDS}:
            raise ValueError("economy must hold every rule and size of the cell")
        self.economy = economy_of(Cell(name=self.cell, **self.economy))
        return self

    @classmethod
    def of(cls, repeats: Sequence[Record]) -> "Entry":
        first = repeats[0]
        return cls(
            cell=first.cell,
            seed=first.seed,
            **{name: [round(record.measures()[name], 6) for record in repeats] for name in MEASURES},
            economy=economy_of(first.rules),
            prompts={} if first.scripted else prompts_of(first.rules),
            sampling=dict(sorted(first.sampling.items())),
        )

    @property
    def key(self) -> tuple[str, str, int]:
        return self.cell, json.dumps(self.economy), self.seed


class Baseline(BaseModel):
    model_config = ConfigDict(extra="forbid")

    schema_version: int = FORMAT_VERSION
    model: str
    entries: list[Entry]

    @model_validator(mode="after")
    def _check(self) -> Self:
        seen = set()
        for entry in self.entries:
            if entry.key in seen:
                raise ValueError(f"{entry.cell} seed {entry.seed} stands twice")
            seen.add(entry.key)
        return self

    def entries_for(self, cell: Cell) -> list[Entry]:
        economy = economy_of(cell)
        return [entry for entry in self.entries if entry.cell == cell.name and entry.economy == economy]


def default_path(root: Path, model: str) -> Path:
    return root / "baselines" / f"{file_stem(model)}.json"


def read_baseline(path: Path) -> Baseline:
    return parse_stored(read_text(path), Baseline, f"the baseline {path}", FORMAT_VERSION)


def update_baseline(path: Path, model: str, entries: Iterable[Entry]) -> None:
    """Replace these entries and keep the rest. Each key is one line, so that a diff shows what moved."""
    earlier = read_baseline(path).entries if path.exists() else []
    merged = {entry.key: entry for entry in [*earlier, *entries]}
    blocks = (
        ",\n".join(f'      "{name}": {json.dumps(value)}' for name, value in merged[key]) for key in sorted(merged)
    )
    body = ",\n".join(f"    {{\n{block}\n    }}" for block in blocks)
    head = f'  "schema_version": {FORMAT_VERSION},\n  "model": {json.dumps(model)}'
    write_atomically(path, f'{{\n{head},\n  "entries": [\n{body}\n  ]\n}}\n')
