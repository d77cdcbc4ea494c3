"""An OpenAI-compatible endpoint. aiohttp is slow to import, so only a run that calls one imports this."""

import json
import ssl
from typing import Any

import aiohttp

from llm_economist.calls.call import Call, Completion, Transient, Transport, below
from llm_economist.calls.model import Checked, Model
from llm_economist.calls.responses import CHECK_URL, ResponseReader
from llm_economist.calls.route import Route

CONNECT_SECONDS = 5


class EndpointTransport(Transport):
    """`checked` is read at each call, so the check before a run can adapt it in place."""

    def __init__(self, model: Model, checked: Checked) -> None:
        self._model = model
        self._checked = checked
        self._route = Route.to(model)
        self._reader = ResponseReader(model, self._route.through)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self._route.tls or True),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def send(self, call: Call) -> Completion:
        route, body = self._route, json.dumps(self._body(call)).encode()
        try:
            async with self._session.post(route.url, data=body, headers=route.headers, proxy=route.proxy) as response:
                received = response.status, response.headers, await response.read()
        except (aiohttp.ClientError, OSError) as error:
            fault = self._fault(error)
        else:
            return self._reader.read(*received)
        raise fault  # not in the handler, whose frames hold the key

    def _body(self, call: Call) -> dict[str, Any]:
        model, refused = self._model, self._checked.refused
        messages = [{"role": "user", "content": below(model.system_text, call.prompt)}]
        if model.system_text is not None and "system" not in refused:
            messages = [{"role": "system", "content": model.system_text}, {"role": "user", "content": call.prompt}]
        body: dict[str, Any] = {"model": model.model, "messages": messages}
        if model.stream:
            body |= {"stream": True} | (
                {} if "stream_options" in refused else {"stream_options": {"include_usage": True}}
            )
        body |= model.extra_body | self._checked.parameters
        if form := body.get("response_format"):
            body["response_format"] = {"type": form}
        if form == "json_schema":
            body["response_format"][form] = {
                "name": "reply",
                "strict": True,
                "schema": _without(refused, call.schema()),
            }
        return body

    def _fault(self, error: Exception) -> Transient:
        hint: str | None
        match error:
            case aiohttp.ClientProxyConnectionError() | aiohttp.ClientHttpProxyError():
                what, hint = "cannot be reached, as the proxy failed", "check HTTPS_PROXY, HTTP_PROXY and NO_PROXY"
            case aiohttp.ClientSSLError() | ssl.SSLError():
                what, hint = "failed in TLS", "check that it speaks https, or name its authority in SSL_CERT_FILE"
            case aiohttp.ClientConnectorError() | aiohttp.ConnectionTimeoutError():
                what, hint = "cannot be reached", f"start the server, or {CHECK_URL}"
            case _:
                what, hint = "dropped the connection", None
        # Some of aiohttp's errors print the request's URL, or the proxy's with its login.
        words = f"{error.status} {error.message}" if isinstance(error, aiohttp.ClientResponseError) else ""
        cause = error.__cause__ or error
        said = self._reader.clean(words or str(cause) or type(cause).__name__)
        return Transient(f"{self._reader.where} {what}: {said}", setup_hint=hint)

    async def close(self) -> None:
        await self._session.close()


def _without(keywords: list[str], schema: Any) -> Any:
    if isinstance(schema, dict) and keywords:
        return {key: _without(keywords, value) for key, value in schema.items() if key not in keywords}
    return [_without(keywords, item) for item in schema] if isinstance(schema, list) and keywords else schema
