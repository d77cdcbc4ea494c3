"""The `openai` SDK, which carries every HTTP call. It takes a second to import, so only a process that calls does."""

import asyncio
import contextlib
import contextvars
import logging
import os
import re
import ssl
from http.cookiejar import CookieJar, DefaultCookiePolicy
from urllib.parse import unquote, urlsplit

import aiohttp
import httpx2
import openai

from llm_economist.calls.http.aiohttp_transport import REAL_STATUS, AiohttpTransport
from llm_economist.calls.http.apis import DIALECTS
from llm_economist.calls.http.proxies import proxy_for
from llm_economist.calls.http.reader import CHECK_URL
from llm_economist.calls.model import Api, Model
from llm_economist.calls.providers import OPENAI_URL, is_openai
from llm_economist.calls.transport import Received
from llm_economist.secrets import public_url

LINGER_SECONDS = 3  # for a stream's usage and its close, once the reply is whole
MAX_BODY_BYTES = 64 * 2**20  # a stream takes some 300 bytes for each token
# Only a few bodies grow large at one time, or all the calls in flight could take gigabytes between them.
LARGE_BODY_BYTES, LARGE_BODIES_AT_ONCE = 4 * 2**20, 4
MAX_REDIRECTS = 3

_is_our_call = contextvars.ContextVar("is_our_call", default=False)
for _logger in ("httpx2", "openai._base_client"):  # they log each URL, which may hold a key
    logging.getLogger(_logger).addFilter(lambda record: not _is_our_call.get())


class _TooLarge(Exception):
    pass


class SdkHttp:
    """Retries are the caller's, since the ledger must see each try."""

    def __init__(self, model: Model) -> None:
        base = urlsplit(model.base_url or OPENAI_URL)
        has_login = base.username is not None and not model.sets_authorization
        login = (unquote(base.username or ""), unquote(base.password or "")) if has_login else None
        base = base._replace(netloc=base.netloc.rpartition("@")[2])  # a login goes in a header
        self._timeout = model.timeout
        self._urls = {
            api: base._replace(path=f"{base.path.rstrip('/')}/{dialect.path}").geturl()
            for api, dialect in DIALECTS.items()
        }
        self._proxy = proxy_for(base.geturl())
        self._headers = _headers(model)
        self._turn = asyncio.Lock()
        self._large_bodies = asyncio.Semaphore(LARGE_BODIES_AT_ONCE)
        transport = AiohttpTransport(self._proxy, base.scheme == "https" or (self._proxy or "").startswith("https"))
        self._client = openai.AsyncOpenAI(
            api_key=model.api_key() or "none",
            base_url=base.geturl(),
            max_retries=0,
            timeout=None,
            http_client=httpx2.AsyncClient(
                transport=transport, auth=login, cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[]))
            ),
        )

    async def post(self, api: Api, body: bytes) -> Received:
        # Each request leaves before the next is built. Their replies then come in turn, and do not wait to be read.
        async with self._turn:
            await asyncio.sleep(0)
        response, content, was_ours = None, bytearray(), _is_our_call.set(True)
        try:
            async with asyncio.timeout(self._timeout) as deadline:
                response = await self._send(self._urls[api], body)
                await self._read(response, content, DIALECTS[api].last_event, deadline)
            return _received(response, content)
        except _TooLarge:
            return Received(trouble=f"sent a body of over {MAX_BODY_BYTES // 2**20} MiB")
        except (openai.APIConnectionError, httpx2.HTTPError, aiohttp.ClientError, OSError) as error:
            # Part of an error is left out, since the rest may have said that it is of another kind.
            part = _received(response, content) if response and response.extensions[REAL_STATUS] < 300 else Received()
            if deadline.expired():
                return part._replace(timed_out=True)
            trouble, hint = self._describe(error)
            return part._replace(trouble=trouble, setup_hint=hint)
        finally:
            _is_our_call.reset(was_ours)
            content.clear()  # an error's traceback would keep it until the next collection
            if response:
                await response.aclose()

    async def _send(self, url: str, body: bytes, redirects: int = 0) -> httpx2.Response:
        """A redirect is followed only if the request stays a POST, and its keys stay with the same server."""
        stream = await self._client.post(
            url,
            content=body,
            cast_to=object,
            stream=True,
            stream_cls=openai.AsyncStream[object],
            options={"headers": self._headers},
        )
        response: httpx2.Response = stream.response  # read as bytes, since it may be no stream of events
        if redirects < MAX_REDIRECTS and (there := _moved_within_the_server(response)):
            await response.aclose()
            return await self._send(there, body, redirects + 1)
        return response

    async def _read(
        self, response: httpx2.Response, content: bytearray, last_event: re.Pattern[bytes], deadline: asyncio.Timeout
    ) -> None:
        """A stream that holds its whole reply is not waited for long, since some servers never close it."""
        is_stream, is_whole = "event-stream" in response.headers.get("content-type", ""), False
        latest = deadline.when() or 0
        async with contextlib.AsyncExitStack() as held:
            async for piece in response.aiter_bytes():  # decompressed, in pieces of a bounded size
                before = len(content)
                if before + len(piece) > MAX_BODY_BYTES:
                    raise _TooLarge
                if before <= LARGE_BODY_BYTES < before + len(piece):
                    await held.enter_async_context(self._large_bodies)
                content += piece
                is_whole = is_whole or (is_stream and bool(last_event.search(content, max(0, before - 100))))
                if is_whole and not piece.lstrip().startswith(b":"):  # a comment only keeps the line open
                    deadline.reschedule(min(latest, asyncio.get_running_loop().time() + LINGER_SECONDS))

    def _describe(self, error: BaseException) -> tuple[str, str | None]:
        while error.__cause__ and not isinstance(error, aiohttp.ClientError | OSError):
            error = error.__cause__
        hint: str | None
        match error:
            case aiohttp.ClientProxyConnectionError() | aiohttp.ClientHttpProxyError():
                what = f"cannot be reached, as the proxy {public_url(self._proxy or '')} failed"
                hint = "check HTTPS_PROXY, HTTP_PROXY and NO_PROXY"
            case aiohttp.ClientSSLError() | ssl.SSLError():
                what, hint = "failed in TLS", "check that it speaks https, or name its authority in SSL_CERT_FILE"
            case aiohttp.ClientConnectorError() | aiohttp.ConnectionTimeoutError():
                what, hint = "cannot be reached", f"start the server, or {CHECK_URL}"
            case _:
                what, hint = "dropped the connection", None
        if isinstance(error, aiohttp.ClientResponseError):  # it would print the request's URL
            return f"{what}: {error.status} {error.message}", hint
        cause = error.__cause__ or error
        return f"{what}: {str(cause) or type(cause).__name__}", hint

    async def close(self) -> None:
        await self._client.close()


def _received(response: httpx2.Response, content: bytearray) -> Received:
    return Received(response.extensions[REAL_STATUS], dict(response.headers.items()), bytes(content))


def _moved_within_the_server(response: httpx2.Response) -> str | None:
    if response.extensions[REAL_STATUS] not in (307, 308) or "location" not in response.headers:
        return None
    with contextlib.suppress(httpx2.InvalidURL, ValueError):
        here, there = response.url, response.url.join(response.headers["location"])
        if (here.scheme, here.host, here.port) == (there.scheme, there.host, there.port):
            return str(there.copy_with(userinfo=b""))
    return None


def _headers(model: Model) -> dict[str, str | openai.Omit]:
    """The SDK would send what the environment holds for OpenAI to every host, and demands a key."""
    headers = {}
    if not is_openai(model.base_url or OPENAI_URL):
        ambient = [line.partition(":")[0].strip() for line in os.getenv("OPENAI_CUSTOM_HEADERS", "").splitlines()]
        headers = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *filter(None, ambient)], openai.omit)
    key = model.api_key()
    own = {"Content-Type": "application/json", "Authorization": f"Bearer {key}" if key else openai.omit}
    pairs = [*headers.items(), *own.items(), *model.headers().items()]
    return dict({name.lower(): (name, value) for name, value in pairs}.values())
