"""Brings a reply that an earlier release journalled to today's format. No other code knows an old journal.

Version 3 added a line for each try that was billed and gave no reply, an agent's trace, and its requests.
Version 4 added each reply's reading, and the match and the seat's name to its place. A resume adds lines of today's
version to a file of any, so each line is taken for what it holds.
"""

from typing import Any

from llm_economist.calls.call import Call, Completion
from llm_economist.core.unusable import Unusable
from llm_economist.replies.old.readers import READERS, read_with


def has_known_reader(line: dict[str, Any]) -> bool:
    return line.get("reader", 1) in READERS


def with_todays_fields(stored_cell: dict[str, Any], cell: dict[str, Any]) -> dict[str, Any]:
    """A field that only one of the two has is from another version, and so is no difference."""
    return {key: stored_cell.get(key, value) for key, value in cell.items()}


def add_reading(completion: Completion, call: Call) -> None:
    """A line from before version 4 holds no reading, so the reader that it names makes one."""
    if completion.reading is None and not completion.flaw:
        try:
            completion.reading = read_with(completion.reader, call.question.answer, completion.text)
        except Unusable as unusable:
            completion.reading = unusable.problem


def may_give_up_when_cut_off(completion: Completion) -> bool:
    """A run with one of the first two readers went on asking, and its replay must too."""
    return completion.reader > 2
