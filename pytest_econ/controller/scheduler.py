"""Deals every episode's test to its xdist worker at the start, so that the worker can play them side by side."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import pytest
from xdist.scheduler import LoadScheduling

if TYPE_CHECKING:
    from pytest_econ.exchange.messages import Plan


class EpisodesFirst(LoadScheduling):
    """The project's other tests are dealt as usual, and so is all that a crashed worker leaves."""

    def __init__(self, config: pytest.Config, log: Any, plan: Callable[[], "Plan | None"]) -> None:
        super().__init__(config, log)
        self._plan = plan
        self._has_crashed = False

    def schedule(self) -> None:
        plan, (tests, *others) = self._plan(), self.node2collection.values()
        if self.collection is not None or not (plan and plan.tests) or any(other != tests for other in others):
            super().schedule()
            return
        self.collection, self.maxschedchunk = tests, self.maxschedchunk or len(tests)
        chains = {place: plan.tests[test].cell.chain_length for place, test in enumerate(tests) if test in plan.tests}
        self.pending[:] = [place for place in range(len(tests)) if place not in chains]
        for node, hand in zip(self.nodes, even_hands(chains, len(self.nodes)), strict=True):
            self.node2pending[node] += hand
            node.send_runtest_some(hand)
        for node in [*self.nodes, *self.nodes]:  # the second round lets a worker go if the first left nothing
            self.check_schedule(node)

    def remove_node(self, node: Any) -> str | None:
        self._has_crashed |= bool(self.node2pending[node])
        return super().remove_node(node)

    def dealt_to(self, node: Any) -> list[int]:
        """This is empty after a crash. An episode that began early may be the cause, and would fail test after test."""
        return [] if self._has_crashed else list(self.node2pending.get(node, ()))


def even_hands(chains: Mapping[int, int], workers: int) -> list[list[int]]:
    """Returns the places of each worker's tests, in order. `chains` has each test's longest chain of calls."""
    hands: list[list[int]] = [[] for _ in range(workers)]
    loads = [0] * workers
    for place in sorted(chains, key=lambda place: -chains[place]):
        lightest = loads.index(min(loads))
        hands[lightest].append(place)
        loads[lightest] += chains[place]
    return list(map(sorted, hands))
