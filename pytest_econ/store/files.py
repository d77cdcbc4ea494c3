"""Reading the files that users keep, and writing them so that a crash leaves the old or the new."""

import contextlib
import json
import os
import re
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from llm_economist.errors import SetupError, explain

Stored = TypeVar("Stored", bound=BaseModel)


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SetupError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    if re.search(r"^(<{7}|>{7})( |$)", text, re.MULTILINE):
        raise SetupError(f"{path} holds merge-conflict markers; resolve the conflict")
    return text


def parse_stored(text: str, shape: type[Stored], where: str, version: int) -> Stored:
    """JSON that this product wrote, with its `schema_version`."""
    try:
        data = json.loads(text, object_pairs_hook=_without_twins)
        found = data.get("schema_version") if isinstance(data, dict) else None
        if isinstance(found, int) and found > version:
            raise SetupError(f"{where} has format {found}, from a newer version; upgrade pytest-econ to read it")
        if found != version:
            raise ValueError(f"schema_version must be {version}")
        return shape.model_validate(data)
    except ValidationError as error:
        raise SetupError(f"{where} is damaged: {': '.join(filter(None, explain(error)))}") from None
    except (ValueError, RecursionError) as error:
        raise SetupError(f"{where} is damaged: {error}") from None


def _without_twins(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        names = [name for name, _ in pairs]
        raise ValueError(f"the key {next(name for name in names if names.count(name) > 1)!r} stands twice")
    return members


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(f"{path} cannot be written: {error.strerror}") from None


def write_atomically(path: Path, text: str) -> None:
    with writing(path):
        if path.exists() and not path.is_file():  # such as /dev/null, which must not be replaced
            path.write_text(text, encoding="utf-8")
            return
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
        try:
            draft.write_text(text, encoding="utf-8", newline="\n")
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def require_writable(path: Path, is_folder: bool = False) -> None:
    """Find out now, leaving nothing behind, and not after the run has been paid for."""
    with writing(path):
        if not is_folder and path.is_dir():
            raise SetupError(f"{path} cannot be written: it is a folder")
        if not is_folder and path.exists() and not path.is_file() and os.access(path, os.W_OK):
            return
        nearest = next(folder for folder in [*[path] * is_folder, *path.parents] if folder.exists())
        with tempfile.NamedTemporaryFile(dir=nearest):
            pass
