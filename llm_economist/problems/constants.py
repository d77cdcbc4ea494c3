"""The players that give one answer to everything. A test that one of them would pass must beat it."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from llm_economist.core.answers import AnswerType, Choice, Number, written
from llm_economist.core.fields import Fields
from llm_economist.problems.problem import Problem

MOST_COMMON, QUANTILES, POSITIONS, MOST_KEYS = 6, 9, 6, 4

Policy = Callable[[Problem], Any]
_Habit = Callable[[AnswerType[Any]], Any]
"""It gives the value for one key of an answer."""
_Key = tuple[str, str]
"""This is a key of an answer, and the kind of value that it takes."""


def constant_policies(problems: Sequence[Problem]) -> dict[str, Policy]:
    """Returns the likeliest to do well on these problems, by what each answers. An answer may not be valid for all.

    Where several keys are asked for, each key's habits are tried while the other keys keep their first one.
    """
    bests: dict[_Key, list[tuple[AnswerType[Any], Any]]] = {}
    for problem in problems:
        for part, best in _compared_parts(problem):
            bests.setdefault((part.key, part.kind), []).append((part, best))
    habits = {key: _habits_for(own) for key, own in bests.items()}
    usual = {key: next(iter(own)) for key, own in habits.items()}
    policies: dict[str, Policy] = {}
    for varied in sorted(bests, key=lambda key: -len(bests[key]))[:MOST_KEYS]:
        for name in habits[varied]:
            names = usual | {varied: name}
            label = ", ".join(f"{key} {own}" for (key, _), own in names.items()) if len(names) > 1 else name
            policies[label] = partial(_answer_by, {key: habits[key][own] for key, own in names.items()})
    return policies


def ways_to_give_the_best(problem: Problem) -> set[str]:
    """Returns the names of the constants that get this problem right: by its value, and by its place in a list."""
    parts = _compared_parts(problem)
    names = {
        written({part.key: best for part, best in parts}) if len(parts) > 1 else written(best) for _, best in parts
    }
    match parts:
        case [(Choice(options=options), best)]:
            names.add(f"option {options.index(best) + 1}")
            if best == options[-1]:
                names.add("the last option")
    return names


def _compared_parts(problem: Problem) -> list[tuple[AnswerType[Any], Any]]:
    """Returns each type of answer that is not free text, with its best value."""
    bests = problem.best if isinstance(problem.answer, Fields) else {problem.answer.key: problem.best}
    return [(part, bests[part.key]) for part in problem.answer.parts if not part.is_free_text]


def _habits_for(asked: Sequence[tuple[AnswerType[Any], Any]]) -> dict[str, _Habit]:
    """The first is the one that is most often right."""
    by_text = {written(best): best for _, best in asked}
    values = [by_text[text] for text, _ in Counter(written(best) for _, best in asked).most_common(MOST_COMMON)]
    if numbers := [best for part, best in asked if isinstance(part, Number)]:
        values += np.quantile(numbers, np.linspace(0.1, 0.9, QUANTILES), method="nearest").tolist()
        values.append(float(f"{(min(numbers) + max(numbers)) / 2:.4g}"))
    habits: dict[str, _Habit] = {written(value): partial(_always, value) for value in values}
    options = {part.options for part, _ in asked if isinstance(part, Choice)}
    if len(options) > 1:
        places = range(min(POSITIONS, *map(len, options)))
        habits |= {f"option {place + 1}": partial(_option_at, place) for place in places}
        habits["the last option"] = partial(_option_at, -1)
    times_right = {name: sum(habit(part) == best for part, best in asked) for name, habit in habits.items()}
    return {name: habits[name] for name in sorted(habits, key=lambda name: -times_right[name])}


def _answer_by(habits: Mapping[_Key, _Habit], problem: Problem) -> Any:
    answer = problem.answer
    values = {part.key: habits.get((part.key, part.kind), _plainest)(part) for part in answer.parts}
    return values if isinstance(answer, Fields) else values[answer.key]


def _plainest(part: AnswerType[Any]) -> Any:
    return part.constant()


def _always(value: Any, part: AnswerType[Any]) -> Any:
    return value


def _option_at(place: int, part: AnswerType[Any]) -> Any:
    assert isinstance(part, Choice)
    return part.options[min(place, len(part.options) - 1)]
