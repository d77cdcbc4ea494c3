"""How the plugin stores, gates, explains and shows one kind of cell. This is the only seam between the two."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Generic, NamedTuple

from llm_economist.core.cell import Cell
from llm_economist.players.receipt import Receipt
from pytest_econ.analysis.causes.exhibits import Explained, commonest_unusable
from pytest_econ.analysis.gate.episodes import EpisodeGate
from pytest_econ.analysis.gate.paired import PairedGate
from pytest_econ.kinds import VIEWS
from pytest_econ.reports.episodes import Room
from pytest_econ.reports.formats import Section, Table
from pytest_econ.reports.page.geometry import Plot
from pytest_econ.reports.report import Report
from pytest_econ.store.baseline import BaselineEntry
from pytest_econ.store.records import Exhibit, OwnRecord, Record

FAILED_EPISODE = -0.5  # the lift of an episode that is assumed to go wholly wrong, unless a lower one was seen

Row = dict[str, object]
Replay = Callable[[Callable[[Any], None]], None]
"""This plays an episode again from its journal, and hands each step to its argument."""


class Panel(NamedTuple):
    """The page folds this part of an episode under its title."""

    title: str
    plots: list[Plot]
    table: Table | None
    texts: dict[str, str]
    """These are quoted under their headings."""


class View(Generic[OwnRecord]):
    """A subclass that names a `kind` is registered by being defined. The defaults suit an episode with one score.

    A method that takes records gets only scored ones of this kind, unless it says otherwise.
    """

    kind: ClassVar[str]
    record_type: ClassVar[type[Record]] = Record
    entry_type: ClassVar[type[BaselineEntry]] = BaselineEntry
    gate: ClassVar[type[PairedGate[Any]]] = EpisodeGate

    measures: ClassVar[tuple[str, ...]] = ()
    """A table of scores that has a cell of this kind starts with these columns."""
    side_figures: ClassVar[Mapping[str, str]] = {}
    """These are the headings of the figures that are reported and never gated, by their keys in `Record.figures`."""
    side_figures_grow_with: ClassVar[tuple[str, ...]] = ()
    """A sweep of one of these sizes does not plot the side figures, which would only show the size."""
    about_side_figures: ClassVar[tuple[str, ...]] = ()
    about_tables: ClassVar[tuple[str, ...]] = ()
    """The page gives these notes once, to explain the tables of the episodes."""
    seats: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """The report recommends a model for each of these seats, judged on the cells that are named with it."""
    seating_group: ClassVar[str] = ""
    """This group of cells holds all those that `seats` names."""
    is_replayed_without_code: ClassVar[bool] = True
    """Whether a run's folder is enough to play an episode again. If not, its journal holds the prompts."""
    asks_for_claims: ClassVar[bool] = False
    depends_on_seed: ClassVar[bool] = True
    may_be_users_code: ClassVar[bool] = False
    """Whether `--econ-cells` can name a cell of this kind in a user's file."""
    has_line_under_scores: ClassVar[bool] = False
    """Where this is true, each cell's cause is given under the table of scores, even when it passed."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "kind" in vars(cls):
            VIEWS[cls.kind] = cls()

    def lift_limits(self, records: Sequence[OwnRecord]) -> tuple[float, float]:
        """Returns the lift of a problem that goes wholly wrong in one cell, and the widest gap between two models."""
        return FAILED_EPISODE, math.inf

    def flaws(self, records: Sequence[OwnRecord]) -> list[str]:
        """Returns what lets one cell run, but makes its scores mean little."""
        return []

    def cause(self, records: Sequence[OwnRecord]) -> str | None:
        """Says why one model scored as it did in one cell."""
        return None

    def change(self, records: Sequence[OwnRecord], example: OwnRecord) -> str | None:
        """Says what got worse since the baseline. `example` is the record that fell most."""
        return None

    def mistakes(self, record: OwnRecord) -> list[str]:
        """Returns the names of the mistakes of an episode that has no situations."""
        return []

    def exhibits(self, record: OwnRecord, receipt: Receipt) -> list[Explained]:
        """Returns the exchanges that show how it went, the most telling first."""
        return commonest_unusable(record, receipt)

    def place_of(self, record: OwnRecord, exhibit: Exhibit) -> str:
        return f"step {exhibit.step}"

    def about_figures(self, records: Sequence[OwnRecord]) -> list[str]:
        """Returns what a reader of one model's table of scores must know, so that no figure in it misleads."""
        return []

    def remarks(self, record: OwnRecord) -> list[str]:
        return []

    def tables(self, record: OwnRecord, room: Room) -> dict[str, Table | None]:
        """Returns the tables of one episode by their titles. One that would be empty is None."""
        return {}

    def plots(self, record: OwnRecord) -> list[Plot]:
        return []

    def panels(self, record: OwnRecord) -> list[Panel]:
        return []

    def mean_scores(self, records: Sequence[OwnRecord]) -> Any:
        """Returns what a test finds in `episode.scores`."""
        return None

    def sections(self, report: Report, briefly: bool) -> list[Section]:
        """Returns what the reports say of this kind over a whole run, which may have no cell of it."""
        return []

    def report_keys(self, records: Sequence[Record]) -> dict[str, Any]:
        """Returns the keys that it adds to the JSON report, from all records of the run."""
        return {}

    def fill_in(self, episode: dict[str, Any]) -> None:
        """Adds its nested keys to an episode of any kind in the JSON report, so that all can be read alike."""

    def columns(self, cells: Sequence[Cell]) -> list[str]:
        """Returns the columns that `export` writes for these cells."""
        return ["score"]

    def export(self, record: OwnRecord, replay: Replay, write: Callable[[Iterable[Row]], None]) -> None:
        write([{"score": record.score}])
