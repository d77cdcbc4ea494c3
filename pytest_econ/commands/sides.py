"""The two sides of a `pytest-econ diff`. Each is one model of a run, or a baseline file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from llm_economist.calls.model import Model
from llm_economist.errors import SetupError
from llm_economist.players.kinds import kind_of
from pytest_econ.commands.stored_run import StoredRun
from pytest_econ.store.baseline import Baseline, BaselineEntry, read_baseline
from pytest_econ.store.conditions import Conditions, of_cells, of_model, of_options
from pytest_econ.store.identity import Identity
from pytest_econ.store.records import Record, by_case, scored


@dataclass
class Side:
    label: str
    baseline: Baseline
    """For a run, this is what it would record if every test had passed."""
    conditions: Conditions = field(default_factory=dict)
    """These are the ones that only a run knows."""
    records: list[Record] = field(default_factory=list)
    is_file: bool = False

    @classmethod
    def of_run(cls, run: StoredRun, model: Model) -> "Side":
        manifest = run.manifest
        records = [record for record in scored(run.records) if record.model == model.name]
        planned = by_case(record for record in records if not record.confirms)
        entries = list(map(BaselineEntry.of, planned.values()))
        baseline = Baseline(model=model.name, entries=entries).recorded_as(Identity.of(model, manifest.options))
        conditions = of_model(model, "") | of_options(manifest.options) | of_cells(manifest.cells.values())
        return cls(f"{kind_of(model).label} in {run.path}", baseline, conditions, records)


def sides_in(path: Path) -> dict[str, Side]:
    """Returns them by the model's name."""
    if path.is_dir():
        run = StoredRun(path)
        return {model.name: Side.of_run(run, model) for model in run.manifest.models}
    if not path.exists():
        raise SetupError(f"{path} does not exist; give a run's folder or a baseline file")
    baseline = read_baseline(path)
    return {baseline.model: Side(f"{baseline.model} in {path}", baseline, is_file=True)}


def pairs_of_sides(old: Path, new: Path | None, models: str | None) -> tuple[list[tuple[Side, Side]], list[Side]]:
    """Returns the pairs, and the models that have no partner though the user did not choose among them."""
    olds = sides_in(old)
    news = sides_in(new) if new else olds
    names: Sequence[tuple[str, ...]]
    if models:  # a name may hold a comma itself
        names = [(a, b) for a in olds for b in news if models.replace(", ", ",") == f"{a},{b}".replace(", ", ",")]
    elif new is None:
        names = [tuple(olds)] if len(olds) == 2 else []
    else:
        names = [(*olds, *news)] if len(olds) == len(news) == 1 else [(name, name) for name in olds if name in news]
    if not names and new is None and len(olds) == 1:
        raise SetupError(f"{old} has one model, so name a second run or baseline to compare it with")
    if not names:
        raise SetupError(f"say which two models to compare, as --models=A,B; there are {', '.join(olds | news)}")
    pairs = [(olds[a], news[b]) for a, b in names]
    paired = {name for pair in names for name in pair}
    return pairs, [] if models else [side for name, side in [*olds.items(), *news.items()] if name not in paired]
