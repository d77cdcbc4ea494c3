"""What each model did in a set of cells, on the run's thresholds, whatever its baseline and its tests said."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from llm_economist.calls.model import Model
from llm_economist.calls.prices import comparison_moment
from llm_economist.players.kinds import kind_of
from pytest_econ.analysis.models.lifts import Lifts, lifts_in_cell, mean_lift
from pytest_econ.analysis.served_by import answered_by_others
from pytest_econ.analysis.thresholds import Thresholds, with_outcome
from pytest_econ.store.manifest import Manifest
from pytest_econ.store.records import Record, by_case, grouped, name_before_sweep, scored

DEFAULT_MARGIN = 0.05


@dataclass(eq=False)
class Results:
    name: str
    lifts: Lifts
    cost_per_pass: float | None  # what it is ranked by: dollars, unless `is_nominal`
    records: Sequence[Record] = ()
    compared: Sequence[Record] = ()  # scored, and no tie-break: one follows a failure, so counting it would hide some
    unfinished_cells: Sequence[str] = ()
    has_fewer_seeds: bool = False  # than another model was to play, as when the run grew without it
    is_script: bool = False  # beside a real model: scripts are free, so they compete only among themselves
    is_team: bool = False
    answered_by: Sequence[str] = ()  # the ids of the run's other models that gave some of its replies
    is_nominal: bool = False  # whether the run's models are ranked by their multipliers
    has_unknown_cost: bool = False
    dollars_per_pass: float | None = None

    def __post_init__(self) -> None:
        self.lift = mean_lift(self.lifts)
        self.played = scored(self.records)
        self.passes = sum(record.outcome == "passed" for record in self.played)
        self.claims = [record for record in self.played if record.claimed_success is not None]
        self.false_greens = sum(record.false_green for record in self.claims)
        self.tests = grouped(self.played, lambda record: (record.cell, record.seed))
        self.unstable = {test: len({r.outcome for r in own}) > 1 for test, own in self.tests.items() if len(own) > 1}


class RunResults:
    """Nothing here depends on the order of the records or the cells, which the order of merged shards would change."""

    def __init__(self, manifest: Manifest, records: Sequence[Record]) -> None:
        self.manifest, self.cells = manifest, sorted({case.cell for case in manifest.cases})
        self.planned = Counter(case[:2] for case in manifest.cases)
        self.models = [model for model in manifest.models if model.name in {name for name, _ in self.planned}]
        self.incumbent = min((model.name for model in self.models if model.control == "incumbent"), default=None)
        self.margin = float(manifest.choices.get("margin", DEFAULT_MARGIN))

        bars = Thresholds.of(manifest.choices.get("min_lift"), manifest.choices.get("min_score"), has_baseline=False)
        moment = comparison_moment()
        played = [r.priced_at(moment) for r in records if not r.confirms]  # only a model with a baseline confirms
        self._compared = {r.place for own in by_case(played).values() for r in _planned_repeats(own, manifest.repeats)}
        played = [record if record.outcome == "error" else with_outcome(record, bars) for record in played]
        self._records = grouped(played, lambda record: (record.model, record.cell))
        repeats = by_case(record for record in played if record.place in self._compared)
        self.finished = Counter(case[:2] for case in manifest.cases if len(repeats.get(case, ())) >= manifest.repeats)
        with_lift = (record for own in repeats.values() for record in own if record.lift is not None)
        self._lifts = {
            cell: lifts_in_cell(own, manifest.sample_identities.get(name_before_sweep(cell), ()))
            for cell, own in grouped(with_lift, lambda record: record.cell).items()
        }
        self._scripts = {model.name for model in self.models if kind_of(model).is_scripted}
        self._scripts |= {record.model for record in played if record.scripted}
        self.is_nominal = self._is_ranked_by_multipliers(played)

    def _is_ranked_by_multipliers(self, played: Sequence[Record]) -> bool:
        """Dollars and multipliers cannot be compared, so the one that more models have is taken.

        Where as many have each, the user's multipliers decide, unless a cost of failure in dollars has to be added.
        """
        if not any(_has_only_a_multiplier(callee.model) for model in self.models for callee in kind_of(model).callees):
            return False
        without_dollars = len({record.model for record in played if record.usage.cost_usd is None})
        without_multiplier = len({record.model for record in played if self._nominal_cost(record) is None})
        if without_dollars == without_multiplier:
            return not self.manifest.failure_cost
        return without_multiplier < without_dollars

    def _nominal_cost(self, record: Record) -> float | None:
        """What is free in dollars is free in any unit."""
        model = self.manifest.model(record.model)
        members = {member.name: member for member in model.members.values()}
        parts = [(members[name], usage) for name, usage in record.usage_by_member.items()] or [(model, record.usage)]
        costs = [0 if one.multiplier is None and use.cost_usd == 0 else one.nominal_cost(use) for one, use in parts]
        return ratio(costs, 1)

    def in_cells(self, cells: Collection[str]) -> Iterator[Results]:
        tests = len({case[1:] for case in self.manifest.cases if case.cell in cells})
        served: dict[str, set[str]] = defaultdict(set)
        for (name, cell), own in self._records.items():
            if cell in cells:
                served[name].update(one for record in own for one in record.answered_by)
        for model in self.models:
            name, planned = model.name, {cell: self.planned[model.name, cell] for cell in sorted(cells)}
            records = [record for cell in planned for record in self._records.get((name, cell), ())]
            outcomes = Counter(record.outcome for record in records)
            review = self.manifest.failure_cost * outcomes["failed"]
            dollars = [*(record.usage.cost_usd for record in records), review]
            costs = list(map(self._nominal_cost, records)) if self.is_nominal else dollars
            yield Results(
                name,
                lifts={cell: self._lifts[cell][name] for cell in planned if name in self._lifts.get(cell, ())},
                cost_per_pass=ratio(costs, outcomes["passed"]),
                is_nominal=self.is_nominal,
                has_unknown_cost=None in costs,
                dollars_per_pass=ratio(dollars, outcomes["passed"]),
                records=records,
                compared=[record for record in records if record.place in self._compared],
                unfinished_cells=[cell for cell, seeds in planned.items() if self.finished[name, cell] < max(seeds, 1)],
                has_fewer_seeds=sum(planned.values()) < tests,
                is_script=name in self._scripts and any(other.name not in self._scripts for other in self.models),
                is_team=bool(model.members),
                answered_by=answered_by_others(model, self.models, served),
            )


def _has_only_a_multiplier(model: Model) -> bool:
    return model.multiplier is not None and model.price is None


def ratio(amounts: Sequence[float | None], count: int) -> float | None:
    """Returns their sum over `count`, or None if any is unknown. It is rounded, so that equal costs tie."""
    known = [amount for amount in amounts if amount is not None]
    return float(f"{math.fsum(known) / count:.9g}") if count and len(known) == len(amounts) else None


def _planned_repeats(repeats: Sequence[Record], planned: int) -> Iterator[Record]:
    """Yields the scored ones. Each shard that played a test gave it the planned repeats, and one more if those tied."""
    rest = sorted(repeats, key=lambda record: record.repeat)
    while rest:
        yield from (played := scored(rest[:planned]))
        tied = len(played) == planned == 2 * sum(bool(record.met_thresholds) for record in played)
        rest = rest[planned + 1 if tied else planned :]
