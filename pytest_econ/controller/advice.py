"""Commands for the user to copy: the one that was typed, less and plus a few options, and without secrets."""

import shlex
from collections.abc import Iterable
from pathlib import Path

import pytest

from llm_economist.players.models import SAMPLING
from llm_economist.players.secrets import HIDDEN
from pytest_econ.controller.request import FIXED_BY_FOLDER, Request
from pytest_econ.options import flag, typed_arguments


def shown(path: Path, config: pytest.Config) -> str:
    here = config.invocation_params.dir
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def rerun_command(config: pytest.Config, request: Request, model: str) -> str:
    """For one model. A worker adds the seed and the cell."""
    dropped = ["model", "seeds", "dir", "json", "update_baseline"]
    return _command(config, request, dropped, f"{flag('model')}={model}")


def resume_command(config: pytest.Config, request: Request, folder: Path, budget_is_spent: bool) -> str:
    dropped = ["model", "matrix", "cells", "seeds", "repeats", "dir", "resume", *FIXED_BY_FOLDER, *SAMPLING]
    dropped += ["max_cost", "max_calls"] if budget_is_spent else []
    dropped += [] if HIDDEN in (request.public_url() or "") else ["base_url"]
    return _command(config, request, dropped, f"{flag('resume')}={shown(folder, config)}")


def _command(config: pytest.Config, request: Request, dropped: Iterable[str], added: str) -> str:
    flags = set(map(flag, dropped))
    words = [word for word in typed_arguments(config) if word.partition("=")[0] not in flags]
    url = f"{flag('base_url')}="
    words = [f"{url}{request.public_url() or HIDDEN}" if word.startswith(url) else word for word in words]
    return shlex.join(["pytest", *words, added])
