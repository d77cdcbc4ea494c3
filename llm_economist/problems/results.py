"""What a drill, a table of cases or a game comes to."""

from typing import Annotated, Any

from pydantic import BaseModel, PlainSerializer

from llm_economist.core.answers import written
from llm_economist.core.results import Played
from llm_economist.secrets import Shareable, hide
from llm_economist.text import rates_text

RIGHT = 0.5
"""An answer or a match that scores this much is not called wrong."""
UNANSWERED, OTHER = "unanswered", "other"

_Single = bool | int | float | str | list[int | float]
AnswerValue = _Single | dict[str, _Single]


def _with_text_hidden(answer: Any) -> Any:
    if isinstance(answer, dict):
        return {key: hide(value) if isinstance(value, str) else value for key, value in answer.items()}
    return answer


_GivenAnswer = Annotated[AnswerValue | None, PlainSerializer(_with_text_hidden)]


class Move(BaseModel):
    """One question of a match."""

    step: int
    seat: str
    prompt: Shareable
    answer: _GivenAnswer
    """This is None if no reply could be used."""
    best: AnswerValue


class Situation(BaseModel):
    """One problem or one match, and what came of it. A match has the prompt and the answers of its first move."""

    id: str | None = None
    prompt: Shareable
    answer: _GivenAnswer
    """The answer as it was scored, or None if no reply could be used."""
    given: AnswerValue | None = None
    """What the reply said, if that had to be rounded or moved into range to give `answer`."""
    best: AnswerValue
    score: float
    mistake: str | None
    """This is None for a right answer, and otherwise a named mistake, `OTHER` or `UNANSWERED`."""
    unusable_replies: list[str] = []
    """Why each reply that came before the answer, or instead of one, could not be used."""
    chance: float | None = None
    kind: str | None = None
    level: int | None = None
    digest: str | None = None
    """This changes when the problem or its scoring does."""
    identity: str | None = None
    """This is the same wherever the same problem is asked, so that a repeat of it is not taken for new evidence."""
    payoff: float | None = None
    reference_payoff: float | None = None
    moves: list[Move] | None = None

    @property
    def problem(self) -> str | None:
        """Situations that share this are one piece of evidence. Each case of a table stands for itself."""
        return self.identity if self.id is None else f"{self.identity} {self.id}"

    def written(self, answer: Any) -> str:
        """One of its answers, for people to read."""
        if answer is None:
            return "no answer"
        if self.kind == "schedule":
            return rates_text(answer)
        return f"{round(answer, 2):g}" if self.kind == "hours" else written(answer)


class PlayedProblems(Played):
    situations: list[Situation]
    unit: str = ""
    """What payoffs are counted in."""
