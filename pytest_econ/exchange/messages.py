"""What the workers and the controller tell each other: the plan, the brief, and what came of each test."""

from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from llm_economist.cells import Cell
from llm_economist.players.ledger import Budget
from llm_economist.players.models import Model, Parameters
from pytest_econ.analysis.gate import Gate
from pytest_econ.records import Record


class CaseKey(NamedTuple):
    model: str
    cell: str
    seed: int

    def __str__(self) -> str:
        return f"{self.model}-{self.cell}-seed{self.seed}"


class Case(BaseModel):
    """What one test is given. Its repeats are its episodes."""

    model_config = ConfigDict(frozen=True)

    model: str
    cell: Cell
    seed: int

    @property
    def key(self) -> CaseKey:
        return CaseKey(self.model, self.cell.name, self.seed)

    def blank_record(self, model: Model, repeat: int) -> Record:
        """An error until it is scored."""
        return Record(**self.key._asdict(), repeat=repeat, outcome="error", scripted=model.is_scripted, rules=self.cell)


class Plan(BaseModel):
    tests: dict[str, Case] = {}
    """By node id. Two tests may have one case."""
    problem: str | None = None

    @property
    def cases(self) -> list[Case]:
        return list(dict.fromkeys(self.tests.values()))


class Share(BaseModel):
    """A remote worker's own part of the limits."""

    limits: dict[str, int]
    budget: Budget


class Brief(BaseModel):
    journals: str
    """The folder of the run whose journals are read and written."""
    shown_folder: str
    parameters: dict[str, Parameters]
    gates: dict[str, Gate]
    rerun_commands: dict[str, str]
    share: Share | None = None


class Payload(BaseModel):
    """Rides on a test's teardown report, as a JSON string."""

    records: list[Record]
    asserted: bool = False
    """Whether the test called `assert_passes`."""

    def note_asserted(self) -> None:
        self.asserted = True
