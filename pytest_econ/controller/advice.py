"""Commands for the user to copy: the one that was typed, less and plus a few options, and without secrets."""

import argparse
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path

import pytest

from llm_economist.calls.model import SAMPLING
from llm_economist.secrets import HIDDEN, hide
from pytest_econ.config.options import Later, flag, named
from pytest_econ.config.resolve import shared_url
from pytest_econ.config.settings import Settings
from pytest_econ.config.sources import typed_arguments
from pytest_econ.store.manifest import Manifest

_IN_THE_FOLDER = (
    "resume",
    "replay",
    "system_prompt",
    *named(Later.FIRST_RUN_ONLY, Later.FIXED, Later.GROWS),
    *SAMPLING,
)
_RERUNS = ("--lf", "--last-failed", "--sw", "--stepwise", "--sw-skip", "--stepwise-skip", "--sw-reset")


def shown(path: Path, config: pytest.Config) -> str:
    here = config.invocation_params.dir
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def rerun_command(config: pytest.Config, settings: Settings, model: str) -> str:
    """Returns the command for one model. A worker adds the seed and the cell."""
    dropped = ["model", "seeds", "dir", "json", "update_baseline"]
    dropped += ["baseline"] if settings.options.update_baseline else []
    dropped += [key for key in SAMPLING if key not in settings.options.given]  # a list, which the name now stands for
    return _command(config, settings, dropped, f"{flag('model')}={model}")


def resume_command(config: pytest.Config, settings: Settings, folder: Path, new_caps: Mapping[str, str]) -> str:
    dropped = [*_IN_THE_FOLDER, *new_caps]
    dropped += [] if settings.options.update_baseline else ["baseline"]  # the folder has a copy
    dropped += [] if HIDDEN in (shared_url(settings.options) or "") else ["base_url"]
    caps = [f"{flag(name)}={cap}" for name, cap in new_caps.items()]
    return _command(config, settings, dropped, f"{flag('resume')}={shown(folder, config)}", *caps)


def selecting_the_whole_run(command: str, config: pytest.Config, manifest: Manifest, keeps_paths: bool) -> str:
    """Returns the command with every case of the run selected, and none that the run left to other shards."""
    selection = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    selection.add_argument("-k", "--deselect")
    dropped = {*_RERUNS, *(() if keeps_paths else config.option.file_or_dir)}
    words = [word for word in selection.parse_known_args(shlex.split(command))[1] if word not in dropped]
    if split_cells := {case.cell for case in manifest.deselected}:
        names = (f"{case.cell}-seed{case.seed if case.cell in split_cells else ''}" for case in manifest.cases)
        words += ["-k", " or ".join(dict.fromkeys(names))]
    return shlex.join(words)


def last_failed_command(config: pytest.Config, settings: Settings) -> str:
    return _command(config, settings, ["dir"], "--lf", pytests_dropped=_RERUNS)


def _command(
    config: pytest.Config, settings: Settings, dropped: Iterable[str], *added: str, pytests_dropped: Iterable[str] = ()
) -> str:
    flags = {*map(flag, dropped), *pytests_dropped}
    words = [word for word in typed_arguments(config) if word.partition("=")[0] not in flags]
    url = f"{flag('base_url')}="
    words = [f"{url}{shared_url(settings.options)}" if word.startswith(url) else word for word in words]
    return hide(shlex.join(["pytest", *words, *added]))
