"""Text from users, servers and models, made safe to print and to name a file with."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

from llm_economist.secrets import hide

_RUNNER_COMMAND = re.compile(r"^[^\S\n]*+:(?=:)|##(?=(vso)?\[)", re.MULTILINE)
_PLAIN_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)(\.|$))[a-z0-9][a-z0-9._-]{0,79}")
# C0 and C1, line and paragraph separators, overrides of the direction of text, and halves of surrogate pairs.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NUMBER, _LONGEST_NUMBER = re.compile(r"-?\d+([.,]\d+)*-?"), 40  # a text's end is searched backwards
UNSENDABLE = r"[\x00\ud800-\udfff]"


def printable(text: str, keep: str = "") -> str:
    """Spells out control characters, terminal escapes among them. Those in `keep` stay."""
    return _CONTROL.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def is_line(text: object, max_chars: int) -> bool:
    """Whether it is text that is not blank, has no control character, and is no longer than that."""
    return isinstance(text, str) and len(text) <= max_chars and bool(text.strip()) and not _CONTROL.search(text)


def for_terminal(text: str) -> str:
    """Every line that is printed goes through this. A CI runner obeys some lines of its log, so those are broken."""
    return _RUNNER_COMMAND.sub(r"\g<0>\\", printable(hide(text), keep="\n\t"))


def for_spreadsheet(text: str) -> str:
    """A spreadsheet would run a text that starts like a formula."""
    text = printable(text, keep="\n")
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def one_line(text: str, limit: int = 400) -> str:
    line = " ".join(hide(text)[: 10 * limit].split())
    return printable(line if len(line) <= limit else f"{_start(line, limit)}...")


def first_few(names: Sequence[str], shown: int = 3) -> str:
    return ", ".join(names[:shown]) + (f" and {len(names) - shown} more" if len(names) > shown else "")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def file_stem(name: str) -> str:
    """A name that any file system takes, distinct for distinct names even where case is ignored."""
    if _PLAIN_NAME.fullmatch(name):
        return name
    readable = re.sub(r"[^a-z0-9_-]+", "-", name.lower()).strip("-")[:60]
    return f"{readable}+{digest(name)[:8]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shortened(text: str, limit: int) -> str:
    """The start and the end of a text that is too long."""
    if len(text) <= limit:
        return text
    half = (limit - 40) // 2
    start, end = _start(text, half), _start(text[: -half - 3 : -1], half)[::-1]
    return f"{start}\n[{len(text) - len(start) - len(end):,} characters left out]\n{end}"


def _start(text: str, limit: int) -> str:
    """Returns up to so many characters. It stops before a number that the limit would cut, unless that is all of it."""
    for number in _NUMBER.finditer(text, max(0, limit - _LONGEST_NUMBER), limit + 2):
        if 0 < number.start() < limit < number.end():
            return text[: number.start()]
    return text[:limit]


def rates_text(rates: Iterable[float]) -> str:
    return "/".join(f"{rate:g}%" for rate in rates)


def three_digits(figure: float) -> str:
    """Writes a figure with three significant digits, and no exponent."""
    return f"{figure:,.0f}" if figure >= 1000 else f"{Decimal(f'{figure:.3g}'):f}"


def capitalised(text: str) -> str:
    """A text that starts with a name such as workers_saez stays as it is typed."""
    return text if re.match(r"\w*_|\S+ seed \d", text) else text[:1].upper() + text[1:]


def decimals_for(figure: float) -> int:
    """Returns how many decimals a payoff of this size is written with."""
    size = abs(figure)
    return 0 if size >= 20 else 2 if size >= 1 else len(three_digits(size).partition(".")[2])


def amount_of(figure: float, unit: str, decimals: int | None = None) -> str:
    """A payoff, such as "$83", "-$0.42" or "12.5 points"."""
    decimals = decimals_for(figure) if decimals is None else decimals
    digits, sign = f"{abs(figure):,.{decimals}f}", "-" if round(figure, decimals) < 0 else ""
    return f"{sign}{unit}{digits}" if unit in ("$", "€", "£", "¥") else f"{sign}{digits} {unit}".strip()
