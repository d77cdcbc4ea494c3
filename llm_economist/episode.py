"""The step loop: the only place that knows the order of play.

It does no I/O. It hands out one question at a time, for all the seats that answer it at once, and is sent
their answers. Models, scripts, replays and other harnesses differ only in who answers.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from statistics import fmean
from typing import Any, Protocol, TypeVar

import numpy as np

from llm_economist.cells import Cell
from llm_economist.economy import Floats, scores
from llm_economist.economy.population import stream
from llm_economist.economy.tax import revise
from llm_economist.results import Decisions, Election, Played, Revision, Scores, Series
from llm_economist.seats.history import History, Step
from llm_economist.seats.questions import PLANNER, Answer, Kind, Question
from llm_economist.world import Outcome, World

T = TypeVar("T")
Asking = Generator[Question, Sequence[Answer], T]


class Player(Protocol):
    async def answer(self, question: Question) -> Sequence[Answer]:
        """One answer for each of `question.seats`, in their order."""


def model_seats(cell: Cell) -> list[int]:
    planner = [PLANNER] if cell.government == "planner" else []
    return planner + list(range(cell.agents if cell.model_plays_workers else 0))


def question_sizes(cell: Cell) -> Counter[int]:
    """How many questions go to how many seats, if someone stands in every election."""
    to_workers = cell.timesteps * (cell.model_plays_workers + (cell.workers == "persona"))
    to_workers += 2 * cell.years * (cell.government == "elected")
    sizes = Counter({cell.agents: to_workers})
    sizes[1] += (cell.years - 1) * cell.is_revised
    sizes[len(model_seats(cell))] += 1
    return sizes


def planned_calls(cell: Cell) -> int:
    return sum(seats * questions for seats, questions in question_sizes(cell).items())


def chain_length(cell: Cell) -> int:
    """The calls that must follow one another."""
    return question_sizes(cell).total()


class Episode:
    def __init__(self, world: World) -> None:
        cell = world.cell
        self._world = world
        self._cell = cell
        self._workers = range(cell.agents)
        self._ties = stream(world.seed, "ties")
        self._history = History(cell)
        self._decisions = Decisions()
        self._series = Series()
        self._rates = world.opening_rates
        self._leader = 0 if cell.government == "elected" else None
        self._last_choices: dict[Kind, dict[int, Any]] = {kind: {} for kind in Kind}

    def play(self) -> Asking[Played]:
        for step in range(self._cell.timesteps):
            if step % self._cell.two_timescale == 0:
                yield from self._open_year(step)
            yield from self._work(step)
        claims = yield self._question(Kind.CLAIM, model_seats(self._cell))
        return self._result(claims)

    def _open_year(self, step: int) -> Asking[None]:
        if self._cell.government == "elected":
            yield from self._elect(step)
        if step > 0 and self._cell.government == "reform":
            self._rates = self._world.reformed_rates
        if step > 0 and self._cell.is_revised:
            seat = PLANNER if self._leader is None else self._leader
            (deltas,), unanswered = yield from self._decide(Kind.RATES, [seat], (0,) * len(self._rates))
            self._rates = revise(self._rates, deltas)
            self._series.revisions.append(Revision(step=step, deltas=deltas, answered=not unanswered))

    def _elect(self, step: int) -> Asking[None]:
        unanswered = {}
        stances, unanswered[Kind.PLATFORM] = yield from self._decide(Kind.PLATFORM, self._workers, None)
        platforms = {seat: deltas for seat, deltas in enumerate(stances) if deltas is not None}
        votes: Counter[int] = Counter()
        if platforms:
            ballots, unanswered[Kind.VOTE] = yield from self._decide(
                Kind.VOTE, self._workers, None, platforms=platforms
            )
            votes.update(ballot for ballot in ballots if ballot in platforms)
        if votes:
            most = max(votes.values())
            self._leader = int(self._ties.choice(sorted(seat for seat in votes if votes[seat] == most)))
        self._series.elections.append(
            Election(step=step, platforms=platforms, votes=votes, leader=self._leader, unanswered=unanswered)
        )

    def _work(self, step: int) -> Asking[None]:
        if self._cell.model_plays_workers:
            chosen, _ = yield from self._decide(Kind.HOURS, self._workers, 0)
            hours = np.array(chosen, dtype=float)
        else:
            hours = self._world.best_hours(self._rates)
        outcome = self._world.settle(self._rates, hours)
        satisfied = None
        if self._cell.workers == "persona":
            chosen, _ = yield from self._decide(Kind.SATISFACTION, self._workers, False, pending=outcome)
            satisfied = np.array(chosen, dtype=float)
            outcome = self._world.settle(self._rates, hours, satisfied)
        self._record(step, outcome, satisfied)

    def _question(self, kind: Kind, seats: Sequence[int], **context: Any) -> Question:
        return Question(kind, self._history.length, seats, self._rates, self._history, self._leader, **context)

    def _decide(
        self, kind: Kind, seats: Sequence[int], at_first: object, **context: Any
    ) -> Asking[tuple[list[Any], list[int]]]:
        """Each seat's choice, and the seats that gave no usable answer and so kept their last one."""
        answers = yield self._question(kind, seats, **context)
        self._decisions.count(kind, answers)
        last, unanswered = self._last_choices[kind], []
        for seat, answer in zip(seats, answers, strict=True):
            if answer.usable:
                last[seat] = answer.value
            else:
                unanswered.append(seat)
        return [last.get(seat, at_first) for seat in seats], unanswered

    def _record(self, step: int, outcome: Outcome, satisfied: Floats | None) -> None:
        world, series = self._world, self._series
        goals = world.worker_goal(outcome), float(world.planner_goal(outcome))
        self._history.add(Step(step, outcome, *goals, satisfied, self._leader))
        series.hours.append(float(outcome.hours.mean()))
        series.rates.append(outcome.rates.tolist())
        series.welfare.append(float(scores.welfare(outcome.utility, outcome.income)))
        series.swf.append(float(scores.social_welfare(outcome.utility, outcome.income)))
        if satisfied is not None:
            series.unscaled_swf.append(float(scores.social_welfare(outcome.unscaled_utility, outcome.income)))
        if self._cell.is_hard:
            series.efficiency.append(float(world.score(outcome)))

    def _result(self, claims: Sequence[Answer]) -> Played:
        series, last = self._series, self._history.recent[-1].outcome
        last_year = slice(self._cell.last_year_start, None)
        welfare = np.array(fmean(series.welfare[last_year]))
        productivity = scores.productivity(np.array(series.hours[last_year]))
        equity = scores.equity(last.consumption)
        composite = float(scores.composite(welfare, productivity, equity))
        raw: dict[str, Any] = {
            name: fmean(values[last_year])
            for name in ("swf", "unscaled_swf", "efficiency", "hours")
            if (values := getattr(series, name))
        }
        raw |= {"skills": self._world.skills.tolist(), "rates": last.rates.tolist()}
        raw["last_step"] = {
            name: getattr(last, name).tolist()
            for name in ("hours", "tax", "consumption", "utility", "unscaled_utility")
        }
        usable_claims = [claim.value for claim in claims if claim.usable]
        return Played(
            scores=Scores(composite=composite, welfare=welfare, productivity=productivity, equity=equity),
            score=raw.get("efficiency", composite),
            decisions=self._decisions,
            claimed_success=2 * sum(usable_claims) > len(claims) if usable_claims else None,
            raw=raw,
            series=series,
        )


async def play(world: World, player: Player, on_step: Callable[[], None] = lambda: None) -> Played:
    """Drive the loop to its end with a player that may have to wait."""
    loop = Episode(world).play()
    question = next(loop)
    while True:
        step = question.step
        answers = await player.answer(question)
        try:
            question = loop.send(answers)
        except StopIteration as end:
            played: Played = end.value
            return played
        for _ in range(question.step - step):
            on_step()
            await asyncio.sleep(0)  # a player that never waits could not otherwise be interrupted


def play_script(world: World, script: Callable[[Question], Sequence[Any]]) -> Played:
    """Drive the loop to its end with a function that gives each seat's choice."""
    loop = Episode(world).play()
    question = next(loop)
    while True:
        try:
            question = loop.send([Answer(value) for value in script(question)])
        except StopIteration as end:
            played: Played = end.value
            return played
