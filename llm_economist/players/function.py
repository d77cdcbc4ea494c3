"""`py:FILE:FUNCTION` or `py:MODULE:FUNCTION`: the user's own Python."""

import contextlib
import contextvars
from collections.abc import Iterator
from pathlib import Path

from llm_economist.calls.function import FunctionTransport
from llm_economist.calls.model import Checked, Model, Parameters
from llm_economist.calls.transport import Host, Transport
from llm_economist.calls.turn import Agent
from llm_economist.errors import SetupError
from llm_economist.files import relative
from llm_economist.players.kind import CalledKind
from llm_economist.threads import DaemonThread
from llm_economist.user_code.loading import UserCode, is_reference


class Function(CalledKind):
    """Its module is run only when it is first called, since a replay or an estimate may lack the keys that it needs."""

    prefix = "py:"

    def own_files(self, root: Path) -> list[Path]:
        with self._code(root) as code:
            return code.files()

    def names_file(self, name: str, root: Path) -> bool:
        return super().names_file(name, root) or name in (relative(file, root) for file in self.own_files(root))

    def load(self, root: Path) -> None:
        with self._code(root) as code:
            self._function(code)

    def transport(self, root: Path, checked: Checked, host: Host) -> Transport:
        with self._code(root) as code:
            return FunctionTransport(self.model, self._function(code), code.context(), code.file().resolve())

    def remark(self, parameters: Parameters) -> str:
        return "a Python function, with its own sampling"

    def _function(self, code: UserCode) -> Agent:
        # What a file opens as it runs, such as a SQLite connection, may work on that thread alone.
        thread = DaemonThread.of(code.file().resolve()) if self.model.max_concurrent == 1 else None
        if not callable(function := code.load(thread)):
            raise SetupError(f"{code.source} has no function {code.name}")
        return function

    @contextlib.contextmanager
    def _code(self, root: Path) -> Iterator[UserCode]:
        """An error in this block names the model."""
        try:
            if not is_reference(self.target):
                raise SetupError("name a function as py:agent.py:decide or py:package.module:decide")
            yield UserCode(self.target, root / (self.model.home or "."))
        except SetupError as error:
            raise SetupError(f"{self.model.name}: {error}") from None


class GivenFunction(Function):
    """This function was handed over as an object, so that no file is looked for."""

    def __init__(self, model: Model, function: Agent) -> None:
        super().__init__(model)
        self._given = function

    def own_files(self, root: Path) -> list[Path]:
        return []

    def load(self, root: Path) -> None:
        pass

    def transport(self, root: Path, checked: Checked, host: Host) -> Transport:
        origin = getattr(self._given, "__module__", None)
        return FunctionTransport(self.model, self._given, contextvars.copy_context(), origin)
