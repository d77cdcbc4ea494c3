"""Plays a task on the product's own step loop, with one interaction for each seat."""

import asyncio
import contextlib
from dataclasses import dataclass

import verifiers.v1 as vf
from pydantic import Field

from llm_economist.episode import model_seats, play
from llm_economist.errors import Outage
from llm_economist.players.calls import Call, Reply
from llm_economist.players.language import LanguagePlayer
from llm_economist.players.models import DEFAULT_RETRIES
from llm_economist.results import PARTS, Played
from llm_economist.seats.prompts import ConversationPrompter
from llm_economist.seats.questions import seat_name
from llm_economist.world import World
from llm_economist.yardstick import Yardstick
from llm_economist_eval.taskset import EconData


class EconEnvConfig(vf.EnvConfig):
    agent: vf.AgentConfig = vf.AgentConfig.model_validate({"harness": {"id": "null"}})
    """Plays every seat."""
    max_concurrent_agents: int | None = Field(None, ge=1)
    """How many seats may answer at once. By default all of them do."""


@dataclass
class _Seats:
    interactions: dict[int, vf.Interaction]

    async def reply(self, call: Call) -> Reply:
        interaction = self.interactions[call.seat]
        segment = await interaction.turn(call.prompt)
        trace = interaction.trace
        if segment.terminated:  # a fault or a limit of the harness, which is never scored as the model's choice
            cause = trace.last_error.message if trace.last_error else trace.stop_condition
            raise Outage(f"{seat_name(call.seat)} was cut short at step {call.question.step}: {cause}")
        is_cut_off = bool(trace.calls) and trace.calls[-1].finish_reason == "length"
        return Reply(segment.last_reply, flaw="truncated" if is_cut_off else None)


class EconEnv(vf.Env[EconEnvConfig]):
    async def run(self, task: vf.Task[EconData], agents: vf.Agents) -> None:
        world = World(task.data.cell, task.data.seed)
        async with contextlib.AsyncExitStack() as open_seats:
            interactions = {
                seat: await open_seats.enter_async_context(agents.agent.interaction(task))
                for seat in model_seats(world.cell)
            }
            player = LanguagePlayer(ConversationPrompter(world), _Seats(interactions), DEFAULT_RETRIES)
            played = await play(world, player)
            yardstick = await asyncio.to_thread(Yardstick.of, world)
            figures = played.model_dump(mode="json") | yardstick.placing(played.score)
            for seat, interaction in interactions.items():  # before they close, which logs their rewards
                _reward(interaction.trace, played)
                place = {"cell": world.cell.name, "seed": world.seed, "seat": seat_name(seat)}
                interaction.trace.info["llm_econ"] = place | figures


def _reward(trace: vf.Trace[EconData], played: Played) -> None:
    trace.record_reward("econ", played.score)
    for part in PARTS:
        trace.record_reward(f"econ_{part}", getattr(played.scores, part), weight=0)
