"""What the gate found, as a run's folder and its report keep it."""

from typing import Literal

from pydantic import BaseModel

Level = Literal["episode", "cell", "suite"]


class Comparison(BaseModel):
    level: Level
    subject: str
    was: float
    now: float
    difference: float
    interval: tuple[float, float]
    parts: dict[str, float]
    detectable: float
    """The drop that this comparison catches 9 times in 10."""
    verdict: Literal["regressed", "steady", "improved"]

    def moved(self) -> str:
        parts = sorted((change, part) for part, change in self.parts.items() if abs(change) >= 0.0005)
        return ", ".join(f"{part} {change:+.3f}" for change, part in parts)

    def __str__(self) -> str:
        return (
            f"{self.subject} {self.verdict}: was {self.was:.3f}, is {self.now:.3f}, difference "
            f"{self.difference:+z.3f} [{self.interval[0]:+.3f}, {self.interval[1]:+.3f}]"
        ) + (f"; {self.moved() or 'no part moved'}" if self.parts else "")


class GateResult(BaseModel):
    model: str
    baseline: str
    notes: list[str]
    comparisons: list[Comparison]
    is_strict: bool = False
    changed_files: list[str] = []
    confirmed: int = 0
    """Tests that looked low, were played twice more, and still did."""
    cleared: int = 0
    unconfirmed: int = 0
    """Tests that looked low in a replay that had no more repeats of them."""

    @property
    def regressions(self) -> list[Comparison]:
        return [comparison for comparison in self.comparisons if comparison.verdict == "regressed"]
