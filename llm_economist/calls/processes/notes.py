"""What a command keeps in the folder of its seat. It is journalled as a function's memory is, for a resume."""

import contextlib
import itertools
import json
from pathlib import Path

from llm_economist.secrets import hide

MAX_BYTES, MAX_FILES = 100_000, 200
_EVERY_BYTE = "latin-1"


def notes_in(folder: Path) -> str:
    """Returns its files as JSON, the smallest first, as far as they fit. One that holds a secret is left out."""
    notes, room = {}, MAX_BYTES
    with contextlib.suppress(OSError):
        found = itertools.islice(folder.rglob("*"), MAX_FILES)
        sizes = {file: file.stat().st_size for file in found if file.is_file() and not file.is_symlink()}
        for file in sorted(sizes, key=lambda file: (sizes[file], file)):
            if (room := room - sizes[file]) < 0:
                break
            if hide(text := file.read_bytes().decode(_EVERY_BYTE)) == text:
                notes[file.relative_to(folder).as_posix()] = text
    return json.dumps(notes)


def put_back(notes: str, folder: Path) -> None:
    for name, text in json.loads(notes).items():
        if (file := (folder / name).resolve()).is_relative_to(folder.resolve()):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text.encode(_EVERY_BYTE))
