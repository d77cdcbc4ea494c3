"""run.json: what a resume, a replay and the `pytest-econ` command need to know of a run. It holds no secret."""

import uuid
from datetime import UTC, datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from llm_economist.calls.call import Usage
from llm_economist.calls.model import Checked, Model
from llm_economist.core.cell import Cell
from llm_economist.players.language import DEFAULT_RETRIES
from llm_economist.problems.draws import give_draws
from llm_economist.problems.stored import StoredDraws
from pytest_econ.kinds import RegisteredCell
from pytest_econ.store.baseline import Baseline, BaselineEntry
from pytest_econ.store.comparisons import GateResult
from pytest_econ.store.conditions import Conditions, Part, of_cells, of_draws, of_models, of_options
from pytest_econ.store.records import CaseKey, name_before_sweep
from pytest_econ.store.summary import RunSummary

FORMAT_VERSION = 4
GATE_TEST, EARLIER_TEST = "pytest_econ::baseline_gate", "pytest_econ::earlier_episodes"


class ReportedTest(BaseModel):
    """A test as pytest showed it. One that the plugin adds has no case."""

    id: str
    case: CaseKey | None = None
    outcome: Literal["passed", "failed", "error", "skipped", "xfailed"]

    @property
    def is_red(self) -> bool:
        return self.outcome in ("failed", "error")


class BaselineInForce(BaseModel):
    """A copy of what a model is held to, so that shards can be judged together wherever their folders are."""

    name: str
    is_strict: bool = False
    content: Baseline
    other_rules: str | None = None
    """It says how a cell of the run differs, if the file holds that cell only with other rules or sizes."""
    edited_drills: list[str] = []
    """These are the user's drills whose entries were left out, since they are for other situations."""


class Checkout(BaseModel):
    commit: str
    dirty: bool
    """Whether a file that git tracks had been changed."""

    def __str__(self) -> str:
        return self.commit[:12] + (" with uncommitted changes" if self.dirty else "")


class Manifest(BaseModel):
    schema_version: int = FORMAT_VERSION
    id: str
    started: str
    versions: dict[str, str | None]
    git: Checkout | None = None
    choices: dict[str, Any] = {}
    """The options that a folder keeps, as `Options.stored` writes them."""
    failure_cost: float = 0
    models: list[Model] = []
    checks: dict[str, Checked] = {}
    failed_checks: list[Usage] = []
    """What was billed for each try of a check that gave no reply."""
    cells: dict[str, RegisteredCell] = {}
    cases: list[CaseKey] = []
    deselected: list[CaseKey] = []
    """The cases that `-k` or a split left out. Some other shard must play them."""
    skipped: list[CaseKey] = []
    shared: dict[str, list[CaseKey]] = {}
    """Each test's name has those of its cases that other tests have too."""
    uses_packaged_suite: bool | None = None
    """This is None until the tests have been collected."""
    baselines: dict[str, BaselineInForce] = {}
    has_every_baseline: bool = Field(True, exclude=True)
    """Whether a model that has no copy in `baselines` was held to none."""
    gates: list[GateResult] = []
    marks: str = ""
    """This is the expression of `-m`, which a project may need to select its episodes again."""
    reported: list[ReportedTest] = []
    """The tests of the last session, once that has ended."""
    summary: RunSummary | None = None
    """It is written as the run ends."""
    replay_of: str | None = None
    """The folder that holds the journals, if this one does not."""
    merged_from: list[str] = []
    """The ids of the runs that this is a merged copy of."""

    drills: StoredDraws = {}
    """The situations of the user's own drills."""
    drill_samples: dict[str, list[str]] = {}
    """The digests of what each draws on one fixed seed, which show an edit between runs of different seeds."""
    sample_identities: dict[str, list[str]] = {}
    """The identities of the same problems show whether another seed brings new ones."""
    collected_cells: list[str] = Field([], exclude=True)
    """These are the names of this session's cells before any was deselected, and before a sweep."""
    has_marked_seeds: bool = False
    """Whether a marker gives some test its seeds, so that `--econ-seeds` cannot add any."""
    superseded: list[Usage] = []
    """This was paid for replies that were asked for again: after an error in a shard, or after a game was mended."""

    @model_validator(mode="after")
    def _give_draws(self) -> Self:
        give_draws(self.cells.values(), self.drills)
        return self

    @property
    def repeats(self) -> int:
        return int(self.choices.get("repeats", 1))

    @property
    def wording(self) -> int:
        return int(self.choices.get("wording", 1))

    @property
    def retries(self) -> int:
        return int(self.choices.get("retries", DEFAULT_RETRIES))

    @property
    def max_cost_rise(self) -> float | None:
        percent = self.choices.get("max_cost_rise")
        return None if percent in (None, "none") else float(percent)

    @property
    def options(self) -> dict[str, Any]:
        """Returns the choices, with the defaults of those that may be left out."""
        implied = {name: getattr(self, name) for name in ("wording", "retries", "max_cost_rise", "failure_cost")}
        return self.choices | implied | {"commit": self.git and str(self.git)}

    def conditions(self) -> Conditions:
        found = of_options(self.options) | of_models(self.models) | of_cells(self.cells.values())
        found |= {(Part.SENT, name): checked.parameters for name, checked in self.checks.items()}
        for name, by_seed in self.drills.items():
            found |= of_draws(name, by_seed, self.drill_samples.get(name))
        return found

    @property
    def usage_of_checks(self) -> list[Usage]:
        return [*(checked.usage for checked in self.checks.values()), *self.failed_checks]

    def cases_of(self, model: str) -> list[tuple[Cell, int]]:
        """Returns the cell and the seed of each test that is planned for it."""
        return [(self.cells[case.cell], case.seed) for case in self.cases if case.model == model]

    def gone_from(self, baseline: Baseline) -> list[BaselineEntry]:
        """Returns the entries for tables that are no longer in the user's list of them."""
        unknown = (entry for entry in baseline.entries if name_before_sweep(entry.cell) not in self.collected_cells)
        return [entry for entry in unknown if entry.was_listed_with(self.cells.values())]

    def model(self, name: str) -> Model:
        return next(model for model in self.models if model.name == name)


def new_id(mark: str = "") -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}{mark}-{uuid.uuid4().hex[:6]}"
