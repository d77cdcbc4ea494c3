"""The digests by which a problem is known: as a question, and with its scoring."""

import json
from typing import Any

from llm_economist.core.answers import AnswerType, Number, Numbers
from llm_economist.core.fields import Fields
from llm_economist.core.numbers import stream
from llm_economist.problems.drawing import MOST_FOR_A_MISTAKE
from llm_economist.problems.problem import Problem
from llm_economist.text import digest

TRIAL_ANSWERS = 50
_NEAR_MISSES = [sign * share for share in (0.003, 0.007, 0.015, 0.03, 0.07, 0.15, 0.3) for sign in (-1, 1)]


def rounded_digest(*values: Any) -> str:
    """Floats are rounded first, since their last digits differ between platforms."""
    return digest(json.dumps(json.loads(json.dumps(values), parse_float=_rounded), sort_keys=True))


def identity_of(problem: Problem) -> str:
    """Two problems that an agent cannot tell apart, and that have one best answer, are the same problem."""
    return rounded_digest(*question_of(problem), problem.best)


def question_of(problem: Problem) -> list[Any]:
    return [problem.text, problem.answer.key, problem.answer.rule, problem.data]


def digest_of(problem: Problem) -> str:
    rounded = json.loads(json.dumps([*question_of(problem), problem.best]), parse_float=_rounded)
    return digest(json.dumps([*rounded, round(problem.chance or 0.0, 6)], sort_keys=True))


def digest_with_scoring(problem: Problem) -> str:
    """It starts with `digest_of`, which is all that older baselines have."""
    judged = [
        [round(problem.score_of(answer), 5), problem.payoff_of(answer), problem.rules_broken_by(answer)]
        for answer in trial_answers(problem)
    ]
    # No trial answer need be a mistake's. Only those that score well count, so that naming a new mistake is no edit.
    scores = (problem.score_of(as_read(problem, wrong)) for wrong in problem.mistakes.values())
    rewarded = sorted(round(score, 5) for score in scores if score > MOST_FOR_A_MISTAKE) if problem.score else []
    return digest_of(problem) + rounded_digest(judged, sorted(problem.never), problem.id, *rewarded)


def trial_answers(problem: Problem) -> list[Any]:
    """Valid answers that show how a problem is scored: the ends of its range, near misses, and some at random."""
    answer = problem.answer
    near = [as_read(problem, miss) for miss in _near_misses(problem.best, answer) if problem.accepts(miss)]
    return [
        *answer.edge_cases(as_read(problem, problem.best)),
        *near,
        *answer.sample(stream(0, "trial answers"), TRIAL_ANSWERS),
    ]


def as_read(problem: Problem, value: Any) -> Any:
    """A valid answer with the types that it has when a reply gives it."""
    return problem.answer.read(json.loads(json.dumps(value))).value


def _near_misses(best: Any, answer: AnswerType[Any]) -> list[Any]:
    if isinstance(answer, Fields):
        return [best | {part.key: miss} for part in answer.parts for miss in _near_misses(best[part.key], part)]
    if isinstance(answer, Numbers):
        shifts = [-answer.step, answer.step] if answer.step else [share * best[0] for share in _NEAR_MISSES]
        return [(best[0] + shift, *best[1:]) for shift in shifts]
    return [best * (1 + share) for share in _NEAR_MISSES] if isinstance(answer, Number) else []


def _rounded(text: str) -> float:
    number = float(f"{float(text):.9g}")
    return int(number) if number.is_integer() else number
