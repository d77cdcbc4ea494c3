"""What a cell holds of a user's drill, table or game."""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr

from llm_economist.core.questions import Role
from llm_economist.problems.kinds import MAX_CASES, Code


class Source(BaseModel):
    """Rewording a mistake's description, or the unit, leaves it the same cell."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    situations: int = Field(ge=1, le=MAX_CASES)
    """How many problems or matches one seed has."""
    seat: Role
    mistakes: dict[str, str]
    unit: str = ""
    listed_in: str | None = None
    """This is the name of the user's list that it came in, if it came in one."""

    _code: Any = PrivateAttr(default=None)
    _drawn: dict[int, Sequence[Any]] = PrivateAttr(default_factory=dict)
    _stored: dict[int, Sequence[Any]] = PrivateAttr(default_factory=dict)

    @classmethod
    def of(cls, code: Code, situations: int) -> "Source":
        source = cls(situations=situations, seat=code.seat, mistakes=dict(code.mistakes), unit=code.unit)
        source._code = code
        return source

    @property
    def code(self) -> Any:
        """This is None in a cell that was read from a file or a message."""
        return self._code

    @property
    def drawn(self) -> dict[int, Sequence[Any]]:
        """Returns what the code has drawn in this process, by seed."""
        return self._drawn

    @property
    def stored(self) -> dict[int, Sequence[Any]]:
        """Returns the plain copies of those draws, which every process of a run has."""
        return self._stored

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Source) and (self.situations, self.seat) == (other.situations, other.seat)

    def __hash__(self) -> int:
        return hash((self.situations, self.seat))

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        """A user's functions may hold what cannot be copied."""
        return self
