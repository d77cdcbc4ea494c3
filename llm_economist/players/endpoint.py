"""An OpenAI-compatible endpoint. The SDK is slow to import, so only a run that calls one imports this."""

import base64
import os
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import aiohttp
import openai

from llm_economist.players.calls import Reply, Transient
from llm_economist.players.models import OPENAI_URL, Model, Parameters
from llm_economist.players.responses import CHECK_URL, ResponseReader

CONNECT_SECONDS = 5


class Endpoint:
    """`parameters` is read at each call, so the check before a run can adapt it in place."""

    def __init__(self, model: Model, parameters: Parameters) -> None:
        self._parameters = parameters
        self._model = model
        self._reader = ResponseReader(model)
        self._client, self._options = _connect(model)

    async def send(self, prompt: str, schema: dict[str, Any] | None) -> Reply:
        # One user message and no system message, which some chat templates refuse.
        body: dict[str, Any] = {"model": self._model.model, "messages": [{"role": "user", "content": prompt}]}
        body |= self._model.extra_body | self._parameters
        if schema is not None:
            shape = {"name": "reply", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        elif "response_format" in body:
            body["response_format"] = {"type": body["response_format"]}
        return self._reader.read(*await self._post(body))

    async def _post(self, body: dict[str, Any]) -> tuple[int, Any, bytes]:
        try:
            # The raw post skips the SDK's models, which cost CPU and reject what some servers send.
            return (
                200,
                {},
                await self._client.post("/chat/completions", cast_to=bytes, body=body, options=self._options),
            )
        except openai.APIStatusError as error:
            return error.status_code, error.response.headers, error.response.content
        except (openai.APIConnectionError, aiohttp.ClientError, OSError) as error:
            causes = _causes(error)
        unreachable = any(isinstance(c, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError) for c in causes)
        cause = self._reader.clean(str(causes[-1]) or type(causes[-1]).__name__)
        raise Transient(
            f"{self._reader.where} {'cannot be reached' if unreachable else 'dropped the connection'}: {cause}",
            setup_hint=f"start the server, or {CHECK_URL}" if unreachable else None,
        )

    async def close(self) -> None:
        await self._client.close()


def _connect(model: Model) -> tuple[openai.AsyncOpenAI, openai.RequestOptions]:
    url, key = urlsplit(model.base_url or OPENAI_URL), model.api_key()
    headers: dict[str, str | openai.Omit] = {}
    if url.hostname != urlsplit(OPENAI_URL).hostname:
        # Left alone, the SDK sends what the environment holds for OpenAI to any host.
        ambient = [line.partition(":")[0].strip() for line in os.getenv("OPENAI_CUSTOM_HEADERS", "").splitlines()]
        headers = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *ambient], openai.omit)
    headers["Authorization"] = f"Bearer {key}" if key else openai.omit
    login, _, host = url.netloc.rpartition("@")
    if login:
        credentials = unquote(f"{url.username}:{url.password or ''}")
        headers["Authorization"] = f"Basic {base64.b64encode(credentials.encode()).decode()}"
    for name, value in model.extra_headers.items():
        headers = {known: sent for known, sent in headers.items() if known.lower() != name.lower()} | {name: value}
    client = openai.AsyncOpenAI(
        base_url=url._replace(netloc=host, query="").geturl(),
        api_key="unused",
        default_query=dict(parse_qsl(url.query)),
        max_retries=0,
        timeout=openai.Timeout(None, connect=CONNECT_SECONDS),
        http_client=openai.DefaultAioHttpClient(),
    )
    return client, {"headers": headers}


def _causes(error: BaseException) -> list[BaseException]:
    return [error, *(_causes(error.__cause__) if error.__cause__ else [])]
