"""How to grow a run so that an undecided model is decided, what that costs, and the command that does it."""

import math
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from llm_economist.calls.ledger import ROOM_TO_SPARE
from pytest_econ.analysis.models.ranking import Ranking, Standing
from pytest_econ.analysis.models.results import ratio
from pytest_econ.store.manifest import Manifest
from pytest_econ.store.records import Record, grouped


class Growth(NamedTuple):
    cost_usd: float | None
    command: str | None
    other_way: str
    """This says how to add the seeds where no command can, and is otherwise empty."""


def growth_of(standing: Standing, count: int, ranking: Ranking, manifest: Manifest, resume: str | None) -> Growth:
    """The seeds are the lowest range that is new to the undecided model. A rival may have played some already."""
    first, names = 1, sorted([standing.model.name, *standing.undecided])
    for seed in sorted({seed for _, seed in standing.model.tests}):
        if seed < first + count:
            first = max(first, seed + 1)
    records = [record for one in ranking.standings for record in one.model.records]
    growing, seeds = [record for record in records if record.model in names], range(first, first + count)
    cost, calls = (_more_of(figure, growing, seeds) for figure in ("cost_usd", "calls"))
    typed = f"{first}-{seeds[-1]}" if count > 1 else str(first)
    if manifest.has_marked_seeds:
        return Growth(cost, None, f"if you add the seeds {typed} to the test's marker and resume the run")
    if any(manifest.baselines[name].is_strict for name in manifest.baselines.keys() & names):
        return Growth(cost, None, f"in a new run that also has the seeds {typed}, and names no baseline")
    if resume is None:
        return Growth(cost, None, "in another shard")
    options = [*(f"--econ-model={name}" for name in names), f"--econ-seeds={typed}", *_selection(manifest)]
    usages = [*manifest.usage_of_checks, *(record.usage for record in records)]
    for cap, figure, more in (("max_cost", "cost_usd", cost), ("max_calls", "calls", calls)):
        needed = sum(getattr(usage, figure) or 0 for usage in usages) + ROOM_TO_SPARE * (more or 0)
        if manifest.choices.get(cap, "none") != "none" and manifest.choices[cap] < needed:
            amount = math.ceil(needed) if figure == "calls" else math.ceil(100 * needed) / 100
            options.append(f"--econ-{cap.replace('_', '-')}={amount}")
    return Growth(cost, f"{resume} {shlex.join(options)}", "")


def _more_of(figure: str, records: Sequence[Record], seeds: range) -> float | None:
    amounts = []
    for own in grouped(records, lambda record: (record.model, record.cell)).values():
        played = {record.seed for record in own}
        each = ratio([getattr(record.usage, figure) for record in own], len(played))
        amounts.append(each and each * len(set(seeds) - played) if own[0].view.depends_on_seed else 0)
    return ratio(amounts, 1)


def _selection(manifest: Manifest) -> Iterator[str]:
    """A `-k` that chose seeds would leave out the new ones too. The last one that is given holds."""
    played = {(case.cell, case.seed) for case in manifest.cases}
    cells = sorted({cell for cell, _ in played})
    if left := sorted({(case.cell, case.seed) for case in manifest.deselected if case.cell in cells} - played):
        wanted, unwanted = (f"{cell}-seed" for cell in cells), (f"{cell}-seed{seed}]" for cell, seed in left)
        yield from ("-k", f"({' or '.join(wanted)}) and not ({' or '.join(unwanted)})")
