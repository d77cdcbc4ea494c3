"""A name in the user's own code, as `file.py:name` or `package.module:name`, loaded as Python would load it.

A file becomes the module that `import` would make of it, so it runs once in a process, and a spawned process finds it.
A process has only one module of each name. Where a file would be given another's module for its own, it is refused.
"""

import contextvars
import importlib
import importlib.util
import os
import sys
import traceback
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from llm_economist.errors import SetupError
from llm_economist.files import fingerprint
from llm_economist.secrets import hide
from llm_economist.text import digest, one_line, shortened
from llm_economist.threads import DaemonThread
from llm_economist.user_code import modules
from llm_economist.user_code.top_level import run_top_level

MAX_TRACEBACK_CHARS = 8_000
_OUR_FRAMES = (
    f"{Path(__file__).parent.parent}{os.sep}",
    f"{Path(importlib.__file__).parent}{os.sep}",
    "<frozen importlib",
)
_MISSING = object()


@dataclass
class _LoadedFile:
    module: ModuleType
    version: str
    folders: list[Path]
    """These folders hold its own modules, in the order in which they are searched."""
    needed: dict[str, Path | None]
    variables: dict[contextvars.ContextVar[Any], object] = field(default_factory=dict)
    """The context variables that it set."""


_loaded: dict[Path, _LoadedFile] = {}


def is_reference(text: str) -> bool:
    """Says whether it has the form `file.py:name` or `package.module:name`."""
    source, _, name = text.rpartition(":")
    is_source = source.endswith(".py") or all(source.split("."))
    return is_source and all(map(str.isidentifier, name.split(".")))


class UserCode:
    """One name in the user's code. Every fault in finding or loading it is a `SetupError`."""

    def __init__(self, reference: str, home: Path, noun: str = "function") -> None:
        """`home` is the folder from which it is looked for, and `noun` is what messages call the thing named."""
        if not is_reference(reference):
            raise SetupError(f"name a {noun} as file.py:name or package.module:name, not {reference!r}")
        self.source, _, self.name = reference.rpartition(":")
        self._home = home
        self._noun = noun
        self._is_file = self.source.endswith(".py")

    def file(self) -> Path:
        """Finds its file, and runs none of the user's code."""
        if self._is_file:
            return self._home / self.source
        importlib.invalidate_caches()
        if found := modules.file_in([self._home], self.source) or modules.file_on_import(self.source):
            return found
        raise SetupError(f"there is no module {self.source}; a file's name must end in .py")

    def files(self) -> list[Path]:
        """Returns the file, or all those of a package, whose names are usually defined further in."""
        file = self.file()
        if file.name == "__init__.py" and not self._is_file:
            return sorted(file.parent.rglob("*.py"))
        return [file]

    def load(self, thread: DaemonThread | None = None) -> object:
        """Returns what it names. The file runs if it is new or edited: on `thread`, or else on this one."""
        found: object = self._loaded_file(thread).module
        for part in self.name.split("."):
            try:
                found = getattr(found, part, _MISSING)
            except Exception as error:
                raise SetupError(f"reading {self.name} of {self.source} raised {users_traceback(error)}") from None
            if found is _MISSING:
                raise SetupError(f"{self.source} has no {self._noun} {self.name}")
        return found

    def context(self) -> contextvars.Context:
        """Returns this thread's context variables, and those that the file set when it was loaded."""
        variables, context = self._loaded_file(None).variables, contextvars.copy_context()
        for variable, value in variables.items():
            context.run(variable.set, value)
        return context

    def _loaded_file(self, thread: DaemonThread | None) -> _LoadedFile:
        _forget_unloaded()
        version, file = fingerprint(self.file()), modules.real_path(self.file())
        if earlier := _loaded.get(file):
            if earlier.version == version or not self._is_file or earlier.module.__name__ == "__main__":
                return earlier
            del sys.modules[earlier.module.__name__], _loaded[file]
        path_before, modules_before = list(sys.path), set(sys.modules)
        try:
            _loaded[file] = self._run(file, version, thread)
        except SetupError:
            sys.path[:] = path_before  # so that the files that were loaded before go on finding their own
            if (module := modules.imported_from(file)) and module.__name__ not in modules_before:
                sys.modules.pop(module.__name__, None)
            raise
        return _loaded[file]

    def _run(self, file: Path, version: str, thread: DaemonThread | None) -> _LoadedFile:
        importlib.invalidate_caches()
        folders = self._folders(file)
        _add_to_path(folders)
        path_before, context_before = list(sys.path), contextvars.copy_context()
        failure = None
        if not self._is_file:
            _require_own_modules(file, folders, {self.source: file})
        try:
            work = partial(_import_file, file) if self._is_file else partial(importlib.import_module, self.source)
            module = run_top_level(work, thread)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # sys.exit and pytest.skip too
            failure = SetupError(f"importing {self.source} raised {users_traceback(error)}")
        added = [Path(entry).resolve() for entry in sys.path if entry not in path_before]
        folders = [folder for folder in added if not folder.is_relative_to(sys.prefix)] + folders
        needed = modules.modules_needed(file, folders) if folders[0] in file.parents or added else {}
        _require_own_modules(file, folders, needed)  # first, since the wrong module may be why it raised
        if failure:
            raise failure
        context = contextvars.copy_context()
        variables = {key: value for key, value in context.items() if context_before.get(key, _MISSING) is not value}
        return _LoadedFile(module, version, folders, needed, variables)

    def _folders(self, file: Path) -> list[Path]:
        folders = [self._home.resolve()]
        if self._is_file:
            folders.insert(0, modules.import_root(file))
            # A file in a package may be written as a script, which imports its neighbours by their bare names.
            bare_names = {name for name in modules.imports_of(file) if "." not in name} - sys.stdlib_module_names
            if any(modules.file_in([file.parent], name) not in (None, file) for name in bare_names):
                folders.insert(0, file.parent)
        return list(dict.fromkeys(folders))


def users_traceback(error: BaseException) -> str:
    """Returns the error in a line, and then its traceback from the user's first frame on, without any key."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_OUR_FRAMES):
        frames = frames.tb_next
    whole = hide("".join(traceback.format_exception(type(error), error, frames))).rstrip()
    return f"{one_line(f'{type(error).__name__}: {error}')}\n{shortened(whole, MAX_TRACEBACK_CHARS)}"


def _forget_unloaded() -> None:
    for file, loaded in list(_loaded.items()):
        if sys.modules.get(loaded.module.__name__) is not loaded.module:
            del _loaded[file]


def _add_to_path(folders: list[Path]) -> None:
    """The folder goes first, unless a spawned process would then find an earlier file's name in it."""
    for folder in reversed(folders):
        entry = str(folder)
        if entry in sys.path and folder != folders[0]:
            continue
        if entry in sys.path:
            sys.path.remove(entry)
        ahead = [
            str(modules.import_root(file))
            for file, loaded in _loaded.items()
            if modules.file_in([folder], loaded.module.__name__) not in (None, file)
        ]
        sys.path.insert(max((sys.path.index(other) + 1 for other in ahead if other in sys.path), default=0), entry)


def _import_file(file: Path) -> ModuleType:
    if module := modules.imported_from(file):
        return module
    name = _module_name(file)
    package, _, last_part = name.rpartition(".")
    if package:
        importlib.import_module(package)
        if name in sys.modules:  # its package imports it
            return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        # From its source: cached bytecode can miss an edit made within the same second.
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except BaseException:
        sys.modules.pop(name, None)
        raise
    if package:
        setattr(sys.modules[package], last_part, module)
    return module


def _module_name(file: Path) -> str:
    """Returns the shortest name by which `import` finds it, such as `agent` or `b.agent`, or else one of its own."""
    root = modules.import_root(file)
    for folder in (root, *root.parents):
        if modules.file_on_import(name := modules.name_from(folder, file)) == file:
            return name
    return f"econ_user_{digest(str(file))}"


def _require_own_modules(file: Path, folders: list[Path], needed: dict[str, Path | None]) -> None:
    """Earlier files are checked too, since a function may import long after its file has run."""
    everyone = {**{other: (one.folders, one.needed) for other, one in _loaded.items()}, file: (folders, needed)}
    users_folders = {folder for its_folders, _ in everyone.values() for folder in its_folders}
    libraries = [folder for entry in sys.path if (folder := Path(entry).resolve()) not in users_folders]
    for importer, (_, its_needs) in everyone.items():
        for name, meant in sorted(its_needs.items()):
            if meant is None and modules.file_in(sorted(users_folders), name):
                meant = modules.file_in(libraries, name)
            if meant and (given := modules.file_on_import(name)) not in (None, meant):
                raise SetupError(
                    f"two modules are named {name}: {importer} needs {meant}, but would get {given}. Rename one, or "
                    f"add an __init__.py beside yours and import it with `from . import {name.partition('.')[0]}`"
                )
