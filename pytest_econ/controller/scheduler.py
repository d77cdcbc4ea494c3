"""Deals tests to xdist's workers so that a run takes little longer than its longest chain of calls."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import pytest
from xdist.scheduler import LoadScheduling

if TYPE_CHECKING:
    from pytest_econ.exchange.messages import Plan


class LongestFirst(LoadScheduling):
    """After the first hands, each worker takes one test at a time. A run with no episode is dealt as usual."""

    def __init__(self, config: pytest.Config, log: Any, plan: Callable[[], "Plan | None"]) -> None:
        super().__init__(config, log)
        self._plan = plan

    def schedule(self) -> None:
        plan, (tests, *others) = self._plan(), self.node2collection.values()
        if self.collection is not None or not (plan and plan.tests) or any(other != tests for other in others):
            super().schedule()
            return
        self.collection, self.maxschedchunk = tests, self.maxschedchunk or 1
        chains = [plan.tests[test].cell.chain_length if test in plan.tests else 0 for test in tests]
        hands, self.pending[:] = first_hands(chains, len(self.nodes))
        for node, hand in zip(self.nodes, hands, strict=True):
            self.node2pending[node] += hand
            node.send_runtest_some(hand)
        for node in () if self.pending else self.nodes:
            node.shutdown()


def first_hands(chains: Sequence[int], workers: int) -> tuple[list[list[int]], list[int]]:
    """The places of each worker's first two tests, and of the rest in order.

    A worker must hold two before it starts one, so those with the shortest firsts get the longest seconds.
    """
    longest_first = sorted(range(len(chains)), key=lambda place: -chains[place])
    hands = [longest_first[worker : worker + 1] for worker in range(workers)]
    for hand, second in zip(reversed(hands), longest_first[workers:], strict=False):
        hand.append(second)
    return hands, longest_first[2 * workers :]
