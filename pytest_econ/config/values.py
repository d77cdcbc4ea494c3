"""Turns an option's text into its value. Each parser raises `ValueError` with what is wrong."""

import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

MAX_SEED = 2**32 - 1
MAX_SEEDS = 10_000

T = TypeVar("T")


def parser(kind: Any, must_be: str, **limits: Any) -> Callable[[str], Any]:
    """`limits` are those of pydantic's `Field`, which is imported only once an option has been given."""

    def parse(text: str) -> Any:
        from pydantic import Field, TypeAdapter, ValidationError

        try:
            return TypeAdapter(Annotated[kind, Field(**limits)]).validate_python(text)
        except ValidationError:
            raise ValueError(f"must be {must_be}") from None

    return parse


def whole(least: int, most: int | None = None) -> Callable[[str], int]:
    up_to = f"to {most}" if most else "up"
    return parser(int, f"a whole number from {least} {up_to}", ge=least, le=most or sys.maxsize)


def number(must_be: str, **limits: float) -> Callable[[str], float]:
    return parser(float, must_be, allow_inf_nan=False, **limits)


def one_of(*choices: str) -> Callable[[str], str]:
    return parser(Literal[choices], " or ".join(map(repr, choices)))


switch: Callable[[str], bool] = parser(bool, "true or false")
word: Callable[[str], str] = parser(str, "a word such as low, or a list of such words", pattern=r"^[\w.-]+$")


def several(parse: Callable[[str], T]) -> Callable[[str], tuple[T, ...]]:
    def parse_each(text: str) -> tuple[T, ...]:
        if re.search(r"(^|[, ])0\d", text):  # 1,000 would otherwise be a sweep over 1 and 0
            raise ValueError("a comma separates the values of a sweep; write a number without one")
        return tuple(dict.fromkeys(map(parse, _items(text))))

    return parse_each


def one_or_several(parse: Callable[[str], T]) -> Callable[[str], T | tuple[T, ...]]:
    def parse_either(text: str) -> T | tuple[T, ...]:
        items = tuple(dict.fromkeys(map(parse, _items(text))))
        return items if len(items) > 1 else items[0]

    return parse_either


def or_none(parse: Callable[[str], T]) -> Callable[[str], T | str]:
    def parse_either(text: str) -> T | str:
        try:
            return "none" if text.lower() == "none" else parse(text)
        except ValueError as error:
            raise ValueError(f"{error}, or none") from None

    return parse_either


def percent(text: str) -> float:
    return number("a percentage from 0 up, such as 25", ge=0)(text.removesuffix("%"))


def cells(text: str) -> tuple[str, ...]:
    """Returns the names of the cells. A user's drill stays as it was written, since its file is not run yet."""
    from llm_economist.errors import SetupError
    from llm_economist.library.catalog import CELLS, GROUPS, find_cells
    from llm_economist.user_code.loading import is_reference

    items: list[str] = []
    for part in re.split(r"[,\n]", text):
        words = part.split()
        while words and (words[0] in CELLS or words[0] in GROUPS or ":" in words[0]):
            items.append(words.pop(0))
        items += [" ".join(words)] if words and ":" in words[-1] else words  # a file's name may hold spaces
    if not items:
        raise ValueError("the list is empty")
    found: list[str] = []
    try:
        for item in items:
            found += [item] if is_reference(item) else [cell.name for cell in find_cells([item], Path())]
    except SetupError as error:
        raise ValueError(str(error)) from None
    return tuple(dict.fromkeys(found))


def wording(text: str) -> int:
    from llm_economist.core.prompter import WORDINGS

    return int(one_of(*map(str, WORDINGS))(text))


def seeds(text: str) -> tuple[int, ...]:
    found: list[int] = []
    for item in _items(text):
        span = re.fullmatch(r"([0-9]{1,10})(?:-([0-9]{1,10}))?", item)
        first, last = (int(span[1]), int(span[2] or span[1])) if span else (1, 0)
        if not first <= last <= MAX_SEED:
            raise ValueError(f"{item!r} is neither a seed from 0 to {MAX_SEED} nor a rising range such as 1-20")
        if len(found) + last - first >= MAX_SEEDS:
            raise ValueError(f"at most {MAX_SEEDS} seeds fit in one run")
        found += range(first, last + 1)
    return tuple(dict.fromkeys(found))


def _items(text: str) -> list[str]:
    if items := re.sub(r"\s*-\s*", "-", text).replace(",", " ").split():
        return items
    raise ValueError("the list is empty")
