"""Chance and the oracle: the two computed players between which a score is placed."""

from dataclasses import dataclass

import numpy as np

from llm_economist.economy import Floats
from llm_economist.economy.labor import HOURS_MENU
from llm_economist.economy.population import stream
from llm_economist.economy.tax import DELTAS, RATE_GRID, RATE_STEP
from llm_economist.episode import play_script
from llm_economist.oracle import Oracle
from llm_economist.results import Played
from llm_economist.world import World

MIN_SPAN = 0.001
FEWEST_DRAWS, MOST_DRAWS = 4_000, 40_000
WORKER_DRAWS = 100_000


@dataclass(frozen=True)
class Yardstick:
    chance: float
    oracle: Played

    @classmethod
    def of(cls, world: World) -> "Yardstick":
        return cls(chance(world), play_script(world, Oracle(world)))

    def lift(self, score: float) -> float | None:
        """0 at chance and 1 at the oracle. None where the two are too close to tell players apart."""
        span = self.oracle.score - self.chance
        return min(1.0, (score - self.chance) / span) if span >= MIN_SPAN else None

    def placing(self, score: float) -> dict[str, float | None]:
        return {"chance": self.chance, "oracle": self.oracle.score, "lift": self.lift(score)}


def chance(world: World) -> float:
    """The mean score of uniformly random play.

    Random steps of the last year are alike and scores are means over them, so single steps stand for episodes.
    """
    cell = world.cell
    if not cell.model_plays_workers:
        return float(_odds_of_last_rates(world) @ world.under_best_hours(world.score, world.grid))

    random = stream(world.seed, "chance")
    draws = min(MOST_DRAWS, max(FEWEST_DRAWS, WORKER_DRAWS // cell.agents))
    batches = world.batches_for(draws)
    shape = (-(-draws // batches), cell.agents)
    odds = _odds_of_last_rates(world) if cell.is_revised else None
    rates = world.reformed_rates if cell.years > 1 else world.opening_rates
    means = []
    for _ in range(batches):
        if odds is not None:
            rates = world.grid[random.choice(len(odds), shape[0], p=odds)]
        hours = random.choice(HOURS_MENU, shape).astype(float)
        satisfied = random.choice((0.0, 1.0), shape) if cell.workers == "persona" else None
        means.append(world.score(world.settle(rates, hours, satisfied)).mean())
    return float(np.mean(means))


def _odds_of_last_rates(world: World) -> Floats:
    """For each schedule of the grid, the probability that random revisions end there."""
    size = len(RATE_GRID)
    one_revision = np.zeros((size, size))
    for place in range(size):
        for delta in DELTAS:
            one_revision[place, min(size - 1, max(0, place + delta // RATE_STEP))] += 1 / len(DELTAS)
    all_revisions = np.linalg.matrix_power(one_revision, world.cell.years - 1)
    start, end = ((rates // RATE_STEP).astype(int) for rates in (world.opening_rates, world.grid))
    return np.asarray(all_revisions[start, end].prod(axis=1))
