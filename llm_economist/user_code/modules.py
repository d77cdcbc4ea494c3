"""Which file an import would give, and what a file imports, found without running any of it."""

import ast
import importlib.util
import inspect
import re
import sys
import sysconfig
import warnings
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

_OUR_PACKAGE = Path(__file__).resolve().parent.parent


def real_path(file: str | Path) -> Path:
    """A link to a file stays a file of its own, since its `__file__` and so its neighbours differ."""
    return Path(file).parent.resolve() / Path(file).name


def file_in(folders: Sequence[Path], module: str) -> Path | None:
    """Returns the file of a module, if only those folders were searched."""
    top, *inner = module.split(".")
    return _file_below(PathFinder.find_spec(top, [str(folder) for folder in folders]), inner)


def file_on_import(module: str) -> Path | None:
    """Returns the file that `import module` gives here. `find_spec` of a dotted name would run its packages."""
    if loaded := _file_of(sys.modules.get(module)):
        return real_path(loaded)
    top, *inner = module.split(".")
    if top not in sys.modules:
        return _file_below(importlib.util.find_spec(top), inner)
    if not inner:
        return None
    return file_in([Path(folder) for folder in getattr(sys.modules[top], "__path__", ())], ".".join(inner))


def imported_from(file: Path) -> ModuleType | None:
    """Returns the module that has run this file already, under whatever name."""
    for module in list(sys.modules.values()):
        found = _file_of(module)
        if found and found.endswith(file.name) and real_path(found) == file:
            return module
    return None


def name_from(folder: Path, file: Path) -> str:
    return ".".join(file.relative_to(folder).with_suffix("").parts).removesuffix(".__init__")


def import_root(file: Path) -> Path:
    """Returns the folder above the packages that a file is in."""
    folder = file.parent
    while (folder / "__init__.py").is_file() and folder != folder.parent:
        folder = folder.parent
    return folder


def imports_of(file: Path) -> set[str]:
    """Returns every name that it may import, at the top or in a function. A relative one keeps its dots."""
    nodes = _nodes_of(file)
    names: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            dots, package = "." * node.level, f"{node.module}." if node.module else ""
            names.update(f"{dots}{package}{alias.name}" for alias in node.names)
    called = {ast.unparse(node.func).rpartition(".")[2] for node in nodes if isinstance(node, ast.Call)}
    if called & {"import_module", "__import__"}:
        texts = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
        names.update(text for text in texts if all(map(str.isidentifier, text.split("."))))
    return {prefix for name in names for prefix in _with_packages(name)}


def modules_needed(file: Path, folders: Sequence[Path]) -> dict[str, Path | None]:
    """Returns what a file imports, itself or through others, each with its file in `folders`. None is a library."""
    return {name: found for name, found in _each_import([file], folders) if name and not name.startswith(".")}


def project_files_imported(files: Sequence[Path], home: Path, root: Path) -> list[Path]:
    """Returns what these files import, themselves or through others, apart from installed libraries."""
    if not files:
        return []
    importlib.invalidate_caches()
    files, root = [real_path(file) for file in files], _top_of_the_project(root.resolve())
    on_path = [Path(entry).resolve() for entry in sys.path if entry]
    folders = [
        *(folder for file in files for folder in _put_on_path_by(file, root)),
        *(import_root(file) for file in files),
        *(file.parent for file in files),
        home.resolve(),
        *(folder for folder in on_path if folder.is_relative_to(root)),
    ]
    own = [folder for folder in dict.fromkeys(folders) if not _is_installed(folder)]
    found = (file for _, file in _each_import([file for file in files if not _is_installed(file)], own) if file)
    return sorted({file for file in found if file.suffix == ".py"} - set(files))


def _top_of_the_project(root: Path) -> Path:
    """pytest's root may be one part of a larger repository, or lie beside the code that its tests import."""
    return next((folder for folder in root.parents if (folder / ".git").exists()), root.parent)


def _is_installed(path: Path) -> bool:
    standard_library = Path(sysconfig.get_path("stdlib")).resolve()
    return bool({"site-packages", "dist-packages"} & set(path.parts)) or path.is_relative_to(standard_library)


def _put_on_path_by(file: Path, root: Path) -> list[Path]:
    """Returns the folders that a file may add to `sys.path`: those that its texts name, and those above it."""
    nodes = _nodes_of(file)
    if not any(isinstance(node, ast.Attribute) and ast.unparse(node) == "sys.path" for node in nodes):
        return []
    above = [folder for folder in file.parents if folder.is_relative_to(root)]
    texts = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    named = (folder / text for text in sorted(texts) if re.fullmatch(r"[\w.-][\w./-]{0,99}", text) for folder in above)
    return [*(folder.resolve() for folder in named if folder.is_dir()), *above]


def _each_import(files: Sequence[Path], folders: Sequence[Path]) -> Iterator[tuple[str, Path | None]]:
    """Yields each name with its file. The packages that the files are in come first, and have no name."""
    packages = [up / "__init__.py" for file in files for up in file.parents if import_root(file) in up.parents]
    yield from (("", package) for package in packages)
    waiting, seen = [*files, *packages], set()
    while waiting:
        if (importer := waiting.pop()) in seen:
            continue
        seen.add(importer)
        for name in imports_of(importer):
            dots = len(name) - len(name.lstrip("."))
            found = file_in(importer.parents[dots - 1 : dots] if dots else folders, name[dots:])
            if found and found.is_relative_to(_OUR_PACKAGE):  # which an editable install can put beside the project
                continue
            if found != importer:
                yield name, found
            if found:
                waiting.append(found)


def _nodes_of(file: Path) -> list[ast.AST]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(ast.walk(ast.parse(file.read_bytes())))
    except (OSError, SyntaxError, ValueError):  # importing it will say what is wrong
        return []


def _with_packages(name: str) -> Iterator[str]:
    while name.strip("."):
        yield name
        name = name.rpartition(".")[0]


def _file_below(spec: ModuleSpec | None, inner: Sequence[str]) -> Path | None:
    for part in inner:
        if spec is None or not spec.submodule_search_locations:
            return None
        spec = PathFinder.find_spec(part, list(spec.submodule_search_locations))
    return real_path(spec.origin) if spec and spec.has_location and spec.origin else None


def _file_of(module: object) -> str | None:
    """A lazy module would load on a plain `getattr`. Looking without that is slow, and a process has thousands."""
    file = (
        vars(module).get("__file__") if type(module) is ModuleType else inspect.getattr_static(module, "__file__", None)
    )
    return file if isinstance(file, str) else None
