"""Gives the cells of a run what their code draws, in the process that has the code and in those that do not."""

import contextlib
from collections.abc import Iterable, Sequence

from llm_economist.core.cell import Cell
from llm_economist.errors import SetupError
from llm_economist.problems.cells import ProblemCell, code_of, has_source
from llm_economist.problems.digests import identity_of
from llm_economist.problems.faults import NOT_REPEATABLE
from llm_economist.problems.kinds import Code
from llm_economist.problems.problem import Problem
from llm_economist.problems.stored import StoredDraws

SAMPLE_SEED = 0


def draw_and_check(cases: Sequence[tuple[Cell, int]]) -> StoredDraws:
    """Run the code of these cells for their seeds, and return what it drew as plain data."""
    cells: dict[Code, dict[int, ProblemCell]] = {}
    seeds: dict[Code, dict[int, None]] = {}
    for cell, seed in cases:
        if not has_source(cell):
            continue
        if (code := code_of(cell)) is None:
            raise SetupError(f"the cell {cell.name} does not hold its code; give the Drill, Cases or Game itself")
        cells.setdefault(code, {})[id(cell.source)] = cell
        seeds.setdefault(code, {})[seed] = None
    draws: StoredDraws = {}
    for code, its_cells in cells.items():
        first, *_ = its_cells.values()
        for seed, drawn, stored in first.checked(list(seeds[code])):
            if draws.setdefault(code.name, {}).setdefault(seed, stored) != stored:
                raise SetupError(f"two different drills are called {code.name}; rename one")
            for cell in its_cells.values():
                cell.own.drawn[seed], cell.own.stored[seed] = drawn, stored
    return draws


def draw_samples(cells: Iterable[Cell]) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Returns the digests and the identities of what each cell's code draws on a seed that no run changes."""
    digests, identities = {}, {}
    for name, cell in {cell.code_name: cell for cell in cells if has_source(cell)}.items():
        drawn, stored = cell.own.drawn.get(SAMPLE_SEED, ()), cell.own.stored.get(SAMPLE_SEED, ())
        if not stored:
            with contextlib.suppress(SetupError):  # a fault on a seed that nobody asked for must not stop the run
                _, drawn, stored = next(cell.checked([SAMPLE_SEED]))
            identities[name] = [identity_of(one) if isinstance(one, Problem) else one.identity for one in drawn]
        digests[name] = [one.digest for one in stored]
    return digests, identities


def give_draws(cells: Iterable[Cell], draws: StoredDraws) -> None:
    """The cells are ones that were read as plain data."""
    for cell in filter(has_source, cells):
        cell.own.stored.update(draws.get(cell.code_name, {}))


def difference_in_draws(ours: StoredDraws, theirs: StoredDraws) -> str | None:
    """What two processes drew differently from the same code."""
    for name, by_seed in ours.items():
        for seed, problems in by_seed.items():
            for number, (one, other) in enumerate(zip(problems, theirs.get(name, {}).get(seed, ()), strict=False)):
                if one.digest != other.digest:
                    return f"{name}, seed {seed}, situation {number}: {NOT_REPEATABLE}"
    return None
