"""How many tests of each group of cells each scripted mistake fails, on the default seeds and threshold."""

from benchmarks import Rows
from llm_economist import run_episode
from llm_economist.core.numbers import DEFAULT_SEEDS
from llm_economist.library.catalog import MISTAKES, find_cells
from pytest_econ.analysis.thresholds import DEFAULT_LIFT, SLACK

COLUMNS = ("quick", "standard", "hard", "ladder", "stackelberg_hidden", "business")


def rows() -> Rows:
    yield "`scripted:`", *(f"`{group}`" for group in COLUMNS)
    for player in [*MISTAKES, "constant", "random"]:
        yield f"`{player}`", *(_failures(player, group) for group in COLUMNS)


def _failures(player: str, group: str) -> str:
    cells = find_cells([group])
    lifts = [run_episode(cell, seed, f"scripted:{player}").lift for cell in cells for seed in DEFAULT_SEEDS]
    failed = sum(lift is not None and lift < DEFAULT_LIFT - SLACK for lift in lifts)
    return f"fails {failed} of {len(lifts)}" if failed else "**missed**"
