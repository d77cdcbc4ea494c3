"""Reading the files that this product stores, and writing them so that a crash leaves the old or the new."""

import contextlib
import json
import os
import tempfile
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from llm_economist.core.cell import STORED
from llm_economist.errors import SetupError, first_mistake

Stored = TypeVar("Stored", bound=BaseModel)


def parse_stored(
    text: str, shape: type[Stored], where: str, version: int, upgrade: Callable[[dict[str, Any]], dict[str, Any]]
) -> Stored:
    """Reads JSON that this product wrote, in that `schema_version` or an earlier one."""
    try:
        data = json.loads(text, object_pairs_hook=_without_duplicates)
        found = data.get("schema_version") if isinstance(data, dict) else None
        if isinstance(found, int) and found > version:
            raise SetupError(f"{where} has format {found}, from a newer version; upgrade pytest-econ to read it")
        if found not in range(1, version + 1):
            raise ValueError(f"schema_version must be from 1 to {version}")
        return shape.model_validate(upgrade(data), context=STORED)
    except ValidationError as error:
        problem = ": ".join(filter(None, first_mistake(error)))
    except KeyError as error:
        problem = f"it lacks the key {error}"
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        problem = str(error) if text.strip() else "it is empty"
    raise SetupError(f"{where} is damaged: {problem}; restore it, or record it again")


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        names = [name for name, _ in pairs]
        raise ValueError(f"duplicate key {next(name for name in names if names.count(name) > 1)!r}")
    return members


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(f"{path} cannot be written: {error.strerror}") from None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which then takes the place of `path` in one step."""
    with writing(path):
        if path.exists() and not path.is_file():  # such as /dev/null, which must not be replaced
            yield path
            return
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_atomically(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def require_writable(path: Path, is_folder: bool = False) -> None:
    """Find out now, leaving nothing behind, and not after the run has been paid for."""
    with writing(path):
        if not is_folder and path.is_dir():
            raise SetupError(f"{path} cannot be written: it is a folder")
        if not is_folder and path.exists() and not path.is_file() and os.access(path, os.W_OK):
            return
        folders = [path, *path.parents] if is_folder else path.parents
        nearest = next(folder for folder in folders if folder.exists())
        with tempfile.NamedTemporaryFile(dir=nearest):
            pass
