"""A problem as a question, and its prompt."""

import contextlib
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any, ClassVar

from llm_economist.core.answers import Answer, written
from llm_economist.core.cell import Cell
from llm_economist.core.prompter import Prompter
from llm_economist.core.questions import Question, Script
from llm_economist.core.results import Breach, Decisions
from llm_economist.core.scenario import Scenario
from llm_economist.errors import EconError
from llm_economist.problems.faults import blaming
from llm_economist.problems.problem import Problem
from llm_economist.problems.results import OTHER, RIGHT, PlayedProblems, Situation
from llm_economist.problems.time_limit import time_limit
from llm_economist.secrets import hide


@dataclass(frozen=True)
class ProblemQuestion(Question):
    """A question that stands alone: its text is all that the seat is told."""

    problem: Problem

    gives_up_when_cut_off: ClassVar[bool] = True

    def conversation(self, seat: int) -> Hashable:
        return self.step

    def place(self, seat: int) -> str:
        return f"situation {self.step}" if self.problem.id is None else f"case {self.problem.id}"

    def breaches(self, answer: Answer) -> list[Breach]:
        value, unhidden = answer.value, (rule for rule in answer.broken_rules if rule in self.problem.never)
        rules = dict.fromkeys([*unhidden, *self.problem.rules_broken_by(value)])
        return [
            Breach(rule=rule, place=self.place(0), prompt=self.problem.text, answer=written(value)) for rule in rules
        ]

    def marks(self, value: Any) -> tuple[float, str | None, float | None]:
        """Returns an answer's score, its mistake if it is wrong, and its payoff."""
        score = self.problem.score_of(value)
        mistake = next(iter(self.problem.mistakes_in(value)), OTHER) if score < RIGHT else None
        return score, mistake, self.problem.payoff_of(value)

    def without_secrets(self, answer: Answer) -> Answer:
        return self._with_text_changed(answer, hide)

    def _with_text_changed(self, answer: Answer, change: Callable[[str], str]) -> Answer:
        """The whole answer is judged first, so that hiding changes neither its marks nor the rules that it broke."""
        kept = answer._replace(value=self.answer.with_text(answer.value, change))
        if kept != answer:
            # Code that fails here is reported when the answer is scored.
            with contextlib.suppress(EconError), blaming(lambda: self.place(0)), time_limit("situation"):
                kept = kept._replace(broken_rules=tuple(breach.rule for breach in self.breaches(answer)))
                kept = kept._replace(marks=self.marks(answer.value))
        return kept


class ProblemPrompter(Prompter):
    thought: ClassVar[str] = "your working"  # told to be brief, models answer without the sums

    def prompt(self, question: ProblemQuestion, seat: int) -> str:
        return f"{question.problem.text}{question.answer.instruction}\n{self.reply_format(question.answer)}"


class ProblemScenario(Scenario):
    """What the scenarios of a drill, a table and a game have in common."""

    def __init__(self, cell: Cell, seed: int, mistakes: Mapping[str, str], unit: str) -> None:
        super().__init__(cell, seed)
        self._mistakes = mistakes
        self._unit = unit

    def result(self, situations: list[Situation], decisions: Decisions, breaches: list[Breach]) -> PlayedProblems:
        named = {situation.mistake for situation in situations}
        return PlayedProblems(
            score=fmean(situation.score for situation in situations),
            measure=self.cell.measure,
            mistakes={name: description for name, description in self._mistakes.items() if name in named},
            decisions=decisions,
            breaches=breaches,
            situations=situations,
            unit=self._unit,
        )

    def prompter(self, wording: int) -> Prompter:
        return ProblemPrompter(self.cell.prompt_algo)

    def oracle(self, mistake: str | None = None) -> Script:
        return lambda question: [question.problem.answer_with(mistake)]

    def learner(self) -> Script:
        return lambda question: [
            question.problem.best if question.problem.learner is None else question.problem.learner
        ]
