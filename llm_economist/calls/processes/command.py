"""A headless agent CLI as a model: the prompt on standard input, the reply on standard output."""

import asyncio
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import IO

from llm_economist.calls.call import MAX_REPLY_CHARS, Call, Completion, EpisodeId, Transient, as_one_message
from llm_economist.calls.model import Model
from llm_economist.calls.processes.ending import FOLDER_VARIABLE, end_commands, kill_group
from llm_economist.calls.processes.notes import notes_in, put_back
from llm_economist.calls.processes.output import Output, OutputReader
from llm_economist.calls.transport import Commands, Host, Transport
from llm_economist.errors import SetupError
from llm_economist.text import one_line

MAX_OUTPUT_BYTES = 20 * MAX_REPLY_CHARS
POLL_SECONDS = 0.01
_SUGGEST_CWD = ' (it ran in an empty temporary folder; to run it in your project, give it cwd = "." in econ.toml)'


def words_of(command: str, name: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise SetupError(f"{one_line(name)}: {error}") from None
    if not words:
        raise SetupError(f"{one_line(name)}: the command is empty")
    return words


class CommandTransport(Transport):
    """Each episode, and each seat of a match, has a temporary folder, where the command runs unless it has a `cwd`."""

    descriptors_per_call = 3

    def __init__(self, model: Model, words: list[str], named_from: Path, host: Host) -> None:
        self._model = model
        self._host = host
        self._name = one_line(model.name)
        self._cwd = named_from if model.cwd else None
        self._reader = OutputReader(self._name, model.reply_field, "" if self._cwd else _SUGGEST_CWD)
        self._folders: dict[tuple[EpisodeId, int, str], str] = {}
        self._groups: set[int] = set()
        program = shutil.which(named_from / words[0] if os.sep in words[0] else words[0])
        if program is None:
            raise SetupError(f"{self._name}: there is no program {words[0]!r} to run; check its name and PATH")
        # Files named from where the user stands must still be found from the episode's folder.
        arguments = (str(named_from / w) if not model.cwd and is_file(named_from / w) else w for w in words[1:])
        self._arguments = [str(named_from / program), *arguments]

    async def send(self, call: Call) -> Completion:
        folder = self._folder_for(call)
        completion = await self._run(call, folder)
        if call.question.seat_name:  # in other cells the seats share the folder, and each prompt stands alone
            completion.memory = notes_in(Path(folder))
        return completion

    def _folder_for(self, call: Call) -> str:
        if (owner := (call.episode_id, call.question.match, call.question.seat_name)) not in self._folders:
            self._folders[owner] = tempfile.mkdtemp(prefix="econ-episode-")
            self._tell_host()
            put_back(call.memory, Path(self._folders[owner]))
        return self._folders[owner]

    async def _run(self, call: Call, folder: str) -> Completion:
        # Files, not pipes: a child that outlives the command would hold a pipe open.
        with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            stdin.write(as_one_message(self._model.system_text, call.prompt).encode())
            stdin.seek(0)
            process, deadline = self._start(call, folder, stdin, out, err), time.monotonic() + self._model.timeout
            try:
                self._groups.add(process.pid)
                self._tell_host()
                while (status := process.poll()) is None and time.monotonic() < deadline and _fits(out, err):
                    await asyncio.sleep(POLL_SECONDS)
            finally:
                kill_group(process.pid)
                process.wait()
                self._groups.discard(process.pid)
                self._tell_host()
            if not _fits(out, err):
                return Completion("", flaw="too long")
            output = Output(_text_in(out), _text_in(err), status)
        return self._reader.read(output, key=call.schema()["required"][-1])

    def _tell_host(self) -> None:
        self._host.note_commands(self._model, Commands(list(self._folders.values()), list(self._groups)))

    def _start(
        self, call: Call, folder: str, stdin: IO[bytes], out: IO[bytes], err: IO[bytes]
    ) -> "subprocess.Popen[bytes]":
        episode_id = call.episode_id
        variables = {
            FOLDER_VARIABLE: folder,
            "PWD": self._cwd or folder,
            "ECON_CELL": episode_id.cell.name,
            "ECON_SEED": episode_id.seed,
            "ECON_STEP": call.question.step,
            "ECON_SEAT": call.question.seat_label(call.seat),
            "ECON_MATCH": call.question.match,
            "ECON_KIND": call.question.kind,
            "ECON_DATA": call.question.data,
        }
        environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
        try:
            return subprocess.Popen(
                self._arguments,
                stdin=stdin,
                stdout=out,
                stderr=err,
                cwd=self._cwd or folder,
                env=environment,
                process_group=0,
            )
        except OSError as error:
            raise Transient(f"{self._name} cannot be started: {error}", setup_hint="check the program") from None

    def end(self, episode_id: EpisodeId) -> None:
        if folders := [self._folders.pop(owner) for owner in list(self._folders) if owner[0] is episode_id]:
            end_commands(Commands(folders, groups=[]))
            self._tell_host()


def is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113  (Path.is_file raises on a word too long to be a name)


def _text_in(output: IO[bytes]) -> str:
    output.seek(0)
    return output.read().decode(errors="replace")


def _fits(*outputs: IO[bytes]) -> bool:
    return sum(os.fstat(output.fileno()).st_size for output in outputs) <= MAX_OUTPUT_BYTES
