"""The size of the default suite's prompts, and how much of it a prompt cache would miss."""

import asyncio
import itertools
import random
from dataclasses import dataclass, field

from benchmarks import TARGETS, Rows
from benchmarks.server import random_reply
from llm_economist.cells import DEFAULT_SEEDS, STANDARD_CELLS
from llm_economist.episode import play
from llm_economist.players.calls import Call, Reply
from llm_economist.players.language import LanguagePlayer
from llm_economist.seats.prompts import Prompter
from llm_economist.world import World


@dataclass
class _Counter:
    dice: random.Random
    characters: int = 0
    missed: int = 0
    last: dict[object, str] = field(default_factory=dict)

    async def reply(self, call: Call) -> Reply:
        last = self.last.get((call.seat, call.question.kind), "")
        shared = next((n for n, (old, new) in enumerate(zip(last, call.prompt, strict=False)) if old != new), len(last))
        self.last[call.seat, call.question.kind] = call.prompt
        self.characters += len(call.prompt)
        self.missed += len(call.prompt[shared:])
        return Reply(random_reply(self.dice))


def rows() -> Rows:
    counter = _Counter(random.Random(0))
    for cell, seed in itertools.product(STANDARD_CELLS, DEFAULT_SEEDS):
        world = World(cell, seed)
        counter.last.clear()
        asyncio.run(play(world, LanguagePlayer(Prompter(world), counter, retries=0)))
    yield TARGETS
    yield "prompt characters of the default suite, hours at random", f"{counter.characters / 1e6:.1f} M", "≤ 14 M"
    yield "of those, not a prefix of the seat's last prompt of that kind", f"{counter.missed / 1e6:.2f} M", "≤ 3.3 M"
