"""The way to a model, and what a transport needs of the process that it is in.

What passes to the host is plain values, so that another process can do the work.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

from llm_economist.calls.call import Call, Completion, EpisodeId
from llm_economist.calls.model import Api, Model


class Received(NamedTuple):
    """All that came, however the exchange ended. It may hold a key that the server echoed."""

    status: int | None = None
    headers: dict[str, str] = {}  # noqa: RUF012
    """The names of the headers are in lower case."""
    content: bytes = b""
    timed_out: bool = False
    trouble: str | None = None
    """What the connection did, if it failed: the end of a sentence about the endpoint."""
    setup_hint: str | None = None


class Http(Protocol):
    """The way to one endpoint."""

    async def post(self, api: Api, body: bytes) -> Received:
        """Returns within the model's timeout."""

    async def close(self) -> None: ...


class Commands(NamedTuple):
    folders: list[str]
    """Each episode that has run a command has a folder."""
    groups: list[int]
    """Each command has a process group of its own."""


@dataclass
class Host:
    """The process that a transport is in. An xdist worker has its controller do some of the work."""

    http: Callable[[Model], Http]
    note_commands: Callable[[Model, Commands], None] = lambda model, commands: None
    """This is told a model's running commands, for whoever must end them if this process is killed."""


class Transport(ABC):
    """The way to one model. It stays open from one episode to the next."""

    descriptors_per_call: ClassVar[int] = 1
    can_abandon_a_call: ClassVar[bool] = True
    """Where this is false, a call that misses its deadline may still be running, and is not made again."""

    @abstractmethod
    async def send(self, call: Call) -> Completion:
        """Makes one try, within the model's timeout.

        A fault is a `TimeoutError`, a `Transient`, or an `EconError` for what trying again cannot mend. It is raised,
        or else returned as `Completion.fault` with what the try used.
        """

    def end(self, episode_id: EpisodeId) -> None:  # noqa: B027
        """That episode is over."""

    async def close(self) -> None:  # noqa: B027
        """The run is over."""
