"""An OpenAI-compatible endpoint, in either API."""

import json
from typing import Any

from llm_economist.calls.call import Call, Completion, as_one_message
from llm_economist.calls.http.apis import DIALECTS
from llm_economist.calls.http.apis.dialect import Request
from llm_economist.calls.http.apis.schemas import without
from llm_economist.calls.http.reader import HttpReader
from llm_economist.calls.model import TOKEN_LIMITS, Checked, Model
from llm_economist.calls.transport import Http, Transport


class EndpointTransport(Transport):
    """`checked` is read at each call, so the check before a run can adapt it in place."""

    def __init__(self, model: Model, checked: Checked, http: Http) -> None:
        self._model = model
        self._checked = checked
        self._http = http
        self._reader = HttpReader(model, checked)
        self._extra_body = {key: value for key, value in model.extra_body.items() if key not in TOKEN_LIMITS}

    async def send(self, call: Call) -> Completion:
        api = self._model.api or self._checked.api
        body = _merged(DIALECTS[api].body(self._request(call)), self._extra_body)
        return self._reader.read(DIALECTS[api], await self._http.post(api, json.dumps(body).encode()))

    def _request(self, call: Call) -> Request:
        model, parameters, refused = self._model, self._checked.parameters, self._checked.refused
        if model.system_text is None or "system" in refused:
            messages = [{"role": "user", "content": as_one_message(model.system_text, call.prompt)}]
        else:
            messages = [{"role": "system", "content": model.system_text}, {"role": "user", "content": call.prompt}]
        schema = without(refused, call.schema()) if parameters.get("response_format") == "json_schema" else None
        return Request(model.model, messages, parameters, schema, model.stream, refused)

    async def close(self) -> None:
        await self._http.close()


def _merged(body: dict[str, Any], extra: dict[str, Any]) -> dict[str, Any]:
    """An object in both, such as `reasoning`, has the keys of both."""
    both = [key for key, value in extra.items() if isinstance(value, dict) and isinstance(body.get(key), dict)]
    return body | extra | {key: body[key] | extra[key] for key in both}
