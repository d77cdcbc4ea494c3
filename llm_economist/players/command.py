"""`cmd:COMMAND`: a program that is run for each call."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from llm_economist.calls.model import Checked, Model, Parameters
from llm_economist.calls.processes.command import CommandTransport, is_file, words_of
from llm_economist.calls.transport import Host, Transport
from llm_economist.errors import SetupError
from llm_economist.lines import read_piece
from llm_economist.players.kind import CalledKind


class Command(CalledKind):
    prefix = "cmd:"
    keys = ("system_prompt", "cwd", "reply_field")
    names_files_from_cwd = True

    @property
    def shares_slots_among_tests(self) -> bool:
        """Each call is a process, so that takes a limit that the user has chosen."""
        return self.model.max_concurrent != int(Model.model_fields["max_concurrent"].default)

    def own_files(self, root: Path) -> Iterator[Path]:
        folder, words = self._named_from(root), words_of(self.target, self.model.name)
        if not folder.is_dir():
            raise SetupError(f"{self.model.name}: its cwd {folder} is not a folder")
        # A script counts, but not an interpreter, which differs from one machine to the next.
        if os.sep in words[0] and is_file(folder / words[0]) and read_piece(folder / words[0], 0, 2) == b"#!":
            yield folder / words[0]
        for before, word in itertools.pairwise(words):
            yield from filter(is_file, [folder / word, folder / word.partition("=")[2]])
            if before == "-m" and word.replace(".", "_").isidentifier():  # python -m
                module = folder.joinpath(*word.split("."))
                yield from filter(is_file, [module.with_suffix(".py"), *sorted(module.rglob("*.py"))])

    def transport(self, root: Path, checked: Checked, host: Host) -> Transport:
        return CommandTransport(self.model, words_of(self.target, self.model.name), self._named_from(root), host)

    def remark(self, parameters: Parameters) -> str:
        return "an agent CLI, with its own sampling"

    def _named_from(self, root: Path) -> Path:
        return root / (self.model.cwd or self.model.home or ".")
