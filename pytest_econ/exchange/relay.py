"""The controller makes the HTTP calls of the workers on its machine, so that only one process imports the SDK."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import Future

from llm_economist.calls.model import Api, Model
from llm_economist.calls.transport import Http, Received
from llm_economist.players.connections import direct_http, free_descriptors
from llm_economist.threads import LoopThread

CLOSE_SECONDS = 1


class Relay:
    def __init__(self, models: Mapping[str, Model]) -> None:
        self._models = models
        self._open: dict[str, tuple[Http, asyncio.Semaphore]] = {}
        self._descriptors = max(1, free_descriptors() // len(models))
        self._thread = LoopThread("econ-relay")

    def post(self, model: str, api: Api, body: bytes) -> Future[Received]:
        """May be called from any thread. Cancelling the future drops the call."""
        return self._thread.submit(self._post(model, api, body))

    def close(self) -> None:
        self._thread.close(self._close_connections, CLOSE_SECONDS)

    async def _post(self, model: str, api: Api, body: bytes) -> Received:
        if model not in self._open:
            self._open[model] = direct_http(self._models[model]), asyncio.Semaphore(self._descriptors)
        http, descriptors = self._open[model]
        async with descriptors:
            return await http.post(api, body)

    async def _close_connections(self) -> None:
        for http, _ in self._open.values():
            await http.close()
