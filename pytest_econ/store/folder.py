"""A run's folder: its manifest, its journals and its line for each episode."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from llm_economist.cells import Cell
from llm_economist.errors import SetupError
from llm_economist.players.calls import Usage
from llm_economist.players.connections import Checked
from llm_economist.players.journal import Journal, journal_header, read_journal, repriced, whole_lines
from llm_economist.players.models import Model
from llm_economist.text import file_stem
from pytest_econ.analysis.gate import GateResult
from pytest_econ.files import parse_stored, read_text, write_atomically, writing
from pytest_econ.plan import CaseKey
from pytest_econ.records import SCHEMA_VERSION, Record

MANIFEST_VERSION = 1


class Manifest(BaseModel):
    """What a resume, a replay and the `pytest-econ` command need to know of a run. It holds no secret."""

    schema_version: int = MANIFEST_VERSION
    id: str
    started: str
    versions: dict[str, str]
    choices: dict[str, Any] = {}
    failure_cost: float = 0
    models: list[Model] = []
    checks: dict[str, Checked] = {}
    cells: dict[str, Cell] = {}
    cases: list[CaseKey] = []
    gates: list[GateResult] = []
    replay_of: str | None = None
    """The folder that holds the journals, if this one does not."""


def journal_name(model: str, cell: str, seed: int, repeat: int) -> str:
    return f"journal/{file_stem(model)}/{file_stem(cell)}-seed{seed}-repeat{repeat}.jsonl"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def is_run(self) -> bool:
        return (self.path / "run.json").is_file()

    def read_manifest(self) -> Manifest:
        file = self.path / "run.json"
        if not self.is_run:
            raise SetupError(f"{self.path} is not a run's folder: it has no run.json")
        return parse_stored(read_text(file), Manifest, str(file), MANIFEST_VERSION)

    def write_manifest(self, manifest: Manifest) -> None:
        write_atomically(self.path / "run.json", manifest.model_dump_json(indent=1) + "\n")

    def journals(self) -> Iterator[Path]:
        return self.path.glob("journal/*/*.jsonl")

    def read(self, name: str, offset: int = 0, most: int = -1) -> bytes:
        try:
            with (self.path / name).open("rb") as file:
                file.seek(offset)
                return file.read(most)
        except FileNotFoundError:
            return b""

    def append(self, name: str, lines: bytes) -> None:
        """Unbuffered, so that what has arrived outlives a killed process."""
        with (self.path / name).open("ab", buffering=0) as file:
            file.write(lines)

    def prepare(self, name: str) -> None:
        """Make a file of lines ready for more: a torn last line would spoil the next."""
        path = self.path / name
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            if (content := self.read(name)) and not content.endswith(b"\n"):
                with path.open("ab") as file:
                    file.truncate(len(whole_lines(content)))

    def recorded_journal(self, model: Model, cell: Cell, seed: int, repeat: int) -> Journal:
        name = journal_name(model.name, cell.name, seed, repeat)
        return Journal(name, model, journal_header(model, cell, seed, repeat), self.read(name), lambda line: None)

    def recorded_usage(self, models: list[Model]) -> Iterator[Usage]:
        """Of every reply in the journals."""
        by_name = {model.name: model for model in models}
        for path in sorted(self.journals()):
            header, entries = read_journal(str(path), path.read_bytes())
            model = by_name.get(header.get("model", "")) if header else None
            yield from (repriced(reply.usage, model) if model else reply.usage for _, _, reply in entries)

    def add_records(self, records: list[Record]) -> None:
        with writing(self.path / "runs.jsonl"):
            self.append("runs.jsonl", "".join(f"{record.model_dump_json()}\n" for record in records).encode())

    def write_records(self, records: list[Record]) -> None:
        write_atomically(self.path / "runs.jsonl", "".join(f"{record.model_dump_json()}\n" for record in records))

    def read_records(self) -> list[Record]:
        """The last line for an episode is the one that holds."""
        file = self.path / "runs.jsonl"
        records = (
            parse_stored(line.decode(errors="replace"), Record, f"line {number} of {file}", SCHEMA_VERSION)
            for number, line in enumerate(whole_lines(self.read(file.name)).splitlines(), 1)
        )
        return list({record.place: record for record in records}.values())
