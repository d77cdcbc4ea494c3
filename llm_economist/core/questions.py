"""What a cell asks, and what it takes back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Hashable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, Protocol, TypeVar

from llm_economist.core.answers import Answer, AnswerType
from llm_economist.core.results import Breach

PLANNER = -1
"""The planner's seat. Workers' seats count from 0."""

Role = Literal["planner", "worker"]
"""A team has one member for each."""
ROLES: tuple[Role, ...] = ("planner", "worker")


@dataclass(frozen=True)
class Question(ABC):
    """One question, put to all of `seats` at once. Nothing in it changes as the play goes on."""

    answer: AnswerType[Any]
    step: int
    seats: Sequence[int]
    """Either the planner's seat alone, or workers' seats."""

    _: KW_ONLY
    data: str = "{}"
    """What a program is given besides the prompt, as a JSON object."""
    match: int = 0
    seat_name: str = ""
    """A game's seats have names, and each in each match shares nothing with any other."""
    lineage: str = ""
    """A digest of all that led to it, where the code that asks it may be mended between a run and its resume."""
    gives_up_when_cut_off: ClassVar[bool] = False
    """Whether a second reply that is cut off ends the attempts."""

    @property
    def kind(self) -> str:
        return self.answer.kind

    @property
    def role(self) -> Role:
        return "planner" if self.seats[0] == PLANNER else "worker"

    @abstractmethod
    def conversation(self, seat: int) -> Hashable:
        """Returns the same value for all the questions that one person hears, who may remember them."""

    def topic(self, seat: int) -> Hashable:
        """Of the questions with one topic, a report quotes only the last."""
        return self.conversation(seat), self.kind

    @abstractmethod
    def place(self, seat: int) -> str:
        """Says where it stands in its episode, such as "situation 3"."""

    def heading(self, seat: int) -> str:
        """What tells it from every other question of its episode."""
        return self.place(seat)

    def seat_label(self, seat: int) -> int | str:
        """What an agent is told that its seat is."""
        return self.seat_name or ("planner" if seat == PLANNER else seat)

    def breaches(self, answer: Answer) -> list[Breach]:
        """The rules that must never be broken, and that this answer breaks."""
        return []

    def without_secrets(self, answer: Answer) -> Answer:
        """The answer as it is journalled. The run goes on with it, as its replay must. Only free text holds secrets."""
        return answer


T = TypeVar("T")
Round = Sequence[Question]
"""A round holds questions that do not wait for one another."""
Answers = Sequence[Sequence[Answer]]
"""For each question of a round, there is an answer from each of its seats."""
Asking = Generator[Round, Answers, T]
Script = Callable[[Any], Sequence[Any]]
"""A script is a program in the seats. It takes a question of its cell's kind, and gives the choice of each seat."""


class Player(Protocol):
    async def answer(self, questions: Round) -> Answers: ...


def seat_name(seat: int) -> str:
    return "planner" if seat == PLANNER else f"worker {seat}"


def constant(question: Question) -> Sequence[Any]:
    """The script that gives the same answer to every question of a type."""
    return [question.answer.constant()] * len(question.seats)
