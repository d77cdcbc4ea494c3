"""What a run and a baseline keep of a drill, a table of cases or a game, which are all made of situations."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from statistics import fmean
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, TypeAdapter, WrapSerializer, model_validator

from llm_economist.core.cell import Cell
from llm_economist.problems.cells import has_source
from llm_economist.problems.results import Situation
from pytest_econ.store.baseline import BaselineEntry, Repeats
from pytest_econ.store.conditions import Conditions, Part
from pytest_econ.store.records import InBaseline, PlaySummary, Record, Sample, Scored
from pytest_econ.store.upgrade import are_same_digests

MOST_CASES_CHANGED = 0.1

_PLAYS = TypeAdapter(list[dict[str, dict[str, int]]])
_NullIfEmpty = Annotated[
    list[Situation], BeforeValidator(lambda own: own or []), WrapSerializer(lambda own, dump: dump(own) or None)
]


class ProblemRecord(Record):
    unit: str = ""
    situations: _NullIfEmpty = Field(default_factory=list)
    """An episode that ended in an error has none."""

    @property
    def ceiling(self) -> None:
        """No answer scores above the best one, and a player may beat a game's reference."""

    def sample(self) -> Sample:
        situations = [Scored(one.score, one.digest, one.problem, one.payoff) for one in self.situations]
        return super().sample()._replace(situations=situations)

    def scores_by_problem(self) -> list[tuple[str, float]]:
        return [(one.problem or f"{self.seed} {number}", one.score) for number, one in enumerate(self.situations)]

    def lifts_by_problem(self) -> list[tuple[str, float]]:
        chance = self.chance or 0
        return [(problem, (score - chance) / (1 - chance)) for problem, score in self.scores_by_problem()]

    def play(self) -> PlaySummary | None:
        """Returns how many answers had each mistake."""
        counts = Counter(situation.mistake for situation in self.situations if situation.mistake)
        return {"mistakes": dict(sorted(counts.items()))}


def of_problems(records: Iterable[Record]) -> list[ProblemRecord]:
    """Returns those that are made of situations."""
    return [record for record in records if isinstance(record, ProblemRecord)]


def situations_in(records: Iterable[Record]) -> list[Situation]:
    return [situation for record in of_problems(records) for situation in record.situations]


class ProblemEntry(BaselineEntry):
    situations: list[Repeats]
    digests: list[str] | None = None
    """A user's drill may be edited, so each situation has a digest. The built-in drills never change."""
    ids: list[str] | None = None
    """These are the ids of a table's cases."""
    payoffs: list[float | None] | None = None
    """Each situation has the mean of its repeats."""
    unit: str | None = None
    listed_in: str | None = None
    """This is the name of the user's list of tables that it was one of."""

    @classmethod
    def _figures_of(cls, repeats: Sequence[ProblemRecord]) -> dict[str, Any]:
        first = repeats[0]
        return super()._figures_of(repeats) | {
            "situations": [[round(one.score, 4) for one in record.situations] for record in repeats],
            "digests": [str(one.digest) for one in first.situations] if has_source(first.rules) else None,
            "ids": [one.id for one in first.situations] if first.rules.kind == "cases" else None,
            "payoffs": _mean_payoffs(repeats),
            "unit": first.unit or None,
            "listed_in": first.rules.own.listed_in if has_source(first.rules) else None,
        }

    @property
    def is_bounded(self) -> bool:
        return self.kind != "game"

    def _check_cell(self) -> None:
        """Only a built-in drill can be made again from its entry. The digests stand for a user's."""
        if self.digests:
            return
        if self.kind != "drill" or "own_drill" in self.economy:
            raise ValueError(f"{self.cell} must have a digest for each situation")
        super()._check_cell()

    @model_validator(mode="after")
    def _check_situations(self) -> Self:
        _PLAYS.validate_python(self.play or [])
        count = len(self.digests) if self.digests else self.as_cell().widest_round
        has_stray_ids = bool(self.ids) != (self.kind == "cases")
        if has_stray_ids or any(len(own) != count for own in (self.ids, self.payoffs) if own):
            raise ValueError(f"the ids and payoffs of {self.cell} must be one for each situation")
        if {len(repeat) for repeat in self.situations} != {count}:
            raise ValueError(f"each repeat of {self.cell} must have {count} situations")
        if len(self.situations) != len(self.score):
            raise ValueError("the score and its parts must have as many repeats each")
        self._check_range(self.situations)
        return self

    def is_outdated_for(self, cell: Cell) -> bool:
        """A table may grow, and change in a tenth of its cases. Any other edit leaves nothing to compare."""
        if not has_source(cell) or (now := cell.digests(self.seed)) is None:
            return False
        if changes := self.changes_in_cases(cell):
            return changes["edited"] + changes["removed"] > MOST_CASES_CHANGED * len(self.ids or ())
        return not are_same_digests(self.digests or (), now)

    def was_listed_with(self, cells: Iterable[Cell]) -> bool:
        return bool(self.listed_in) and any(has_source(cell) and cell.own.listed_in == self.listed_in for cell in cells)

    def changes_in_cases(self, cell: Cell) -> dict[str, int]:
        if not (self.ids and self.digests and has_source(cell)):
            return {}
        was = dict(zip(self.ids, self.digests, strict=True))
        now = {one.id: one.digest for one in cell.own.stored.get(self.seed, ())}
        edited = sum(was[name] != now[name] for name in was.keys() & now.keys())
        return {"added": len(now.keys() - was.keys()), "edited": edited, "removed": len(was.keys() - now.keys())}

    def pairs_with(self, later: Self) -> bool:
        if self.ids:  # a table is compared on the cases that are unchanged
            return not set(self.digests or ()).isdisjoint(later.digests or ())
        return are_same_digests(self.digests or (), later.digests or ())

    def places_of(self, situations: Sequence[Scored]) -> list[int | None]:
        """Returns the place of each of a run's situations in this entry. A table's may have moved."""
        if not self.ids:
            return list(range(len(situations)))
        places = {digest: place for place, digest in enumerate(self.digests or ())}
        return [places.get(one.digest or "") for one in situations]

    def conditions(self) -> Conditions:
        return super().conditions() | {(Part.DRILL, self.cell): {"digests": self.digests} if self.digests else None}

    def samples(self) -> list[Sample]:
        samples = []
        for sample, scores in zip(super().samples(), self.situations, strict=True):
            rows = zip_longest(scores, self.digests or (), self.payoffs or ())
            situations = [Scored(score, digest, digest, payoff) for score, digest, payoff in rows]
            samples.append(sample._replace(situations=situations))
        return samples

    def beside(self, record: Record) -> InBaseline:
        scores = [fmean(repeats) for repeats in zip(*self.situations, strict=True)]
        paired = [None if place is None else scores[place] for place in self.places_of(record.sample().situations)]
        return super().beside(record).model_copy(update={"situations": paired})


def _mean_payoffs(repeats: Sequence[ProblemRecord]) -> list[float | None] | None:
    by_situation = zip(*([one.payoff for one in record.situations] for record in repeats), strict=True)
    means = [None if own[0] is None else float(f"{fmean(own):.8g}") for own in by_situation]
    return means if any(mean is not None for mean in means) else None
