"""What `--econ-update-baseline` writes, and when it refuses to."""

from collections.abc import Collection, Iterator, Sequence
from statistics import fmean

from llm_economist.core.cell import Cell
from llm_economist.errors import SetupError
from llm_economist.files import relative
from llm_economist.library.catalog import CELLS
from llm_economist.text import first_few
from pytest_econ.analysis.gate.combined import Gate
from pytest_econ.analysis.verdict import has_failed, verdicts_on
from pytest_econ.config.settings import Settings
from pytest_econ.config.sizes import sized
from pytest_econ.store.baseline import (
    Baseline,
    BaselineEntry,
    BaselineTest,
    EntryKey,
    key_of,
    read_baseline,
    update_baseline,
)
from pytest_econ.store.claims import claimed_for_update
from pytest_econ.store.identity import Identity
from pytest_econ.store.manifest import Manifest
from pytest_econ.store.records import CaseKey, Record, by_case, grouped, name_before_sweep, scored

NOTABLE_DROP = 0.05


def refuse_harmful_update(settings: Settings, gate: Gate, cases: Sequence[tuple[Cell, int]]) -> None:
    path = settings.baseline_path(gate.model)
    _refuse_mixing(settings, gate.model, read_baseline(path), {key_of(cell, seed) for cell, seed in cases})
    most = max((len(entry.score) for entry in gate.entries.values()), default=0)
    if settings.mode == "replay" and most > (repeats := settings.options.repeats) and "repeats" not in settings.typed:
        raise SetupError(
            f"the baseline {gate.in_force.name} has {most} repeats and this replay only {repeats}, so its noise would "
            f"be lost; resume the run with --econ-update-baseline to play the rest, or add --econ-repeats={repeats}"
        )


def record_baselines(settings: Settings, manifest: Manifest, records: Sequence[Record]) -> Iterator[str]:
    """Record the tests that passed, list the others, and say what was done."""
    passed = recordable(records).values()
    for model, planned in grouped(manifest.cases, lambda case: case.model).items():
        path, identity = settings.baseline_path(model), Identity.of(manifest.model(model), manifest.options)
        entries = [BaselineEntry.of(own) for own in passed if own[0].model == model]
        failed = [_test_of(case, manifest, settings) for case in planned]
        new = Baseline(model=model, entries=entries, failed=failed).recorded_as(identity)
        with claimed_for_update(path):
            earlier = read_baseline(path) if path.exists() else Baseline(model=model, entries=[])
            _refuse_mixing(settings, model, earlier, {test.key for test in failed})
            mixing = _mixing(settings, model, earlier, {entry.key for entry in entries})
            if not mixing:
                gone = manifest.gone_from(earlier) if settings.mode == "new" else []
                update_baseline(path, earlier, new, gone)
        left_out = "; the rest did not pass, and stay held to the lift threshold" if len(entries) < len(planned) else ""
        if mixing:
            entries = []
            yield f"nothing was recorded, since some tests did not pass and {mixing}"
        else:
            yield f"recorded {len(entries)} of {len(planned)} tests in {relative(path, settings.root)}{left_out}"
        yield from _lowered(earlier, entries)


def _lowered(earlier: Baseline, entries: Sequence[BaselineEntry]) -> Iterator[str]:
    had = {entry.key: entry for entry in earlier.entries}
    replaced = [entry for entry in entries if entry.key in had]
    if thinner := [f"{e.cell} seed {e.seed}" for e in replaced if len(e.score) < len(had[e.key].score)]:
        yield f"it now has fewer repeats than before of {first_few(thinner)}"
    for cell, own in grouped(replaced, lambda entry: entry.cell).items():
        was = fmean(had[entry.key].bar(entry.oracle) for entry in own)
        now = fmean(entry.bar(entry.oracle) for entry in own)
        if was - now > NOTABLE_DROP:
            yield f"the bar for {cell} was {was:.3f}, and is now {now:.3f}"


def _test_of(case: CaseKey, manifest: Manifest, settings: Settings) -> BaselineTest:
    cell = manifest.cells[case.cell]
    base = CELLS.get(name_before_sweep(cell.name))
    sweep = dict(sized([base], settings.options)).get(cell) if base else None
    return BaselineTest(kind=cell.kind, cell=cell.name, seed=case.seed, economy=cell.economy(), sweep=sweep)


def _refuse_mixing(settings: Settings, model: str, baseline: Baseline, replaced: Collection[EntryKey]) -> None:
    if baseline.model != model:
        name = relative(settings.baseline_path(model), settings.root)
        raise SetupError(f"the baseline {name} holds the scores of {baseline.model}; delete it, or name another file")
    if mixing := _mixing(settings, model, baseline, replaced):
        raise SetupError(f"{mixing}; record all its tests in one run, or delete it first")


def _mixing(settings: Settings, model: str, baseline: Baseline, replaced: Collection[EntryKey]) -> str | None:
    """A file holds one model, so it cannot take only these entries if the others are another's."""
    name, now = relative(settings.baseline_path(model), settings.root), Identity.of(settings.model(model))
    kept = [entry for entry in baseline.entries if entry.key not in replaced]
    changes = (change for was in baseline.identities(kept) for change in was.changed_settings(now))
    if change := next((change for change in changes if change.is_another_model), None):
        tests = first_few([f"{entry.cell} seed {entry.seed}" for entry in kept])
        return f"{name} would mix two models ({change}), as it keeps {tests}"
    return None


def recordable(records: Sequence[Record]) -> dict[CaseKey, list[Record]]:
    return {case: repeats for case, repeats in by_case(records).items() if _has_passed(repeats)}


def _has_passed(repeats: Sequence[Record]) -> bool:
    verdicts = set(verdicts_on(repeats).values())
    is_excused = "xfailed" in verdicts or verdicts == {"skipped"}
    return len(scored(repeats)) == len(repeats) and not has_failed(repeats) and not is_excused
