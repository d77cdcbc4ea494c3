"""One episode without pytest."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from llm_economist.cells import CELLS, Cell, Seed
from llm_economist.episode import play
from llm_economist.errors import SetupError, explain
from llm_economist.players.calls import Usage
from llm_economist.players.connections import Connections
from llm_economist.players.language import LanguagePlayer
from llm_economist.players.ledger import Budget, Ledger
from llm_economist.players.models import DEFAULT_RETRIES, Model
from llm_economist.players.scripted import DEFAULT_PLAYER, scripted_player
from llm_economist.results import Played
from llm_economist.seats.prompts import Prompter
from llm_economist.world import World
from llm_economist.yardstick import Yardstick


class Result(Played):
    chance: float
    oracle: float
    lift: float | None
    usage: Usage


def run_episode(cell: Cell | str, seed: int, model: str = DEFAULT_PLAYER, **settings: Any) -> Result:
    """Play one episode and score it. It keeps no journal.

    `model` is as for `--econ-model`. `settings` are a model's keys in `econ.toml`, such as `base_url` or
    `temperature`. Raises `EconError` where there can be no score.
    """
    if isinstance(cell, str) and cell not in CELLS:
        raise SetupError(f"unknown cell {cell!r}; choose from {', '.join(CELLS)}")
    if "multiplier" in settings:
        raise SetupError("multiplier needs the base price of an econ.toml; give a price")
    try:
        TypeAdapter(dict[str, Seed]).validate_python({"seed": seed})
        described = Model(name=model, model=model, **settings).with_ambient_endpoint()
    except ValidationError as error:
        raise SetupError(": ".join(explain(error))) from None
    return _wait_for(_run(World(CELLS[cell] if isinstance(cell, str) else cell, seed), described))


def _wait_for(run: Coroutine[Any, Any, Result]) -> Result:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return asyncio.run(run)
    with ThreadPoolExecutor(1) as thread:  # a notebook's loop is busy with this very call
        return thread.submit(asyncio.run, run).result()


async def _run(world: World, model: Model) -> Result:
    if model.is_scripted:
        played, usage = await play(world, scripted_player(model.model, world, repeat=0)), Usage()
    else:
        connections = Connections(Ledger({model.name: model.max_concurrent}, Budget()), Path.cwd())
        try:
            checked = await connections.check(model)
            with connections.caller(model, checked.parameters, world.cell) as caller:
                player = LanguagePlayer(Prompter(world), caller, DEFAULT_RETRIES)
                played, usage = await play(world, player), checked.usage + player.usage
        finally:
            await connections.close()
    return Result(**dict(played), **Yardstick.of(world).placing(played.score), usage=usage)
