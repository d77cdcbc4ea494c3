"""The controller's side of a run that may hold no episode.

Under xdist the controller collects nothing, so it cannot know whether episodes are coming. The hub gives every
worker a link, and loads the controller when the first one uses it.
"""

import threading
import warnings
from collections.abc import Generator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import pytest

from pytest_econ import options
from pytest_econ.link import Link, Message, Peer

if TYPE_CHECKING:
    from pytest_econ.controller.session import Controller

CHANNEL_KEY = "econ_channel"


class Hub:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._controller: Controller | None = None
        self._loading = threading.Lock()
        self._places: list[Any] = []

    def controller(self) -> "Controller":
        with self._loading:
            if self._controller is None:
                from pytest_econ.controller.session import Controller

                self._controller = Controller(self._config)
        return self._controller

    def local_link(self) -> Link:
        link = Link(lambda message: self._receive(peer, message))
        peer = Peer(link.receive)
        return link

    def _receive(self, peer: Peer, message: Message | None) -> None:
        if message is not None:
            self.controller().desk.handle(peer, message)
        elif self._controller:
            self._controller.desk.leave(peer)

    def pytest_warning_recorded(self, warning_message: warnings.WarningMessage) -> None:
        options.refuse_unknown_ini_key(str(warning_message.message))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, specs: Sequence[Any]) -> None:
        self._places = list(specs)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        channel, spec = node.gateway.newchannel(), node.gateway.spec
        peer = Peer(channel.send, id(spec) if _is_remote(spec) else None)
        channel.setcallback(partial(self._receive, peer), endmarker=None)
        node.workerinput[CHANNEL_KEY] = channel

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self) -> None:
        self._start()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        option = self._config.option
        will_run = not option.collectonly and (not session.testsfailed or option.continue_on_collection_errors)
        if will_run and not self._places:
            self._start()
        result = yield
        if self._controller:
            self._controller.hold_to_baselines(session)
        return result

    def _start(self) -> None:
        if self._controller and self._controller.desk.planned:
            remote = sum(map(_is_remote, self._places))
            self._controller.start(remote, has_local_workers=remote < len(self._places) or not remote)
        elif any(word.startswith("--econ-baseline=") for word in options.typed_arguments(self._config)):
            raise pytest.UsageError("--econ-baseline: no test that uses the episode fixture is selected")


def _is_remote(spec: Any) -> bool:
    return not spec.popen or bool(spec.via)
