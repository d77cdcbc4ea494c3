"""What can keep an episode from being scored, by whose fault it is.

None of these is the model's fault: a model that plays badly or answers unusably gets a score, not an error.
"""

from pydantic import ValidationError


class EconError(Exception):
    """An episode could not be played to its end. The message is one line and holds no secret."""


class SetupError(EconError):
    """The user can mend this: an option, a file, a key, a URL or a model name."""


class OutOfCredit(EconError):
    """The provider wants money."""


class Outage(EconError):
    """A transient fault outlasted the retries."""


class Stopped(EconError):
    """The run was told to stop: a spent budget, `-x` or an interrupt."""


class BudgetSpent(Stopped):
    """A cap on calls or dollars was reached."""


_KINDS = {kind.__name__: kind for kind in (SetupError, OutOfCredit, Outage, BudgetSpent, Stopped, EconError)}


def kind_of(error: EconError) -> str:
    """The name by which an error travels between processes."""
    return next(name for name, kind in _KINDS.items() if isinstance(error, kind))


def error_from(kind: str, message: str) -> EconError:
    return _KINDS[kind](message)


def explain(error: ValidationError) -> tuple[str, str]:
    """The first mistake in a validated value, as its dotted key and what is wrong. Never echoes the value."""
    first = error.errors()[0]
    problem = "unknown key" if first["type"] == "extra_forbidden" else first["msg"]
    problem = problem.removeprefix("Value error, ")
    return ".".join(map(str, first["loc"])), problem[0].lower() + problem[1:]
