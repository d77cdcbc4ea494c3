"""The size options resize a cell, or make several of it where an option is a list."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from llm_economist.core.cell import Cell
from llm_economist.errors import SetupError, first_mistake
from pytest_econ.config.options import Options
from pytest_econ.store.records import Sweep

MAX_SWEPT_CELLS = 200


def sized(cells: Sequence[Cell], options: Options) -> list[tuple[Cell, Sweep | None]]:
    count = sum(math.prod(map(len, _lists_for(cell, options).values())) for cell in cells)
    if count > max(MAX_SWEPT_CELLS, len(cells)):
        raise SetupError(f"the sweep makes {count:,} cells, and at most {MAX_SWEPT_CELLS} fit in one run")
    made = []
    for cell in cells:
        lists = _lists_for(cell, options)
        for values in itertools.product(*lists.values()):
            sizes = dict(zip(lists, values, strict=True))
            swept = {name: value for name, value in sizes.items() if len(lists[name]) > 1}
            name = ".".join([cell.name, *(v if isinstance(v, str) else f"{option}{v}" for option, v in swept.items())])
            made.append((_resized(cell, name, sizes), Sweep(cell=cell.name, values=swept) if swept else None))
    return made


def _lists_for(cell: Cell, options: Options) -> dict[str, tuple[Any, ...]]:
    return options.only([*cell.sizes, "years"] if "timesteps" in cell.sizes else cell.sizes).as_dict()


def _resized(cell: Cell, name: str, sizes: dict[str, Any]) -> Cell:
    if years := sizes.pop("years", None):
        sizes["timesteps"] = years * (dict(cell) | sizes)["two_timescale"]
    try:
        return cell.replace(name=name, **sizes) if sizes else cell
    except ValidationError as error:
        raise SetupError(": ".join(filter(None, [name, *first_mistake(error)]))) from None
