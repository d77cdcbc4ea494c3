"""Which model for a seat: the cheapest per pass of those that can be trusted with it."""

from collections.abc import Sequence

from pydantic import BaseModel

from llm_economist.text import first_few
from pytest_econ.analysis.models.objections import FOR_A_SEAT
from pytest_econ.analysis.models.ranking import rank
from pytest_econ.analysis.models.results import RunResults
from pytest_econ.store.records import name_before_sweep


class SeatChoice(BaseModel):
    model: str | None = None
    reason: str
    cost_per_pass: float | None = None
    runs: int = 0
    passed_over: dict[str, str] = {}


def fill_seat(run: RunResults, judged_on: Sequence[str], group: str) -> SeatChoice:
    """`group` names the cells for a run that lacks them. A cell that was swept is judged at all its points."""
    if absent := [name for name in judged_on if all(name_before_sweep(cell) != name for cell in run.cells)]:
        return SeatChoice(reason=f"{', '.join(absent)} did not run; use --econ-cells={group}")
    cells = [cell for cell in run.cells if name_before_sweep(cell) in judged_on]
    models = list(run.in_cells(cells))
    if unfinished := sorted(model.name for model in models if model.unfinished_cells and not model.is_script):
        return SeatChoice(reason=f"scores are missing for {first_few(unfinished)}; finish the run")
    if any(len(model.unstable) < len(model.tests) for model in models if not model.is_script):
        return SeatChoice(reason="no repeats ran, so stability is unknown; use --econ-repeats=2")
    if blind := [cell for cell in cells if not any(cell in model.lifts for model in models)]:
        return SeatChoice(reason=f"{first_few(blind)} cannot tell players apart at this size")

    ranking = rank(models, run.incumbent, run.margin, FOR_A_SEAT)
    passed_over = {s.model.name: s.objected() for s in ranking.standings if s.objections}
    if not ranking.qualified:
        return SeatChoice(reason="every model was passed over", passed_over=passed_over)
    best, *others = ranking.qualified
    passed_over |= {other.model.name: other.behind(best) for other in others}
    why = f"no other of the {len(others) + 1} that qualified costs less per pass" if others else "only it qualified"
    name, cost, runs = best.model.name, best.model.dollars_per_pass, len(best.model.played)
    reason = f"{why}; it rests on only {runs} runs"
    return SeatChoice(model=name, reason=reason, cost_per_pass=cost, runs=runs, passed_over=passed_over)
