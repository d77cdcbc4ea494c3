"""A drill or a table of cases as a scenario: all its problems are asked at once, and each is scored alone."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import fmean
from typing import Any

from llm_economist.core.answers import Answer
from llm_economist.core.cell import Cell
from llm_economist.core.questions import PLANNER, Asking, Question, Script
from llm_economist.core.results import Decisions, Played
from llm_economist.core.scenario import Constant
from llm_economist.problems.constants import constant_policies
from llm_economist.problems.digests import as_read, identity_of, trial_answers
from llm_economist.problems.faults import blaming
from llm_economist.problems.kinds import Drill
from llm_economist.problems.problem import Problem
from llm_economist.problems.questions import ProblemQuestion, ProblemScenario
from llm_economist.problems.results import UNANSWERED, Situation
from llm_economist.problems.source import Source
from llm_economist.problems.time_limit import time_limit


class DrillScenario(ProblemScenario):
    def __init__(
        self, cell: Cell, seed: int, facts: Drill | Source, problems: Sequence[Problem], digests: Sequence[str]
    ) -> None:
        super().__init__(cell, seed, facts.mistakes, facts.unit)
        self.problems = problems
        self._seat = facts.seat
        self._digests = digests

    @property
    def digests(self) -> Sequence[str]:
        return self._digests

    def questions(self) -> list[ProblemQuestion]:
        is_planner = self._seat == "planner"
        return [
            ProblemQuestion(p.answer, number, [PLANNER if is_planner else number], p, data=json.dumps(p.data))
            for number, p in enumerate(self.problems)
        ]

    def play(self, on_step: Callable[[Any], None] = lambda step: None) -> Asking[Played]:
        questions = self.questions()
        answers = yield questions
        decisions, situations, breaches = Decisions(), [], []
        for question, digest, (answer,) in zip(questions, self._digests, answers, strict=True):
            decisions.count(question.kind, [answer])
            with blaming(partial(self._place_of, question)), time_limit("situation"):
                situations.append(_marked(question, digest, answer))
                breaches += question.breaches(answer) if answer.usable else []
        return self.result(situations, decisions, breaches)

    def rehearsal(self, script: Script) -> Iterator[Question]:
        return iter(self.questions())

    def chance(self) -> float:
        return fmean(problem.chance or 0 for problem in self.problems)

    def best_constant(self) -> Constant | None:
        with blaming(lambda: f"{self.cell.name}, seed {self.seed}"):
            found = [
                Constant(answer, fmean(_score_if_valid(problem, policy(problem)) for problem in self.problems))
                for answer, policy in constant_policies(self.problems).items()
            ]
        return max(found, key=lambda constant: constant.score, default=None)

    def _place_of(self, question: ProblemQuestion) -> str:
        return f"the drill {self.cell.name}, seed {self.seed}, {question.place(0)}"


def _score_if_valid(problem: Problem, answer: Any) -> float:
    with time_limit("situation"):
        return problem.score_of(as_read(problem, answer)) if problem.accepts(answer) else 0


def _marked(question: ProblemQuestion, digest: str, answer: Answer) -> Situation:
    problem = question.problem
    if answer.usable:
        score, mistake, payoff = answer.marks or question.marks(answer.value)
    else:
        score, mistake, payoff = 0.0, UNANSWERED, _worst_payoff(problem)
    return Situation(
        id=problem.id,
        prompt=problem.text,
        answer=answer.value,
        given=answer.given,
        best=problem.best,
        score=score,
        mistake=mistake,
        kind=problem.answer.kind,
        level=problem.level,
        digest=digest,
        identity=identity_of(problem),
        chance=problem.chance,
        unusable_replies=list(answer.problems),
        payoff=payoff,
        reference_payoff=problem.payoff_of(problem.best),
    )


def _worst_payoff(problem: Problem) -> float | None:
    """What no answer earns, so that silence never pays."""
    if problem.payoff is None:
        return None
    return min(problem.payoff_of(answer) or 0 for answer in (*problem.mistakes.values(), *trial_answers(problem)))
