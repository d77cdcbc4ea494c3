"""The open ways to the models of one process."""

import asyncio
import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from llm_economist.calls.caller import Caller
from llm_economist.calls.journal import Journal
from llm_economist.calls.ledger import Meter
from llm_economist.calls.model import Checked, Model
from llm_economist.calls.transport import Host, Http
from llm_economist.players.kind import CalledKind, EpisodeContext, Responders
from llm_economist.players.kinds import kind_of

SPARE_DESCRIPTORS = 48  # for journals, reports, late imports and the user's own tests


def direct_http(model: Model) -> Http:
    """Returns the way to an endpoint for a process that makes its own requests, and so must import the SDK."""
    from llm_economist.calls.http.sdk import SdkHttp

    return SdkHttp(model)


class Connections:
    def __init__(self, meter: Meter, root: Path, checks: dict[str, Checked], host: Host | None = None) -> None:
        """`checks` has an entry for each model that will be called."""
        self.checks = checks
        self._meter = meter
        self._root = root
        self._host = host or Host(direct_http)
        self._callers: dict[str, Caller] = {}
        # Idle connections keep their descriptors too, so each model has a share.
        self._descriptors = free_descriptors() // max(1, len(checks))

    def caller(self, kind: CalledKind) -> Caller:
        """The first request for a model's caller opens its transport, which all later ones share."""
        name = kind.model.name
        if name not in self._callers:
            transport = kind.transport(self._root, self.checks[name], self._host)
            descriptors = asyncio.Semaphore(max(1, self._descriptors // transport.descriptors_per_call))
            self._callers[name] = Caller(kind.model, transport, self._meter, descriptors)
        return self._callers[name]

    @contextlib.contextmanager
    def responders(
        self,
        context: EpisodeContext,
        journal: Journal | None = None,
        meter: Meter | None = None,
        on_retry: Callable[[], None] = lambda: None,
    ) -> Iterator[Responders]:
        """The callers of one episode, which may have a meter of its own."""

        def responder(model: Model) -> Caller:
            (kind,) = kind_of(model).callees
            return replace(
                self.caller(kind),
                meter=meter or self._meter,
                journal=journal,
                on_retry=lambda fault, pause: on_retry(),
                on_timeout=context.receipt.note_timeout,
            )

        try:
            yield responder
        finally:
            for caller in self._callers.values():
                caller.transport.end(context.episode_id)
            if journal:
                journal.save()

    async def close(self) -> None:
        for caller in self._callers.values():
            await caller.transport.close()


def free_descriptors() -> int:
    if sys.platform == "win32":
        return sys.maxsize
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limit == resource.RLIM_INFINITY:
        return sys.maxsize
    return limit - len(os.listdir("/dev/fd")) - SPARE_DESCRIPTORS  # noqa: PTH208
