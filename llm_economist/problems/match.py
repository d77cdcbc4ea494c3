"""One match of a user's game, move by move."""

import json
import math
import re
from collections.abc import Generator, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from llm_economist.core.answers import Answer, AnswerType, Number, Random
from llm_economist.core.fields import Fields
from llm_economist.core.questions import PLANNER
from llm_economist.core.results import Breach
from llm_economist.errors import EconError
from llm_economist.problems.constants import Policy
from llm_economist.problems.faults import CodeFault, blaming, require_described
from llm_economist.problems.kinds import Game
from llm_economist.problems.problem import Problem, finite_payoff
from llm_economist.problems.questions import ProblemQuestion
from llm_economist.problems.time_limit import time_limit
from llm_economist.secrets import hide_sure_secrets
from llm_economist.text import digest

MAX_MOVES, MAX_SEATS = 1_000, 50
MAX_CHARS_IN_A_MATCH = 5_000_000
ONLY_SEAT = "player"
_SEAT_NAME = re.compile(r"[\w.-]{1,40}")


def place_of_move(match: int, step: int, seat: str) -> str:
    return f"match {match}, move {step}" + ("" if seat == ONLY_SEAT else f", seat {seat}")


@dataclass(frozen=True)
class MoveQuestion(ProblemQuestion):
    def conversation(self, seat: int) -> Hashable:
        return self.match, self.seat_name

    def topic(self, seat: int) -> Hashable:
        return self.match, self.step, self.seat_name

    def place(self, seat: int) -> str:
        return place_of_move(self.match, self.step, self.seat_name)

    def breaches(self, answer: Answer) -> list[Breach]:
        return super().breaches(answer._replace(value=with_whole_numbers(answer.value)))

    def without_secrets(self, answer: Answer) -> Answer:
        """The rest of the match may turn on the text, so what only has the label of a secret stays."""
        return self._with_text_changed(answer, hide_sure_secrets)


class Match:
    """`asked` holds what it waits for. Once that is empty, `payoff` is the result, or None if a move was not made."""

    def __init__(self, game: Game, random: Random, number: int, where: str, error_type: type[EconError]) -> None:
        """A fault of the game is raised as `error_type`, with `where` and the move."""
        self.asked: list[MoveQuestion] = []
        self.made: list[tuple[MoveQuestion, Answer]] = []
        self.breaches: list[Breach] = []
        self.payoff: float | None = None
        self._game = game
        self._number = number
        self._step = 0
        self._characters = 0
        self._lineage = ""
        self._has_named_seats = False
        self.blaming = partial(blaming, lambda: f"{where}, match {number}, move {self._step}", error_type)
        with self.blaming(), time_limit("move"):
            self._moves = game.play(random, number)
            if not isinstance(self._moves, Generator):
                raise CodeFault("its play must be a generator, which yields a Problem and returns the payoff")
            self._send(None)

    def go_on(self, answers: Sequence[Answer]) -> None:
        """There is an answer for each question in `asked`. One that is not usable ends the match."""
        with self.blaming(), time_limit("move"):
            self._take(answers)

    def play_out(self, policy: Policy) -> Self:
        with self.blaming(), time_limit("match"):
            while self.asked:
                self._take([Answer(policy(question.problem)) for question in self.asked])
        return self

    def _take(self, answers: Sequence[Answer]) -> None:
        pairs, self.asked = list(zip(self.asked, answers, strict=True)), []
        self.made += pairs
        self.breaches += [one for asked, answer in pairs if answer.usable for one in asked.breaches(answer)]
        if not all(answer.usable for answer in answers):
            self._moves.close()
            return
        values = {asked.seat_name: with_whole_numbers(answer.value) for asked, answer in pairs}
        self._lineage = digest(json.dumps([self._lineage, values]))
        self._send(values if self._has_named_seats else values[ONLY_SEAT])

    def _send(self, answer: Any) -> None:
        try:
            yielded = self._moves.send(answer)
        except StopIteration as end:
            if end.value is None:
                raise CodeFault("it ended without returning a payoff") from None
            try:
                self.payoff = finite_payoff(end.value)
            except ValueError as error:
                raise CodeFault(f"it returned no payoff: {error}") from None
            return
        self._step += bool(self.made)
        self._has_named_seats = isinstance(yielded, Mapping)
        problems = dict(yielded) if self._has_named_seats else {ONLY_SEAT: yielded}
        self._check(problems)
        texts = {name: (problem.text, json.dumps(problem.data)) for name, problem in problems.items()}
        self._lineage = digest(json.dumps([self._lineage, texts]))
        self._characters += sum(len(text) + len(data) for text, data in texts.values())
        ask = partial(MoveQuestion, match=self._number, lineage=self._lineage)
        seats = [PLANNER if self._game.seat == "planner" else 0]
        self.asked = [
            ask(problem.answer, self._step, seats, problem, data=texts[name][1], seat_name=name)
            for name, problem in problems.items()
        ]

    def _check(self, problems: Mapping[Any, Any]) -> None:
        if self._step >= MAX_MOVES:
            raise CodeFault(f"it has not ended after {MAX_MOVES:,} moves, which is the limit for a match")
        if self._characters > MAX_CHARS_IN_A_MATCH:
            raise CodeFault(f"its texts and data are over {MAX_CHARS_IN_A_MATCH:,} characters, the limit for a match")
        if not 1 <= len(problems) <= MAX_SEATS:
            raise CodeFault(f"it must ask from 1 to {MAX_SEATS} seats at once, not {len(problems):,}")
        for name, problem in problems.items():
            if not isinstance(name, str) or not _SEAT_NAME.fullmatch(name):
                raise CodeFault(f"a seat's name must be 1 to 40 letters, digits, dots or hyphens, not {name!r:.80}")
            if not isinstance(problem, Problem):
                raise CodeFault(f"it must yield a Problem, or a dict of them by seat, not {problem!r:.80}")
            if given := [field for field in ("score", "chance", "payoff") if getattr(problem, field) is not None]:
                raise CodeFault(f"a game's Problem takes no {given[0]}, since a match is scored by what it returns")
            require_described(problem, self._game.mistakes)


def with_whole_numbers(value: Any) -> Any:
    """A game is sent the same types from a model as from a script, and a whole number as an `int`."""
    if isinstance(value, dict):
        return {key: with_whole_numbers(inner) for key, inner in value.items()}
    if isinstance(value, tuple | list):
        return tuple(map(with_whole_numbers, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def random_move(random: Random, problem: Problem) -> Any:
    """It is a whole number where the reference's is an `int`."""
    return _random_answer(random, problem.answer, problem.best)


def _random_answer(random: Random, answer: AnswerType[Any], best: Any) -> Any:
    if isinstance(answer, Fields):
        return {part.key: _random_answer(random, part, best[part.key]) for part in answer.parts}
    if isinstance(answer, Number) and isinstance(best, int):
        return int(random.randint(math.ceil(answer.low), math.floor(answer.high) + 1, dtype=np.int64))
    return answer.random(random, 1)[0]
