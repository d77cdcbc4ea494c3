"""How long calls took."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from pytest_econ.store.records import Record


def call_seconds(records: Iterable[Record], share: float) -> float | None:
    """Returns the time within which this share of the calls were answered, or None if none was timed."""
    calls = Counter[int]()
    for record in records:
        calls.update(record.call_times)
    if not calls:
        return None
    times = sorted(calls)
    answered = np.cumsum([calls[time] for time in times])
    return times[int(np.searchsorted(answered, share * answered[-1]))] / 1000
