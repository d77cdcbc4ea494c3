"""Players that are programs, not language models. They cost nothing and read no prompt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from llm_economist.economy.labor import HOURS_MENU, MAX_HOURS
from llm_economist.economy.population import stream
from llm_economist.economy.tax import DELTAS, MAX_DELTA
from llm_economist.oracle import Oracle
from llm_economist.players.learner import Learner
from llm_economist.seats.questions import Answer, Kind, Question
from llm_economist.world import World

SCRIPTED = "scripted:"
DEFAULT_PLAYER = f"{SCRIPTED}learner"

Script = Callable[[Question], Sequence[Any]]


def constant(question: Question) -> Sequence[Any]:
    choice: Any = True
    match question.kind:
        case Kind.HOURS:
            choice = MAX_HOURS
        case Kind.RATES | Kind.PLATFORM:
            choice = (MAX_DELTA,) * len(question.rates)
        case Kind.VOTE:
            choice = min(question.platforms)
    return [choice] * len(question.seats)


class Random:
    def __init__(self, seed: int, repeat: int = 0) -> None:
        self._random = stream(seed, f"random player {repeat}")

    def __call__(self, question: Question) -> Sequence[Any]:
        seats = len(question.seats)
        menu: Sequence[int] = (True, False)
        match question.kind:
            case Kind.RATES | Kind.PLATFORM:
                return list(map(tuple, self._random.choice(DELTAS, (seats, len(question.rates))).tolist()))
            case Kind.HOURS:
                menu = HOURS_MENU
            case Kind.VOTE:
                menu = list(question.platforms)
        return list(self._random.choice(menu, seats).tolist())


SCRIPTS: dict[str, Callable[[World, int], Script]] = {
    "learner": lambda world, repeat: Learner(world),
    "random": lambda world, repeat: Random(world.seed, repeat),
    "oracle": lambda world, repeat: Oracle(world),
    "constant": lambda world, repeat: constant,
}


@dataclass(frozen=True)
class ScriptedPlayer:
    script: Script

    async def answer(self, question: Question) -> Sequence[Answer]:
        return [Answer(value) for value in self.script(question)]


def scripted_player(name: str, world: World, repeat: int) -> ScriptedPlayer:
    return ScriptedPlayer(SCRIPTS[name.removeprefix(SCRIPTED)](world, repeat))
