"""Results by level, for the drills whose problems have one."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

from pydantic import BaseModel

from llm_economist.problems.results import Situation
from llm_economist.text import counted
from pytest_econ.analysis.causes.answers import was_cut_off
from pytest_econ.store.problems import situations_in
from pytest_econ.store.records import Record, grouped, scored

SOLVES, LITTLE = 0.75, 0.25  # in lift


class Level(BaseModel):
    level: int
    answers: int
    answered: int
    """This many of them could be used."""
    score: float
    chance: float
    cut_off: int
    """This many got no answer because the reply was cut off."""

    @property
    def lift(self) -> float:
        return (self.score - self.chance) / (1 - self.chance) if self.chance < 1 else self.score


class LevelResults(BaseModel):
    model: str
    cell: str
    levels: list[Level]
    summary: str
    mistakes: str | None = None
    """This says which named mistakes are made above the last solved level."""


def by_level(records: Sequence[Record]) -> list[LevelResults]:
    """Returns the results of each model in each cell that has levels."""
    results = []
    for (model, cell), own in grouped(scored(records), lambda record: (record.model, record.cell)).items():
        situations = (one for one in situations_in(own) if one.level is not None)
        groups = grouped(situations, lambda one: one.level or 0)
        if levels := [_level(number, groups[number]) for number in sorted(groups)]:
            solved = max((one.level for one in levels if one.lift >= SOLVES), default=-1)
            above = [one for number in groups if number > solved for one in groups[number]]
            described = {name: text for record in own for name, text in record.mistakes.items()}
            mistakes = _about_mistakes(above, described, f"above level {solved}, " if solved >= 0 else "")
            summary = _where_it_stops(levels) + _about_cut_off(levels)
            results.append(LevelResults(model=model, cell=cell, levels=levels, summary=summary, mistakes=mistakes))
    return results


def _level(number: int, situations: Sequence[Situation]) -> Level:
    return Level(
        level=number,
        answers=len(situations),
        answered=sum(one.answer is not None for one in situations),
        score=fmean(one.score for one in situations),
        chance=fmean(one.chance or 0 for one in situations),
        cut_off=sum(one.answer is None and was_cut_off(one) for one in situations),
    )


def _where_it_stops(levels: Sequence[Level]) -> str:
    if not any(one.answered for one in levels):
        return "gave no usable answer at any level"
    solved = [one.level for one in levels if one.lift >= SOLVES]
    partly = [one.level for one in levels if LITTLE <= one.lift < SOLVES]
    if len(solved) == len(levels):
        return "solves every level"
    clauses = [f"solves {_named(solved)}" if solved else "solves no level"]
    if partly:
        clauses.append(f"gets part of {_named(partly)}")
    highest = max([*solved, *partly], default=None)
    if highest is None:
        clauses.append("scores little even at the lowest")
    elif highest < levels[-1].level:
        clauses.append(f"{'scores ' if partly else ''}little above {highest}")
    return f"{', '.join(clauses[:-1])}, and {clauses[-1]}" if clauses[1:] else clauses[0]


def _about_mistakes(situations: Sequence[Situation], described: Mapping[str, str], where: str) -> str | None:
    """Names the two commonest mistakes, if named ones make up most of the wrong answers."""
    wrong = [one.mistake for one in situations if one.mistake and one.answer is not None]
    named = Counter(name for name in wrong if name in described).most_common(2)
    if 2 * sum(times for _, times in named) <= len(wrong):
        return None
    (first, times), *second = named
    text = f"{where}{times} of {counted(len(wrong), 'wrong answer')} {'is' if times == 1 else 'are'} "
    text += f"what {described[first]} would give ({first})"
    return text + "".join(f", and {times} what {described[name]} would ({name})" for name, times in second)


def _about_cut_off(levels: Sequence[Level]) -> str:
    if cut_off := [one.level for one in levels if one.cut_off]:
        return f"; at {_named(cut_off)} some replies were cut off, so it may do better with more tokens"
    return ""


def _named(numbers: Sequence[int]) -> str:
    """Returns a phrase such as "levels 1 to 4 and 6"."""
    runs = grouped(enumerate(numbers), lambda pair: pair[1] - pair[0]).values()
    parts = []
    for run in runs:
        parts += [f"{run[0][1]} to {run[-1][1]}"] if len(run) > 2 else [str(number) for _, number in run]
    listed = f"{', '.join(parts[:-1])} and {parts[-1]}" if parts[1:] else parts[0]
    return f"level{'s' if len(numbers) > 1 else ''} {listed}"
