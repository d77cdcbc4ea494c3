"""The cases that one test is given: the run's models, cells and seeds, narrowed by its `econ` marker."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, InstanceOf, ValidationError

from llm_economist.core.cell import Cell
from llm_economist.core.numbers import Seed
from llm_economist.core.yardstick import Yardstick
from llm_economist.errors import SetupError, first_mistake
from llm_economist.library.catalog import CELLS, find_cells, is_built_in
from llm_economist.problems.kinds import Cases, Drill, Game
from llm_economist.text import printable
from pytest_econ.config.settings import Settings
from pytest_econ.config.sizes import sized
from pytest_econ.exchange.messages import Case
from pytest_econ.store.records import CaseKey, grouped

SEEDS_TRIED_FOR_LIFT = 3


class _Marker(BaseModel):
    model_config = ConfigDict(extra="forbid")

    cells: list[str | InstanceOf[Cell] | InstanceOf[Drill] | InstanceOf[Cases] | InstanceOf[Game]] | None = Field(
        default=None, min_length=1
    )
    seeds: list[Seed] | None = Field(default=None, min_length=1)


def cases_for(settings: Settings, marker_arguments: Mapping[str, Any]) -> list[Case]:
    try:
        marker = _Marker.model_validate(marker_arguments)
    except ValidationError as error:
        key, problem = first_mistake(error)
        raise SetupError(f"{key.partition('.')[0]}: {problem}") from None

    cells = find_cells(marker.cells or settings.options.cells, settings.root)
    if "cells" in settings.narrowed:  # a cell of the user's own has no name on the command line, so it stays
        cells = [one for one in cells if one.name in settings.options.cells or not is_built_in(one.name, one.kind)]
    seeds = marker.seeds or settings.options.seeds
    if "seeds" in settings.narrowed:
        seeds = [seed for seed in seeds if seed in settings.options.seeds]

    baseline_cases = set() if marker.cells or marker.seeds else set(settings.baseline_cases or ())
    in_baseline = {name for name, _ in baseline_cases}
    recorded = settings.recorded and set(settings.recorded)
    cases = (
        Case(model=model.name, cell=cell, seed=seed, sweep=sweep)
        for cell, sweep in sized(cells, settings.options)
        for seed in dict.fromkeys(cell.seeds_among(seeds))
        if cell.name not in in_baseline or (cell.name, seed) in baseline_cases
        for model in settings.models
        if seed not in settings.left_behind.get(model.name, ())
    )
    return [case for case in cases if recorded is None or case.key in recorded]


def case_id(case: Case, settings: Settings) -> str:
    model = f"{printable(case.model)}-" if len(settings.models) > 1 else ""
    return f"{model}{case.cell.name}-seed{case.seed}"


def to_check_before_any_call(cases: Sequence[Case]) -> list[tuple[Cell, int]]:
    """A ready game has no fault to find. One seed shows its size and any change, so the rest can wait."""
    first_seeds = {case.cell: case.seed for case in reversed(cases)}
    return [
        (case.cell, case.seed)
        for case in cases
        if case.seed == first_seeds[case.cell] or not is_built_in(case.cell.name, case.cell.kind)
    ]


def cells_missed_by(keyword: str, collected: Collection[Cell]) -> list[str]:
    """Returns a sentence for each word of `-k` that names built-in cells, none of which this run has."""
    notes = []
    for word in re.findall(r"(?<!not )\b\w{4,}", keyword.lower()):
        named = [name for name in CELLS if word in name]
        if named and not any(word in cell.name.lower() for cell in collected):
            verb, them = ("is", "it") if len(named) == 1 else ("are", "them")
            names = ",".join(named)
            notes.append(f"{names} {verb} not among this run's cells; to play {them}, add --econ-cells={names}")
    return notes


def cases_without_lift(cases: Sequence[Case]) -> list[CaseKey]:
    """Returns a case for each model and cell whose first seeds all leave no room between random play and the oracle."""
    found: list[CaseKey] = []
    for cell, own in grouped(cases, lambda case: case.cell).items():
        if cell in CELLS.values() or not cell.may_lack_lift:
            continue
        seeds = list(dict.fromkeys(case.seed for case in own))[:SEEDS_TRIED_FOR_LIFT]
        if not any(Yardstick.of(cell.drawn(seed)).has_lift for seed in seeds):
            found += {case.model: case.key for case in own}.values()
    return found
