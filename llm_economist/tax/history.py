"""What has happened so far, as the seats may know it. Its size does not grow with the episode."""

from dataclasses import dataclass, field

from llm_economist.core.numbers import Floats

BEST_STEPS = 5


@dataclass(frozen=True)
class Accounts:
    """One step's accounts, or a batch of them."""

    rates: Floats
    hours: Floats
    income: Floats
    tax: Floats
    rebate: Floats
    consumption: Floats
    unscaled_utility: Floats
    utility: Floats
    """This is the utility after satisfaction has scaled it."""


@dataclass(frozen=True)
class Step:
    index: int
    accounts: Accounts
    worker_goal: Floats
    planner_goal: float
    satisfied: Floats | None
    leader: int | None

    @property
    def schedule(self) -> bytes:
        """This is equal for steps with equal rates."""
        return self.accounts.rates.tobytes()


@dataclass(frozen=True)
class History:
    """A value: `after` gives the next one. Histories share one list of steps, and each sees only its own part."""

    length: int = 0
    first: int = 0
    """The earliest step that is still held."""
    best_steps: tuple[Step, ...] = ()
    """These are the planner's best steps, the best first."""
    best_schedules: tuple[Step, ...] = ()
    """These are ranked alike, but only the best step of each schedule is kept."""
    _steps: list[Step] = field(default_factory=list)

    @property
    def last(self) -> Step:
        return self._steps[self.length - self.first - 1]

    def since(self, step: int) -> list[Step]:
        return self._steps[max(0, step - self.first) : self.length - self.first]

    def after(self, step: Step, keep: int) -> "History":
        steps, first, block = self._steps, self.first, max(1, keep // 2)
        steps.append(step)
        # Dropping a block at a time keeps each prompt a continuation of the last, for prompt caches.
        if len(steps) >= keep + block:
            steps, first = steps[block:], first + block
        distinct: dict[bytes, Step] = {}
        for past in _ranked(self.best_schedules, step):
            distinct.setdefault(past.schedule, past)
        best_steps, best_schedules = _ranked(self.best_steps, step)[:BEST_STEPS], tuple(distinct.values())[:BEST_STEPS]
        return History(self.length + 1, first, best_steps, best_schedules, steps)


def _ranked(steps: tuple[Step, ...], new: Step) -> tuple[Step, ...]:
    return tuple(sorted([*steps, new], key=lambda step: -step.planner_goal))
