"""A run as its folder has it."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from llm_economist.calls.call import Usage
from llm_economist.calls.journal import JournalEntry, read_journal
from llm_economist.calls.model import Model
from llm_economist.errors import SetupError
from llm_economist.lines import read_lines
from pytest_econ.reports.report import Report, RunFacts, build_report
from pytest_econ.store.folder import RunFolder, journal_name
from pytest_econ.store.manifest import Manifest
from pytest_econ.store.records import CaseKey, Record


@dataclass
class StoredRun:
    path: Path

    @cached_property
    def manifest(self) -> Manifest:
        return RunFolder(self.path).read_manifest()

    @cached_property
    def records(self) -> list[Record]:
        return RunFolder(self.path).read_records()

    @cached_property
    def journals(self) -> RunFolder:
        """A replay names the folder that has them from the project's root, which is somewhere above it or here."""
        if (source := self.manifest.replay_of) is None:
            return RunFolder(self.path)
        candidates = (RunFolder(root / source) for root in [*self.path.resolve().parents, Path()])
        if found := next((f for f in candidates if f.is_run and f.read_manifest().id == self.manifest.id), None):
            return found
        raise SetupError(f"{self.path} is a replay, and its replies are in {source}, which cannot be found")

    def journal_entries(self, place: tuple[str, str, int, int]) -> list[JournalEntry]:
        path = self.journals.path / journal_name(*place)
        return [one for one in read_journal(str(path), read_lines(path)) if isinstance(one, JournalEntry)]

    def replies(self, record: Record) -> frozenset[tuple[object, ...]] | None:
        """Returns what was answered to each prompt of an episode, or None if no journal of it can be read."""
        try:
            entries = self.journal_entries(record.place)
        except SetupError:
            return None
        return frozenset((one.place, one.prompt, one.completion.text) for one in entries if one.prompt) or None

    def model(self, name: str | None) -> Model:
        matches = [model for model in self.manifest.models if name in (None, model.name)]
        if len(matches) != 1:
            raise SetupError(f"choose a model with --model: {', '.join(model.name for model in self.manifest.models)}")
        return matches[0]


def report_of(path: Path, manifest: Manifest, records: Sequence[Record], missing: Sequence[CaseKey]) -> Report:
    usages = [*manifest.usage_of_checks, *manifest.superseded, *(record.usage for record in records)]
    marks = ["-m", manifest.marks] if manifest.marks else []
    resume = shlex.join(["pytest", *marks, f"--econ-resume={manifest.replay_of or path}"])
    facts = RunFacts(
        mode="report",
        folder=str(path),
        resume_command=None if manifest.merged_from else resume,
        usage=sum(usages, Usage()),
        known_cost_usd=sum(usage.cost_usd or 0 for usage in usages),
        missing=list(map(str, missing)),
    )
    return build_report(manifest, records, facts)
