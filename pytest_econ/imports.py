"""Loading NumPy, SciPy and pydantic, which every process of a run pays for."""

import contextlib
import gc
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def slow_imports() -> Iterator[None]:
    """Keep the garbage collector off what is imported here. Its walks slow the import and the exit."""
    was_enabled, modules = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > modules:
            gc.freeze()
        if was_enabled:
            gc.enable()
