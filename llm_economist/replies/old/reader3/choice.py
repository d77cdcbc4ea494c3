"""Picks, of the objects that have the key, the one that is the answer.

That is the last one that is no code, tool call or copy of the format. An earlier one with another value makes the reply
ambiguous, unless the text shows that it was only part of the working.
"""

import contextlib
from dataclasses import dataclass
from typing import Any

from llm_economist.core.answers import AnswerType, InvalidValue
from llm_economist.core.unusable import ReplyError, Unusable
from llm_economist.replies.literals import JSON, REPAIRS, Pairs
from llm_economist.replies.old.reader2 import bare_value
from llm_economist.replies.old.reader3 import lead
from llm_economist.replies.old.reader3.afterword import Afterword, takes_back
from llm_economist.replies.old.reader3.objects import is_tool_call, other_figures, values_in
from llm_economist.replies.old.reader3.pieces import Kind, Piece, pieces_of
from llm_economist.replies.old.reader3.prose import has
from llm_economist.replies.old.values import read_as_released

_TOOL_NAME = r"^\s*+(?:[^\s{}]++(?<![.!?])\s*+){0,3}$"
"""All that may stand between the mark that starts a call and its arguments."""
_CALL_WITHOUT_BRACES = r"(?im)\A\[?[\w.]++\(\w++=|^action input:"
_PLACEHOLDER = r"<[^<>]*+>|\.\.\.|…|Ellipsis"


@dataclass
class _Mention:
    """An object that has the key."""

    place: int
    """This is its place among the pieces."""
    values: list[Any]
    is_valid: bool
    figures: set[str]
    lead: str
    """In "{…} or {…}", both have the lead of the first."""
    is_alternative: bool

    def follows(self, words: str) -> bool:
        return has(words, self.lead)


def find_values(answer: AnswerType[Any], text: str) -> list[Any]:
    if text.startswith("{"):
        with contextlib.suppress(ValueError, RecursionError):
            if values := values_in(answer.key.upper(), JSON.decode(text)):
                return values
    return _Reply(answer, text).values()


class _Reply:
    def __init__(self, answer: AnswerType[Any], text: str) -> None:
        self._answer, self._key, self._text = answer, answer.key.upper(), text
        self._pieces = list(pieces_of(text))
        self._mentions: list[_Mention] = []
        self._calls: set[int] = set()
        self._working: set[int] = set()
        for place, piece in enumerate(self._pieces):
            self._classify(place, piece)

    def values(self) -> list[Any]:
        if not self._mentions:
            return [self._without_an_object()]
        *earlier, final = self._mentions
        if any(place > final.place for place in self._calls):
            raise Unusable(ReplyError.TOOL_CALL)
        if not final.is_valid:
            return final.values  # the answer type says what is wrong with them
        rivals = self._rivals(earlier, final)
        own = read_as_released(self._answer, final.values[0]).value
        afterword = Afterword(self._answer, own, self._prose_after(final), final.follows(lead.CONDITION))
        if (final.is_alternative and not rivals) or afterword.unsettles():
            raise Unusable(ReplyError.TWO_ANSWERS)
        if final.follows(lead.NO_ANSWER) and not afterword.confirms():
            raise Unusable(ReplyError.NO_KEY)
        return [value for mention in [*rivals, final] for value in mention.values]

    def _classify(self, place: int, piece: Piece) -> None:
        if piece.kind in (Kind.TOOL, Kind.TOOL_START):
            self._calls.add(place)
        elif piece.kind is Kind.WORKING:
            self._working.add(place)
        elif piece.members is not None:
            self._classify_object(place, piece.members)

    def _classify_object(self, place: int, members: Pairs) -> None:
        before, values = self._before(place), values_in(self._key, members)
        words, is_next_item = lead.lead_of(before), before.strip() == ","
        previous = self._pieces[place - 1].kind if place else None
        if (previous is Kind.TOOL_START and has(_TOOL_NAME, before)) or (is_next_item and place - 1 in self._calls):
            self._calls.add(place)
        elif not values:
            if is_tool_call(self._key, members):
                self._calls.add(place)
        elif has(lead.ARGUMENTS, words):
            self._calls.add(place)
        elif has(lead.CODE, words) or (is_next_item and place - 1 in self._working):
            self._working.add(place)
        else:
            is_valid, is_alternative = self._are_valid(values), has(lead.ALTERNATIVE, words)
            if self._mentions and self._mentions[-1].place == place - 1 and before.strip("`, ") in ("or", "and"):
                words = self._mentions[-1].lead
            if self._mentions and not is_valid and (has(_PLACEHOLDER, str(values)) or has(lead.WORKING, words)):
                self._working.add(place)  # a copy of the format, after the answer
            else:
                figures = other_figures(self._key, members)
                self._mentions.append(_Mention(place, values, is_valid, figures, words, is_alternative))

    def _are_valid(self, values: list[Any]) -> bool:
        try:
            for value in values:
                read_as_released(self._answer, value)
        except InvalidValue:
            return False
        return True

    def _rivals(self, earlier: list[_Mention], final: _Mention) -> list[_Mention]:
        """The earlier mentions that the text leaves standing."""
        if not earlier or final.is_alternative or final.follows(lead.CONDITION):
            return earlier
        places = range(final.place, earlier[0].place, -1)
        last_retraction = next((place for place in places if takes_back(self._before(place))), 0)
        is_conclusion = final.follows(lead.CONCLUSION)

        def is_working(mention: _Mention) -> bool:
            if not mention.is_valid or mention.place < last_retraction or mention.figures - final.figures:
                return True
            if mention.follows(lead.CONCLUSION):
                return mention.follows(lead.NO_ANSWER)
            return is_conclusion or mention.follows(lead.WORKING)

        return [mention for mention in earlier if not is_working(mention)]

    def _without_an_object(self) -> Any:
        text = self._text
        if self._calls or has(_CALL_WITHOUT_BRACES, text):
            raise Unusable(ReplyError.TOOL_CALL)
        if "{" in text:
            is_broken = any(piece.kind is Kind.BROKEN for piece in self._pieces) and self._key in text.upper()
            raise Unusable(ReplyError.NOT_JSON if is_broken else ReplyError.NO_KEY)
        for repair in REPAIRS:
            text = repair(text)
        value = bare_value(self._key, text)
        if isinstance(value, tuple):  # as Python reads 1,200
            return text.rpartition(":")[2].strip("`* \n")
        return value

    def _before(self, place: int) -> str:
        """The prose between a piece and the one before it."""
        return self._text[self._pieces[place - 1].end if place else 0 : self._pieces[place].start]

    def _prose_after(self, final: _Mention) -> str:
        parts, position = [], self._pieces[final.place].end
        for place in sorted(self._working):
            if place > final.place:
                parts.append(self._text[position : self._pieces[place].start])
                position = self._pieces[place].end
        return " … ".join([*parts, self._text[position:]])
