"""Classes what verifiers relays from a provider, by the rules that pytest uses."""

import json
import re

from llm_economist.calls.call import Completion
from llm_economist.calls.faults import failed_if_empty, flaw_in_finish
from llm_economist.calls.http.apis import DIALECTS
from llm_economist.calls.http.reader import HttpReader
from llm_economist.calls.model import Checked, Model
from llm_economist.calls.transport import Received

MODEL = Model(name="the model", model="model", base_url="http://127.0.0.1")
"""Stands for whatever model verifiers calls. Nothing is sent to its URL."""

# How verifiers words a provider's error, and a reason for a reply's end that OpenAI does not have.
_UPSTREAM_ERROR = re.compile(r"upstream \d+: (.*)", re.DOTALL)
_UNKNOWN_FINISH = re.compile(r"malformed upstream response.*finish_reason\n[^\n]*input_value='([^']*)'", re.DOTALL)


def read_reply(status: int, content: bytes) -> Completion:
    completion = HttpReader(MODEL, Checked(parameters={})).read(DIALECTS["chat"], Received(status, {}, content))
    return failed_if_empty(completion, MODEL.name)


def read_error(status: int, message: str) -> Completion:
    """`message` is verifiers' own. The result has a flaw if the error stands for an unusable reply, or else a fault."""
    if (finish := _UNKNOWN_FINISH.match(message)) and (flaw := flaw_in_finish(finish[1])):
        return Completion("", flaw=flaw)
    upstream = _UPSTREAM_ERROR.match(message)
    return read_reply(status, (upstream[1] if upstream else json.dumps({"error": {"message": message}})).encode())
