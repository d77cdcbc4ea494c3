"""How figures are written, and the tables that the terminal, the Markdown and the page all render."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, stdev
from typing import NamedTuple

from llm_economist.calls.call import Usage
from llm_economist.text import amount_of, capitalised
from pytest_econ.analysis.intervals import Interval
from pytest_econ.reports.page.geometry import Plot
from pytest_econ.store.problems import of_problems, situations_in
from pytest_econ.store.records import Record, grouped

NONE = "-"


@dataclass
class Table:
    header: list[str]
    rows: list[list[str]]
    left_out: str | None = None
    """This says what there was no room for, such as "3 earlier elections"."""
    naming: int = 1
    """So many of the first columns name a row. The page keeps those in view."""

    def __bool__(self) -> bool:
        return bool(self.rows)

    def without(self, column: str) -> "Table":
        place = self.header.index(column)
        header, *rows = ([*row[:place], *row[place + 1 :]] for row in [self.header, *self.rows])
        return Table(header, rows, self.left_out, self.naming)


@dataclass
class Section:
    """All its text is plain, and each renderer escapes it."""

    title: str
    table: Table | None = None
    notes: list[str] = field(default_factory=list)
    code: list[str] = field(default_factory=list)
    """These are lines to copy."""
    plots: list[Plot] = field(default_factory=list)
    """Only the page shows these."""


class Advice(NamedTuple):
    text: str
    command: str | None = None

    def __str__(self) -> str:
        return f"{self.text}: {self.command}" if self.command else self.text


def table_of(columns: Mapping[str, Sequence[str]], naming: int = 1) -> Table:
    """A column that has nothing to say of any row is left out."""
    kept = {name: texts for name, texts in columns.items() if not texts or set(texts) - {NONE, ""}}
    return Table(list(kept), [list(row) for row in zip(*kept.values(), strict=True)], naming=naming)


def so_many(count: int, what: str) -> str | None:
    return f"{count:,} {what}" if count > 0 else None


def number(value: float | None, form: str = "z.2f") -> str:
    return NONE if value is None else format(value, form)


def by_seed(records: Iterable[Record], figure: str) -> list[float]:
    """Returns the mean over the repeats of each seed that has this figure: "lift", or a key of `Record.figures`."""
    seeds = grouped(records, lambda record: record.seed).values()
    repeats = ([({"lift": record.lift} | record.figures()).get(figure) for record in own] for own in seeds)
    return [fmean(value or 0 for value in values) for values in repeats if values[0] is not None]


def form_for(figure: float) -> str:
    return "z.3f" if abs(figure) < 1000 else ",.0f"


def mean_and_spread(values: Sequence[float]) -> str:
    if not values:
        return NONE
    form = form_for(fmean(values))
    return f"{fmean(values):{form}}" + (f"±{stdev(values):{form}}".replace("±0.", "±.") if len(values) > 1 else "")


def with_interval(value: float | None, interval: Interval | None, form: str) -> str:
    bounds = f" [{interval[0]:{form}}, {interval[1]:{form}}]" if interval else ""
    return number(value, form) + bounds


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:,.2f}" if amount >= 1 or not amount else f"${amount:.{3 if amount >= 0.01 else 6}f}"


def prices(amounts: Sequence[float | None], if_none: str = NONE) -> list[str]:
    """All get the same decimals: enough to show two digits of the smallest."""
    smallest = min(filter(None, amounts), default=1)
    decimals = min(max(2, 1 - math.floor(math.log10(smallest))), 9)
    return [if_none if amount is None else f"${amount:,.{decimals}f}" for amount in amounts]


def spending(usage: Usage, known_cost: float) -> str:
    if usage.cost_usd is not None:
        return dollars(usage.cost_usd)
    return f"at least {dollars(known_cost)}" if known_cost else "cost unknown"


def thresholds_text(records: Iterable[Record]) -> str:
    return " or ".join(dict.fromkeys(map(_threshold_text, records))) or NONE


def _threshold_text(record: Record) -> str:
    bars = [] if record.threshold is None else [f"{record.threshold:.2f}"]
    bars += [] if record.min_score is None else [f"score {record.min_score:g}"]
    if record.has_baseline:
        bars.append("baseline")
    return ", ".join(bars) or "none"


def payoff_text(records: Sequence[Record]) -> str | None:
    """Returns the mean payoff beside the best one. A game has only a reference, which a player may beat."""
    paid = [one for one in situations_in(records) if one.payoff is not None]
    if not paid:
        return None
    own, best = fmean(one.payoff or 0 for one in paid), fmean(one.reference_payoff or 0 for one in paid)
    name, unit = "best" if paid[0].moves is None else "reference", of_problems(records)[0].unit
    return f"{amount_of(own, unit)} ({name} {amount_of(best, unit)})"


def sentence(text: str) -> str:
    return f"{capitalised(text)}{'' if text.endswith(('.', '?', '!')) else '.'}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return NONE
    if seconds < 100:
        return f"{seconds:.1f}s"
    return f"{seconds / 60:.0f}min" if seconds < 6000 else f"{seconds / 3600:.1f}h"


def models_by_remark(remarks: Iterable[tuple[str, str]]) -> dict[str, str]:
    """It takes pairs of a model and a remark, so that what holds for a dozen models is said once."""
    groups = grouped(dict.fromkeys(remarks), lambda pair: pair[1])
    return {remark: ", ".join(model for model, _ in pairs) for remark, pairs in groups.items()}
