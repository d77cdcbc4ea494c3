"""Files of JSON lines that grow as a run goes on, and outlive a killed process or a full disk."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

PIECE_BYTES = 2**18


def append_lines(path: Path, lines: bytes) -> None:
    """Writes all of the lines or none, unbuffered. After a line that a killed process tore, they start on a new one."""
    with path.open("a+b", buffering=0) as file:
        if size := file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            lines = lines if file.read(1) == b"\n" else b"\n" + lines
        try:
            while lines:
                lines = lines[file.write(lines) :]
        except OSError:
            file.truncate(size)
            raise


def read_piece(path: Path, offset: int, most: int = PIECE_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(offset)
            return file.read(most)
    except (FileNotFoundError, NotADirectoryError):
        return b""


def read_lines(path: Path) -> Iterator[bytes]:
    """Reads a piece at a time, and holds no descriptor in between."""
    offset, rest = 0, b""
    while piece := read_piece(path, offset, max(PIECE_BYTES, len(rest))):
        offset += len(piece)
        *lines, rest = (rest + piece).split(b"\n")
        yield from lines
    yield rest


def whole_part(line: bytes, *starts: bytes) -> bytes | None:
    """The whole line that was written after a torn one, or b"" for a line that is only torn.

    None if it is not torn: whole, or damaged in some other way. Each whole line begins with one of `starts`.
    """
    line = line.strip(b"\0\r ")
    if (last := max(map(line.rfind, starts))) > 0:
        return line[last:] if _is_json(line[last:]) else whole_part(line[last:], *starts)
    if not any(start.startswith(line[: len(start)]) for start in starts):
        return None
    return b"" if _is_cut_short(line.decode(errors="replace")) else None


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _is_cut_short(text: str) -> bool:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return error.msg.startswith("Unterminated") or not {"}", "]", ","} & set(text[error.pos :])
    except RecursionError:
        return False
    return False
