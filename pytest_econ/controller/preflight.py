"""What is checked before any episode is paid for, and how the limits are shared out."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from llm_economist.errors import EconError, Outage, SetupError
from llm_economist.players.connections import Checked, Connections
from llm_economist.players.journal import repriced
from llm_economist.players.ledger import Budget, Ledger
from llm_economist.players.models import Model
from pytest_econ.plan import Share


def check_models(models: Sequence[Model], budget: Budget, started_in: Path) -> dict[str, Checked | EconError]:
    """All at once. One model's outage or empty account is no reason to keep the others waiting."""

    async def check(connections: Connections, model: Model) -> Checked | EconError:
        try:
            return await connections.check(model)
        except SetupError:
            raise
        except EconError as error:
            return error

    async def check_all() -> list[Checked | EconError]:
        connections = Connections(Ledger({model.name: 1 for model in models}, budget), started_in)
        checks = [asyncio.create_task(check(connections, model)) for model in models]
        try:
            return await asyncio.gather(*checks)
        finally:
            for task in checks:
                task.cancel()
            await asyncio.gather(*checks, return_exceptions=True)
            await connections.close()

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        try:
            return dict(zip((model.name for model in models), runner.run(check_all()), strict=True))
        except KeyboardInterrupt:
            raise KeyboardInterrupt from None  # without the frames of the call in flight, which hold its key


def require_known_cost(model: Model, checked: Checked | EconError) -> None:
    if isinstance(checked, Checked):
        known = repriced(checked.usage, model).cost_usd is not None
    else:  # a model that is stopped for good spends nothing
        known = model.price is not None or not isinstance(checked, Outage)
    if not known:
        raise SetupError(
            f"--econ-max-cost cannot hold, because what {model.name} costs is unknown: give it a price in "
            "econ.toml (per call, if it reports no tokens), or use --econ-max-calls"
        )


def even_share(models: Sequence[Model], budget: Budget, spent: Budget, shares: int) -> Share:
    """One of `shares` equal parts of the calls in flight and of the budget that is left."""
    if tight := [model for model in models if model.max_concurrent < shares]:
        raise SetupError(
            f"{tight[0].name}: {tight[0].max_concurrent} calls in flight cannot be shared {shares} ways; "
            "raise --econ-max-concurrent or use fewer remote workers"
        )
    return Share(
        limits={model.name: model.max_concurrent // shares for model in models},
        budget=Budget(
            max_calls=budget.max_calls and (budget.max_calls - spent.calls) // shares,
            max_cost=budget.max_cost and (budget.max_cost - spent.cost) / shares,
            dearest_call=spent.dearest_call,
        ),
    )
