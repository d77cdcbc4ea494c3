"""The one way to get a folder or a file to write to. Nothing is replaced unless this product wrote it."""

import contextlib
import json
from collections.abc import Callable, Iterator
from pathlib import Path

from filelock import FileLock, SoftFileLock, Timeout

from llm_economist.errors import SetupError
from llm_economist.lines import read_piece
from pytest_econ.store.files import require_writable, writing
from pytest_econ.store.folder import REPORTS, RunFolder

LOCK_SECONDS = 30
IGNORE_ALL = "# Made by pytest-econ. Prompts and replies stay out of git.\n*\n"
_OF_A_RUN = ("run.json", "runs.jsonl", "journal", *REPORTS)
_NOT_CONTENT = (".lock", ".gitkeep", ".DS_Store", "Thumbs.db", "desktop.ini", "lost+found")


@contextlib.contextmanager
def claimed_folder(folder: RunFolder, objection: Callable[[RunFolder], str | None]) -> Iterator[None]:
    """Hold a folder that is new, empty or one of ours. `objection` says why one of ours may not be written to.

    It is asked only once the folder is locked, since until then another run may be filling it.
    """
    path = folder.path
    require_writable(path, is_folder=True)
    is_new = not (folder.is_run or _has_our_mark(path))
    if is_new and (foreign := _first_content(path)):
        raise SetupError(f"{path} holds {foreign}, and is no run's folder; choose a new or empty one")
    if folder.is_run:
        folder.read_manifest()  # a run.json of the user's own is refused before anything is written
    lock = FileLock(path / ".lock", timeout=0, thread_local=False)
    with writing(path):
        path.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise SetupError(f"another run is using {path}; wait for it, or choose another folder") from None
    try:
        if reason := objection(folder):
            raise SetupError(f"{path} {reason}")
        if is_new:
            ignore_in_git(path)
        yield
    finally:
        lock.release()


def ignore_in_git(folder: Path) -> None:
    with writing(folder), contextlib.suppress(FileExistsError), (folder / ".gitignore").open("x") as file:
        file.write(IGNORE_ALL)


def holds_paid_replies(folder: RunFolder) -> str | None:
    """Returns the objection to starting a new run in a folder."""
    if folder.has_journals() or any(record.usage.calls for record in folder.each_record() if folder.keeps_journals):
        return "holds a paid run; go on with --econ-resume, or choose another --econ-dir"
    return None


def claim_file(path: Path, is_ours: Callable[[Path], bool], what: str, own_folder: Path | None = None) -> None:
    """Refuse a path whose file is not `what` from an earlier time, or that belongs to a run's folder."""
    require_writable(path)
    if own_folder is not None and path.resolve() == own_folder.resolve() / "report.json":
        return
    refuse_file_of_a_run(path, own_folder)
    if path.is_file() and path.stat().st_size and not is_ours(path):
        raise SetupError(f"{path} exists, and is not {what}; choose another file, or delete it")


def refuse_file_of_a_run(path: Path, own_folder: Path | None) -> None:
    """The run would replace it. `own_folder` is that of a run which has yet to write there."""
    real = path.resolve()
    for inner in (real, *real.parents):
        is_in_a_run = RunFolder(inner.parent).is_run or _has_our_mark(inner.parent)
        if inner.name in _OF_A_RUN and (is_in_a_run or (own_folder and inner.parent == own_folder.resolve())):
            raise SetupError(f"{path} belongs to the run in {inner.parent}; choose another file")


def withdraw(claimed: Path) -> None:
    """Delete a report of an earlier time. Anything but a file, such as /dev/null, stays."""
    if claimed.is_file():
        with writing(claimed):
            claimed.resolve().unlink()


def is_json_report(path: Path) -> bool:
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        return False
    return isinstance(content, dict) and content.keys() >= {"schema_version", "run", "episodes"}


def starting_with(text: str) -> Callable[[Path], bool]:
    """Returns a test for `claim_file`, which knows a file of ours by its first characters."""
    return lambda path: read_piece(path, 0).decode("utf-8-sig", errors="replace").startswith(text)


@contextlib.contextmanager
def claimed_for_update(path: Path) -> Iterator[None]:
    """Hold a file while it is read, checked and written again. The lock leaves nothing behind to be committed."""
    lock = SoftFileLock(path.resolve().with_name(f".{path.name}.lock"), timeout=LOCK_SECONDS)
    with writing(path):
        try:
            lock.acquire()
        except Timeout:
            raise SetupError(f"another run is writing {path}; if none is, delete {lock.lock_file}") from None
    try:
        yield
    finally:
        lock.release()


def _has_our_mark(folder: Path) -> bool:
    mark = folder / ".gitignore"
    return mark.is_file() and starting_with(IGNORE_ALL.partition("\n")[0])(mark) and folder.name != "econ-runs"


def _first_content(folder: Path) -> str | None:
    names = (entry.name for entry in (folder.iterdir() if folder.is_dir() else ()))
    return min((name for name in names if name not in _NOT_CONTENT and not name.startswith("._")), default=None)
