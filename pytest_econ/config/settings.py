"""Everything that a run was asked to do, settled once by the controller and sent to every worker."""

from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from llm_economist.cells import Cell
from llm_economist.errors import SetupError, explain
from llm_economist.players.models import Model
from pytest_econ.options import flag
from pytest_econ.plan import CaseKey

DEFAULT_LIFT = 0.5


class Settings(BaseModel):
    mode: Literal["new", "resume", "replay"]
    models: list[Model]
    cells: list[str]
    seeds: list[int]
    narrowed: list[str]
    """Which of `cells` and `seeds` the user chose, so that a marker cannot go beyond them."""
    sizes: dict[str, Any]
    repeats: int
    retries: int
    min_lift: float | Literal["none"] | None
    min_score: float | None
    failure_cost: float
    recorded: list[CaseKey] | None = None
    """In a replay, the only cases to run."""

    def model(self, name: str) -> Model:
        return next(model for model in self.models if model.name == name)

    def sized(self, cell: Cell) -> Cell:
        try:
            return cell.replace(**self.sizes)
        except ValidationError as error:
            key, problem = explain(error)
            raise SetupError(f"{flag(key) if key else cell.name}: {problem}") from None

    def lift_threshold(self, has_baseline: bool) -> float | None:
        if self.min_lift is None:
            return None if has_baseline else DEFAULT_LIFT
        return None if self.min_lift == "none" else self.min_lift
