"""`py:FILE:FUNCTION` or `py:MODULE:FUNCTION`: the user's own Python."""

import functools
import importlib.util
import sys
import types
from collections.abc import Iterator
from pathlib import Path

from llm_economist.calls.call import Transport
from llm_economist.calls.function import FunctionTransport, users_traceback
from llm_economist.calls.model import Checked, Parameters
from llm_economist.errors import SetupError
from llm_economist.files import fingerprint
from llm_economist.players.kind import CalledKind
from llm_economist.text import digest


class Function(CalledKind):
    """Its module is run only when it is first called, since a replay or an estimate may lack the keys that it needs."""

    prefix = "py:"

    def own_files(self, root: Path) -> Iterator[Path]:
        source, _ = self._source_and_name()
        if source.endswith(".py"):
            yield self._home(root) / source
            return
        _importable_from(self._home(root))
        try:
            found = importlib.util.find_spec(source)
        except Exception as error:
            raise SetupError(f"{self.model.name}: looking for {source} raised {users_traceback(error)}") from None
        if found is None or not found.has_location:
            raise SetupError(f"{self.model.name}: there is no module {source}; a file's name must end in .py")
        yield (file := Path(str(found.origin)))
        if found.submodule_search_locations:  # a package's function is usually defined further in
            yield from sorted(file.parent.rglob("*.py"))

    def transport(self, root: Path, checked: Checked) -> Transport:
        (source, name), file = self._source_and_name(), next(self.own_files(root))
        _importable_from(self._home(root))
        try:
            module = _run_file(file, fingerprint(file)) if source.endswith(".py") else importlib.import_module(source)
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt):
                raise
            raise SetupError(f"{self.model.name}: importing {source} raised {users_traceback(error)}") from None
        function: object = module
        for part in name.split("."):
            function = getattr(function, part, None)
        if not callable(function):
            raise SetupError(f"{self.model.name}: {source} has no function {name}")
        return FunctionTransport(self.model, function)

    def remark(self, parameters: Parameters) -> str:
        return "a Python function, with its own sampling"

    def _source_and_name(self) -> tuple[str, str]:
        source, _, name = self.target.rpartition(":")
        if not source or not all(map(str.isidentifier, name.split("."))):
            raise SetupError(f"{self.model.name}: name a function as py:agent.py:decide or py:package.module:decide")
        return source, name

    def _home(self, root: Path) -> Path:
        return root / (self.model.home or ".")


class GivenFunction(Function):
    """One that was handed over as an object, so that no file is looked for."""

    def own_files(self, root: Path) -> Iterator[Path]:
        return iter(())


def _importable_from(folder: Path) -> None:
    if (entry := str(folder.resolve())) not in sys.path:
        sys.path.insert(0, entry)


@functools.cache
def _run_file(file: Path, version: str) -> types.ModuleType:
    """From its source: cached bytecode can miss an edit made within the same second."""
    _importable_from(file.parent)
    module = types.ModuleType(f"econ_agent_{digest(str(file))}")
    sys.modules[module.__name__] = module
    module.__file__ = str(file)
    exec(compile(file.read_bytes(), file, "exec"), vars(module))
    return module
