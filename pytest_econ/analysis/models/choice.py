"""Which model to use: the cheapest per pass that is shown to be as good, over all the cells of a finished run."""

from typing import Literal

from pydantic import BaseModel, Field

from llm_economist.text import first_few, three_digits
from pytest_econ.analysis.call_times import call_seconds
from pytest_econ.analysis.causes.summary import commonest_mistake
from pytest_econ.analysis.intervals import CONFIDENCE, Interval
from pytest_econ.analysis.models.cells import ModelRow
from pytest_econ.analysis.models.growth import growth_of
from pytest_econ.analysis.models.lifts import estimate
from pytest_econ.analysis.models.money import Trade
from pytest_econ.analysis.models.objections import FOR_THE_CHOICE, UNJUDGED, Objection
from pytest_econ.analysis.models.ranking import Ranking, Standing, rank
from pytest_econ.analysis.models.results import RunResults, ratio


class ChoiceRow(ModelRow):
    lift: float | None
    lift_interval: Interval | None
    difference: float | None
    difference_interval: Interval | None
    cost_per_decision: float | None
    tokens_per_decision: float | None
    median_call_s: float | None
    p95_call_s: float | None
    unanswered_share: float | None
    commonest_mistake: str | None
    trade: Trade | None = None
    finding: Literal["as good", "worse", "undecided", "unfinished"]
    verdict: str
    brief_verdict: str = Field(default="", exclude=True)
    """This gives only the first objection."""
    more_seeds: int | None = None
    more_cost_usd: float | None = None
    command: str | None = None
    other_way: str = Field(default="", exclude=True)


class ModelChoice(BaseModel):
    model: str | None = None
    against: str | None
    margin: float
    reason: str
    saving_per_decision: float | None = None
    models: list[ChoiceRow]


def choose(run: RunResults, resume_command: str | None) -> ModelChoice | None:
    """Returns None for a run of one model."""
    if len(run.models) < 2:
        return None
    ranking = rank(run.in_cells(run.cells), run.incumbent, run.margin, FOR_THE_CHOICE)
    obstacle, reference = _obstacle(ranking), ranking.reference
    chosen = None if obstacle else ranking.chosen
    in_order = sorted(ranking.standings, key=lambda one: (one is not chosen, one.merit))
    rows = {standing: _row(standing, chosen, ranking, run) for standing in in_order}
    against = reference.model.name if reference else None
    choice = ModelChoice(against=against, margin=run.margin, reason=obstacle or "", models=list(rows.values()))
    if obstacle or not reference:
        return choice
    for standing in filter(ranking.is_worth_deciding, rows):
        _advise(rows[standing], standing, ranking, run, resume_command)
    if chosen:
        ours, theirs = rows[chosen].cost_per_decision, rows[reference].cost_per_decision
        choice.model = chosen.model.name
        choice.saving_per_decision = None if ours is None or theirs is None else theirs - ours
    choice.reason = _reason(chosen, reference, ranking, choice.saving_per_decision or 0)
    if chosen and (trade := rows[chosen].trade):
        choice.reason += f"; {trade}"
    if run.is_nominal and run.manifest.failure_cost:
        choice.reason += "; failure_cost is left out, since multipliers are not dollars without a base_price"
    return choice


def _obstacle(ranking: Ranking) -> str | None:
    """Says why the run can make no choice at all."""
    if unfinished := sorted(one.model.name for one in ranking.standings if one.model.unfinished_cells):
        return f"no model can be chosen until the run is finished: scores are missing for {first_few(unfinished)}"
    if not (ranking.reference and ranking.reference.model.lifts):
        return "no model can be chosen, since none has a lift of its own"
    if all(cell.constant_passes for cell in ranking.reference.model.lifts.values()):
        return "no model can be chosen, since a constant answer passes these cells; add some with --econ-cells=default"
    return None


def _row(standing: Standing, chosen: Standing | None, ranking: Ranking, run: RunResults) -> ChoiceRow:
    """A figure over all cells is withheld until they are finished."""
    model, records, is_judged = standing.model, standing.model.compared, not standing.objections.keys() & UNJUDGED
    lift = None if model.unfinished_cells else estimate(model.lifts, (1 - CONFIDENCE) / 2)
    gap = standing.difference if is_judged else None
    decisions = sum(record.decisions.total for record in records)
    finding = "worse" if Objection.WORSE in standing.objections else "undecided" if standing.undecided else "as good"
    return ChoiceRow(
        **dict(ModelRow.of(model, ranking, run)),
        lift=lift.mean if lift else None,
        lift_interval=lift.interval if lift else None,
        difference=gap.mean if gap else None,
        difference_interval=gap.interval if gap else None,
        cost_per_decision=ratio([record.usage.cost_usd for record in records], decisions),
        tokens_per_decision=ratio([record.usage.tokens for record in records], decisions),
        median_call_s=call_seconds(records, 0.5),
        p95_call_s=call_seconds(records, 0.95),
        unanswered_share=ratio([record.decisions.unanswered for record in records], decisions),
        commonest_mistake=commonest_mistake(records),
        trade=standing.trade if gap else None,
        finding=finding if is_judged else "unfinished",
        verdict=_verdict(standing, chosen, ranking),
        brief_verdict=_verdict(standing, chosen, ranking, most_objections=1),
    )


def _advise(row: ChoiceRow, standing: Standing, ranking: Ranking, run: RunResults, resume: str | None) -> None:
    if count := ranking.more_seeds(standing):
        row.more_seeds = count
        row.more_cost_usd, row.command, row.other_way = growth_of(standing, count, ranking, run.manifest, resume)
    else:
        row.verdict += "; more seeds would bring too few new problems to decide it"


def _verdict(standing: Standing, chosen: Standing | None, ranking: Ranking, most_objections: int | None = None) -> str:
    words = [_role(ranking) if standing is ranking.reference else "", standing.objected(most_objections)]
    if ranking.reference and not any(words):
        words = [f"{'better than' if _is_better(standing) else 'as good as'} {ranking.reference.model.name}"]
    if chosen and standing is not chosen and not standing.objections:
        words.append(f"it costs no less per pass than {chosen.model.name}")
    return ("chosen: " if standing is chosen else "") + "; ".join(filter(None, words))


def _reason(chosen: Standing | None, reference: Standing, ranking: Ranking, saving: float) -> str:
    other, flaws = f"{reference.model.name}, {_role(ranking)}", reference.objected()
    within = f"within {ranking.margin:g} in lift of"
    if chosen is None:
        return f"no model can be chosen yet, not even {other}: {flaws}"
    if chosen is reference:
        text = f"{'keep' if ranking.has_incumbent else 'use'} {other}: "
        text += f"no model that qualifies and costs less per pass is shown to be {within} it"
        return f"{text} (but note: {flaws})" if flaws else text
    text = f"use {chosen.model.name}: it is shown to be {'better than' if _is_better(chosen) else within} {other}"
    ours, theirs = chosen.model.cost_per_pass, reference.model.cost_per_pass
    if ours is None or theirs is None or ours >= theirs:
        return f"{text}, which does not qualify: {flaws}"
    amount = f"{1000 * saving:,.2f}" if saving >= 0.001 else three_digits(1000 * saving)
    text += f", and saves {1 - ours / theirs:.0%} per pass"
    if chosen.model.is_nominal:
        return f"{text}, by their multipliers"
    return f"{text} (${amount} per 1,000 decisions)" if saving > 0 else text


def _role(ranking: Ranking) -> str:
    return "the incumbent" if ranking.has_incumbent else "the best-scoring model"


def _is_better(standing: Standing) -> bool:
    return bool(standing.difference and standing.difference.interval and standing.difference.interval[0] > 0)
