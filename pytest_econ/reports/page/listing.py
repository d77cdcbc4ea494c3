"""Which episodes the page lists, and how much of each it has room for. The JSON report has all of all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from pytest_econ.analysis.causes.summary import causes_in_episode
from pytest_econ.store.problems import situations_in
from pytest_econ.store.records import Record, grouped

MOST_LISTED = 2_000

Part = Literal["play", "exchanges"]
"""These macros give an episode's tables and plots, and its prompts and replies."""


@dataclass
class ListedEpisode:
    record: Record
    anchor: str
    is_example: bool
    """Whether the verdict links to it."""
    causes: list[str]
    parts: dict[Part, str] = field(default_factory=dict)
    """These are the parts that there was room for, as markup."""

    @property
    def wanted(self) -> list[Part]:
        record = self.record
        parts: list[Part] = ["play"] if record.outcome != "error" or record.breaches else []
        has_texts = record.exhibits or any(situation.mistake for situation in situations_in([record]))
        if has_texts and (self.is_example or record.outcome == "failed"):
            parts.append("exchanges")
        return parts


def listed_entries(records: Sequence[Record], examples: Sequence[Record]) -> list[ListedEpisode]:
    """The most wanted come first. Each example is listed, and so is the worst episode behind each tile."""
    linked = {record.place: rank for rank, record in enumerate(examples)}
    worst_first = sorted(records, key=lambda r: (("failed", "error", "passed").index(r.outcome), r.lift or 0))
    turns = {
        record.place: turn
        for own in grouped(worst_first, lambda record: record.case[:2]).values()
        for turn, record in enumerate(own)
    }
    ranked = sorted(records, key=lambda r: (linked.get(r.place, len(examples)), r.outcome == "passed", turns[r.place]))
    anchors = {record.place: f"episode-{place}" for place, record in enumerate(records)}
    return [
        ListedEpisode(r, anchors[r.place], r.place in linked, [] if r.outcome == "error" else causes_in_episode(r))
        for rank, r in enumerate(ranked)
        if rank < MOST_LISTED or r.place in linked or not turns[r.place]
    ]


def fill(entries: Sequence[ListedEpisode], room: int, renderers: Mapping[str, Callable[[Record], str]]) -> None:
    """Gives the entries their parts until `room` bytes are spent."""
    wanted = [(entry, part) for entry in entries for part in entry.wanted]
    # Long replies must not keep an example from showing how it played.
    wanted.sort(key=lambda pair: not (pair[0].is_example and pair[1] == "play"))
    for entry, part in wanted:
        markup = renderers[part](entry.record)
        room -= len(markup.encode())
        if room < 0:
            return
        entry.parts[part] = markup


def lacking(entries: Sequence[ListedEpisode], part: Part) -> int:
    return sum(part in entry.wanted and part not in entry.parts for entry in entries)
