"""The scripted players in every cell, as score / lift: means over seeds 1 to 50."""

from statistics import fmean

from benchmarks import Rows
from llm_economist import CELLS
from llm_economist.core.drivers import play_script
from llm_economist.core.yardstick import Yardstick
from llm_economist.players.scripted import SCRIPTS

PLAYERS = ("random", "constant", "learner", "oracle")
SEEDS = range(1, 51)


def rows() -> Rows:
    yield "cell", *PLAYERS
    for name, cell in CELLS.items():
        scenarios = list(map(cell.drawn, SEEDS))
        yardsticks = list(map(Yardstick.of, scenarios))
        figures = []
        for player in PLAYERS:
            scores = [play_script(scenario.play(), SCRIPTS[player](scenario, 0)).score for scenario in scenarios]
            lifts = [lift for lift in map(Yardstick.lift, yardsticks, scores) if lift is not None]
            figures.append(f"{fmean(scores):.3f} / {fmean(lifts):z.2f}")
        yield f"`{name}`", *figures
