"""Has the model got worse than its baseline, by more than its own noise?

Everything is compared in pairs, which takes the seed's effect out. The view of each kind of cell names its gate.
The gates share one budget of false alarms, so in a run with two kinds each gets half of its usual share.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from llm_economist.core.cell import Cell
from llm_economist.players.kinds import kind_of
from llm_economist.text import first_few
from pytest_econ.analysis.gate.paired import Observed, PairedGate, Test, name_of_test
from pytest_econ.kinds import all_views, view_of
from pytest_econ.store.baseline import BaselineEntry, prompts_of
from pytest_econ.store.comparisons import Comparison, GateResult
from pytest_econ.store.conditions import Part, Use, differences, of_served_by
from pytest_econ.store.identity import Identity
from pytest_econ.store.manifest import BaselineInForce, Manifest
from pytest_econ.store.records import Record, Sample, grouped, scored

CONFIRMATIONS = 2


class Gate(BaseModel):
    """One model's baseline, narrowed to the cells of one run."""

    model: str
    in_force: BaselineInForce
    tests: list[Test]
    """These are the tests that the run plans for the model."""
    changed_cases: dict[str, dict[str, int]]
    changes: list[str] = []
    changed_files: list[str] = []
    lacks_identity: bool = False

    @classmethod
    def of(cls, model: str, baseline: BaselineInForce, cases: Sequence[tuple[Cell, int]]) -> "Gate":
        cells = {cell.name: cell for cell, _ in cases}
        content = baseline.content.narrowed_to(cells.values())
        changed = {entry.cell: entry.changes_in_cases(cells[entry.cell]) for entry in content.entries}
        return cls(
            model=model,
            in_force=baseline.model_copy(update={"content": content}),
            tests=[(cell.name, seed) for cell, seed in cases],
            changed_cases={cell: changes for cell, changes in changed.items() if any(changes.values())},
        )

    @cached_property
    def entries(self) -> dict[Test, BaselineEntry]:
        recorded = {(entry.cell, entry.seed): entry for entry in self.in_force.content.entries}
        return {test: recorded[test] for test in self.tests if test in recorded}

    @cached_property
    def _gates(self) -> list[PairedGate[Any]]:
        return paired_gates(self.entries.values(), self.in_force.content.entries)

    def _gate_for(self, test: Test) -> PairedGate[Any]:
        return next(gate for gate in self._gates if test in gate.entries)

    def covers(self, cell: str, seed: int) -> bool:
        return (cell, seed) in self.entries

    def _unrecorded(self, has_failed: bool) -> list[str]:
        failed = {(test.cell, test.seed) for test in self.in_force.content.failed}
        unrecorded = (test for test in self.tests if test not in self.entries)
        return [name_of_test(test) for test in unrecorded if (test in failed) == has_failed]

    @property
    def uncovered(self) -> str | None:
        """Names the tests that it neither has a score for nor lists as failed."""
        if not (tests := self._unrecorded(has_failed=False)):
            return None
        return first_few(tests) + (f" ({self.in_force.other_rules})" if self.in_force.other_rules else "")

    def note_changes(self, manifest: Manifest, records: Sequence[Record]) -> None:
        """Notes what differs from when it was recorded. The gate holds across all that, and says so."""
        model, entries = manifest.model(self.model), self.entries.values()
        baseline, found = self.in_force.content, []
        now = Identity.of(model, manifest.options).conditions()
        now[Part.SENT, ""] = kind_of(model).sampling(manifest.checks)
        for entry in entries:
            now[Part.PROMPTS, ""] = prompts_of(manifest.cells[entry.cell], manifest.wording)
            found += differences(baseline.conditions_of(entry), now, Use.BASELINE)
        played = [record for record in records if record.model == self.model and self.covers(record.cell, record.seed)]
        served = of_served_by(name for r in scored(played) for name in self.entries[r.cell, r.seed].served_by or ())
        found += differences(served, of_served_by(name for r in played for name in r.answered_by), Use.BASELINE)
        self.changes = list(dict.fromkeys(str(one) for one in found if not one.is_file))
        self.changed_files = sorted({one.key for one in found if one.is_file})
        if not kind_of(model).is_scripted:
            self.lacks_identity = any(was.settings is None for was in baseline.identities(entries))

    def may_confirm(self, cell: str, seed: int) -> bool:
        return self.covers(cell, seed) and self._gate_for((cell, seed)).judges_one_test()

    def looks_low(self, cell: str, seed: int, samples: Sequence[Sample]) -> bool:
        """Whether to play a test that it covers `CONFIRMATIONS` more times."""
        return self._gate_for((cell, seed)).looks_low((cell, seed), samples)

    def compare_episode(self, cell: str, seed: int, samples: Sequence[Sample]) -> Comparison | None:
        return self._gate_for((cell, seed)).compare_episode((cell, seed), samples)

    def judge(self, observed: Observed, spans: Mapping[Test, float]) -> GateResult:
        """`spans` are the distances from chance to the oracle. No noise excuses a suite a larger drop than that."""
        covered = {test: samples for test, samples in observed.items() if test in self.entries}
        comparisons = compare_suites_and_cells(self._gates, covered, spans)
        comparisons += filter(None, (self.compare_episode(*test, samples) for test, samples in covered.items()))
        repeated = {test for test, samples in covered.items() if any(sample.confirms for sample in samples)}
        low = {test for test, samples in covered.items() if self.looks_low(*test, samples)}
        # A suite is unfinished even if the test that is missing is one that the baseline does not hold.
        unscored = [test for test in self.tests if test not in observed]
        partial_cells = {cell for cell, seed in unscored if self.covers(cell, seed)}
        for comparison in comparisons:
            is_partial = comparison.subject in partial_cells or (comparison.level == "suite" and unscored)
            if is_partial and comparison.verdict != "regressed":
                comparison.verdict = "unfinished"
        return GateResult(
            changed_cases=self.changed_cases,
            not_compared=len(self.tests) - len(self.entries),
            model=self.model,
            baseline=self.in_force.name,
            notes=self._notes(),
            comparisons=comparisons,
            is_strict=self.in_force.is_strict,
            changes=self.changes,
            changed_files=self.changed_files,
            confirmed=len(low & repeated),
            cleared=len(repeated - low),
            unconfirmed=len(low - repeated),
        )

    def _notes(self) -> list[str]:
        notes, changes = [], list(self.changes)
        if self.in_force.content.model != self.model:
            notes.append(f"it was recorded by {self.in_force.content.model}")
        if self.changed_files:
            changes.append(first_few(self.changed_files, 10))
        if changes:
            notes.append(f"changed since it was recorded (it still applies): {'; '.join(changes)}")
        if self.lacks_identity:
            notes.append(
                "it is from an earlier version and lacks the model's identity and usage, so a change there goes "
                "unnoticed; record it again with --econ-update-baseline"
            )
        if self.uncovered:
            notes.append(f"it does not cover {self.uncovered}, where the lift threshold holds instead")
        if failed := self._unrecorded(has_failed=True):
            notes.append(f"{first_few(failed)} did not pass when it was recorded, so the lift threshold holds there")
        return notes + [note for gate in self._gates for note in gate.notes()]


def paired_gates(
    entries: Iterable[BaselineEntry], recorded: Sequence[BaselineEntry], falls_back_on_spread: bool = False
) -> list[PairedGate[Any]]:
    """Returns each gate that some of these entries need, in the order of the kinds."""
    by_gate = grouped(entries, lambda entry: view_of(entry.kind).gate)
    return [
        gate({(entry.cell, entry.seed): entry for entry in own}, recorded, 1 / len(by_gate), falls_back_on_spread)
        for gate in dict.fromkeys(view.gate for view in all_views())
        if (own := by_gate.get(gate))
    ]


def compare_suites_and_cells(
    gates: Sequence[PairedGate[Any]], observed: Observed, spans: Mapping[Test, float]
) -> list[Comparison]:
    played = [(gate, tests) for gate in gates if (tests := gate.covered(observed))]
    comparisons = []
    for gate, tests in played:
        subject = f"the {gate.name}" if len(played) > 1 else "the suite"
        comparisons += gate.compare_suite_and_cells(subject, tests, spans)
    return comparisons
