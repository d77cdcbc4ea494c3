"""What one parsed object holds: values for the key, or a tool call."""

from typing import Any

from llm_economist.replies.literals import Pairs
from llm_economist.replies.old.reader3.prose import has

MOST_WRAPPERS = 4

_TOOL_NAMES = {"tool", "toolname", "function", "functionname", "recipient", "recipientname"}
_CALLS = {"toolcall", "toolcalls", "tooluse", "tooluses", "functioncall", "calltool", "toolresult", "functionresponse"}
_ARGUMENTS = {"arguments", "args", "parameters", "params", "input", "actioninput", "toolinput"}
_ANSWER_NAME = (
    r"answer|respon|reply|result|output|final|solution|decision|choice|chosen|best|optim|recommend|correct|revised|vote"
    r"|policy|platform|plan|worker|json|^(?:data|action|content)$"
)
_CORRECTED_NAME = r"^(?:final|corrected|correction|revised|updated)(?:answer)?$"
_DRAFT_NAME = r"draft|first|initial|previous|prior|last|old|example|wrong|incorrect|reject|tool|func"


def values_in(key: str, parsed: Any, wrappers: int = MOST_WRAPPERS) -> list[Any]:
    """The key's values. An inner object may be a call or a draft, so it counts only under a name such as "answer"."""
    if not isinstance(parsed, list) or wrappers < 0:
        return []
    if not isinstance(parsed, Pairs):
        return [value for item in parsed for value in values_in(key, item, wrappers - 1)]
    own = [value for name, value in parsed if _is_key(name, key)]
    if own and len(parsed) == 1:
        return own
    if _names_a_tool(key, parsed):
        return []
    values, wrapper_name = list(own), _CORRECTED_NAME if own else _ANSWER_NAME
    for name, value in parsed:
        if _is_key(name, key):
            continue
        label = _plain(name)
        if own and _plain(key) in label and has(_CORRECTED_NAME, label.replace(_plain(key), "")):
            values.append(value)
        elif isinstance(value, list) and has(wrapper_name, label) and not has(_DRAFT_NAME, label):
            values += values_in(key, value, wrappers - 1)
    return values


def is_tool_call(key: str, members: Pairs) -> bool:
    """The object must have no value for the key."""
    names = {_plain(name) for name, _ in members}
    has_name = bool(names & {"name", "action", "method", *_TOOL_NAMES})
    return bool(names & _CALLS) or (has_name and bool(names & _ARGUMENTS)) or _names_a_tool(key, members)


def other_figures(key: str, members: Pairs) -> set[str]:
    """The names of the other numbers, which make an object a row of a table, as in {"labor": 30, "utility": 800}."""
    return {_plain(name) for name, value in members if type(value) in (int, float) and not _is_key(name, key)}


def _names_a_tool(key: str, members: Pairs) -> bool:
    for name, value in members:
        if not isinstance(value, str) or _is_key(name, key):
            continue
        if _plain(name) in _TOOL_NAMES and value.replace(".", "_").isidentifier() and value.lower() != "none":
            return True
        if _plain(name) in ("type", "action") and _plain(value) in _CALLS:
            return True
    return False


def _is_key(name: Any, key: str) -> bool:
    return str(name).strip().upper() == key


def _plain(name: Any) -> str:
    return str(name).lower().replace("_", "").replace(" ", "")
