"""A game as a scenario: its matches are played side by side, and each is scored against the reference."""

import contextlib
import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import fmean
from typing import Any

from llm_economist.core.answers import Answer
from llm_economist.core.cell import Cell
from llm_economist.core.numbers import stream
from llm_economist.core.questions import PLANNER, Asking, Question, Script
from llm_economist.core.results import Counts, Decisions, Played
from llm_economist.core.scenario import Constant
from llm_economist.errors import GameError
from llm_economist.problems.constants import Policy, constant_policies
from llm_economist.problems.digests import as_read
from llm_economist.problems.game_checking import DrawnMatch, new_match
from llm_economist.problems.kinds import Game
from llm_economist.problems.match import ONLY_SEAT, Match, MoveQuestion, random_move, with_whole_numbers
from llm_economist.problems.problem import Problem
from llm_economist.problems.questions import ProblemScenario
from llm_economist.problems.results import OTHER, RIGHT, UNANSWERED, Move, Situation
from llm_economist.problems.source import Source
from llm_economist.problems.stored import StoredMatch


class GameScenario(ProblemScenario):
    def __init__(
        self, cell: Cell, seed: int, source: Source, drawn: Sequence[DrawnMatch], stored: Sequence[StoredMatch]
    ) -> None:
        super().__init__(cell, seed, source.mistakes, source.unit)
        self._seat = source.seat
        self._game: Game = source.code
        self._drawn = drawn
        self._stored = stored

    @property
    def digests(self) -> Sequence[str]:
        return [match.digest for match in self._stored]

    def play(self, on_step: Callable[[Any], None] = lambda step: None) -> Asking[Played]:
        matches = [new_match(self._game, self.seed, number, GameError) for number in range(self._game.matches)]
        while live := [match for match in matches if match.asked]:
            answers = iter((yield [question for match in live for question in match.asked]))
            for match in live:
                match.go_on([next(answers)[0] for _ in match.asked])
        situations = list(map(self._situation_of, range(len(matches)), matches))
        return self.result(situations, _decisions(matches), [breach for match in matches for breach in match.breaches])

    def _situation_of(self, number: int, match: Match) -> Situation:
        drawn = self._drawn[number]
        if match.payoff is None:
            drawn = drawn._replace(score_of_silence=min(self._scores_if_played_on(number, match, drawn)))
        return _marked(match, drawn, self._stored[number].digest)

    def _scores_if_played_on(self, number: int, match: Match, drawn: DrawnMatch) -> Iterator[float]:
        """Silence must not undo the moves that were made, so the reference and each mistake finish the match too."""
        yield drawn.score_of_silence
        if not any(answer.usable for _, answer in match.made):
            return
        for mistake in (None, *self._game.mistakes):
            policy = partial(_given_or_else, iter([answer for _, answer in match.made]), mistake)
            with contextlib.suppress(GameError):  # it may not take a script's move after the player's
                yield drawn.score_of(new_match(self._game, self.seed, number, GameError).play_out(policy).payoff or 0)

    def rehearsal(self, script: Script) -> Iterator[Question]:
        """It needs no code. A match's first problem stands for the first half of its moves, its last for the rest."""
        seats = [PLANNER if self._seat == "planner" else 0]
        for number, match in enumerate(self._stored):
            ends, calls = [stored.unscored() for stored in match.ends], sum(match.seats)
            for step in range(calls):
                problem = ends[2 * step >= calls]
                data = json.dumps(problem.data)
                yield MoveQuestion(
                    problem.answer, step, seats, problem, data=data, match=number, seat_name=match.first_seat
                )

    def chance(self) -> float:
        """The best of the foolish players scores 0, on average."""
        return 0

    def random_player(self, repeat: int) -> Script:
        random = stream(self.seed, f"random player {repeat}")
        return lambda question: [random_move(random, question.problem)]

    def best_constant(self) -> Constant | None:
        references = [self._played_by(lambda problem: problem.best, number) for number in range(self._game.matches)]
        problems = [question.problem for match in references for question, _ in match.made]
        found = []
        for answer, policy in constant_policies(problems).items():
            with contextlib.suppress(GameError):  # the game does not always take that answer
                payoffs = (self._played_by(policy, number).payoff or 0 for number in range(self._game.matches))
                found.append(Constant(answer, fmean(map(DrawnMatch.score_of, self._drawn, payoffs))))
        return max(found, key=lambda constant: constant.score, default=None)

    def _played_by(self, policy: Policy, number: int) -> Match:
        return new_match(self._game, self.seed, number, GameError).play_out(lambda p: as_read(p, policy(p)))


def _given_or_else(given: Iterator[Answer], mistake: str | None, problem: Problem) -> Any:
    answer = next(given, None)
    return answer.value if answer and answer.usable else problem.answer_with(mistake)


def _decisions(matches: Sequence[Match]) -> Decisions:
    """Every move is counted, but the limit on unanswered decisions is on matches, since one move ends its match."""
    decisions = Decisions()
    decisions.count("move", [answer for match in matches for _, answer in match.made])
    decisions.by_kind = {"match": Counts(total=len(matches), unanswered=sum(m.payoff is None for m in matches))}
    return decisions


def _marked(match: Match, drawn: DrawnMatch, digest: str) -> Situation:
    moves = [
        Move(
            step=q.step,
            seat=q.seat_name,
            prompt=q.problem.text,
            answer=with_whole_numbers(a.value),
            best=q.problem.best,
        )
        for q, a in match.made
    ]
    if match.payoff is None:
        payoff, mistake = drawn.reference_payoff - (1 - drawn.score_of_silence) * drawn.scale, UNANSWERED
    else:
        payoff, mistake = match.payoff, _mistake_in(match)
    first = moves[0] if moves else Move(step=0, seat=ONLY_SEAT, prompt="", answer="", best="")
    return Situation(
        prompt=first.prompt,
        answer=None if match.payoff is None else first.answer,
        best=first.best,
        score=drawn.score_of(payoff),
        mistake=mistake if drawn.score_of(payoff) < RIGHT else None,
        unusable_replies=[reason for _, answer in match.made for reason in answer.problems],
        chance=0,
        digest=digest,
        identity=drawn.identity,
        payoff=payoff,
        reference_payoff=drawn.reference_payoff,
        moves=moves,
    )


def _mistake_in(match: Match) -> str:
    """The mistake whose move it made most often, of the moves where that is not the reference's."""
    could, did = Counter[str](), Counter[str]()
    with match.blaming():
        for question, answer in match.made:
            problem = question.problem
            differing = [
                name for name, move in problem.mistakes.items() if not problem.answer.is_near(move, problem.best)
            ]
            could.update(differing)
            did.update(set(differing) & set(problem.mistakes_in(with_whole_numbers(answer.value))))
    made = [name for name in could if 2 * did[name] > could[name]]
    return max(made, key=lambda name: (did[name] / could[name], did[name]), default=OTHER)
