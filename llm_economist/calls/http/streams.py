"""Reads a body that came as server-sent events."""

from dataclasses import dataclass, field
from typing import Any

from llm_economist.calls.bodies import parse_json


@dataclass
class Stream:
    events: list[dict[str, Any]] = field(default_factory=list)
    """The events end at the first that cannot be read. What follows a lost piece is no whole reply."""
    is_done: bool = False
    """Whether `[DONE]` came after them."""
    error: Any = None

    @classmethod
    def of(cls, content: bytes) -> "Stream":
        stream, name = cls(), b""
        for line in content.splitlines():
            label, _, value = (part.strip() for part in line.partition(b":"))
            if label == b"event" or not line:
                name = value
            if label not in (b"data", b"error") or not value:
                continue
            event = parse_json(value)
            if value == b"[DONE]":
                stream.is_done = True
                break
            if b"error" in (label, name) or _is_error(event):
                stream.error = stream.error or event or value.decode(errors="replace")
            if not isinstance(event, dict):
                break
            stream.events.append(event)
        return stream


def _is_error(event: Any) -> bool:
    if not isinstance(event, dict):
        return False
    return bool(event.get("error") or event.get("detail")) or "error" in (event.get("object"), event.get("type"))
