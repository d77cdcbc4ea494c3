"""Reading the files that users keep, and knowing when they have changed."""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from llm_economist.errors import SetupError


def read_text(path: Path) -> str:
    """The text is the same whatever line endings the file was saved with."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise SetupError(f"{path} is not UTF-8 text, or holds a NUL; save it as plain UTF-8")
    return text


def read_data(path: Path) -> str:
    """The text of a JSON file, in which a line of a merge conflict can mean nothing else."""
    refuse_conflict(path, text := read_text(path))
    return text


def refuse_conflict(path: Path, text: str) -> None:
    if re.search(r"^(<{7}|>{7})( |$)", text, re.MULTILINE):
        raise SetupError(f"{path} holds merge-conflict markers; resolve the conflict")


def fingerprint(path: Path) -> str:
    """A file has the same fingerprint whatever its line endings."""
    found = hashlib.sha256()
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            while piece := file.read(2**20):
                found.update(piece.encode(errors="surrogateescape"))
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror}") from None
    return found.hexdigest()[:12]


def changed_files(was: Mapping[str, str] | None, now: Mapping[str, str] | None) -> list[str]:
    """Returns the files that were edited, added or removed. A side that recorded no fingerprints is None."""
    if was is None or now is None:
        return []
    return sorted(name for name in {*was, *now} if was.get(name) != now.get(name))


def relative(path: Path, root: Path) -> str:
    """A name for `path` that holds in another checkout. One on another Windows drive stays whole."""
    try:
        return Path(os.path.relpath(path, root)).as_posix()
    except ValueError:
        return path.as_posix()
