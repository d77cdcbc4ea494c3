"""What a baseline chooses where the user has not: the wording, and for a strict one the cells, seeds and sizes."""

import itertools
from collections.abc import Sequence
from typing import Any

from llm_economist.core.prompter import LATEST_WORDING
from llm_economist.files import relative
from llm_economist.library.catalog import CELLS, GROUPS, is_built_in
from llm_economist.text import counted
from pytest_econ.config.options import SIZES, Options
from pytest_econ.config.settings import Settings
from pytest_econ.config.sizes import sized
from pytest_econ.kinds import view_of
from pytest_econ.store.baseline import Baseline, BaselineTest, read_baseline


def with_baselines_choices(settings: Settings) -> Settings:
    found = {}
    if settings.mode == "new":
        paths = dict.fromkeys(settings.baseline_path(model.name) for model in settings.models)
        found = {relative(path, settings.root): read_baseline(path) for path in paths if path.exists()}
    if found and len(settings.models) == 1 and not settings.options.update_baseline:
        settings = _with_the_default_cells_it_holds(settings, *found.values())
    if settings.is_strict and found:
        settings = _with_its_cases(settings, *next(iter(found.items())))
    return _with_wording(settings, found)


def _with_the_default_cells_it_holds(settings: Settings, baseline: Baseline) -> Settings:
    """A job that is gated on the six standard cells keeps its tests and its bill."""
    if "cells" in settings.narrowed:
        return settings
    options = settings.options
    held = {name: [baseline.seeds_for(cell) for cell, _ in sized([CELLS[name]], options)] for name in options.cells}
    if not all(seeds.issuperset(options.seeds) for name in GROUPS["standard"] for seeds in held[name]):
        return settings
    cells = tuple(name for name in options.cells if any(seeds.intersection(options.seeds) for seeds in held[name]))
    return settings.model_copy(update={"options": options.having(cells=cells)})


def _with_wording(settings: Settings, baselines: dict[str, Baseline]) -> Settings:
    options = settings.options
    if settings.mode != "new":
        source, how = "its folder", "start a new run with"
    elif options.wording:
        return settings
    else:
        cells = settings.cells()
        choices = [(wording, name) for name, baseline in baselines.items() for wording in baseline.wordings(cells)]
        wording, source = min(choices, default=(LATEST_WORDING, ""))
        options = options.having(wording=wording)
        how = "record the baseline again with --econ-update-baseline"
    notes = list(settings.notes)
    if options.wording < LATEST_WORDING and settings.callees():
        notes.append(
            f"this run has the prompts of wording {options.wording}, as {source} does; to move on to the clearer "
            f"ones, {how} --econ-wording={LATEST_WORDING}"
        )
    return settings.model_copy(update={"options": options, "notes": notes})


def _with_its_cases(settings: Settings, name: str, baseline: Baseline) -> Settings:
    """The baseline's cases are played only if it lacks some default. A user's cells come from their markers."""
    options = settings.options
    tests = [test for test in (*baseline.entries, *baseline.failed) if view_of(test.kind).depends_on_seed]
    own = []
    if any(cell not in CELLS for cell in options.cells):
        own = [test for test in tests if view_of(test.kind).may_be_users_code and not _is_built_in(test)]
    covered = {(cell.name, seed) for cell in settings.cells() for seed in baseline.seeds_for(cell)}
    covered |= {(entry.cell, entry.seed) for entry in own}
    names = {cell.name for cell in settings.cells()} | {entry.cell for entry in own}
    if covered >= set(itertools.product(names, options.seeds)):
        return settings
    entries = [entry for entry in tests if _is_built_in(entry)]
    entries = [entry for entry in entries if "cells" not in settings.narrowed or _base(entry) in options.cells]
    entries = [entry for entry in entries + own if "seeds" not in settings.narrowed or entry.seed in options.seeds]
    if not entries or len(settings.narrowed) == 2:
        return settings

    if "cells" not in settings.narrowed:
        options = options.having(cells=tuple(cell for cell in CELLS if cell in map(_base, entries)))
    if "seeds" not in settings.narrowed:
        options = options.having(seeds=tuple(sorted({entry.seed for entry in entries})))
    if not options.given & {*SIZES} - {"prompt_algo", "history_len"}:
        options = options.over(_sizes_of(entries))
    baseline_cases = sorted({(entry.cell, entry.seed) for entry in entries})
    note = f"{name} does not cover the defaults, so the run plays its {counted(len(baseline_cases), 'test')}"
    chosen = settings.model_copy(
        update={"options": options, "baseline_cases": baseline_cases, "notes": [*settings.notes, note]}
    )
    # All that the user chose and all that it holds must be played. Otherwise the run is refused as not covered.
    planned = {cell.name for cell in chosen.cells()} | {entry.cell for entry in own}
    is_whole = planned == {entry.cell for entry in entries} and set(options.seeds) == {entry.seed for entry in entries}
    return chosen if is_whole else settings


def _base(entry: BaselineTest) -> str:
    return entry.sweep.cell if entry.sweep else entry.cell


def _is_built_in(test: BaselineTest) -> bool:
    return is_built_in(_base(test), test.kind)


def _sizes_of(entries: Sequence[BaselineTest]) -> Options:
    """Returns the size options with which these entries were recorded, as far as they show it."""
    sizes: dict[str, Any] = {}
    for name in SIZES:
        if swept := {entry.sweep.values[name] for entry in entries if entry.sweep and name in entry.sweep.values}:
            sizes[name] = tuple(sorted(swept))
            continue
        resizable = [e for e in entries if name in e.economy and name in CELLS[_base(e)].sizes]
        if any(entry.economy[name] != getattr(CELLS[_base(entry)], name) for entry in resizable):
            if len(values := {entry.economy[name] for entry in resizable}) == 1:
                sizes[name] = tuple(values)
            elif (
                name == "timesteps"
                and len(years := {e.economy[name] / e.economy["two_timescale"] for e in resizable}) == 1
            ):
                sizes["years"] = (round(years.pop()),)
    return Options().having(**sizes)
