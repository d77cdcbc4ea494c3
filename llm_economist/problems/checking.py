"""Draws a user's drill or table and tries every problem out, so that a fault is found before any call is paid for."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

from llm_economist.core.answers import AnswerType
from llm_economist.core.fields import Fields
from llm_economist.core.unusable import Unusable
from llm_economist.core.yardstick import MIN_SPAN
from llm_economist.errors import SetupError
from llm_economist.problems.constants import ways_to_give_the_best
from llm_economist.problems.digests import digest_of, digest_with_scoring, trial_answers
from llm_economist.problems.drawing import each_problem, place_of
from llm_economist.problems.faults import NOT_REPEATABLE, CodeFault, blaming
from llm_economist.problems.kinds import Cases, Code, Drill
from llm_economist.problems.problem import ROUNDING, Problem
from llm_economist.problems.questions import ProblemPrompter, ProblemQuestion
from llm_economist.problems.stored import Stored, StoredProblem
from llm_economist.problems.time_limit import time_limit
from llm_economist.replies.reader import read_reply

MAX_CHARS_IN_A_RUN = 50_000_000  # of texts and data
FEWEST_TO_JUDGE = 12  # fewer situations may share a best answer by luck


def checked_problems(code: Drill | Cases, seeds: Sequence[int]) -> Iterator[tuple[int, list[Problem], list[Stored]]]:
    """Yields each seed with its problems and their plain copies."""
    characters, bests = 0, list[set[str]]()
    for seed in seeds:
        problems, stored = [], list[Stored]()
        for number, problem in enumerate(_each_in_time(code, seed)):
            with blaming(partial(place_of, code, seed, number)), time_limit("situation"):
                stored.append(_tried_out(problem))
            problems.append(problem)
            characters += len(problem.text) + len(json.dumps(problem.data))
            require_room(code, characters)
        if fmean(problem.chance or 0 for problem in problems) > 1 - MIN_SPAN:
            raise SetupError(f"{code.name}, seed {seed}: random answers score 1, so no agent could fail it")
        if isinstance(code, Drill) and seed == seeds[0]:
            _require_same_again(code, seed, problems)
        bests += map(ways_to_give_the_best, problems)
        yield seed, problems, stored
    if isinstance(code, Drill) and len(bests) >= FEWEST_TO_JUDGE:
        for best in sorted(set.intersection(*bests)):
            _refuse_if_redrawn_to_one_answer(code, seeds, best)


def require_room(code: Code, characters: int) -> None:
    if characters > MAX_CHARS_IN_A_RUN:
        raise SetupError(
            f"{code.name}: its texts and data come to over {MAX_CHARS_IN_A_RUN:,} characters, which is the limit for "
            "one cell in one run; use fewer seeds or situations"
        )


def require_answerable(problem: Problem) -> Any:
    """The best answer, as it is read from a reply in the format that the prompt shows."""
    prompt = ProblemPrompter("cot").prompt(ProblemQuestion(problem.answer, 0, [0], problem), 0)
    reply = reply_giving(problem.best, problem.answer, prompt)
    try:
        return read_reply(problem.answer, reply).value
    except Unusable as unusable:
        raise CodeFault(f"the best answer cannot be read from the reply {reply} ({unusable.reason})") from None


def require_best_keeps_the_rules(problem: Problem, best: Any) -> None:
    if broken := problem.rules_broken_by(best):
        raise CodeFault(f'the best answer, {problem.best!r:.200}, breaks the rule "{broken[0]}"')


def reply_giving(value: Any, answer: AnswerType[Any], prompt: str) -> str:
    """What a model would write that fills in the format with which the prompt ends."""
    values = answer.completed(value) if isinstance(answer, Fields) else {answer.key: value}
    written = {key: ("YES" if one else "NO") if isinstance(one, bool) else one for key, one in values.items()}
    before, _, after = prompt[prompt.rindex("{") :].rpartition(answer.members)
    return before.replace("<", "").replace(">", "") + json.dumps(written, ensure_ascii=False)[1:-1] + after


def _each_in_time(code: Drill | Cases, seed: int) -> Iterator[Problem]:
    problems = each_problem(code, seed)
    while True:
        with time_limit("situation"):
            problem = next(problems, None)
        if problem is None:
            return
        yield problem


def _tried_out(problem: Problem) -> StoredProblem:
    stored = StoredProblem.of(problem, digest="")
    best = require_answerable(problem)
    if (score := problem.score_of(best)) < 1 - ROUNDING:
        given = f"score was given it as a {type(best).__name__}"
        raise CodeFault(f"the best answer, {problem.best!r:.200}, must score 1, but scores {score:.6g} ({given})")
    require_best_keeps_the_rules(problem, best)
    problem.payoff_of(best)
    for wrong in problem.mistakes.values():
        problem.score_of(wrong)
    if problem.recognise:
        for answer in (*problem.mistakes.values(), *trial_answers(problem)):
            problem.mistakes_in(answer)
    stored.digest = digest_with_scoring(problem)
    return stored


def _require_same_again(drill: Drill, seed: int, problems: Sequence[Problem]) -> None:
    for number, (first, again) in enumerate(zip(problems, _each_in_time(drill, seed), strict=True)):
        if digest_of(again) != digest_of(first):
            raise SetupError(f"{place_of(drill, seed, number)}: {NOT_REPEATABLE}")


def _refuse_if_redrawn_to_one_answer(drill: Drill, seeds: Sequence[int], best: str) -> None:
    as_first_drawn = (problem for seed in seeds for problem in _each_in_time(replace(drill, redraw=False), seed))
    if drill.redraw and any(best not in ways_to_give_the_best(problem) for problem in as_first_drawn):
        raise SetupError(
            f"the drill {drill.name}: the best answer is always {best}, so an agent that always gives it would pass. "
            "Each problem with another one was drawn again, since a named mistake got it right; give the drill "
            "redraw=False"
        )
