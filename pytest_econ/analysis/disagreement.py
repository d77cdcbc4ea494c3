"""Do two runs of the same tests differ by more than a noisy model would? Neither is the baseline, so both count alike.

A false alarm refuses a merge that is sound, so this asks for far more evidence than the gate does.
"""

from collections.abc import Iterator, Sequence
from statistics import fmean, variance

from pytest_econ.analysis.intervals import paired_error, t_quantile
from pytest_econ.store.records import Record, grouped

FALSE_ALARMS = 1e-4  # for each cell, and for all together
FEWEST_PAIRS, FEWEST_REPEATED_PAIRS = 6, 3
CLEAR_ERRORS = 2.9
LEAST_MOVE = 0.05  # in score
WHOLE_SPAN = 0.9  # of a test's score, or of a cell's lift

Tests = Sequence[tuple[Sequence[Record], Sequence[Record]]]
"""Each test has its scored repeats in one run and in the other."""


def disagreement(tests: Tests) -> str | None:
    """Says where they clearly disagree, if they do."""
    for where, own in _clear_moves(tests):
        first, second = (fmean(_mean_score(test[side]) for test in own) for side in (0, 1))
        return f"scored {first:.3f} and {second:.3f} in {where}"
    return None


def _clear_moves(tests: Tests) -> Iterator[tuple[str, Tests]]:
    for test in tests:
        if _is_more_than_luck([test]) and abs(_mean_score(test[0]) - _mean_score(test[1])) >= WHOLE_SPAN:
            yield f"{test[0][0].cell} seed {test[0][0].seed}", [test]
    for cell, own in grouped(tests, lambda test: test[0][0].cell).items():
        lifts = [fmean(r.lift or 0 for r in ours) - fmean(r.lift or 0 for r in theirs) for ours, theirs in own]
        if _is_significant(own) or (_is_more_than_luck(own) and abs(fmean(lifts)) >= WHOLE_SPAN):
            yield cell, own
    if _is_significant(tests):
        yield "the tests that both played", tests


def _is_more_than_luck(tests: Tests) -> bool:
    """A few answers may all turn over by chance, and so may a score without bounds. An episode has many decisions."""
    first, pairs = tests[0][0][0], _pairs(tests)
    if first.rules.is_bounded and (first.view.gate.judges_one_test() or len(pairs) >= FEWEST_PAIRS):
        return True
    # This is the variance that the total would have if each problem's scores were dealt to the two runs at random.
    by_chance = sum(variance([*ours, *theirs]) * (1 / len(ours) + 1 / len(theirs)) for ours, theirs in pairs)
    return len(pairs) >= FEWEST_REPEATED_PAIRS and sum(_differences(tests)) ** 2 > CLEAR_ERRORS**2 * by_chance


def _is_significant(tests: Tests) -> bool:
    if len(differences := _differences(tests)) < FEWEST_PAIRS:
        return False
    error, freedom = paired_error(differences)
    return abs(fmean(differences)) > max(LEAST_MOVE, error * t_quantile(1 - FALSE_ALARMS / 2, freedom))


def _differences(tests: Tests) -> list[float]:
    return [fmean(ours) - fmean(theirs) for ours, theirs in _pairs(tests)]


def _pairs(tests: Tests) -> list[tuple[list[float], list[float]]]:
    """Returns the scores of each problem in the two runs, however often it came."""
    ours, theirs = (_by_problem([record for test in tests for record in test[side]]) for side in (0, 1))
    return [(ours[problem], theirs[problem]) for problem in ours if problem in theirs]


def _by_problem(records: Sequence[Record]) -> dict[object, list[float]]:
    scores: dict[object, list[float]] = {}
    for record in records:
        for problem, score in record.scores_by_problem():
            scores.setdefault((record.cell, problem), []).append(score)
    return scores


def _mean_score(repeats: Sequence[Record]) -> float:
    return fmean(record.measures()["score"] for record in repeats)
