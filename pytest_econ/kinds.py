"""Finds the `View` of a kind of cell, which is all that the plugin knows of that kind."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from llm_economist.core.cell import AnyCell

if TYPE_CHECKING:
    from pytest_econ.view import View

# A new kind of cell needs a line here. These are imported late, since they build on the modules that look them up.
_BUILT_IN = (
    "pytest_econ.tax.view",
    "pytest_econ.problems.view",
)

VIEWS: dict[str, "View[Any]"] = {}
"""A subclass of `View` adds itself."""


@cache
def _load() -> None:
    for module in _BUILT_IN:
        import_module(module)


def all_views() -> list["View[Any]"]:
    """They are in the order of the lines above, whichever was imported first, since gates and columns follow it."""
    _load()
    places = {module: place for place, module in enumerate(_BUILT_IN)}
    return sorted(VIEWS.values(), key=lambda view: places.get(type(view).__module__, len(places)))


def view_of(kind: str) -> "View[Any]":
    _load()
    if kind not in VIEWS:
        raise ValueError(f"no kind of cell is called {kind!r}; if it is from a newer version, upgrade pytest-econ")
    return VIEWS[kind]


def _loading_if_unknown(fields: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """The views take time to import, so this waits until it meets a cell that it cannot make without them."""
    try:
        return validate(fields)
    except ValidationError:
        _load()
        return validate(fields)


RegisteredCell = Annotated[AnyCell, WrapValidator(_loading_if_unknown)]
"""This is the type for a cell that another process wrote, whose kind this one may not have imported yet."""
