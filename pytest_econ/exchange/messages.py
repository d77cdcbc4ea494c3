"""What the workers and the controller tell each other: the plan, the setup, and what came of each test."""

from typing import Self

from pydantic import BaseModel, ConfigDict, SerializeAsAny, model_validator

from llm_economist.calls.ledger import Budget, Limit
from llm_economist.calls.model import Checked
from llm_economist.players.kinds import kind_of
from llm_economist.problems.draws import give_draws
from llm_economist.problems.stored import StoredDraws
from pytest_econ.analysis.gate.combined import Gate
from pytest_econ.config.settings import Settings
from pytest_econ.kinds import RegisteredCell
from pytest_econ.store.records import CaseKey, Record, Sweep


class Case(BaseModel):
    """What one test is given. Its repeats are its episodes."""

    model_config = ConfigDict(frozen=True)

    model: str
    cell: RegisteredCell
    seed: int
    sweep: Sweep | None = None

    def __hash__(self) -> int:
        return hash(self.key)

    @property
    def key(self) -> CaseKey:
        return CaseKey(self.model, self.cell.name, self.seed)

    def blank_record(self, settings: Settings, repeat: int) -> Record:
        """The record is an error until it is scored."""
        return Record(
            **self.key._asdict(),
            repeat=repeat,
            outcome="error",
            scripted=kind_of(settings.model(self.model)).is_scripted,
            wording=settings.options.wording,
            rules=self.cell,
            sweep=self.sweep,
        )


class Plan(BaseModel):
    """A worker sends this once it has collected the tests."""

    tests: dict[str, Case] = {}
    """The tests are named by node id. Two tests may have one case."""
    names: dict[str, str] = {}
    """Each node id has a name, which tells a case's tests apart wherever pytest is started."""
    deselected: list[CaseKey] = []
    """The cases of the tests that `-k` or the like left out."""
    left_to_other_shards: list[CaseKey] = []
    """These are the deselected cases that `-m` did not leave out."""
    without_lift: list[CaseKey] = []
    """A case for each model and cell at whose size random play does as well as the oracle."""
    drills: StoredDraws = {}
    drill_samples: dict[str, list[str]] = {}
    sample_identities: dict[str, list[str]] = {}
    collected_cells: list[str] = []
    has_marked_seeds: bool = False
    uses_packaged_suite: bool = False
    why_serial: str | None = None
    """Why some tests cannot start their episodes before their turn."""
    notes: list[str] = []
    problem: str | None = None

    @model_validator(mode="after")
    def _give_draws(self) -> Self:
        give_draws((case.cell for case in self.tests.values()), self.drills)
        return self

    @property
    def cases(self) -> list[Case]:
        return list(dict.fromkeys(self.tests.values()))


class Share(BaseModel):
    """A part of the limits: one for each remote worker, and one for all the local ones together."""

    limits: dict[str, Limit]
    budget: Budget


class WorkerSetup(BaseModel):
    """A worker gets this when it is about to play its first episode."""

    journals: str
    """The folder of the run whose journals are read and written."""
    shown_journals: str
    shown_folder: str
    checks: dict[str, Checked]
    gates: dict[str, Gate]
    rerun_commands: dict[str, str]
    share: Share | None = None
    """Only a remote worker has a share."""


class Payload(BaseModel):
    """This rides on a test's teardown report, as a JSON string."""

    records: list[SerializeAsAny[Record]]
    asserted: bool = False
    """Whether the test called `assert_passes`."""

    def note_asserted(self) -> None:
        self.asserted = True
