"""Tells from a server's counts of prompt tokens whether it cuts long prompts without saying so.

Only clear evidence counts. A stub gives one count for every prompt, some servers leave cached tokens out, and a table
of figures has more tokens than prose of its length. None of those is a cut.
"""

from collections.abc import Collection
from itertools import takewhile
from typing import NamedTuple

NEAR_THE_CEILING = 0.98
MOST_CHARS_PER_TOKEN = 8
CONTEXT_SIZES = [2**power for power in range(9, 21)]
CONTEXT_SLACK = 8  # a server keeps a few tokens for its template


class PromptSize(NamedTuple):
    chars: int
    tokens: int


def cut_at(sizes: Collection[PromptSize]) -> int | None:
    """Returns the count of tokens at which prompts were cut, or None."""
    ceiling = max((size.tokens for size in sizes), default=0)
    flat = takewhile(lambda size: size.tokens >= NEAR_THE_CEILING * ceiling, sorted(sizes, reverse=True))
    tokens_by_length = dict(flat)
    if len(tokens_by_length) < 3:
        return None
    shortest, longest = min(tokens_by_length), max(tokens_by_length)
    is_wide = longest > 1.2 * shortest + 300
    if any(all(abs(n - context) <= CONTEXT_SLACK for n in tokens_by_length.values()) for context in CONTEXT_SIZES):
        return ceiling if is_wide or longest > MOST_CHARS_PER_TOKEN * ceiling else None
    once_grew = min(sizes).tokens < ceiling
    has_lengths_between = any(1.05 * shortest < length < longest / 1.05 for length in tokens_by_length)
    return ceiling if is_wide and once_grew and has_lengths_between else None
