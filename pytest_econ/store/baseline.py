"""The baseline file: one model's scores for each cell and seed, with every repeat kept to show the noise."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, SerializeAsAny, TypeAdapter, field_validator, model_validator

from llm_economist.calls.model import Parameters
from llm_economist.core.cell import STORED, AnyCell, Cell
from llm_economist.core.numbers import Seed
from llm_economist.core.prompter import WORDINGS
from llm_economist.files import changed_files, read_data
from llm_economist.text import file_stem
from pytest_econ.kinds import view_of
from pytest_econ.store.conditions import Conditions, Part
from pytest_econ.store.files import parse_stored, write_atomically
from pytest_econ.store.identity import Identity
from pytest_econ.store.records import InBaseline, OfAKind, PlaySummary, Record, Sample, Sweep, at_most
from pytest_econ.store.spent import Spent
from pytest_econ.store.upgrade import upgraded_baseline

FORMAT_VERSION = 4
_ABSENT = ""

_CELL = TypeAdapter[Cell](AnyCell)
EntryKey = tuple[str, str, int]
Repeats = Annotated[list[Annotated[float, Field(strict=True, allow_inf_nan=False)]], Field(min_length=1)]


def key_of(cell: Cell, seed: int) -> EntryKey:
    return cell.name, json.dumps(cell.economy()), seed


def prompts_of(cell: Cell, wording: int) -> dict[str, Any]:
    return {"wording": wording, **cell.model_dump(include=set(cell.prompt_fields))}


class BaselineTest(BaseModel):
    """One cell and seed that a recording was to hold."""

    model_config = ConfigDict(extra="forbid")

    kind: str
    cell: str
    seed: Seed
    economy: dict[str, Any]
    sweep: Sweep | None = None

    @field_validator("kind")
    @classmethod
    def _require_known_kind(cls, kind: str) -> str:
        return view_of(kind).kind

    @property
    def key(self) -> EntryKey:
        return self.cell, json.dumps(self.economy), self.seed


class BaselineEntry(BaselineTest, OfAKind):
    """A test that was recorded. Each list has an item for each repeat. A kind's subclass adds its own figures."""

    score: Repeats
    oracle: float | None = None
    parts: dict[str, Repeats] | None = None
    play: list[PlaySummary] | None = None
    prompts: dict[str, Any]
    """This is empty for a script, which reads none."""
    sampling: Parameters
    served_by: list[str] | None = None
    """These are the ids of the models that answered, if their server named them."""
    usage: Spent | None = None
    recorded_with: Identity | None = None
    """These are the settings and files that differed from those that a later, partial update recorded."""

    @classmethod
    def _class_for(cls, fields: Mapping[str, Any]) -> type["BaselineEntry"]:
        return view_of(kind).entry_type if isinstance(kind := fields.get("kind"), str) else cls

    @classmethod
    def of(cls, repeats: Sequence[Record]) -> "BaselineEntry":
        first = repeats[0]
        return cls(
            kind=first.rules.kind,
            cell=first.cell,
            seed=first.seed,
            **first.view.entry_type._figures_of(repeats),
            play=[play for record in repeats if (play := record.play())] or None,
            economy=first.rules.economy(),
            sweep=first.sweep,
            prompts={} if first.scripted else prompts_of(first.rules, first.wording),
            sampling=dict(sorted(first.sampling.items())),
            served_by=sorted({name for record in repeats for name in record.answered_by}) or None,
            usage=Spent.of(repeats),
        )

    @classmethod
    def _figures_of(cls, repeats: Sequence[Any]) -> dict[str, Any]:
        """The records are those of its own kind."""
        first = repeats[0]
        parts = {name: [round(record.measures()[name], 6) for record in repeats] for name in first.measures()}
        oracle = None if first.ceiling is None else round(first.ceiling, 6)
        return {"score": parts.pop("score"), "oracle": oracle, "parts": parts or None}

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_cell()
        self._check_range(self.measures().values())
        if len({len(values) for values in self.measures().values()}) > 1:
            raise ValueError("the score and its parts must have as many repeats each")
        if self.prompts and self.prompts.get("wording") not in tuple(WORDINGS):
            raise ValueError("its wording is unknown; if it is from a newer version, upgrade pytest-econ")
        return self

    def _check_cell(self) -> None:
        economy = self.as_cell().economy()
        if economy.keys() - self.economy.keys():
            raise ValueError("economy must hold every rule and size of the cell")
        self.economy = economy

    def _check_range(self, scores: Iterable[Sequence[float]]) -> None:
        if not all(0 <= score <= 1 for own in scores for score in own) and self.is_bounded:
            raise ValueError(f"the scores of {self.cell} must lie from 0 to 1")

    @property
    def is_bounded(self) -> bool:
        return self.as_cell().is_bounded

    def as_cell(self) -> Cell:
        return _CELL.validate_python({**self.economy, "kind": self.kind, "name": self.cell}, context=STORED)

    def as_written(self) -> dict[str, Any]:
        """The figures of its kind come right after the score and the oracle's."""
        dumped = self.model_dump(mode="json", exclude_none=True)
        own = [name for name in dumped if name not in BaselineEntry.model_fields]
        first = [*BaselineTest.model_fields, "score", "oracle", *own]
        return {name: dumped[name] for name in first if name in dumped} | dumped

    def conditions(self) -> Conditions:
        """Returns those that are its own. `Baseline.identity_of` gives the rest."""
        return {(Part.SENT, ""): self.sampling, (Part.PROMPTS, ""): self.prompts or None}

    def equals_but_for_time(self, other: "BaselineEntry") -> bool:
        timed = {"usage": {"seconds"}}
        return self.model_dump(exclude=timed) == other.model_dump(exclude=timed)

    def is_outdated_for(self, cell: Cell) -> bool:
        """Whether the cell's code was edited since, so that the scores cannot be compared."""
        return False

    def was_listed_with(self, cells: Iterable[Cell]) -> bool:
        """Whether it came from the same list in the user's code as one of these."""
        return False

    def changes_in_cases(self, cell: Cell) -> dict[str, int]:
        """Returns how many cases were added, edited and removed since, if it is a table."""
        return {}

    def pairs_with(self, later: Self) -> bool:
        """Whether it can be compared with a later entry for the same test."""
        return True

    def measures(self) -> dict[str, list[float]]:
        return {"score": self.score, **(self.parts or {})}

    def gated_measures(self, ceiling: float | None = None) -> dict[str, list[float]]:
        """Returns its measures with no score above the oracle's, or above `ceiling` if it lacks that."""
        ceiling = ceiling if self.oracle is None else self.oracle
        return self.measures() | {"score": [at_most(score, ceiling) for score in self.score]}

    def bar(self, ceiling: float | None) -> float:
        """Returns the score that a run is held to."""
        return fmean(self.gated_measures(ceiling)["score"])

    def samples(self) -> list[Sample]:
        """Returns one sample for each repeat."""
        measures = self.measures()
        repeats = zip(*measures.values(), strict=True)
        return [Sample.of(dict(zip(measures, repeat, strict=True)), self.oracle) for repeat in repeats]

    def beside(self, record: Record) -> InBaseline:
        """Returns its means, to keep with a record of the same test."""
        parts = {name: fmean(values) for name, values in self.gated_measures(record.ceiling).items()}
        return InBaseline(score=parts.pop("score"), parts=parts, play=self.play or [])


class Baseline(BaseModel):
    model_config = ConfigDict(extra="forbid")

    schema_version: int = FORMAT_VERSION
    model: str
    identity: dict[str, Any] | None = None
    files: dict[str, str] | None = None
    imports: dict[str, str] | None = None
    options: dict[str, Any] | None = None
    """This and the three above are the `Identity` with which it was last recorded."""
    entries: list[SerializeAsAny[BaselineEntry]]
    failed: list[BaselineTest] = []
    """These tests did not pass when it was recorded. They are still played, and held to the default lift."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        seen = set()
        for entry in self.entries:
            if entry.key in seen:
                raise ValueError(f"duplicate entry for {entry.cell} seed {entry.seed}")
            seen.add(entry.key)
        return self

    @property
    def latest(self) -> Identity:
        return Identity(settings=self.identity, files=self.files, imports=self.imports, options=self.options)

    def recorded_as(self, identity: Identity) -> "Baseline":
        parts = dict(identity)
        return self.model_copy(update={"identity": parts.pop("settings"), **parts})

    def entries_for(self, cell: Cell) -> list[BaselineEntry]:
        """Entries from before a user's drill was edited are left out."""
        return [entry for entry in self._entries_named(cell) if not entry.is_outdated_for(cell)]

    def _failed_in(self, cell: Cell) -> list[BaselineTest]:
        return [test for test in self.failed if test.key == key_of(cell, test.seed)]

    def seeds_for(self, cell: Cell) -> set[int]:
        """Returns the seeds that it holds a score for, and those that it lists as failed."""
        return {test.seed for test in (*self.entries_for(cell), *self._failed_in(cell))}

    def narrowed_to(self, cells: Collection[Cell]) -> "Baseline":
        entries = [entry for cell in cells for entry in self.entries_for(cell)]
        failed = [test for cell in cells for test in self._failed_in(cell)]
        return self.model_copy(update={"entries": entries, "failed": failed})

    def identity_of(self, entry: BaselineEntry) -> Identity:
        earlier = entry.recorded_with or Identity()
        has_settings = entry.usage is not None  # an entry has both or neither
        return Identity(
            settings=(earlier.settings or self.identity) if has_settings else None,
            files=_patched(self.files, earlier.files),
            imports=_patched(self.imports, earlier.imports),
            options=earlier.options or self.options,
        )

    def conditions_of(self, entry: BaselineEntry) -> Conditions:
        """The sampling that was really sent takes the place of the one that was asked for."""
        return self.identity_of(entry).conditions() | {(Part.SAMPLING, ""): None} | entry.conditions()

    def identities(self, entries: Iterable[BaselineEntry]) -> list[Identity]:
        """Returns each identity with which some of these entries were recorded."""
        distinct = {(repr(entry.recorded_with), entry.usage is None): entry for entry in entries}
        return list(map(self.identity_of, distinct.values()))

    def updated(self, new: "Baseline") -> "Baseline":
        """Returns a copy with the entries of `new`. The others still say what they were recorded with."""
        merged = {entry.key: new._adopted(entry, self.identity_of(entry)) for entry in self.entries}
        for entry in new.entries:
            if entry.key not in merged or not entry.equals_but_for_time(merged[entry.key]):
                merged[entry.key] = entry
        failed = {test.key: test for test in [*self.failed, *new.failed] if test.key not in merged}
        entries = [merged[key] for key in sorted(merged)]
        return new.model_copy(update={"entries": entries, "failed": [failed[key] for key in sorted(failed)]})

    def _adopted(self, entry: BaselineEntry, identity: Identity) -> BaselineEntry:
        earlier = Identity(
            settings=None if identity.settings == self.identity else identity.settings,
            files=_patch(identity.files, self.files),
            imports=_patch(identity.imports, self.imports),
            options=None if identity.options == self.options else identity.options,
        )
        return entry.model_copy(update={"recorded_with": None if earlier == Identity() else earlier})

    def edited_drills(self, cells: Iterable[Cell]) -> list[str]:
        return [cell.name for cell in cells if any(entry.is_outdated_for(cell) for entry in self._entries_named(cell))]

    def _entries_named(self, cell: Cell) -> list[BaselineEntry]:
        economy = cell.economy()
        return [entry for entry in self.entries if entry.cell == cell.name and entry.economy == economy]

    def wordings(self, cells: Iterable[Cell]) -> set[int]:
        """Returns the wordings of its entries for these cells, or of all if it has none for them."""
        entries = [entry for cell in cells for entry in self.entries_for(cell)] or self.entries
        return {entry.prompts["wording"] for entry in entries if entry.prompts}


def _patch(was: dict[str, str] | None, now: dict[str, str] | None) -> dict[str, str] | None:
    """Returns the fingerprints of those files that differed, from which `_patched` makes `was` again."""
    return {name: (was or {}).get(name, _ABSENT) for name in changed_files(was, now)} or None


def _patched(files: dict[str, str] | None, patch: dict[str, str] | None) -> dict[str, str] | None:
    if files is None or patch is None:
        return files
    return {name: mark for name, mark in (files | patch).items() if mark != _ABSENT}


def default_path(root: Path, model: str) -> Path:
    return root / "baselines" / f"{file_stem(model)}.json"


def read_baseline(path: Path) -> Baseline:
    return parse_stored(read_data(path), Baseline, f"the baseline {path}", FORMAT_VERSION, upgraded_baseline)


def update_baseline(path: Path, earlier: Baseline, new: Baseline, gone: Collection[BaselineEntry] = ()) -> None:
    """Replace its entries, and keep the rest unless they are `gone`. A key is a line, so a diff shows what moved."""
    if not new.entries:  # then nothing in the file was played by the model as it is now
        new = new.recorded_as(earlier.latest)
    merged = earlier.updated(new)
    gone_keys = {entry.key for entry in gone}
    merged.entries = [entry for entry in merged.entries if entry.key not in gone_keys]
    if merged == earlier:
        return
    dumped = (entry.as_written() for entry in merged.entries)
    blocks = (",\n".join(f'      "{name}": {json.dumps(value)}' for name, value in one.items()) for one in dumped)
    body = ",\n".join(f"    {{\n{block}\n    }}" for block in blocks)
    head = json.dumps(merged.model_dump(exclude={"entries", "failed"}, exclude_none=True), indent=2).removesuffix("\n}")
    if merged.failed:
        lines = ",\n".join(
            f"    {json.dumps(test.model_dump(mode='json', exclude_none=True))}" for test in merged.failed
        )
        head += f',\n  "failed": [\n{lines}\n  ]'
    write_atomically(path, f'{head},\n  "entries": [\n{body}\n  ]\n}}\n')
