"""Settles what was asked for. The command line wins over the project's settings, and those over the defaults.

A resume or a replay takes from its folder whatever its journals depend on, and refuses to change that.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from llm_economist.cells import DEFAULT_SEEDS, STANDARD_CELLS, find_cells
from llm_economist.errors import SetupError
from llm_economist.players.models import DEFAULT_RETRIES, OPENAI_KEY_ENV, SAMPLING, Model
from llm_economist.players.scripted import DEFAULT_PLAYER
from llm_economist.players.secrets import public_url
from pytest_econ import options
from pytest_econ.choices import SIZES, parse_choices
from pytest_econ.config_file import ConfigFile, read_config_file
from pytest_econ.controller.roster import ENDPOINT, MODEL_OPTIONS, Roster
from pytest_econ.folder import Manifest, RunFolder
from pytest_econ.settings import Settings

FIXED_BY_FOLDER = (*SIZES, "retries")
_SELECTION = ("cells", "seeds")
_BARS = ("min_lift", "min_score", "baseline")
_REMEMBERED = (*FIXED_BY_FOLDER, *MODEL_OPTIONS, *_SELECTION, "repeats", "min_lift", "min_score", "narrowed", "pinned")
BASELINE_REPEATS = 3
MATRIX_REPEATS = 2


@dataclass
class Request:
    settings: Settings
    choices: dict[str, Any]
    """Every option that has a value, from whichever source."""
    root: Path
    source: RunFolder | None
    """The folder that is resumed or replayed."""
    earlier: Manifest | None

    def public_url(self) -> str | None:
        """The endpoint of the models that have none of their own, without its secrets."""
        url = self.choices.get("base_url") or os.environ.get("OPENAI_BASE_URL")
        key = os.environ.get(self.choices.get("api_key_env", OPENAI_KEY_ENV), "").strip()
        return public_url(url, [key]) if url and any(model.is_endpoint for model in self.settings.models) else None

    def remembered_choices(self) -> dict[str, Any]:
        kept = {name: self.choices[name] for name in _REMEMBERED if name in self.choices and name != "base_url"}
        if url := self.public_url():
            kept["base_url"] = url
        if "baseline" in self.choices and not self.choices.get("update_baseline"):
            kept["baseline"] = os.path.relpath(self.choices["baseline"], self.root)
        return kept


def read_request(config: pytest.Config) -> Request:
    root = config.rootpath
    typed = parse_choices(options.from_command_line(config), config.invocation_params.dir)
    unshadowed = {name: value for name, value in options.from_project(config).items() if name not in typed}
    project = parse_choices(unshadowed, root)
    path = (project | typed).get("config", root / "econ.toml")
    file = read_config_file(path) if "config" in project | typed or path.exists() else ConfigFile()

    source = earlier = None
    if folder := typed.get("resume") or typed.get("replay"):
        source = RunFolder(folder)
        earlier = source.read_manifest()
        if earlier.replay_of:
            raise SetupError(f"{folder} is a replay, and holds no replies; they are in {earlier.replay_of}")
        choices = _continued(typed, project, earlier, root)
        models = _recorded_models(Roster(file, typed, choices), earlier)
    else:
        choices = _fresh(typed, project, file)
        models = list(map(Roster(file, typed, choices).new, dict.fromkeys(map(str.strip, choices["model"]))))
    # A threshold that was typed outranks the project's, in a resume or a replay of this run too.
    choices["pinned"] = [name for name in _BARS if name in typed or name in choices.get("pinned", [])]
    if choices.get("update_baseline") and "baseline" in choices and len(models) > 1:
        raise SetupError("--econ-baseline names one file, and --econ-update-baseline needs one for each model")

    has_failure_cost = "failure_cost" in file.model_fields_set
    settings = Settings(
        mode="replay" if "replay" in typed else "resume" if earlier else "new",
        models=models,
        **{name: choices.get(name) for name in (*_SELECTION, "narrowed", "repeats", "min_lift", "min_score")},
        sizes={name: choices[name] for name in SIZES if name in choices},
        retries=choices.get("retries", DEFAULT_RETRIES),
        failure_cost=earlier.failure_cost if earlier and not has_failure_cost else file.failure_cost,
        recorded=earlier.cases if earlier and "replay" in typed else None,
    )
    settings.sized(STANDARD_CELLS[0])  # a size that no cell can have is refused at once
    return Request(settings, choices, root, source, earlier)


def _fresh(typed: dict[str, Any], project: dict[str, Any], file: ConfigFile) -> dict[str, Any]:
    given = project | typed
    defaults = {"model": [DEFAULT_PLAYER], "cells": _names("standard"), "seeds": list(DEFAULT_SEEDS), "repeats": 1}
    if given.get("matrix"):
        if "matrix" in typed and "model" not in typed:
            given.pop("model", None)
        if not file.models and "model" not in given:
            raise SetupError("--econ-matrix: econ.toml names no model; add a [models.NAME] table")
        defaults |= {"model": list(file.models), "cells": _names("all"), "repeats": MATRIX_REPEATS}
    elif "baseline" in given and "model" not in given:
        raise SetupError("--econ-baseline needs a model to hold to it; set --econ-model or ECON_MODEL")
    if given.get("update_baseline"):
        defaults["repeats"] = BASELINE_REPEATS
    return defaults | given | {"narrowed": [name for name in _SELECTION if name in given]}


def _continued(typed: dict[str, Any], project: dict[str, Any], earlier: Manifest, root: Path) -> dict[str, Any]:
    is_resume, stored = "resume" in typed, dict(earlier.choices)
    if is_resume and (clash := typed.keys() & {"replay", "dir"}):
        raise SetupError(f"--econ-resume writes to its own folder, so it cannot go with {options.flag(clash.pop())}")
    if (baseline := stored.pop("baseline", None)) and "update_baseline" not in typed:
        stored["baseline"] = root / baseline
    for name in typed.keys() & FIXED_BY_FOLDER:
        recorded = {getattr(cell, name, stored.get(name, DEFAULT_RETRIES)) for cell in earlier.cells.values()}
        if recorded != {typed[name]}:
            was = " or ".join(map(str, sorted(recorded)))
            raise SetupError(f"the run was recorded with {options.flag(name)}={was}; to change it, start a new run")
    from_folder = {*FIXED_BY_FOLDER, *_SELECTION, *SAMPLING, *ENDPOINT, "model", "matrix", "repeats", "dir"}
    from_folder |= stored.keys() & stored.get("pinned", [])
    choices = stored | {name: value for name, value in project.items() if name not in from_folder} | typed
    if is_resume:
        if typed.get("matrix"):
            choices["cells"] = typed.get("cells", _names("all"))
        fewest = BASELINE_REPEATS if "update_baseline" in typed else MATRIX_REPEATS if "matrix" in typed else 1
        choices["repeats"] = typed.get("repeats", max(stored["repeats"], fewest))
        return choices | {name: list(dict.fromkeys(stored[name] + choices[name])) for name in _SELECTION}
    for name, played in (("cells", set(earlier.cells)), ("seeds", {case.seed for case in earlier.cases})):
        if absent := [value for value in typed.get(name, []) if value not in played]:
            raise SetupError(f"{options.flag(name)}: the recorded run did not play {absent[0]}")
    return choices | {"narrowed": [name for name in _SELECTION if name in typed or name in stored["narrowed"]]}


def _recorded_models(roster: Roster, earlier: Manifest) -> list[Model]:
    typed = roster.typed
    stored = {model.name: model for model in earlier.models}
    named = list(dict.fromkeys(typed.get("model") or (roster.file.models if "matrix" in typed else [])))
    added = [name for name in named if name not in stored]
    if "replay" in typed:
        if added:
            raise SetupError(f"--econ-model: the recorded run played {', '.join(stored)}, not {added[0]}")
        return [roster.recorded(stored[name], takes_typed=True, needs_secrets=False) for name in named or stored]
    # Options that come with a new model are about that model.
    kept = [roster.recorded(model, not added or name in named, needs_secrets=True) for name, model in stored.items()]
    return kept + [roster.new(name) for name in added]


def _names(group: str) -> list[str]:
    return [cell.name for cell in find_cells([group])]
