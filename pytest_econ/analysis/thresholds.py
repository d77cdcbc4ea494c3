"""Holds one episode to its thresholds, and says what fell short of what."""

from llm_economist.results import MAX_UNANSWERED_PERCENT, Decisions, Played
from llm_economist.yardstick import Yardstick
from pytest_econ.records import Record
from pytest_econ.settings import DEFAULT_LIFT

SLACK = 1e-9


def judged(record: Record, played: Played, yardstick: Yardstick) -> Record:
    """`record`, which holds the thresholds, with the episode's scores and outcome."""
    score, lift = played.score, yardstick.lift(played.score)
    measure = "efficiency" if record.rules.is_hard else "composite"
    shortfalls = _unanswered(played.decisions)
    claimed_bar = DEFAULT_LIFT if record.threshold is None else record.threshold
    false_green = bool(played.claimed_success and (shortfalls or _is_below(lift, claimed_bar)))
    if lift is not None and record.threshold is not None and _is_below(lift, record.threshold):
        shortfalls.append(
            f"lift {lift:.3f} is {record.threshold - lift:.3g} short of {record.threshold:g} "
            f"({measure} {score:.3f}, between chance {yardstick.chance:.3f} and oracle {yardstick.oracle.score:.3f})"
        )
    if record.min_score is not None and _is_below(score, record.min_score):
        shortfalls.append(f"{measure} {score:.3f} is {record.min_score - score:.3g} short of {record.min_score:g}")
    return record.model_copy(
        update={
            **dict(played),
            "outcome": "failed" if shortfalls else "passed",
            "reason": "; ".join(shortfalls) or None,
            "met_thresholds": not shortfalls,
            **yardstick.placing(score),
            "false_green": false_green,
            "oracle_series": yardstick.oracle.series,
        }
    )


def _is_below(value: float | None, threshold: float) -> bool:
    return value is not None and value < threshold - SLACK


def _unanswered(decisions: Decisions) -> list[str]:
    reasons = ", ".join(f"{count} {reason}" for reason, count in sorted(decisions.unusable_replies.items()))
    return [
        f"{counts.unanswered} of {counts.total} {kind} decisions went unanswered, over the "
        f"{MAX_UNANSWERED_PERCENT}% allowed (unusable replies: {reasons})"
        for kind, counts in decisions.too_often_unanswered().items()
    ]
