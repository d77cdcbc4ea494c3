"""The scripted players in all eight cells, as score / lift: means over seeds 1 to 50."""

from statistics import fmean

from benchmarks import Rows
from llm_economist import CELLS
from llm_economist.episode import play_script
from llm_economist.players.scripted import SCRIPTS
from llm_economist.world import World
from llm_economist.yardstick import Yardstick

PLAYERS = ("random", "constant", "learner", "oracle")
SEEDS = range(1, 51)


def rows() -> Rows:
    yield "cell", *PLAYERS
    for name, cell in CELLS.items():
        worlds = [World(cell, seed) for seed in SEEDS]
        yardsticks = list(map(Yardstick.of, worlds))
        figures = []
        for player in PLAYERS:
            scores = [play_script(world, SCRIPTS[player](world, 0)).score for world in worlds]
            lifts = [lift for lift in map(Yardstick.lift, yardsticks, scores) if lift is not None]
            figures.append(f"{fmean(scores):.3f} / {fmean(lifts):.2f}")
        yield f"`{name}`", *figures
