"""A headless agent CLI as a model: the prompt on standard input, the reply on standard output."""

import asyncio
import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import IO, Any

import psutil

from llm_economist.errors import SetupError
from llm_economist.players.calls import MAX_REPLY_CHARS, Reply, Transient
from llm_economist.players.models import COMMAND, Model
from llm_economist.text import one_line

FOLDER_VARIABLE = "ECON_EPISODE_DIR"
MAX_OUTPUT_BYTES = 20 * MAX_REPLY_CHARS
POLL_SECONDS = 0.01


class Command:
    """Serves one episode, in a folder of its own."""

    def __init__(self, model: Model, started_in: Path) -> None:
        self._name = one_line(model.name)
        self._scrub = model.scrubber()
        self._arguments = self._resolve(model.model.removeprefix(COMMAND), started_in)
        self._folder = tempfile.TemporaryDirectory(prefix="econ-episode-", ignore_cleanup_errors=True)

    def _resolve(self, command: str, started_in: Path) -> list[str]:
        """Files named from where the user stands must still be found from the episode's folder."""
        try:
            words = shlex.split(command)
        except ValueError as error:
            raise SetupError(f"{self._name}: {error}") from None
        program = shutil.which(started_in / words[0] if os.sep in words[0] else words[0])
        if program is None:
            raise SetupError(f"{self._name}: there is no program {words[0]!r} to run; check its name and PATH")
        return [str(started_in / program), *(_anchored(word, started_in) for word in words[1:])]

    async def send(self, prompt: str, schema: dict[str, Any] | None) -> Reply:
        # Files, not pipes: a child that outlives the command would hold a pipe open.
        with (
            tempfile.TemporaryFile() as stdin,
            tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as err,
        ):
            stdin.write(prompt.encode())
            stdin.seek(0)
            process = self._start(stdin, out, err)
            try:
                while process.poll() is None:
                    if _size(out) + _size(err) > MAX_OUTPUT_BYTES:
                        return Reply("", flaw="too long")
                    await asyncio.sleep(POLL_SECONDS)
            finally:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            if process.returncode:
                said = one_line(self._read(err if _size(err) else out)[-400:])
                message = f"{self._name} exited with status {process.returncode}: {said}"
                raise Transient(message, setup_hint="try the command by hand, with a prompt on its standard input")
            return Reply(self._read(out), flaw="too long" if _size(out) > MAX_OUTPUT_BYTES else None)

    def _start(self, stdin: IO[bytes], out: IO[bytes], err: IO[bytes]) -> "subprocess.Popen[bytes]":
        folder = self._folder.name
        environment = {**os.environ, FOLDER_VARIABLE: folder, "PWD": folder}
        try:
            return subprocess.Popen(
                self._arguments,
                stdin=stdin,
                stdout=out,
                stderr=err,
                cwd=folder,
                env=environment,
                process_group=0,
            )
        except OSError as error:
            raise Transient(f"{self._name} cannot be started: {error}", setup_hint="check the program") from None

    def _read(self, output: IO[bytes]) -> str:
        output.seek(0)
        return self._scrub(output.read(MAX_OUTPUT_BYTES).decode(errors="replace"))

    def close(self) -> None:
        # A daemon leaves the process group, but keeps the environment that it was started with.
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                if process.environ().get(FOLDER_VARIABLE) == self._folder.name:
                    process.kill()
        self._folder.cleanup()


def _anchored(word: str, folder: Path) -> str:
    with contextlib.suppress(OSError):  # too long to be a file's name
        if (folder / word).is_file():
            return str(folder / word)
    return word


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size
