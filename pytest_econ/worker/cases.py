"""The cases that one test is given: the run's models, cells and seeds, narrowed by its `econ` marker."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, InstanceOf, ValidationError

from llm_economist.cells import CELLS, Cell, Seed, find_cells
from llm_economist.errors import SetupError, explain
from llm_economist.text import printable
from pytest_econ.plan import Case
from pytest_econ.settings import Settings


class _Marker(BaseModel):
    model_config = ConfigDict(extra="forbid")

    cells: list[str | InstanceOf[Cell]] | None = Field(default=None, min_length=1)
    seeds: list[Seed] | None = Field(default=None, min_length=1)


def cases_for(settings: Settings, marker_arguments: Mapping[str, Any]) -> list[Case]:
    try:
        marker = _Marker.model_validate(marker_arguments)
    except ValidationError as error:
        key, problem = explain(error)
        raise SetupError(f"{key.partition('.')[0]}: {problem}") from None

    cells = find_cells(settings.cells)
    if marker.cells:
        cells = [found for cell in marker.cells for found in (find_cells([cell]) if isinstance(cell, str) else [cell])]
    if "cells" in settings.narrowed:  # a cell of the user's own has no name on the command line, so it stays
        cells = [cell for cell in cells if cell.name in settings.cells or cell.name not in CELLS]
    seeds = marker.seeds or settings.seeds
    if "seeds" in settings.narrowed:
        seeds = [seed for seed in seeds if seed in settings.seeds]

    cases = (
        Case(model=model.name, cell=cell, seed=seed)
        for cell in dict.fromkeys(map(settings.sized, cells))
        for seed in dict.fromkeys(seeds)
        for model in settings.models
    )
    return [case for case in cases if settings.recorded is None or case.key in settings.recorded]


def case_id(case: Case, settings: Settings) -> str:
    model = f"{printable(case.model)}-" if len(settings.models) > 1 else ""
    return f"{model}{case.cell.name}-seed{case.seed}"
