"""The measured figures in the docs. Each benchmark yields the rows of a Markdown table."""

from collections.abc import Iterator

Rows = Iterator[tuple[str, ...]]
"""The header first."""

TARGETS = ("measure", "measured", "target")
