"""Which baseline holds each model of a run.

A new run reads the file. A resume or a replay uses the copy in the run's folder, unless a baseline is typed, so that
the same replies get the same verdict whatever has become of the file.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from llm_economist.core.cell import Cell
from llm_economist.errors import SetupError
from llm_economist.files import relative
from llm_economist.players.kinds import kind_of
from llm_economist.text import first_few, one_line
from pytest_econ.analysis.gate.combined import Gate
from pytest_econ.analysis.gate.cost import capped_amount
from pytest_econ.config.settings import Settings
from pytest_econ.controller.recording import refuse_harmful_update
from pytest_econ.kinds import view_of
from pytest_econ.store.baseline import Baseline, read_baseline
from pytest_econ.store.conditions import DRAWS_DIFFERENTLY, Conditions, Part, Use, differences, shown
from pytest_econ.store.files import require_writable
from pytest_econ.store.identity import Identity
from pytest_econ.store.manifest import BaselineInForce, Manifest

Cases = Sequence[tuple[Cell, int]]


def baselines_in_force(settings: Settings, manifest: Manifest, earlier: Manifest | None) -> dict[str, BaselineInForce]:
    """Refuses a file that cannot do its job, before any call."""
    in_force = {}
    for model, cases in _cases_by_model(manifest).items():
        path = settings.baseline_path(model)
        if settings.options.update_baseline:
            require_writable(path)
            if recorded := _from_file(settings, model, cases):
                refuse_harmful_update(settings, Gate.of(model, recorded, cases), cases)
            continue
        if earlier and _folder_decides(settings, model, earlier):
            baseline = _from_folder(settings, model, cases, earlier)
        elif path.exists():
            whole = read_baseline(path)
            baseline = _for_cases(whole, settings, model, cases)
            if settings.mode == "new" and (gone := manifest.gone_from(whole)):
                raise SetupError(
                    f"all the cases of {first_few([entry.cell for entry in gone])} are gone since {baseline.name} was "
                    "recorded; restore them, or record it again with --econ-update-baseline"
                )
        else:
            baseline = None
            was_held = earlier and any(gate.model == model for gate in earlier.gates)
            if settings.is_strict or was_held:
                raise SetupError(f"the baseline {path} does not exist; record it with --econ-update-baseline")
        if baseline:
            in_force[model] = baseline
            _refuse_unfit(Gate.of(model, baseline, cases), manifest.cells)
        elif settings.mode == "new":
            _refuse_another_name(settings, model, cases)
    if manifest.max_cost_rise is not None and not settings.options.update_baseline:
        _require_costs_to_compare(settings, manifest, in_force)
    return in_force


def _refuse_another_name(settings: Settings, model: str, cases: Cases) -> None:
    """An agent that is spelled in another way must not slip past its baseline."""
    identity, names = Identity.of(settings.model(model)), [other.name for other in settings.models]
    for path in sorted(settings.baseline_path(model).parent.glob("[!.]*.json")):
        try:
            baseline = read_baseline(path)
        except SetupError:  # the folder may hold other files
            continue
        is_another_entry = baseline.model in names or {model, baseline.model} <= set(settings.defined_names)
        covers_a_test = any(seed in baseline.seeds_for(cell) for cell, seed in cases)
        if covers_a_test and not is_another_entry and identity.is_same_model(baseline.identity):
            name = relative(path, settings.root)
            raise SetupError(
                f"{name} holds this very model under the name {baseline.model}; compare with it by --econ-baseline="
                f"{name}, or record one for this name with --econ-update-baseline"
            )


def _require_costs_to_compare(settings: Settings, manifest: Manifest, in_force: dict[str, BaselineInForce]) -> None:
    """A limit in the ini file is not meant for a script, or for the candidates beside a model that it holds."""
    for model, cases in _cases_by_model(manifest).items():
        if model in in_force:
            usages = [entry.usage for entry in Gate.of(model, in_force[model], cases).entries.values()]
            if capped_amount(usages):
                continue
            lack = "holds no usage in dollars or tokens" if usages else "covers no test of this run"
            why = f"{in_force[model].name} {lack}"
        elif "max_cost_rise" in settings.typed or not (in_force or kind_of(settings.model(model)).is_scripted):
            why = f"{relative(settings.baseline_path(model), settings.root)} does not exist"
        else:
            continue
        raise SetupError(
            f"--econ-max-cost-rise has nothing to compare with, since {why}; record it with --econ-update-baseline, "
            "or add --econ-max-cost-rise=none"
        )


def _refuse_unfit(gate: Gate, cells: Mapping[str, Cell]) -> None:
    baseline = gate.in_force
    if tables := [name for name in baseline.edited_drills if not view_of(cells[name].kind).depends_on_seed]:
        raise SetupError(
            f"over a tenth of the cases of {first_few(tables)} were edited or removed since {baseline.name} was "
            "recorded, so too few can be compared; record it again with --econ-update-baseline"
        )
    if baseline.edited_drills:
        raise SetupError(
            f"{first_few(baseline.edited_drills)} was edited since {baseline.name} was recorded, {DRAWS_DIFFERENTLY}, "
            "so its scores cannot be compared; record it again with --econ-update-baseline"
        )
    if baseline.is_strict and gate.uncovered:
        raise SetupError(
            f"the baseline {baseline.name} does not cover {gate.uncovered}; match its cells, seeds and "
            "sizes, or record them with --econ-update-baseline"
        )


def differences_from_folder(settings: Settings, earlier: Manifest) -> Iterator[str]:
    """Yields a note for each model whose file is no longer what the earlier run was held to."""
    if settings.options.update_baseline:
        return
    names = {model.name for model in settings.models}
    for model, cases in _cases_by_model(earlier).items():
        if model not in names:
            continue
        path, copy = settings.baseline_path(model), earlier.baselines.get(model)
        name, uses_folder = relative(path, settings.root), _folder_decides(settings, model, earlier)
        to_use_file = f"to use the file, add --econ-baseline={name}"
        if copy is None:
            if uses_folder and path.exists():
                yield f"{model} had no baseline in the recorded run, so it has none now; {to_use_file}"
        elif not path.exists():
            yield f"{name} does not exist, so {model} is held to the copy of {copy.name} in the run's folder"
        elif _differs(path, copy.content, cases):
            used = f"the copy was used; {to_use_file}" if uses_folder else "the file was used, since you named it"
            yield f"{name} differs from the copy of {copy.name} in the run's folder, and {used}"


def _cases_by_model(manifest: Manifest) -> dict[str, Cases]:
    return {model: manifest.cases_of(model) for model in dict.fromkeys(case.model for case in manifest.cases)}


def _folder_decides(settings: Settings, model: str, earlier: Manifest) -> bool:
    if "baseline" in settings.typed:
        return False
    if model in earlier.baselines:
        return True
    has_played = any(case.model == model for case in earlier.cases)
    return has_played and earlier.has_every_baseline and not settings.is_strict


def _from_file(settings: Settings, model: str, cases: Cases) -> BaselineInForce | None:
    path = settings.baseline_path(model)
    return _for_cases(read_baseline(path), settings, model, cases) if path.exists() else None


def _for_cases(whole: Baseline, settings: Settings, model: str, cases: Cases) -> BaselineInForce:
    cells = dict(cases)
    return BaselineInForce(
        name=relative(settings.baseline_path(model), settings.root),
        is_strict=settings.is_strict,
        content=whole.narrowed_to(cells),
        other_rules=next(filter(None, (_other_rules(whole, cell) for cell in cells)), None),
        edited_drills=whole.edited_drills(cells),
    )


def _other_rules(baseline: Baseline, cell: Cell) -> str | None:
    """Says how the cell differs from the nearest one of its name, if the baseline does not hold it as it is."""
    if baseline.seeds_for(cell):
        return None
    now: Conditions = {(Part.CELL, ""): cell.economy()}
    namesakes = (entry.economy for entry in baseline.entries if entry.cell == cell.name)
    nearest = min((differences({(Part.CELL, ""): was}, now, Use.BASELINE) for was in namesakes), key=len, default=[])
    changes = [one_line(f"{one.key}={shown(one.was)}, not {shown(one.now)}", 100) for one in nearest[:3]]
    return f"{cell.name} was recorded with {'; '.join(changes)}" if changes else None


def _from_folder(settings: Settings, model: str, cases: Cases, earlier: Manifest) -> BaselineInForce | None:
    """What a resume adds to its run, and the copy lacks, comes from the file."""
    if (copy := earlier.baselines.get(model)) is None:
        return None
    content, played = copy.content.narrowed_to(dict(cases)), set(earlier.cases_of(model))
    added = [case for case in cases if case not in played]
    if added and (file := _from_file(settings, model, added)):
        settled = {(cell.name, seed) for cell, seed in played} | {(e.cell, e.seed) for e in content.entries}
        more = [entry for entry in file.content.entries if (entry.cell, entry.seed) not in settled]
        content = content.updated(file.content.model_copy(update={"entries": more}))
    edited = [*copy.edited_drills, *copy.content.edited_drills(dict(cases))]
    return copy.model_copy(update={"content": content, "edited_drills": edited})


def _differs(path: Path, copy: Baseline, cases: Cases) -> bool:
    try:
        file = read_baseline(path)
    except SetupError:
        return True
    played = {(cell.name, seed) for cell, seed in cases}
    sides = (side.narrowed_to(dict(cases)).entries for side in (file, copy))
    scores = {"score", "situations"}
    bars = [{e.key: e.model_dump(include=scores) for e in own if (e.cell, e.seed) in played} for own in sides]
    return bars[0] != bars[1]
