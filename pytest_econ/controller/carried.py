"""The records that a resume carries over from its folder."""

from collections.abc import Collection, Iterable, Iterator

from llm_economist.calls.call import Usage
from llm_economist.core.cell import Cell
from llm_economist.problems.cells import has_source
from pytest_econ.analysis.thresholds import Thresholds, with_outcome
from pytest_econ.analysis.verdict import gates_of, has_failed, verdicts_on
from pytest_econ.config.settings import Settings
from pytest_econ.store.folder import RunFolder
from pytest_econ.store.manifest import Manifest
from pytest_econ.store.problems import situations_in
from pytest_econ.store.records import CaseKey, Record, by_case, scored
from pytest_econ.store.upgrade import are_same_digests


def carried_records(
    settings: Settings, manifest: Manifest, folder: RunFolder, unselected: Collection[CaseKey]
) -> list[Record]:
    """They get today's prices. Stricter thresholds apply at once, but only its own test clears a failure."""
    gates = gates_of(manifest)
    records = []
    for case, repeats in by_case(folder.read_records()).items():
        if _is_of_an_earlier_version(repeats[0], manifest.cells[case.cell]):
            continue
        if case in unselected:
            repeats = [folder.with_recorded_usage(record, settings.model(case.model)) for record in repeats]
        if "thresholds" in verdicts_on(repeats).values() and not has_failed(repeats) and scored(repeats) == repeats:
            has_baseline = case.model in gates and gates[case.model].covers(case.cell, case.seed)
            thresholds = Thresholds.of(settings.options.min_lift, settings.options.min_score, has_baseline)
            repeats = [with_outcome(r.model_copy(update={"has_baseline": has_baseline}), thresholds) for r in repeats]
        records += repeats
    return records


def superseded_usage(settings: Settings, folder: RunFolder, records: Iterable[Record]) -> Iterator[Usage]:
    """Yields what was paid for the moves of a game that were asked again once it was mended."""
    for record in records:
        if has_source(record.rules) and record.rules.is_mended_in_a_resume:
            paid = folder.with_recorded_usage(record, settings.model(record.model)).usage
            if paid.calls > record.usage.calls:
                yield paid - record.usage


def _is_of_an_earlier_version(record: Record, cell: Cell) -> bool:
    """Once a game is mended, what was scored before counts as unfinished."""
    situations = situations_in([record])
    if not (has_source(cell) and situations and (now := cell.digests(record.seed))):
        return False
    return not are_same_digests([one.digest or "" for one in situations], now)
