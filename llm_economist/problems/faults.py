"""Turns whatever goes wrong in a user's drill or game into an error that says where."""

import contextlib
from collections.abc import Callable, Iterator, Mapping

from llm_economist.errors import EconError, SetupError
from llm_economist.problems.problem import Problem
from llm_economist.user_code.loading import users_traceback

NOT_REPEATABLE = (
    "it was drawn twice and came out differently. Take every random number from the first argument, and do not "
    "depend on the time, on earlier draws or on the order of a set"
)


class CodeFault(Exception):
    """A fault that the harness found, and that so has no traceback in the user's code."""


@contextlib.contextmanager
def blaming(place: Callable[[], str], error_type: type[EconError] = SetupError) -> Iterator[None]:
    try:
        yield
    except CodeFault as fault:
        raise error_type(f"{place()}: {fault}") from None
    except (KeyboardInterrupt, EconError):
        raise
    except BaseException as error:  # sys.exit and pytest.skip too
        raise error_type(f"{place()}: {users_traceback(error)}") from None


def require_described(problem: Problem, described: Mapping[str, str]) -> None:
    if unknown := [name for name in problem.mistakes if name not in described]:
        raise CodeFault(f"the problem has the mistake {unknown[0]!r}, which mistakes=... does not describe")
