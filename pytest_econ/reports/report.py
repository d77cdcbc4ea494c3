"""The JSON report, which the other reports are drawn from."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from llm_economist.calls.call import Usage
from llm_economist.calls.model import Model, Parameters
from llm_economist.players.kinds import kind_of
from pytest_econ.analysis.matrix import Row, build_matrix
from pytest_econ.analysis.schedules import AgainstSchedule, against_schedules
from pytest_econ.analysis.seating import SeatChoice, seat_models
from pytest_econ.store.comparisons import GateResult
from pytest_econ.store.manifest import Manifest
from pytest_econ.store.records import SCHEMA_VERSION, Record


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
    versions: dict[str, str | None]
    settings: dict[str, Any]
    models: list[ModelFacts]
    cells: list[str] = []
    """Those that were planned, whether or not they were played."""


class Report(BaseModel):
    schema_version: int = SCHEMA_VERSION
    run: RunInfo
    episodes: list[Record]
    matrix: list[Row]
    seating: dict[str, str | None]
    seating_details: dict[str, SeatChoice]
    gates: list[GateResult]
    schedules: list[AgainstSchedule]

    def model(self, name: str) -> ModelFacts:
        return next(model for model in self.run.models if model.name == name)

    def label(self, name: str) -> str:
        return kind_of(self.model(name)).label


def build_report(manifest: Manifest, records: Sequence[Record], facts: RunFacts) -> Report:
    seats, planned = seat_models(manifest, records), {case.cell for case in manifest.cases}
    return Report(
        run=RunInfo(
            **dict(facts),
            **manifest.model_dump(include={"id", "started", "versions"}),
            settings=manifest.choices | {"failure_cost": manifest.failure_cost},
            models=[_facts(model, manifest) for model in manifest.models],
            cells=[name for name in manifest.cells if name in planned],
        ),
        episodes=list(records),
        matrix=build_matrix(manifest, records),
        seating={name: seat.model for name, seat in seats.items()},
        seating_details=seats,
        gates=manifest.gates,
        schedules=against_schedules(records),
    )


def _facts(model: Model, manifest: Manifest) -> ModelFacts:
    kind, adapted = kind_of(model), []
    for name in (callee.model.name for callee in kind.callees if callee.model.name in manifest.checks):
        adapted += [change if name == model.name else f"{name}: {change}" for change in manifest.checks[name].adapted]
    return ModelFacts(**dict(model), sent=kind.sampling(manifest.checks), adapted=adapted)
