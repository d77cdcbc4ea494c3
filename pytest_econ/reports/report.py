"""The JSON report, which the other reports are drawn from."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, SerializeAsAny, SerializerFunctionWrapHandler, field_serializer

from llm_economist.calls.call import Usage
from llm_economist.calls.model import Model, Parameters
from llm_economist.players.kinds import kind_of
from llm_economist.text import counted
from pytest_econ.analysis.levels import LevelResults, by_level
from pytest_econ.analysis.models.cells import CellRow, cell_rows
from pytest_econ.analysis.models.choice import ModelChoice, choose
from pytest_econ.analysis.models.results import RunResults
from pytest_econ.analysis.models.seats import SeatChoice, fill_seat
from pytest_econ.kinds import all_views
from pytest_econ.store.comparisons import GateResult
from pytest_econ.store.manifest import Checkout, Manifest, ReportedTest
from pytest_econ.store.records import SCHEMA_VERSION, Record


class RunFacts(BaseModel):
    """What the controller knows of a run besides its records. A rebuilt report knows less."""

    mode: str
    folder: str
    """It is written as the user would type it."""
    resume_command: str | None
    """Merged shards have none."""
    resume_raises_caps: bool = False
    duration_s: float | None = None
    exit_status: int | None = None
    usage: Usage
    known_cost_usd: float
    retries: int | None = None
    tests: dict[str, str] = {}
    missing: list[str] = []
    played_by_nobody: list[str] = []
    """These are the tests that each shard left to the others."""
    notes: list[str] = []


class ModelFacts(Model):
    sent: Parameters
    adapted: list[str]


class RunInfo(RunFacts):
    id: str
    started: str
    versions: dict[str, str | None]
    git: Checkout | None = None
    settings: dict[str, Any]
    models: list[ModelFacts]
    cells: list[str] = []
    """These were planned, whether or not they were played."""
    reported: list[ReportedTest] = Field(default=[], exclude=True)


class Report(BaseModel):
    """Its extra keys are those that the kinds of cell add."""

    model_config = ConfigDict(extra="allow")

    schema_version: int = SCHEMA_VERSION
    run: RunInfo
    choice: ModelChoice | None
    episodes: list[SerializeAsAny[Record]]
    levels: list[LevelResults]
    matrix: list[CellRow]
    seating: dict[str, str | None]
    seating_details: dict[str, SeatChoice]
    gates: list[GateResult]

    @field_serializer("episodes", mode="wrap")
    def _with_the_same_rules(self, episodes: list[Record], dump: SerializerFunctionWrapHandler) -> list[Any]:
        """In the report, `rules` has the same keys for every kind of cell, so that all episodes can be read alike."""
        dumped: list[Any] = dump(episodes)
        for view in all_views():
            for episode in dumped:
                view.fill_in(episode)
        return dumped

    def model(self, name: str) -> ModelFacts:
        return next(model for model in self.run.models if model.name == name)

    def label(self, name: str) -> str:
        return kind_of(self.model(name)).label

    def partial(self, model: str, *cells: str) -> str:
        """Returns a remark to put after a figure, which is empty unless that rests on fewer tests than were planned."""
        rows = [row for row in self.matrix if row.model == model and row.cell in cells]
        if unplayed := len(set(cells) - {row.cell for row in rows if row.runs}) if cells[1:] else 0:
            return f" (partial: {len(cells) - unplayed} of {len(cells)} cells)"
        done, planned = sum(row.scored_seeds for row in rows), sum(row.planned_seeds for row in rows)
        return f" (partial: {done} of {counted(planned, 'test' if cells[1:] else 'seed')})" if done < planned else ""

    def about_partial(self) -> list[str]:
        """Returns the note for a table that may have such remarks."""
        if not (self.run.missing or any(row.is_partial for row in self.matrix)):
            return []
        return ["The run is unfinished, so these results may change."]


def build_report(manifest: Manifest, records: Sequence[Record], facts: RunFacts) -> Report:
    results = RunResults(manifest, records)
    views = all_views()
    seats = {seat: fill_seat(results, cells, v.seating_group) for v in views for seat, cells in v.seats.items()}
    return Report(
        run=RunInfo(
            **dict(facts),
            **manifest.model_dump(include={"id", "started", "versions", "git"}),
            settings=manifest.choices | {"failure_cost": manifest.failure_cost},
            models=[_facts(model, manifest) for model in manifest.models],
            cells=[name for name in manifest.cells if name in results.cells],
            reported=manifest.reported,
        ),
        choice=choose(results, facts.resume_command),
        episodes=list(records),
        levels=by_level(records),
        matrix=cell_rows(results),
        seating={name: seat.model for name, seat in seats.items()},
        seating_details=seats,
        gates=manifest.gates,
        **{key: value for view in views for key, value in view.report_keys(records).items()},
    )


def _facts(model: Model, manifest: Manifest) -> ModelFacts:
    kind, adapted = kind_of(model), []
    for name in (callee.model.name for callee in kind.callees if callee.model.name in manifest.checks):
        adapted += [change if name == model.name else f"{name}: {change}" for change in manifest.checks[name].adapted]
    return ModelFacts(**dict(model), sent=kind.sampling(manifest.checks), adapted=adapted)
