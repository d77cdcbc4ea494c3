"""Each model in each cell: how often it passes, whether it owns up, what a pass costs, and who did best."""

from collections.abc import Sequence
from statistics import median

from pydantic import BaseModel

from llm_economist.calls.model import Model
from pytest_econ.analysis.intervals import Interval, wilson_interval
from pytest_econ.analysis.models.lifts import Estimate, difference
from pytest_econ.analysis.models.objections import FOR_A_CELL, Objection
from pytest_econ.analysis.models.ranking import Ranking, Standing, rank
from pytest_econ.analysis.models.results import Results, RunResults


class ModelRow(BaseModel):
    """These are the figures that a row has for one cell and for all. docs/reports.md describes each key."""

    model: str
    cost_per_pass: float | None
    false_greens: int
    false_green_rate: float | None
    false_green_rate_interval: Interval | None
    unstable: bool
    versus: dict[str, Estimate]

    @staticmethod
    def of(model: Results, ranking: Ranking, run: RunResults) -> "ModelRow":
        lifts = {standing.model.name: standing.model.lifts for standing in ranking.standings}
        controls = controls_for(run.manifest.model(model.name), run.models)
        return ModelRow(
            model=model.name,
            cost_per_pass=model.dollars_per_pass,
            false_greens=model.false_greens,
            false_green_rate=model.false_greens / len(model.claims) if model.claims else None,
            false_green_rate_interval=wilson_interval(model.false_greens, len(model.claims)),
            unstable=any(model.unstable.values()),
            versus={name: gap for name in controls if (gap := difference(model.lifts, lifts[name], ranking.risk))},
        )


class CellRow(ModelRow):
    cell: str
    runs: int
    errors: int
    passes: int
    pass_rate: float | None
    pass_rate_interval: Interval | None
    mean_lift: float | None
    unanswered: int
    out_of_range: int
    median_cost: float | None
    median_duration_s: float | None
    is_complete: bool
    planned_seeds: int
    scored_seeds: int
    worse_than_incumbent: bool
    passed_over: str | None
    winner: bool

    @property
    def is_partial(self) -> bool:
        return self.scored_seeds < self.planned_seeds


def cell_rows(run: RunResults) -> list[CellRow]:
    rows = []
    for cell in run.manifest.cells:
        ranking = rank(run.in_cells([cell]), run.incumbent, run.margin, FOR_A_CELL)
        rows += [_row(standing, cell, ranking, run) for standing in ranking.standings if standing.model.records]
    names = [model.name for model in run.models]
    return sorted(rows, key=lambda row: names.index(row.model))


def controls_for(model: Model, models: Sequence[Model]) -> dict[str, str]:
    """Returns those that it is shown beside, and why: the controls, and its first entry with another system prompt."""
    controls: dict[str, str] = {other.name: other.control for other in models if other.control}
    twins = [other for other in models if other.model == model.model]
    first = next((twin for twin in twins if twin.control), twins[0])
    if first.system_text != model.system_text:
        controls[first.name] = "another system prompt"
    return {name: why for name, why in controls.items() if name != model.name}


def _why_not_winner(standing: Standing, ranking: Ranking) -> str | None:
    """Nobody wins alone, or in a tie."""
    if standing.objections:
        return standing.objected()
    if sum(not (other.model.unfinished_cells or other.model.is_script) for other in ranking.standings) < 2:
        return "no other model finished the cell"
    rival = next((other for other in ranking.qualified if other is not standing), None)
    return standing.behind(rival) if rival and rival.merit <= standing.merit else None


def _row(standing: Standing, cell: str, ranking: Ranking, run: RunResults) -> CellRow:
    model, played, runs = standing.model, standing.model.played, len(standing.model.played)
    costs = [record.usage.cost_usd for record in played if record.usage.cost_usd is not None]
    passed_over = _why_not_winner(standing, ranking)
    met = {(problem, record.seed) for record in played for problem, _ in record.scores_by_problem()}
    new_share = len({problem for problem, _ in met}) / max(len(met), 1)  # a seed of the same problems is no new try
    return CellRow(
        **dict(ModelRow.of(model, ranking, run)),
        cell=cell,
        runs=runs,
        errors=len(model.records) - runs,
        passes=model.passes,
        pass_rate=model.passes / runs if runs else None,
        pass_rate_interval=wilson_interval(model.passes * new_share, runs * new_share),
        mean_lift=model.lift,
        unanswered=sum(record.decisions.unanswered for record in played),
        out_of_range=sum(record.decisions.out_of_range for record in played),
        median_cost=median(costs) if runs and len(costs) == runs else None,
        median_duration_s=median(record.duration_s for record in played) if runs else None,
        is_complete=not model.unfinished_cells,
        planned_seeds=run.planned[model.name, cell],
        scored_seeds=run.finished[model.name, cell],
        worse_than_incumbent=ranking.has_incumbent and Objection.WORSE in standing.objections,
        passed_over=passed_over if len(run.models) > 1 else None,
        winner=passed_over is None,
    )
