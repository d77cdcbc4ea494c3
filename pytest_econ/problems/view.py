"""The side of the seam of drills, tables of cases and games, which are all made of situations."""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Any, ClassVar

from llm_economist.core.cell import Cell
from llm_economist.players.receipt import Receipt
from llm_economist.problems.results import Situation
from pytest_econ.analysis.causes.answers import name_of
from pytest_econ.analysis.causes.drills import cause_in_drill, change_in_drill
from pytest_econ.analysis.causes.exhibits import Explained, commonest_unusable, of_situations
from pytest_econ.analysis.causes.summary import has_fallen
from pytest_econ.analysis.gate.drills import DrillGate, GameGate
from pytest_econ.analysis.gate.paired import PairedGate
from pytest_econ.analysis.intervals import MOST_SCORE_GAP
from pytest_econ.problems import tables
from pytest_econ.problems.panels import match_panels
from pytest_econ.reports.episodes import Room
from pytest_econ.reports.formats import Table
from pytest_econ.store.problems import ProblemEntry, ProblemRecord, situations_in
from pytest_econ.store.records import Exhibit
from pytest_econ.view import Panel, Replay, Row, View

FEWEST_SITUATIONS = 12  # fewer may share a text by luck
_COLUMNS = ("situation", "answer", "best", "score", "mistake", "prompt", "level")
_PAYOFFS = ("payoff", "reference_payoff")


class ProblemView(View[ProblemRecord]):
    record_type = ProblemRecord
    entry_type = ProblemEntry
    gate: ClassVar[type[PairedGate[Any]]] = DrillGate

    may_be_users_code = True
    has_line_under_scores = True

    def lift_limits(self, records: Sequence[ProblemRecord]) -> tuple[float, float]:
        chance = fmean(record.chance or 0 for record in records)
        most_gap = MOST_SCORE_GAP / (1 - chance)
        return -chance / (1 - chance) if records[0].rules.is_bounded else 1 - most_gap, most_gap

    def cause(self, records: Sequence[ProblemRecord]) -> str | None:
        return cause_in_drill(records)

    def change(self, records: Sequence[ProblemRecord], example: ProblemRecord) -> str | None:
        return change_in_drill([record for record in records if record.baseline])

    def exhibits(self, record: ProblemRecord, receipt: Receipt) -> list[Explained]:
        found = list(of_situations(record, receipt))
        return found if found or has_fallen(record) else commonest_unusable(record, receipt)

    def place_of(self, record: ProblemRecord, exhibit: Exhibit) -> str:
        return name_of(exhibit.step, record.situations[exhibit.step])

    def tables(self, record: ProblemRecord, room: Room) -> dict[str, Table | None]:
        return {"Situations": tables.situations(record, room)}

    def fill_in(self, episode: dict[str, Any]) -> None:
        rules = episode["rules"]
        rules.setdefault("drill", None)
        rules.setdefault("own_drill", rules.pop("source", None))
        for play in episode["baseline"]["play"] if episode["baseline"] else ():
            play.setdefault("mistakes", None)

    def columns(self, cells: Sequence[Cell]) -> list[str]:
        return [*_COLUMNS, *_PAYOFFS]

    def export(self, record: ProblemRecord, replay: Replay, write: Callable[[Iterable[Row]], None]) -> None:
        write(_row(*numbered) for numbered in enumerate(record.situations))


class DrillView(ProblemView):
    kind = "drill"

    def flaws(self, records: Sequence[ProblemRecord]) -> list[str]:
        situations = situations_in({record.seed: record for record in records}.values())
        prompts, bests = {one.prompt for one in situations}, {one.written(one.best) for one in situations}
        if len(situations) < FEWEST_SITUATIONS or len(prompts) > 1 or len(bests) == 1:
            return []
        cell = records[0].cell
        return [f"every situation of {cell} has the same text but not the same best answer; is the text an f-string?"]


class CasesView(ProblemView):
    kind = "cases"
    depends_on_seed = False

    def columns(self, cells: Sequence[Cell]) -> list[str]:
        return ["id", *super().columns(cells)]


class GameView(ProblemView):
    kind = "game"
    gate = GameGate
    is_replayed_without_code = False

    def columns(self, cells: Sequence[Cell]) -> list[str]:
        return [*super().columns(cells), "step", "seat"]

    def export(self, record: ProblemRecord, replay: Replay, write: Callable[[Iterable[Row]], None]) -> None:
        """Each move has a row, with the score and the payoffs of its match."""
        for number, match in enumerate(record.situations):
            write(
                _row(number, match.model_copy(update=move.model_dump(exclude={"step", "seat"})))
                | {"step": move.step, "seat": move.seat}
                for move in match.moves or ()
            )

    about_tables = ("In a match, the reference's move is the one that it would make after the player's earlier moves.",)

    def place_of(self, record: ProblemRecord, exhibit: Exhibit) -> str:
        return f"move {exhibit.step}"

    def tables(self, record: ProblemRecord, room: Room) -> dict[str, Table | None]:
        return tables.matches(record, room)

    def panels(self, record: ProblemRecord) -> list[Panel]:
        return match_panels(record)


def _row(number: int, situation: Situation) -> Row:
    answers = (situation.written(a) if isinstance(a, list | dict) else a for a in (situation.answer, situation.best))
    values = [number, *answers, situation.score, situation.mistake, situation.prompt, situation.level]
    row: Row = dict(zip((*_COLUMNS, *_PAYOFFS), (*values, situation.payoff, situation.reference_payoff), strict=True))
    return row if situation.id is None else row | {"id": situation.id}
