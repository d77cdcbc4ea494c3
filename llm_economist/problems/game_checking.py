"""Has the reference, random play and each mistake play a user's game, before any call is paid for.

That finds its faults, and gives each match the payoffs between which a player is scored.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from llm_economist.core.answers import Answer
from llm_economist.core.numbers import stream
from llm_economist.errors import EconError, SetupError
from llm_economist.problems.checking import require_answerable, require_best_keeps_the_rules, require_room
from llm_economist.problems.constants import Policy
from llm_economist.problems.digests import question_of, rounded_digest
from llm_economist.problems.faults import NOT_REPEATABLE
from llm_economist.problems.kinds import Game
from llm_economist.problems.match import ONLY_SEAT, Match, random_move, with_whole_numbers
from llm_economist.problems.problem import Problem
from llm_economist.problems.stored import Stored, StoredMatch, StoredProblem

MATCHES_FOR_THE_SCALE, MATCHES_PLAYED_AGAIN = 100, 2
RANDOM_PLAY = "random play"


class DrawnMatch(NamedTuple):
    reference_payoff: float
    scale: float
    score_of_silence: float
    """The worst score of the foolish players in this match, and at most 0."""
    identity: str

    def score_of(self, payoff: float) -> float:
        return 1 - (self.reference_payoff - payoff) / self.scale


def new_match(game: Game, seed: int, number: int, error_type: type[EconError] = SetupError) -> Match:
    random = stream(seed, f"game {game.name} match {number}")
    return Match(game, random, number, f"the game {game.name}, seed {seed}", error_type)


def checked_matches(game: Game, seeds: Sequence[int]) -> Iterator[tuple[int, list[DrawnMatch], list[Stored]]]:
    """Yields each seed with its matches and their plain copies."""
    if not game.mistakes and game.scale is None:
        raise SetupError(
            f"the game {game.name} has neither a mistake nor a scale, so nothing says which payoff scores 0; give it "
            "mistakes=, or scale= the shortfall that should"
        )
    characters, leads = 0, defaultdict[str, float](float)
    for seed in seeds:
        drawn, stored, courses = [], list[Stored](), []
        for number in range(game.matches):
            reference = new_match(game, seed, number).play_out(_reference)
            foolish = {
                name: new_match(game, seed, number).play_out(policy)
                for name, policy in _foolish(game, seed, number).items()
            }
            for name, match in foolish.items():
                leads[name] += (reference.payoff or 0) - (match.payoff or 0)
            if seed == seeds[0] and number < MATCHES_PLAYED_AGAIN:
                _require_same_again(game, seed, number, foolish)
            characters += sum(len(question.problem.text) + len(question.data) for question, _ in reference.made)
            require_room(game, characters)
            courses.append(_course(reference))
            identity = rounded_digest(courses[-1], *(_course(foolish[name]) for name in game.mistakes))
            drawn.append(_drawn(reference, foolish, scale_of(game), identity))
            stored.append(_stored(reference, rounded_digest(_course(foolish[RANDOM_PLAY]), *drawn[-1])))
        if not any(match.seats for match in stored if isinstance(match, StoredMatch)):
            raise SetupError(f"the game {game.name}, seed {seed}: no match asks anything")
        if seed == seeds[0]:
            _require_same_side_by_side(game, seed, courses)
        yield seed, drawn, stored
    if min(leads.values()) <= 0:  # a game that states its scale is otherwise spared these matches
        _least_shortfall(game)


def _require_same_again(game: Game, seed: int, number: int, foolish: Mapping[str, Match]) -> None:
    """They reach parts of the game that the reference does not."""
    for name, policy in _foolish(game, seed, number).items():
        if _course(new_match(game, seed, number).play_out(policy)) != _course(foolish[name]):
            raise SetupError(f"the game {game.name}, seed {seed}, match {number}, under {name}: {NOT_REPEATABLE}")


def _require_same_side_by_side(game: Game, seed: int, courses: Sequence[str]) -> None:
    """The reference plays again as a model would, with all the matches under way at once."""
    matches = [new_match(game, seed, number) for number in range(game.matches)]
    while live := [match for match in matches if match.asked]:
        for match in live:
            match.go_on([Answer(question.problem.best) for question in match.asked])
    for number, (match, course) in enumerate(zip(matches, courses, strict=True)):
        if _course(match) != course:
            raise SetupError(
                f"the game {game.name}, seed {seed}, match {number}: {NOT_REPEATABLE}. Matches are played side by "
                "side, so make any environment inside the game's function"
            )


def scale_of(game: Game) -> float:
    return _least_shortfall(game) if game.scale is None else float(game.scale)


@functools.cache
def _least_shortfall(game: Game) -> float:
    """Returns the smallest mean shortfall of a foolish player, over matches that no run's seeds change."""
    shortfalls, size = dict.fromkeys(_foolish(game, 0, 0), 0.0), 0.0
    for place in range(MATCHES_FOR_THE_SCALE):
        best = _match_for_the_scale(game, place).play_out(_reference).payoff or 0
        size += abs(best)
        for name, policy in _foolish(game, 0, place).items():
            shortfalls[name] += best - (_match_for_the_scale(game, place).play_out(policy).payoff or 0)
    name = min(shortfalls, key=shortfalls.__getitem__)
    if shortfalls[name] <= 1e-9 * size:
        who = name if name == RANDOM_PLAY else f"the mistake {name}"
        raise SetupError(
            f"the game {game.name}: {who} does as well as the reference, or better, over {MATCHES_FOR_THE_SCALE} "
            "matches, so it would pass; mend `best`, the mistake or the payoff, of which more is better"
        )
    return float(f"{shortfalls[name] / MATCHES_FOR_THE_SCALE:.6g}")


def _match_for_the_scale(game: Game, place: int) -> Match:
    random = stream(place, f"scale of game {game.name}")
    return Match(game, random, place % game.matches, f"the game {game.name}, in finding its scale", SetupError)


def _reference(problem: Problem) -> Any:
    require_best_keeps_the_rules(problem, with_whole_numbers(problem.best))
    return problem.best


def _foolish(game: Game, seed: int, number: int) -> dict[str, Policy]:
    policies: dict[str, Policy] = {name: partial(Problem.answer_with, mistake=name) for name in game.mistakes}
    return policies | {RANDOM_PLAY: partial(random_move, stream(seed, f"random play in match {number}"))}


def _course(match: Match) -> str:
    moves = [
        [question.seat_name, *question_of(question.problem), answer.value, sorted(question.problem.never)]
        for question, answer in match.made
    ]
    return rounded_digest(moves, match.payoff, [breach.rule for breach in match.breaches])


def _drawn(reference: Match, foolish: Mapping[str, Match], scale: float, identity: str) -> DrawnMatch:
    drawn = DrawnMatch(reference.payoff or 0, scale, 0, identity)
    return drawn._replace(score_of_silence=min(0, *(drawn.score_of(match.payoff or 0) for match in foolish.values())))


def _stored(reference: Match, digest: str) -> StoredMatch:
    problems = [question.problem for question, _ in reference.made]
    ends = [*problems[:1], *problems[-1:]]
    with reference.blaming():
        for problem in ends:
            require_answerable(problem)
        stored = [StoredProblem.of(problem, digest="") for problem in ends]
    first_seat = reference.made[0][0].seat_name if reference.made else ONLY_SEAT
    seats = Counter(question.step for question, _ in reference.made)
    return StoredMatch(digest=digest, seats=list(seats.values()), first_seat=first_seat, ends=stored)
