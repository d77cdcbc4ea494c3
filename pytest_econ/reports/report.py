"""The JSON report, which the other reports are drawn from."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from llm_economist.players.calls import Usage
from llm_economist.players.connections import Checked
from llm_economist.players.models import Model, Parameters
from pytest_econ.analysis.gate import GateResult
from pytest_econ.analysis.matrix import Row, build_matrix
from pytest_econ.analysis.seating import Seat, seat_models
from pytest_econ.folder import Manifest
from pytest_econ.records import SCHEMA_VERSION, Record
from pytest_econ.reports.formats import model_label


class RunFacts(BaseModel):
    """What the controller knows of a run besides its records. A rebuilt report knows less."""

    mode: str
    duration_s: float | None = None
    exit_status: int | None = None
    usage: Usage
    known_cost_usd: float
    retries: int | None = None
    tests: dict[str, str] = {}
    missing: list[str] = []
    notes: list[str] = []


class ModelFacts(Model):
    sent: Parameters
    adapted: list[str]


class RunInfo(RunFacts):
    id: str
    started: str
    versions: dict[str, str]
    settings: dict[str, Any]
    models: list[ModelFacts]


class Report(BaseModel):
    schema_version: int = SCHEMA_VERSION
    run: RunInfo
    episodes: list[Record]
    matrix: list[Row]
    seating: dict[str, str | None]
    seating_details: dict[str, Seat]
    gates: list[GateResult]

    def label(self, name: str) -> str:
        return model_label(name, any(model.name == name and model.is_scripted for model in self.run.models))


def build_report(manifest: Manifest, records: Sequence[Record], facts: RunFacts) -> Report:
    models = []
    for model in manifest.models:
        checked = manifest.checks.get(model.name) or Checked(parameters=model.parameters())
        models.append(ModelFacts(**dict(model), sent=checked.parameters, adapted=checked.adapted))
    seats = seat_models(records, manifest.failure_cost)
    return Report(
        run=RunInfo(
            **dict(facts),
            **manifest.model_dump(include={"id", "started", "versions"}),
            settings=manifest.choices | {"failure_cost": manifest.failure_cost},
            models=models,
        ),
        episodes=list(records),
        matrix=build_matrix(records, [model.name for model in models if model.control], manifest.failure_cost),
        seating={name: seat.model for name, seat in seats.items()},
        seating_details=seats,
        gates=manifest.gates,
    )
