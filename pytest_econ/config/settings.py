"""Everything that a run was asked to do, settled once by the controller and sent to every worker."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from llm_economist.calls.model import Model
from llm_economist.core.cell import Cell
from llm_economist.library.catalog import CELLS
from llm_economist.players.kind import CalledKind
from llm_economist.players.kinds import kind_of
from pytest_econ.config.options import Options
from pytest_econ.config.sizes import sized
from pytest_econ.store.baseline import default_path
from pytest_econ.store.records import CaseKey


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True)

    mode: Literal["new", "resume", "replay"]
    options: Options
    """Cells, seeds and wording are always among them. A model's keys are in `models`."""
    models: list[Model]
    root: Path
    failure_cost: float
    defined_names: tuple[str, ...] = ()
    """The models and teams of econ.toml."""
    narrowed: list[str]
    """Which of "cells" and "seeds" the user chose, so that a marker cannot go beyond them."""
    pinned: list[str]
    """The options that were typed, now or in the run that this one continues, and so outrank the ini file."""
    recorded: list[CaseKey] | None = None
    """In a replay, these are the only cases to run."""
    baseline_cases: list[tuple[str, int]] | None = None
    """Where a strict baseline chose the cells or seeds, these are the pairs of them that it has."""
    left_behind: dict[str, list[int]] = {}
    """The seeds that each model does not play, since a resume added them for other models alone."""
    typed: frozenset[str] = frozenset()
    """The options on this very command line."""
    continues_packaged_suite: bool = False
    """Whether this resumes or replays a run of the packaged suite."""
    refusal: str | None = None
    """Why no episode may be played. A run that selects none is not refused."""
    notes: list[str] = []
    """What the user should know about how all this was settled."""

    def model(self, name: str) -> Model:
        return next(model for model in self.models if model.name == name)

    def callees(self) -> dict[str, CalledKind]:
        """Returns all who are called when any of the models plays, by name."""
        return {callee.model.name: callee for model in self.models for callee in kind_of(model).callees}

    def cells(self) -> list[Cell]:
        """Returns the built-in cells of a test with no marker."""
        built_in = [CELLS[name] for name in self.options.cells if name in CELLS]
        return [cell for cell, _ in sized(built_in, self.options)]

    def baseline_path(self, model: str) -> Path:
        return self.options.baseline or default_path(self.root, model)

    @property
    def is_strict(self) -> bool:
        return self.options.baseline is not None and not self.options.update_baseline
