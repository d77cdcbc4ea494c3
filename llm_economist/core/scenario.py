"""A scenario is one cell as one seed draws it. This is all that the harness knows of any kind of cell."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from llm_economist.core.drivers import answering
from llm_economist.core.numbers import stream
from llm_economist.core.prompter import Prompter
from llm_economist.core.questions import Asking, Question, Script
from llm_economist.core.results import Played

if TYPE_CHECKING:
    from llm_economist.core.cell import Cell


class Constant(NamedTuple):
    answer: str
    score: float


class Scenario(ABC):
    def __init__(self, cell: "Cell", seed: int) -> None:
        self.cell = cell
        self.seed = seed

    @abstractmethod
    def play(self, on_step: Callable[[Any], None] = lambda step: None) -> Asking[Played]:
        """Starts a new play of the scenario."""

    @abstractmethod
    def prompter(self, wording: int) -> Prompter:
        """What makes the prompts of one play."""

    @abstractmethod
    def chance(self) -> float:
        """The score at which lift is 0."""

    @abstractmethod
    def oracle(self, mistake: str | None = None) -> Script:
        """Seats that play best, but for the mistake of this name wherever it can be made."""

    @abstractmethod
    def learner(self) -> Script:
        """Seats that do their best with what they are told."""

    def random_player(self, repeat: int) -> Script:
        random = stream(self.seed, f"random player {repeat}")
        return lambda question: question.answer.random(random, len(question.seats))

    def best_constant(self) -> Constant | None:
        """The one answer to all its questions that scores most. None where a test need not beat that."""
        return None

    def rehearsal(self, script: Script) -> Iterator[Question]:
        """Questions like those of a play, for a check or an estimate. Each must be used before the next is taken."""
        game = self.play()
        with contextlib.suppress(StopIteration):
            questions = next(game)
            while True:
                yield from questions
                questions = game.send(answering(script)(questions))

    @property
    def digests(self) -> Sequence[str]:
        """The digest of each situation. It is empty unless the cell is made of problems."""
        return ()
