"""A user's problems as plain data.

Only a process that plays has the user's code. It draws the problems, and the controller and the run's folder get
copies without their functions, which are enough to build a prompt and to read a reply.
"""

import dataclasses
import math
from typing import Any, Self

from pydantic import BaseModel, model_validator

from llm_economist.core.answers import Choice, Number, Numbers, YesNo
from llm_economist.core.fields import Fields, Text
from llm_economist.errors import SetupError
from llm_economist.problems.faults import CodeFault
from llm_economist.problems.problem import Problem
from llm_economist.secrets import holds_a_key

ANSWER_TYPES: dict[str, Any] = {kind.__name__: kind for kind in (Number, Numbers, Choice, YesNo, Text, Fields)}


class _UnscoredProblem(Problem):
    def score_of(self, answer: Any) -> float:
        """Returns NaN, which no record takes."""
        return math.nan


class StoredProblem(BaseModel):
    digest: str
    id: str | None = None
    text: str
    answer_type: str
    answer: dict[str, Any]
    best: Any
    mistakes: dict[str, Any]
    data: dict[str, Any]
    level: int | None
    chance: float | None
    learner: Any

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.answer_type not in ANSWER_TYPES:
            raise ValueError(f"answer_type must be one of {', '.join(ANSWER_TYPES)}")
        return self

    @classmethod
    def of(cls, problem: Problem, digest: str) -> "StoredProblem":
        if holds_a_key(f"{problem.text} {problem.data}"):
            raise CodeFault(
                "its text or data holds a key from the environment, which would be stored; use a made-up one"
            )
        made = {"digest": digest, **_stored_answer(problem.answer)}
        stored = cls(**{name: made[name] if name in made else getattr(problem, name) for name in cls.model_fields})
        return cls.model_validate_json(stored.model_dump_json())  # with lists for tuples, as a file gives it back

    def unscored(self) -> Problem:
        try:
            answer = _answer_of(self.answer_type, self.answer)
            return _UnscoredProblem(answer=answer, **self.model_dump(exclude={"digest", "answer_type", "answer"}))
        except (TypeError, ValueError, KeyError) as error:
            raise SetupError(f"a situation in run.json is damaged: {error}") from None

    def question(self) -> tuple[object, ...]:
        """All that an agent gets of it."""
        return self.text, self.answer_type, self.answer, self.data


class StoredMatch(BaseModel):
    """A match as the reference played it. A player's own prompts depend on its answers, so its journal has those."""

    digest: str
    seats: list[int]
    """How many seats were asked at each move."""
    first_seat: str
    ends: list[StoredProblem]
    """The first problem and the last one, if it had any."""


Stored = StoredProblem | StoredMatch
StoredDraws = dict[str, dict[int, list[Stored]]]
"""What each cell of the user's own drew, by the name of its code and the seed."""


def _stored_answer(answer: Any) -> dict[str, Any]:
    if type(answer) not in ANSWER_TYPES.values():
        raise CodeFault(f"its answer must be one of {', '.join(ANSWER_TYPES)}, not a {type(answer).__name__}")
    fields = (
        {"fields": list(map(_stored_answer, answer.parts))}
        if isinstance(answer, Fields)
        else dataclasses.asdict(answer)
    )
    return {"answer_type": type(answer).__name__, "answer": fields}


def _answer_of(answer_type: str, answer: dict[str, Any]) -> Any:
    if ANSWER_TYPES[answer_type] is Fields:
        return Fields([_answer_of(**part) for part in answer["fields"]])
    return ANSWER_TYPES[answer_type](**answer)
