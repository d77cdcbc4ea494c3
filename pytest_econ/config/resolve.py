"""Ranks the sources. The command line wins over the project's settings, and those over the defaults.

A resume or a replay takes its options from its folder, each by the rule that `options.Later` gives it.
"""

import difflib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest

from llm_economist.calls.model import Model
from llm_economist.core.numbers import DEFAULT_SEEDS
from llm_economist.errors import SetupError
from llm_economist.files import relative
from llm_economist.library.catalog import GROUPS
from llm_economist.secrets import public_url
from llm_economist.text import first_few
from llm_economist.user_code.loading import is_reference
from pytest_econ.config import sources
from pytest_econ.config.econ_toml import EconToml, read_econ_toml
from pytest_econ.config.from_baselines import with_baselines_choices
from pytest_econ.config.options import SIZES, Later, Options, flag, named
from pytest_econ.config.roster import Roster
from pytest_econ.config.settings import Settings
from pytest_econ.config.variants import multiplied, parse_name, swept_settings
from pytest_econ.store.conditions import of_models, of_options, require_unchanged
from pytest_econ.store.folder import RunFolder
from pytest_econ.store.manifest import Manifest
from pytest_econ.store.records import name_before_sweep

BASELINE_REPEATS = 3
MATRIX_REPEATS = 2
MATRIX_CELLS = (*GROUPS["default"], *GROUPS["hard"])
_ABOUT_A_MODEL = ("base_url", "api_key_env", "api", "system_prompt", "baseline")
_SELECTION = ("cells", "seeds")
_SETTINGS = pytest.StashKey[Settings]()


def settings_of(config: pytest.Config) -> Settings:
    if _SETTINGS not in config.stash:
        typed = sources.from_command_line(config)
        unshadowed = {name: text for name, text in sources.from_project(config).items() if name not in typed}
        root, here = config.rootpath, config.invocation_params.dir
        try:
            parsed = Options.parse(typed, here), Options.parse(unshadowed, root)
        except ValueError as error:
            raise SetupError(str(error)) from None
        config.stash[_SETTINGS] = resolve(*parsed, root, here)
    return config.stash[_SETTINGS]


def resolve(typed: Options, project: Options, root: Path, here: Path) -> Settings:
    if typed.cells:
        typed = typed.having(cells=tuple(_from_root(cell, root, here) for cell in typed.cells))
    path = typed.over(project).config
    has_file = bool(path) or (root / "econ.toml").exists()
    file = read_econ_toml(path or root / "econ.toml", root) if has_file else EconToml()
    if typed.resume or typed.replay:
        settings = _continued(typed, project, file, root, here)
    else:
        refusal = _why_a_model_must_be_named(typed.over(project), file.names if has_file else None)
        settings = _fresh(typed, project, file, root, here).model_copy(update={"refusal": refusal})
    options = settings.options
    if options.update_baseline and options.baseline and len(settings.models) > 1:
        raise SetupError("--econ-baseline names one file, and --econ-update-baseline needs one for each model")
    if options.years and options.timesteps:
        raise SetupError("--econ-years takes the place of --econ-timesteps; give one of them")
    return with_baselines_choices(settings).model_copy(update={"typed": typed.given, "defined_names": file.names})


def _from_root(cell: str, root: Path, here: Path) -> str:
    """A drill's file is typed from the current folder, and a resume may be started in another."""
    file, _, name = cell.rpartition(":")
    return f"{relative(here / file, root)}:{name}" if file.endswith(".py") else cell


def stored_choices(settings: Settings) -> dict[str, Any]:
    """Returns what the run's folder keeps, for `_continued` to read."""
    options = settings.options
    kept = options.without("base_url").stored(lambda path: relative(path, settings.root))
    if url := shared_url(options):
        kept["base_url"] = url
    if settings.left_behind:
        kept["left_behind"] = settings.left_behind
    if options.config:  # for the advice alone: a resume reads the file that it is given
        kept["config_file"] = relative(options.config, settings.root)
    kept |= {"narrowed": settings.narrowed, "pinned": settings.pinned}
    if settings.baseline_cases:
        kept["brought"] = settings.baseline_cases
    return kept


def shared_url(options: Options) -> str | None:
    """Returns the endpoint of the models that have none of their own, without its secrets."""
    url = options.base_url or os.environ.get("OPENAI_BASE_URL")
    return url and public_url(url)


def _fresh(typed: Options, project: Options, file: EconToml, root: Path, here: Path) -> Settings:
    given = typed.over(project.without("model") if typed.matrix else project)
    defaults = Options().having(cells=GROUPS["default"], seeds=DEFAULT_SEEDS, repeats=_fewest_repeats(given))
    if given.matrix:
        if not file.names and "model" not in given.given:
            raise SetupError("--econ-matrix: econ.toml names no model; add a [models.NAME] table")
        defaults = defaults.having(model=file.names, cells=MATRIX_CELLS)
    options = given.over(defaults)
    if swept := swept_settings(options):
        typed, options = typed.without(*swept), options.without(*swept)
        options = options.having(
            model=multiplied(options.model, swept, Roster(file, typed, options, root, here).new, file.names)
        )
    return Settings(
        mode="new",
        options=options,
        models=list(map(Roster(file, typed, options, root, here).new, options.model)),
        root=root,
        failure_cost=file.failure_cost or 0,
        narrowed=[name for name in _SELECTION if name in given.given],
        pinned=[name for name in named(Later.IF_TYPED) if name in typed.given],
        notes=[
            f"warning: {name} is not in econ.toml, so it was taken for an endpoint's id; did you mean {near[0]}?"
            for name in dict.fromkeys(parse_name(name, file.names)[0] for name in options.model)
            if name not in file.names
            and ":" not in name
            and (near := difflib.get_close_matches(name, file.names, 1, 0.85))
        ],
    )


def _why_a_model_must_be_named(given: Options, in_econ_toml: Sequence[str] | None) -> str | None:
    """A scripted player that passes must never stand in for the model that the user has set up."""
    if given.given & {"model", "matrix"}:
        return None
    advice = "set --econ-model or ECON_MODEL"
    if options := [name for name in _ABOUT_A_MODEL if name in given.given]:
        return f"{flag(options[0])} needs a model; {advice}"
    if in_econ_toml is not None:
        choices = f" to {first_few(in_econ_toml, 10)}, or play them all with --econ-matrix" if in_econ_toml else ""
        return f"there is an econ.toml, but no model is named; {advice}{choices}"
    return None


def _continued(typed: Options, project: Options, file: EconToml, root: Path, here: Path) -> Settings:
    if typed.resume and (clash := typed.given & {"replay", "dir"}):
        raise SetupError(f"--econ-resume writes to its own folder, so it cannot go with {flag(min(clash))}")
    folder = typed.resume or typed.replay or here
    earlier = RunFolder(folder).read_manifest()
    if earlier.merged_from and typed.resume:
        raise SetupError(f"{folder} is a merged copy of other runs; resume those, and merge them again")
    if earlier.replay_of:
        raise SetupError(f"{folder} is a replay, and holds no replies; they are in {earlier.replay_of}")
    try:
        stored = Options.from_stored({"wording": earlier.wording, **earlier.choices}, root)
    except ValueError as error:
        raise SetupError(f"{folder / 'run.json'} is damaged or from a newer version: {error}") from None
    starts_recording = typed.update_baseline and not stored.update_baseline
    stops_recording = stored.update_baseline and not typed.update_baseline and bool(typed.replay or typed.baseline)
    if starts_recording or stops_recording:
        stored = stored.without("baseline", "update_baseline")  # a file to write is not one to be held to
    if stored.update_baseline:
        project = project.without("baseline")  # a recording goes on in the file that it began
    _require_same_options(typed, earlier, root)

    if swept := swept_settings(typed):
        typed = typed.without(*swept)
        bases = dict.fromkeys(parse_name(model.name, file.names)[0] for model in earlier.models)
        names = typed.model if "model" in typed.given else tuple(bases)
        typed = typed.having(
            model=multiplied(names, swept, Roster(file, typed, typed.over(stored), root, here).new, file.names)
        )

    were_typed = typed.given | (stored.given & set(earlier.choices.get("pinned", ())))
    pinned = [name for name in named(Later.IF_TYPED) if name in were_typed]
    reapplied = project.only(set(named(Later.FORGOTTEN, Later.IF_TYPED)) - set(pinned))
    options = typed.without(*named(Later.FIXED)).over(reapplied.over(stored))
    narrowed: list[str] = earlier.choices.get("narrowed", [])
    if typed.resume:
        options = _grown(options, typed, stored)
    else:
        _refuse_unplayed(typed, earlier)
        narrowed = [name for name in _SELECTION if name in typed.given or name in narrowed]
    models = _recorded_models(Roster(file, typed, options, root, here, reapplied), earlier)
    require_unchanged(of_models(earlier.models), of_models(models), is_replay=not typed.resume)
    return Settings(
        mode="resume" if typed.resume else "replay",
        options=options,
        models=models,
        root=root,
        failure_cost=earlier.failure_cost if file.failure_cost is None else file.failure_cost,
        narrowed=narrowed,
        pinned=pinned,
        recorded=earlier.cases if typed.replay else None,
        left_behind=_left_behind(typed, stored, earlier) if typed.resume else {},
        continues_packaged_suite=earlier.uses_packaged_suite is not False,
        baseline_cases=None if typed.given & {*_SELECTION, "matrix"} else earlier.choices.get("brought"),
    )


def _fewest_repeats(options: Options) -> int:
    return BASELINE_REPEATS if options.update_baseline else MATRIX_REPEATS if options.matrix else 1


def _grown(options: Options, typed: Options, stored: Options) -> Options:
    """A resume only ever adds to its run."""
    cells = typed.cells or (MATRIX_CELLS if typed.matrix else ())
    wanted = typed.repeats if "repeats" in typed.given else 1 if stored.update_baseline else _fewest_repeats(typed)
    return options.having(
        cells=tuple(dict.fromkeys(stored.cells + cells)),
        seeds=tuple(dict.fromkeys(stored.seeds + typed.seeds)),
        repeats=max(stored.repeats, wanted),
    )


def _left_behind(typed: Options, stored: Options, earlier: Manifest) -> dict[str, list[int]]:
    """Seeds that are typed with the names of some of the run's models are for those models alone."""
    names = [model.name for model in earlier.models]
    asked = [name for name in names if "model" in typed.given and name in typed.model] or names
    new, left = set(typed.seeds) - set(stored.seeds), {}
    for name in names:
        unplayed = set(earlier.choices.get("left_behind", {}).get(name, ()))
        if seeds := unplayed - set(typed.seeds) if name in asked else unplayed | new:
            left[name] = sorted(seeds)
    return left


def _require_same_options(typed: Options, earlier: Manifest, root: Path) -> None:
    """A size that was left to the cells may be typed as they had it."""
    cells = [dict(cell) for cell in earlier.cells.values()]
    sizes = {name: [*{cell[name] for cell in cells if name in cell}] for name in typed.given & set(SIZES)}
    was = sizes | earlier.options
    now = was | typed.stored(lambda path: relative(path, root))
    require_unchanged(of_options(was), of_options(now), is_replay=not typed.resume)


def _refuse_unplayed(typed: Options, earlier: Manifest) -> None:
    played: dict[str, set[object]] = {
        "cells": {*(name_before_sweep(name) for name in earlier.cells), *filter(is_reference, typed.cells)},
        "seeds": {case.seed for case in earlier.cases},
    }
    for name in _SELECTION:
        if absent := [value for value in getattr(typed, name) if value not in played[name]]:
            raise SetupError(f"{flag(name)}: the recorded run did not play {absent[0]}")


def _recorded_models(roster: Roster, earlier: Manifest) -> list[Model]:
    typed, stored = roster.typed, {model.name: model for model in earlier.models}
    asked = typed.model if "model" in typed.given else roster.file.names if typed.matrix else ()
    added = [name for name in asked if name not in stored]
    if typed.replay:
        if added:
            raise SetupError(f"--econ-model: the recorded run played {', '.join(stored)}, not {added[0]}")
        return [roster.recorded(stored[name], takes_typed=True) for name in asked or stored]
    # Options that come with a new model are about that model.
    kept = [roster.recorded(model, takes_typed=not added or name in asked) for name, model in stored.items()]
    return kept + [roster.new(name) for name in added]
