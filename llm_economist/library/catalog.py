"""Every cell that comes with the product, and the groups of them. A new one is added here, and nowhere else."""

import inspect
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

from llm_economist.core.cell import Cell
from llm_economist.errors import SetupError
from llm_economist.library.business import haggle, quotes, stock
from llm_economist.library.drills import brackets, planner, recall, reform, vote
from llm_economist.library.ladders import household, pareto
from llm_economist.library.ladders import planner as planner_ladder
from llm_economist.problems.cells import BUILT_IN_DRILLS, CasesCell, DrillCell, code_of, own_cell
from llm_economist.problems.kinds import Code, Drill, Game
from llm_economist.tax.cell import TAX_CELLS, TaxCell
from llm_economist.tax.scenarios import standard
from llm_economist.text import one_line
from llm_economist.user_code.loading import UserCode, is_reference

_QUICK = (recall.drill, vote.drill, brackets.drill, reform.drill, planner.drill)
_LADDER = (household.drill, planner_ladder.drill, pareto.drill)
_BUSINESS = (stock.game, haggle.game, quotes.game)

BUILT_IN_DRILLS.update({drill.name.removeprefix("drill_"): drill for drill in (*_QUICK, *_LADDER)})
_DRILL_CELLS = [DrillCell(name=drill.name, drill=key, prompt_algo="cot") for key, drill in BUILT_IN_DRILLS.items()]
CELLS: Mapping[str, Cell] = MappingProxyType(
    {cell.name: cell for cell in (*TAX_CELLS, *_DRILL_CELLS, *map(own_cell, _BUSINESS))}
)
MISTAKES = list(dict.fromkeys(name for cell in CELLS.values() for name in cell.mistakes))
PROBE = TaxCell(name="probe", workers="fixed", timesteps=4, two_timescale=2)
"""Its first question is a short one whose answer is a list, to find out what an endpoint takes."""

# Users' CI jobs and bills depend on these, so a group never gains a cell.
_STANDARD = (*standard.Standard.cells, *standard.WithPersonas.cells)
_HARD = ("workers_hidden_cost", "planner_laffer")
GROUPS = {
    "default": (*_STANDARD, *(drill.name for drill in _QUICK), "stackelberg_hidden"),
    "standard": _STANDARD,
    "hard": _HARD,
    "all": _STANDARD + _HARD,
    "quick": tuple(drill.name for drill in _QUICK),
    "ladder": tuple(drill.name for drill in _LADDER),
    "business": tuple(game.name for game in _BUSINESS),
    "seating": ("workers_saez", "workers_usfed", *_HARD),
}

DESCRIPTIONS = {
    "stackelberg_llm": "sets the tax rates as the planner, and chooses each worker's hours",
    "planner_fixedpop": "sets the tax rates for workers whose hours are fixed",
    "workers_saez": "chooses each worker's hours under rates from Saez's formula",
    "workers_usfed": "chooses each worker's hours under the 2024 US federal brackets",
    "bounded_personas": "plays the planner, and workers with personas who say if they are satisfied",
    "democratic_platforms": "plays workers who stand for election, vote, and set the rates if they win",
    "workers_hidden_cost": "finds each worker's best hours by trial, before and after a tax reform",
    "planner_laffer": "finds the best rates by trial, for workers whose response to tax is hidden",
    "stackelberg_hidden": "plays the planner and the workers, who must all infer hidden costs of labor",
    "drill_recall": "picks the best hours from eight past weeks",
    "drill_vote": "votes for the candidate whose tax and rebate leave it most",
    "drill_brackets": "works out its best hours under three marginal brackets",
    "drill_reform": "infers its cost of labor, and responds to a new tax rate",
    "drill_planner": "sets four marginal rates for six groups of workers",
    "ladder_household": "chooses a household's hours under a tax and benefits, at eight levels",
    "ladder_planner": "sets marginal rates for more and more groups, at eight levels",
    "ladder_pareto": "changes taxes so that every household gains, at eight levels",
    "stock": "orders stock each week, when deliveries take time and demand is uncertain",
    "haggle": "bargains with a seller, raising its offers at the right pace",
    "quotes": "decides which quotes are worth their fee, and when to stop asking",
}
"""What the model does in each cell."""


def description_of(cell: Cell) -> str:
    """A user's drill or game has the first line of its function's docstring."""
    if is_built_in(cell.name, cell.kind):
        return DESCRIPTIONS[cell.name]
    match code_of(cell):
        case Drill(draw=function) | Game(play=function) if inspect.isroutine(function) and function.__doc__:
            return one_line(function.__doc__.strip().partition("\n")[0], 100)
    return f"your own ({cell.kind})"


def find_cells(choices: Iterable[Any], home: Path | None = None) -> list[Cell]:
    """The cells that these stand for, each once. With a `home` to look in, `drills.py:pricing` is the user's own."""
    found: dict[Cell, Code | None] = {}
    for choice in choices:
        for cell in _cells_of(choice, home):
            if found.setdefault(cell, code_of(cell)) is not code_of(cell):
                raise SetupError(f"two different drills are called {cell.name}; rename one")
    return list(found)


def is_built_in(name: str, kind: str) -> bool:
    return name in CELLS and CELLS[name].kind == kind


def cell_of(code: Code) -> Cell:
    if code in (*_QUICK, *_LADDER, *_BUSINESS):
        return CELLS[code.name]
    # The names of the ready games are everyday words, so a drill or a table may have one too.
    is_free = code.name in (*GROUPS["business"], "business") and not isinstance(code, Game)
    if (code.name in CELLS or code.name in GROUPS) and not is_free:
        raise SetupError(
            f"a cell of your own cannot be called {code.name}, which is a built-in cell or group; rename it"
        )
    return own_cell(code)


def _cells_of(choice: Any, home: Path | None) -> list[Cell]:
    if isinstance(choice, Cell):
        return [choice]
    if isinstance(choice, Code):
        return [cell_of(choice)]
    if choice in CELLS or choice in GROUPS:
        return [CELLS[name] for name in GROUPS.get(choice, [choice])]
    if home is None or not is_reference(choice):
        own = ", or name one of your own as drills.py:name" if home else ""
        raise SetupError(f"unknown cell {choice!r}; choose from {', '.join([*CELLS, *GROUPS])}{own}")
    named = UserCode(choice, home, noun="drill").load()
    items = list(named) if isinstance(named, list | tuple) and named else [named]
    if others := [item for item in items if not isinstance(item, Code | Cell)]:
        raise SetupError(f"{choice} is a {type(others[0]).__name__}, not a Drill, Cases, a Game or a list of them")
    cells = [cell for item in items for cell in _cells_of(item, home)]
    if not isinstance(named, list | tuple):
        return cells
    return [cell.listed_in(choice) if isinstance(cell, CasesCell) else cell for cell in cells]
