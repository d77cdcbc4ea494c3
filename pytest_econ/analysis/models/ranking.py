"""Ranks models on a set of cells: first those to which there is no objection, by their cost per pass.

Each is compared with the reference, which is the incumbent or else the best-scoring model. It is shown to be as good
when the whole interval of its difference lies above minus the margin, and to be worse when that lies below.

The best score may be luck. So without an incumbent a model must also be shown to be as good as each dearer one, and
the best-scoring model must too. A wrong choice then takes an error against the dearer model that really is best.
"""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from llm_economist.text import three_digits
from pytest_econ.analysis.models.lifts import Estimate, difference
from pytest_econ.analysis.models.means import interval_of, seeds_to_decide
from pytest_econ.analysis.models.money import Trade, trade_of
from pytest_econ.analysis.models.objections import EVEN_FOR_THE_INCUMBENT, UNJUDGED, Objection, beside, on_its_own
from pytest_econ.analysis.models.results import Results

WRONG_CHOICE = 0.05  # split evenly over the candidates and the looks
LOOKS = 3  # the first run, and two more looks after it has grown
POWER = 0.9  # the chance with which the advised seeds are meant to decide


@dataclass(eq=False)
class Standing:
    model: Results
    difference: Estimate | None  # its lift less the reference's
    trade: Trade | None  # what it saves and gives up beside the reference
    undecided: dict[str, Estimate | None]  # its difference from each model that it is not shown to be as good as
    objections: dict[Objection, dict[str, Any]]

    @property
    def merit(self) -> tuple[float, float, float]:
        """The lowest is best. Equal or unknown costs leave it to the pass rate, and then to the lift."""
        return _cost(self.model), -self.model.passes / max(len(self.model.played), 1), -_lift(self.model)

    def objected(self, most: int | None = None) -> str:
        kinds = [kind for kind in Objection if kind in self.objections]
        return "; ".join(kind.value.format(**self.objections[kind]) for kind in kinds[:most])

    def behind(self, other: "Standing") -> str:
        """Says why it does not rank above another."""
        (cost, *rest), (its_cost, *its_rest), rival = self.merit, other.merit, other.model.name
        if cost != its_cost and self.model.is_nominal:
            return f"by their multipliers, it costs more per pass than {rival}"
        if cost != its_cost:
            dollars = "unknown" if cost == math.inf else f"${three_digits(cost)}"
            return f"its cost per pass is {dollars}, and {rival}'s is ${three_digits(its_cost)}"
        for name, ours, theirs in zip(("pass rate", "lift"), rest, its_rest, strict=True):
            if ours != theirs:
                digits = next((n for n in range(3, 9) if round(ours, n) != round(theirs, n)), 9)
                return f"its {name} is {-ours:z.{digits}f}, and {rival}'s is {-theirs:z.{digits}f}"
        return f"it ties with {rival} in cost per pass, pass rate and lift"


@dataclass
class Ranking:
    standings: list[Standing]
    qualified: list[Standing]
    reference: Standing | None
    has_incumbent: bool
    margin: float
    risk: float  # at each end of each interval

    @property
    def chosen(self) -> Standing | None:
        """A change has to save something. When no model qualifies, the incumbent stays."""
        if self.qualified:
            return min(self.qualified, key=lambda one: (_cost(one.model), one is not self.reference))
        stays = self.has_incumbent and self.reference and not self.reference.objections.keys() & EVEN_FOR_THE_INCUMBENT
        return self.reference if stays else None

    def is_worth_deciding(self, standing: Standing) -> bool:
        is_cheapest = all(_cost(standing.model) < _cost(other.model) for other in self.qualified)
        return is_cheapest and standing.objections.keys() == {Objection.UNDECIDED}

    def more_seeds(self, standing: Standing) -> int | None:
        """Returns about how many would decide an undecided model, or None if no number would."""
        parts = [part for gap in standing.undecided.values() if gap for part in gap.parts]
        parts = [part for part in parts if not (ends := interval_of(part, self.risk)) or ends[0] <= -self.margin]
        needed = [seeds_to_decide(part, -self.margin, self.risk, 1 - (1 - POWER) / len(parts)) for part in parts]
        return max(filter(None, needed)) if needed and all(needed) else None


def rank(entered: Iterable[Results], incumbent: str | None, margin: float, counted: Collection[Objection]) -> Ranking:
    """Only the objections that are `counted` stand in a model's way."""
    models, standings = sorted(entered, key=lambda model: model.name), {}
    rivals = [model for model in models if model.lifts and not (model.is_script or model.answered_by)]
    # Of models that score alike, the dearer is the reference, so that a saving always has to be earned.
    best = max(rivals, key=lambda model: (not model.unfinished_cells, _lift(model), _cost(model)), default=None)
    reference = next((model for model in models if model.name == incumbent), best)
    risk = WRONG_CHOICE / LOOKS / max(sum(model is not reference for model in rivals), 1)
    for model in models:
        found, gaps, gap, trade = dict(on_its_own(model)), {}, None, None
        if reference and model is not reference:
            trade = trade_of(model.compared, reference.compared)
            found.update(beside(model, reference, trade))
            gap = gaps[reference.name] = difference(model.lifts, reference.lifts, risk)
        if incumbent is None and Objection.UNDECIDED in counted:
            gaps |= {one.name: difference(model.lifts, one.lifts, risk) for one in rivals if _cost(one) > _cost(model)}
        ends = {name: one.interval for name, one in gaps.items() if one and one.interval}
        if above := [name for name, (_, high) in ends.items() if high < -margin]:
            found[Objection.WORSE] = {"other": above[0]}
        undecided = {name: one for name, one in gaps.items() if name not in ends or ends[name][0] <= -margin}
        if undecided and not found.keys() & {*UNJUDGED, Objection.WORSE}:
            found[Objection.UNDECIDED] = {"other": ", ".join(undecided)}
        objections = {kind: figures for kind, figures in found.items() if kind in counted}
        standings[model] = Standing(model, gap, trade, undecided, objections)
    ranked = sorted(standings.values(), key=lambda one: (bool(one.objections), one.merit))
    qualified = [standing for standing in ranked if not standing.objections]
    return Ranking(ranked, qualified, standings[reference] if reference else None, bool(incumbent), margin, risk)


def _lift(model: Results) -> float:
    return round(model.lift or 0, 9)


def _cost(model: Results) -> float:
    return math.inf if model.cost_per_pass is None else model.cost_per_pass
