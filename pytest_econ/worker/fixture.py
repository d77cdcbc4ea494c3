"""What the `episode` fixture gives a test."""

from collections.abc import Callable
from statistics import fmean

from llm_economist.results import Scores
from llm_economist.text import printable
from pytest_econ.analysis.gate import Comparison
from pytest_econ.records import Record, most_passed


class Episode:
    """One model in one cell with one seed, already played. With repeats, each number is their mean."""

    def __init__(
        self, repeats: list[Record], comparison: Comparison | None, advice: str, on_assert: Callable[[], None]
    ) -> None:
        first = repeats[0]
        self.model = first.model
        self.cell = first.rules
        self.seed = first.seed
        self.repeats = tuple(record.model_copy(deep=True) for record in repeats)
        """The record of each repeat, with the keys of an episode in the JSON report."""
        self.scores = Scores.mean([record.scores for record in repeats if record.scores])
        self.score = fmean(record.measures()["score"] for record in repeats)
        self.chance = first.chance
        self.oracle = first.oracle
        self.lift = None if first.lift is None else fmean(record.lift or 0 for record in repeats)
        self._shortfalls = _shortfalls(repeats, comparison)
        self._advice = advice
        self._on_assert = on_assert

    def assert_passes(self) -> None:
        """Fail unless most repeats meet the thresholds, and their mean holds up against any baseline."""
        __tracebackhide__ = True
        self._on_assert()
        if self._shortfalls:
            raise AssertionError(printable("\n".join([*self._shortfalls, self._advice]), keep="\n"))

    def __repr__(self) -> str:
        return f"<Episode {printable(self.model)} {self.cell.name} seed {self.seed}: score {self.score:.3f}>"


def _shortfalls(repeats: list[Record], comparison: Comparison | None) -> list[str]:
    lines = [str(comparison)] if comparison and comparison.verdict == "regressed" else []
    if not most_passed(repeats):
        failed = [record for record in repeats if record.outcome == "failed"]
        lines += [f"{f'repeat {record.repeat}: ' if len(repeats) > 1 else ''}{record.reason}" for record in failed]
    return lines
