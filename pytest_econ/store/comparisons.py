"""What the gate found, as a run's folder and its report keep it."""

from typing import Literal

from pydantic import BaseModel

from llm_economist.text import amount_of, first_few, three_digits

Scope = Literal["episode", "cell", "suite"]


class PayoffChange(BaseModel):
    was: float
    now: float
    unit: str
    per: Literal["match", "decision"]

    def __str__(self) -> str:
        if self.now == self.was:
            return "the same payoff"
        return (
            f"{amount_of(abs(self.now - self.was), self.unit)} {'more' if self.now > self.was else 'less'} a {self.per}"
        )


class Comparison(BaseModel):
    level: Scope
    subject: str
    cell: str | None = None
    payoff: PayoffChange | None = None
    measure: str = "score"
    was: float
    now: float
    difference: float
    interval: tuple[float, float]
    parts: dict[str, float]
    detectable: float
    """The drop that this comparison catches 9 times in 10."""
    verdict: Literal["regressed", "steady", "improved", "unfinished"]
    """The verdict "unfinished" takes the place of the two good ones while some of its tests have no score."""

    def moved(self) -> str:
        parts = sorted((change, part) for part, change in self.parts.items() if abs(change) >= 0.0005)
        return ", ".join(f"{part} {change:+.3f}" for change, part in parts)

    def __str__(self) -> str:
        verdict = {"steady": "stayed steady", "unfinished": "is unfinished"}.get(self.verdict, self.verdict)
        text = (
            f"{self.subject} {verdict}: {self.measure} was {self.was:.3f}, is {self.now:.3f}, difference "
            f"{self.difference:+z.3f} [{self.interval[0]:+.3f}, {self.interval[1]:+.3f}]"
        )
        if abs(self.now - self.was - self.difference) > 0.0005:
            text += " with each match's change clipped"
        if self.parts:
            text += f"; {self.moved() or 'no part moved'}"
        if self.payoff and self.payoff.now != self.payoff.was:
            text += f"; {self.payoff}"
        return text


class UsageChange(BaseModel):
    """This is measured over the tests that the run and the baseline both have."""

    measure: Literal["dollars per decision", "tokens per decision", "requests per decision", "seconds per call"]
    was: float
    now: float
    is_clear: bool

    def __str__(self) -> str:
        return self.described(decimals=1)

    def described(self, decimals: int) -> str:
        was, now = three_digits(self.was), three_digits(self.now)
        percent = f" ({self.now / self.was - 1:+,.{decimals}%})".replace(".0%", "%") if self.was else ""
        return f"{self.measure} {'rose' if self.now > self.was else 'fell'} from {was} to {now}{percent}"


class CostRise(BaseModel):
    """A cell that has become dearer, in a run that has."""

    cell: str
    change: UsageChange
    grew: dict[Literal["input", "output"], tuple[float, float]] | None
    """The tokens per decision, before and now, of each side that grew. This is None if they were not reported."""

    def __str__(self) -> str:
        sides = [
            f"{side} grew from {three_digits(was)} to {three_digits(now)} tokens"
            for side, (was, now) in (self.grew or {}).items()
        ]
        why = "" if self.grew is None else f"; {', and '.join(sides) or 'neither input nor output grew'}"
        return f"in {self.cell}, {self.change}{why}"


class GateResult(BaseModel):
    model: str
    baseline: str
    notes: list[str]
    comparisons: list[Comparison]
    is_strict: bool = False
    changed_files: list[str] = []
    confirmed: int = 0
    """This many tests looked low, were played twice more, and still did."""
    cleared: int = 0
    unconfirmed: int = 0
    """This many tests looked low in a replay that had no more repeats of them."""
    changes: list[str] = []
    """These settings differ from when the baseline was recorded."""
    usage: list[UsageChange] = []
    cost_rises: list[CostRise] = []
    cost_failure: str | None = None
    """This says why `--econ-max-cost-rise` fails it."""
    unchecked: str | None = None
    """This says what was to be checked and could not be. That fails the gate, but is no regression."""
    changed_cases: dict[str, dict[str, int]] = {}
    """This counts the cases of each changed table that were added, edited and removed."""
    not_compared: int = 0
    """This many of the run's tests have no score in the baseline, or were skipped."""

    def model_post_init(self, context: object) -> None:
        if self.is_strict and not self.comparisons:
            self.unchecked = f"nothing was compared with {self.baseline}"

    @property
    def has_regressed(self) -> bool:
        return bool(self.regressions or self.cost_failure)

    @property
    def suites(self) -> list[tuple[Comparison, list[Comparison]]]:
        """Each kind of gate has a suite, and its cells follow it."""
        suites: list[tuple[Comparison, list[Comparison]]] = []
        for comparison in self.comparisons:
            if comparison.level == "suite":
                suites.append((comparison, []))
            elif comparison.level == "cell":
                suites[-1][1].append(comparison)
        return suites

    @property
    def dearer_cells(self) -> str | None:
        """Says where the cost rose most, and whether input or output grew there."""
        if not self.cost_rises:
            return None
        steepest, *others = self.cost_rises
        return str(steepest) + (f"; it also rose in {first_few([one.cell for one in others])}" if others else "")

    @property
    def edits(self) -> list[str]:
        return [*self.changes, *self.changed_files]

    @property
    def regressions(self) -> list[Comparison]:
        return [comparison for comparison in self.comparisons if comparison.verdict == "regressed"]
