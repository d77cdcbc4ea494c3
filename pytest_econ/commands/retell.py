"""An episode's prompts and replies. The prompts are rebuilt by playing the recorded replies again."""

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from llm_economist.episode import Player, play
from llm_economist.errors import Outage, SetupError
from llm_economist.players.calls import Call, Reply
from llm_economist.players.journal import Journal
from llm_economist.players.language import LanguagePlayer
from llm_economist.players.models import DEFAULT_RETRIES, Model
from llm_economist.players.scripted import scripted_player
from llm_economist.seats.prompts import Prompter
from llm_economist.seats.questions import Answer, Question
from llm_economist.world import World
from pytest_econ.folder import Manifest, RunFolder

Listener = Callable[[Call, Reply], None]


@dataclass
class _OverheardJournal:
    journal: Journal
    listener: Listener

    async def reply(self, call: Call) -> Reply:
        reply = await self.journal.reply(call)
        self.listener(call, reply)
        return reply


@dataclass
class _OverheardScript:
    """A script reads no prompt. These are the ones that a model in its place would have read."""

    player: Player
    prompter: Prompter
    listener: Listener

    async def answer(self, question: Question) -> Sequence[Answer]:
        answers = await self.player.answer(question)
        for seat, answer in zip(question.seats, answers, strict=True):
            call = Call(question, seat, 0, self.prompter.prompt(question, seat))
            self.listener(call, Reply(f"(a script, not a language model) {json.dumps(answer.value)}"))
        return answers


def retell(folder: RunFolder, name: str | None, cell: str, seed: int, repeat: int, listener: Listener) -> bool:
    """Tell `listener` of each call in turn. False if the journal ends before the episode does."""
    manifest = folder.read_manifest()
    model = _choose_model(manifest, name)
    if (model.name, cell, seed) not in manifest.cases:
        played = ", ".join(f"{case.cell} {case.seed}" for case in manifest.cases if case.model == model.name)
        raise SetupError(f"the run has no episode {cell} {seed}; it has {played}")
    world = World(manifest.cells[cell], seed)
    player: Player
    if model.is_scripted:
        player = _OverheardScript(scripted_player(model.model, world, repeat), Prompter(world), listener)
    else:
        journal = _OverheardJournal(folder.recorded_journal(model, world.cell, seed, repeat), listener)
        player = LanguagePlayer(Prompter(world), journal, manifest.choices.get("retries", DEFAULT_RETRIES))
    try:
        asyncio.run(play(world, player))
    except Outage:
        return False
    return True


def _choose_model(manifest: Manifest, name: str | None) -> Model:
    matches = [model for model in manifest.models if name in (None, model.name)]
    if len(matches) != 1:
        raise SetupError(f"choose a model with --model: {', '.join(model.name for model in manifest.models)}")
    return matches[0]
