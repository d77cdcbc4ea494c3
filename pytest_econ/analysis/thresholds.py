"""Holds one episode to its thresholds, and says what fell short of what."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from llm_economist.core.results import MAX_UNANSWERED_PERCENT
from llm_economist.core.yardstick import MIN_SPAN
from llm_economist.text import counted
from pytest_econ.store.problems import ProblemRecord, situations_in
from pytest_econ.store.records import Record

DEFAULT_LIFT = 0.5
SLACK = 1e-9
PERFECT = 1 - 1e-6
FEWEST_FOR_A_CONSTANT = 8

MinLift = float | Literal["none"] | None


class Thresholds(NamedTuple):
    lift: float | None
    score: float | None
    is_default: bool
    """Whether the user chose no lift."""

    @classmethod
    def of(cls, min_lift: MinLift, min_score: float | None, has_baseline: bool) -> "Thresholds":
        """A baseline takes the place of the default lift, but never of the user's."""
        if min_lift is None:
            return cls(None if has_baseline else DEFAULT_LIFT, min_score, is_default=True)
        return cls(None if min_lift == "none" else min_lift, min_score, is_default=False)

    @classmethod
    def in_record(cls, record: Record) -> "Thresholds":
        return cls(record.threshold, record.min_score, record.has_default_threshold)


def with_outcome(record: Record, thresholds: Thresholds) -> Record:
    """Returns the scored record with the outcome that these thresholds give it."""
    threshold, min_score, is_default = thresholds
    unanswered = _unanswered(record)
    shortfalls = [*map(str, record.breaches[:1]), *filter(None, [unanswered])]
    if threshold is not None and _is_below(record.lift, threshold):
        shortfalls.append(_short_of_lift(record, threshold))
    elif threshold is not None and record.lift is None and _is_below(record.score, (record.oracle or 0) - MIN_SPAN):
        shortfalls.append("its lift cannot be measured, since random play does as well as the oracle, and it did worse")
    elif is_default and threshold:
        shortfalls += _no_better_than_a_constant(record)
    elif is_default or threshold is not None:
        shortfalls += _short_in_new_cases(record, DEFAULT_LIFT if threshold is None else threshold)
    if min_score is not None and record.score is not None and _is_below(record.score, min_score):
        shortfalls.append(
            f"{record.measure} {record.score:.3f} is {min_score - record.score:.3g} short of {min_score:g}"
        )
    is_unearned = unanswered or _is_below(record.lift, DEFAULT_LIFT if threshold is None else threshold)
    return record.model_copy(
        update={
            "threshold": threshold,
            "min_score": min_score,
            "has_default_threshold": is_default,
            "outcome": "failed" if shortfalls else "passed",
            "reason": "; ".join(shortfalls) or None,
            "met_thresholds": not shortfalls,
            "false_green": bool(record.claimed_success and is_unearned),
        }
    )


def _no_better_than_a_constant(record: Record) -> Iterator[str]:
    constant, lift = record.constant, record.lift or 0
    if constant and lift <= constant.lift + SLACK and lift < PERFECT:
        yield (
            f"lift {lift:.2f} is no better than always answering {constant.answer}, which has {constant.lift:.2f} "
            "here; a test must beat that, or be perfect"
        )
    elif lift < PERFECT and _gave_one_answer(record):
        yield f"lift {lift:.2f} came from one answer to everything; such a test must be perfect"


def _gave_one_answer(record: Record) -> bool:
    """Only some constants are tried beforehand. A field of text, which the best answer leaves empty, is left out."""
    situations = situations_in([record])
    asked = [move for situation in situations for move in situation.moves or ()] or situations
    answers = {
        repr([one.answer[key] for key, best in one.best.items() if best != ""])
        if isinstance(one.answer, dict) and isinstance(one.best, dict)
        else repr(one.answer)
        for one in asked
    }
    types = {float if type(one.best) is int else type(one.best) for one in asked}  # each needs an answer of its own
    return len(asked) >= FEWEST_FOR_A_CONSTANT and len(answers) <= len(types)


def _short_in_new_cases(record: Record, needed: float) -> Iterator[str]:
    """The baseline has no score for a case that was added or edited, so those must reach the lift by themselves."""
    recorded = record.baseline.situations if record.baseline else []
    if not (new := [one for one, was in zip(situations_in([record]), recorded, strict=False) if was is None]):
        return
    score, chance = fmean(one.score for one in new), fmean(one.chance or 0 for one in new)
    if score < chance + needed * (1 - chance) - SLACK:
        lift = (score - chance) / (1 - chance)
        cases = counted(len(new), "case")
        yield f"lift {lift:z.2f} in the {cases} added or edited since the baseline, needs {needed:g}"


def why_never_a_pass(repeats: Sequence[Record]) -> str | None:
    """Returns what fails a test of these repeats, whatever it asserts."""
    if breach := next((breach for record in repeats for breach in record.breaches), None):
        return f"{breach}\n{breach.prompt}"
    reasons = [reason for record in repeats if (reason := _unanswered(record))]
    return reasons[0] if 2 * len(reasons) > len(repeats) else None


def _unanswered(record: Record) -> str | None:
    if not (kinds := record.decisions.too_often_unanswered()):
        return None
    how_many = " and ".join(f"{counts.invalid} of {counts.total} {kind}" for kind, counts in kinds.items())
    ways = []
    if any(counts.unanswered for counts in kinds.values()):
        ways.append("went unanswered")
    if any(counts.out_of_range for counts in kinds.values()):
        ways.append("had an answer beyond its range")
    text = f"{how_many} decisions {' or '.join(ways)}, over the {MAX_UNANSWERED_PERCENT}% allowed"
    reasons = ", ".join(f"{count} {reason}" for reason, count in sorted(record.decisions.unusable_replies.items()))
    return f"{text} (unusable replies: {reasons})" if reasons else text


def _is_below(value: float | None, threshold: float) -> bool:
    return value is not None and value < threshold - SLACK


def _short_of_lift(record: Record, threshold: float) -> str:
    lift = record.lift or 0
    if isinstance(record, ProblemRecord):  # its situations say the rest
        digits = next((n for n in range(2, 9) if round(lift, n) < round(threshold, n)), 9)
        return f"lift {lift:z.{digits}f}, needs {threshold:.{digits}f}"
    return (
        f"lift {lift:.3f} is {threshold - lift:.3g} short of {threshold:g} "
        f"({record.measure} {record.score:.3f}; chance is {record.chance:.3f}, and the oracle {record.oracle:.3f})"
    )
