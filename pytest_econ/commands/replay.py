"""Plays a stored episode again from its journal, which rebuilds all that was not stored: prompts and every step."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from llm_economist.calls.call import Call, Completion
from llm_economist.calls.journal import Replayer
from llm_economist.core.drivers import play
from llm_economist.core.questions import Answers, Player, Round
from llm_economist.core.results import Played
from llm_economist.errors import Outage
from llm_economist.players.kind import EpisodeContext, PlayerKind
from llm_economist.players.kinds import kind_of
from llm_economist.players.receipt import Exchange, Receipt
from pytest_econ.commands.stored_run import StoredRun
from pytest_econ.store.folder import RunFolder
from pytest_econ.store.records import CaseKey

SCRIPT = "(a script, not a language model)"


def replay_episode(
    run: StoredRun, case: CaseKey, repeat: int, receipt: Receipt, on_step: Callable[[Any], None] = lambda step: None
) -> Played | None:
    """Returns None if the journal ends before the episode does. The receipt's listener hears the scripted seats too."""
    manifest, kind = run.manifest, kind_of(run.manifest.model(case.model))
    scenario = manifest.cells[case.cell].drawn(case.seed)
    context = EpisodeContext(scenario, repeat, manifest.wording, manifest.retries, receipt=receipt)
    journals = RunFolder(run.path) if kind.is_scripted else run.journals
    player = kind.player(context, partial(Replayer, journals.journal(case.model, context.episode_id)))
    if receipt.listener:
        player = _OverheardScripts(player, kind, context, receipt.listener)
    try:
        return asyncio.run(play(scenario.play(on_step), player))
    except Outage:
        return None


@dataclass
class _OverheardScripts:
    """A script reads no prompt. These are the ones that a model in its place would have read."""

    player: Player
    kind: PlayerKind
    context: EpisodeContext
    listener: Callable[[Exchange], None]

    def __post_init__(self) -> None:
        self._prompter = self.context.prompter()

    async def answer(self, questions: Round) -> Answers:
        answered = await self.player.answer(questions)
        for question, answers in zip(questions, answered, strict=True):
            if self.kind.seated(question.role).is_scripted:
                for seat, answer in zip(question.seats, answers, strict=True):
                    call = Call(self.context.episode_id, question, seat, 0, self._prompter.prompt(question, seat))
                    reply = Completion(f"{SCRIPT} {json.dumps(answer.value)}")
                    self.listener(Exchange(call, reply, None))
        return answered
