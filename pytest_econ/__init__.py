"""LLM Economist episodes as pytest tests.

`plugin` and the few modules that it imports load in every pytest run on the machine, so they import only pytest and the
standard library. The rest loads when a test asks for an episode: `worker` plays episodes, `controller` gathers
their records, and `store`, `analysis`, `reports` and `commands` know nothing of pytest.
"""

from typing import TYPE_CHECKING, Any

from pytest_econ.imports import slow_imports

if TYPE_CHECKING:
    from pytest_econ.worker.fixture import Episode

__all__ = ["Episode"]


def __getattr__(name: str) -> Any:
    if name != "Episode":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with slow_imports():
        from pytest_econ.worker.fixture import Episode

    return Episode
