"""One episode without pytest."""

import contextvars
import os
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from llm_economist.calls.call import Usage
from llm_economist.calls.ledger import Budget, Ledger
from llm_economist.calls.model import Model, ModelSettings
from llm_economist.calls.turn import Agent
from llm_economist.core.cell import Cell
from llm_economist.core.numbers import Seed
from llm_economist.core.prompter import LATEST_WORDING, WORDINGS
from llm_economist.core.questions import Role
from llm_economist.core.results import Played
from llm_economist.core.yardstick import Yardstick
from llm_economist.errors import SetupError, first_mistake
from llm_economist.library.catalog import CELLS, find_cells
from llm_economist.players.check import check
from llm_economist.players.connections import Connections
from llm_economist.players.function import GivenFunction
from llm_economist.players.kind import EpisodeContext, PlayerKind
from llm_economist.players.kinds import kind_of, play_episode
from llm_economist.players.scripted import DEFAULT_PLAYER, require_known_scripts
from llm_economist.problems.draws import draw_and_check
from llm_economist.problems.kinds import Code
from llm_economist.signals import run_in_new_loop
from llm_economist.threads import has_running_loop, in_daemon_thread
from llm_economist.user_code.loading import is_reference


class Result(BaseModel):
    """It also has every key of a `Played` of any kind."""

    model_config = ConfigDict(extra="allow")

    chance: float
    oracle: float
    lift: float | None
    usage: Usage


def run_episode(
    cell: Cell | Code | str,
    seed: int,
    model: str | Agent = DEFAULT_PLAYER,
    *,
    wording: int = LATEST_WORDING,
    **settings: Any,
) -> Result:
    """Play one episode and score it. It keeps no journal.

    `cell` may be a `Drill`, `Cases` or a `Game`, or name one as `drills.py:pricing`. `model` is as for
    `--econ-model`, or a function of a `Turn`. `settings` are a model's keys in `econ.toml`, such as `base_url` or
    `temperature`. Raises `EconError` where there can be no score.
    """
    if isinstance(cell, str) and cell not in CELLS and not is_reference(cell):
        raise SetupError(f"unknown cell {cell!r}; choose from {', '.join(CELLS)}")
    if wording not in WORDINGS:
        raise SetupError(f"unknown wording {wording!r}; choose from {', '.join(map(str, WORDINGS))}")
    if "multiplier" in settings:
        raise SetupError("multiplier needs the base price of an econ.toml; give a price")
    name = model if not callable(model) else f"{GivenFunction.prefix}{getattr(model, '__name__', 'function')}"
    settings = {key: os.fspath(value) if isinstance(value, Path) else value for key, value in settings.items()}
    try:
        TypeAdapter(dict[str, Seed]).validate_python({"seed": seed})
        described = kind_of(Model(name=name, **dict(ModelSettings(model=name, **settings)))).completed()
    except ValidationError as error:
        raise SetupError(": ".join(first_mistake(error))) from None
    root = Path.cwd()
    cell, *others = find_cells([cell], root)
    if others:
        raise SetupError(f"run_episode plays one cell, and was given {1 + len(others)}")
    (seed,) = cell.seeds_among([seed])
    require_known_scripts([described], [cell])
    draw_and_check([(cell, seed)])
    context = EpisodeContext(cell.drawn(seed), wording=wording)
    kind_for = partial(GivenFunction, function=model) if callable(model) else kind_of
    kind = kind_for(kind_for(described).with_files(root))
    for callee in kind.callees:
        callee.load(root)
    return _wait_for(_run(cell, context, kind, root))


def _wait_for(run: Coroutine[Any, Any, Result]) -> Result:
    if not has_running_loop():
        return run_in_new_loop(run)
    with ThreadPoolExecutor(1) as thread:  # a notebook's loop is busy with this very call
        return thread.submit(contextvars.copy_context().run, run_in_new_loop, run).result()


async def _run(cell: Cell, context: EpisodeContext, kind: PlayerKind, root: Path) -> Result:
    model, failed_tries = kind.model, list[Usage]()
    checks = {callee.model.name: callee.unchecked() for callee in kind.callees}
    connections = Connections(Ledger({model.name: model.limit}, Budget()), root, checks)
    try:
        if isinstance(kind, GivenFunction):  # with one episode and nothing to adapt, its first call is check enough
            connections.caller(kind)  # it is opened here, since its name would not find the function
        else:
            for callee in kind.callees:
                role: Role = "worker" if cell.calls["worker"] else "planner"
                await check(callee, connections, cell, role, context.wording, on_failed_try=failed_tries.append)
        with connections.responders(context) as responders:
            played = await play_episode(model, context, responders)
        context.receipt.require_whole_prompts()
    finally:
        await connections.close()
    usage = sum([*(checked.usage for checked in checks.values()), *failed_tries], context.receipt.usage)
    # This can take minutes, and a signal takes effect only while the loop is free.
    yardstick = await in_daemon_thread(partial(Yardstick.of, context.scenario))
    return Result(**(Played.keys_of_every_kind() | dict(played)), **yardstick.placing(played.score), usage=usage)
