"""What a valid reply to each question is: how one is read, and the JSON schema that enforces one."""

import re
from typing import Any

from llm_economist.economy.labor import MAX_HOURS
from llm_economist.economy.tax import DELTAS, MAX_DELTA, allowed_delta
from llm_economist.seats.extraction import Unusable, values_for
from llm_economist.seats.questions import REPLY_KEYS, Answer, Kind, Question

MAX_THOUGHT_CHARS = 400

_NUMBER = r"([+-]?(?:\d{1,20}(?:\.\d{0,20})?|\.\d{1,20}))"
_HOURS = re.compile(rf"{_NUMBER} ?(?:h|hrs?|hours?)?\.?", re.IGNORECASE)
_POINTS = re.compile(rf"{_NUMBER} ?%?")
_SEAT = re.compile(rf"(?:worker[ _]?)?{_NUMBER}", re.IGNORECASE)


def asks_for_thought(kind: Kind, prompt_algo: str) -> bool:
    return kind is Kind.SATISFACTION or prompt_algo == "cot"


def read_reply(question: Question, text: str) -> Answer:
    """The answer in a reply, or `Unusable`."""
    first, *others = (_read(question, value) for value in values_for(REPLY_KEYS[question.kind], text))
    if any(other.value != first.value for other in others):
        raise Unusable("ambiguous", "it gave more than one answer")
    return first


def _read(question: Question, value: Any) -> Answer:
    match question.kind:
        case Kind.HOURS:
            hours = _number(value, _HOURS, "the hours must be one number from 0 to 100")
            return Answer(min(float(MAX_HOURS), max(0.0, hours)), out_of_range=not 0 <= hours <= MAX_HOURS)
        case Kind.PLATFORM if value is None:
            return Answer(None)
        case Kind.RATES | Kind.PLATFORM:
            return _deltas(value, len(question.rates))
        case Kind.VOTE:
            problem = "the vote must be the number of one of the candidates"
            seat = _number(value, _SEAT, problem)
            if seat not in question.platforms:
                raise Unusable("invalid value", problem)
            return Answer(int(seat))
        case _:
            word = value.strip(" .!").upper() if isinstance(value, str) else value
            if word not in ("YES", "NO") and not isinstance(word, bool):
                raise Unusable("invalid value", 'the answer must be "YES" or "NO"')
            return Answer(word in ("YES", True))


def _deltas(value: Any, brackets: int) -> Answer:
    problem = f"the changes must be a list of {brackets} numbers"
    if not isinstance(value, list) or len(value) != brackets:
        raise Unusable("invalid value", problem)
    deltas = [_number(delta, _POINTS, problem) for delta in value]
    if any(0 < abs(delta) < 1 for delta in deltas):
        raise Unusable("ambiguous", "the changes must be percentage points, such as 10, not fractions")
    return Answer(tuple(map(allowed_delta, deltas)), out_of_range=max(map(abs, deltas)) > MAX_DELTA)


def _number(value: Any, spelling: re.Pattern[str], problem: str) -> float:
    if isinstance(value, str) and (spelled := spelling.fullmatch(value.strip())):
        return float(spelled[1])
    if type(value) in (int, float) and abs(value) < 1e300:  # also false for NaN
        return float(value)
    raise Unusable("invalid value", problem)


def reply_schema(question: Question, prompt_algo: str) -> dict[str, Any]:
    """Integers and enums only: llama.cpp does not enforce the bounds of a `number`."""
    brackets = len(question.rates)
    delta = {"type": "integer", "enum": list(DELTAS)}
    deltas = {"type": "array", "items": delta, "minItems": brackets, "maxItems": brackets}
    values: dict[Kind, dict[str, Any]] = {
        Kind.HOURS: {"type": "integer", "minimum": 0, "maximum": MAX_HOURS},
        Kind.RATES: deltas,
        Kind.PLATFORM: {"anyOf": [deltas, {"type": "null"}]},
        Kind.VOTE: {"type": "integer", "enum": list(question.platforms)},
    }
    properties: dict[str, Any] = {}
    if asks_for_thought(question.kind, prompt_algo):
        properties["thought"] = {"type": "string", "maxLength": MAX_THOUGHT_CHARS}
    properties[REPLY_KEYS[question.kind]] = values.get(question.kind, {"type": "string", "enum": ["YES", "NO"]})
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }
