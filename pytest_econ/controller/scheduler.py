"""Packs episodes onto workers, so that a run takes little longer than its longest chain of calls."""

import math
import os
from collections.abc import Sequence

import psutil

from llm_economist.episode import chain_length, planned_calls
from pytest_econ.plan import Case
from pytest_econ.settings import Settings

MOST_WORKERS = 64
BYTES_PER_WORKER = 250 * 2**20


def workers_for(cases: Sequence[Case], settings: Settings, has_other_tests: bool) -> int:
    """As few as can finish within the longest episode, and no more than the limits can keep busy."""
    cores = os.cpu_count() or 1
    waiting = [case for case in cases if not settings.model(case.model).is_scripted]
    if not waiting:
        return cores if has_other_tests else min(cores, len(cases))
    chains = [chain_length(case.cell) for case in waiting]
    in_flight_per_worker = settings.repeats * sum(planned_calls(case.cell) for case in waiting) / sum(chains)
    slots = sum(settings.model(name).max_concurrent for name in {case.model for case in waiting})
    wanted = min(math.ceil(sum(chains) / max(chains)), math.ceil(slots / in_flight_per_worker), MOST_WORKERS)
    affordable = max(1, psutil.virtual_memory().available // BYTES_PER_WORKER)
    return max(min(wanted, affordable), cores if has_other_tests else 1)


def dealing_order(cases: Sequence[Case], workers: int) -> list[int]:
    """The places of `cases` in the order for xdist to deal them: longest first, models taking turns.

    A worker is given two tests at the start, so the longest are paired with the shortest. xdist deals those
    in turns if there are under two for each worker, and otherwise as neighbours.
    """
    longest_first = sorted(range(len(cases)), key=lambda place: -chain_length(cases[place].cell))
    firsts, seconds = longest_first[:workers][::-1], longest_first[workers : 2 * workers]
    if len(seconds) < workers:
        return firsts + seconds
    return [place for pair in zip(firsts, seconds, strict=True) for place in pair] + longest_first[2 * workers :]
