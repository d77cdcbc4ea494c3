"""What a player is said to do wrong is what it does."""

import re

import pytest
from playing import played_record

from llm_economist import CELLS
from llm_economist.core.numbers import DEFAULT_SEEDS
from llm_economist.core.questions import constant
from llm_economist.library.catalog import GROUPS
from llm_economist.tax.answers import Kind
from llm_economist.tax.mistakes import OF_THE_TAX_GAME
from pytest_econ.analysis.causes.summary import cause_of
from pytest_econ.tax.findings import findings


def suite(player, group):
    return {cell: [played_record(cell, seed, player) for seed in DEFAULT_SEEDS] for cell in GROUPS[group]}


@pytest.mark.parametrize(("name", "doing"), OF_THE_TAX_GAME, ids=[mistake.name for mistake in OF_THE_TAX_GAME])
def test_each_scripted_mistake_fails_the_drills_that_have_it_and_is_the_one_named(name, doing):
    for cell, records in suite(name, "quick").items():
        has_it = name in CELLS[cell].mistakes
        assert {record.outcome for record in records} == {"failed" if has_it else "passed"}
        wrong = sum(situation.score < 0.5 for record in records for situation in record.situations)
        said = f"{wrong} of 48 answers are what {doing} would give ({name})"
        assert (cause_of(records) or "").partition(";")[0] == (said if has_it else "")


@pytest.mark.parametrize(
    "cell",
    [*CELLS.values(), CELLS["bounded_personas"].replace(altruists=0.2, adversaries=0.2)],
    ids=lambda cell: cell.name,
)
def test_the_oracle_is_accused_of_nothing(cell):
    records = [played_record(cell, seed, "oracle") for seed in DEFAULT_SEEDS]
    assert [cause_of([record]) for record in records] == [None] * 3
    for seat in (seat for record in records for seat in record.seats or ()):
        assert (seat.choice, seat.share, seat.mistakes) == (pytest.approx(seat.best), pytest.approx(1), [])
        assert seat.responded is not False


def test_a_constant_and_a_random_player_are_told_apart_in_the_drills():
    causes = [cause_of(records) for records in suite("constant", "quick").values()]
    assert all(re.search(r"every answer is|are the same", cause) for cause in causes), causes
    for records in suite("random", "quick").values():
        assert "in no one pattern, and no better than guessing" in cause_of(records)


@pytest.mark.parametrize(
    ("player", "cell", "said"),
    [
        ("ignores-tax", "workers_hidden_cost", r"\d of 5 workers worked the hours that ignoring the tax"),
        ("ignores-change", "workers_hidden_cost", "5 of 5 workers worked the hours that ignoring the change of rates"),
        ("most-income", "workers_hidden_cost", "every worker answered 100 hours, whatever its best, and none explored"),
        ("repeats-last", "workers_saez", "every worker answered 40 hours.*worked 40 where its best was 100"),
        ("random", "workers_saez", "5 of 5 workers never settled: in the last year their hours ran from 0 to 100"),
        ("constant", "planner_laffer", r"made the same change, \[20, 20, 20\], at every revision, and ended at 100%/"),
        ("random", "planner_laffer", "the planner wandered"),
        ("flat-tax", "planner_laffer", r"was keeping to a flat tax \(flat-tax\), and ended at (\d+)%/\1%/\1% where"),
    ],
)
def test_an_episodes_cause(player, cell, said):
    assert re.search(said, cause_of([played_record(cell, seed, player) for seed in DEFAULT_SEEDS]))


def test_each_seat_is_followed_through_the_reform():
    def script(question):
        return (
            [30 + question.step % 2 * (seat == 0) for seat in question.seats]
            if question.kind is Kind.HOURS
            else constant(question)
        )

    record = played_record("workers_hidden_cost", 8, script)
    first, second, *_ = record.seats
    assert (first.choice, first.hours_range, first.explored) == (pytest.approx(30 + 7 / 15), (30, 31), True)
    assert (second.choice, second.explored) == (30, False)
    assert [seat.responded for seat in record.seats[1:]] == [None, False, False, False], "the first was there already"
    # With a cost a x h^3.5 that peaks at b hours, h hours reach (3.5 r - r^3.5) / 2.5 of the best, where r = h / b.
    ratio = 30 / second.best
    assert second.share == pytest.approx(max(0, (3.5 * ratio - ratio**3.5) / 2.5))
    assert sum(seat.share for seat in record.seats) / 5 == pytest.approx(record.score)


def test_dissatisfaction_and_a_planner_who_does_nothing_are_named():
    world = CELLS["bounded_personas"].drawn(8)

    def script(question):
        own = {Kind.SATISFACTION: [seat > 0 for seat in question.seats], Kind.RATES: [(0, 0, 0)]}
        return own.get(question.kind) or world.oracle()(question)

    assert [finding.sentence for finding in findings(played_record("bounded_personas", 8, script))] == [
        "workers were dissatisfied in 20% of the last year's steps, which halves their utility",
        "the planner never changed the rates, and ended at 50%/50%/50% where the best rates were 70%/70%/70%",
    ]


def answering(choose, cell="drill_brackets"):
    problems = CELLS[cell].drawn(8).problems
    return played_record(cell, 8, lambda question: [choose(question.step, problems[question.step])])


def test_two_wrong_answers_with_one_mistake_are_given_its_name():
    record = answering(lambda step, problem: problem.mistakes["ignores-tax"] if step < 2 else problem.best)
    assert cause_of([record]) == "2 of 16 answers are what ignoring the tax would give (ignores-tax)"


def test_wrong_answers_that_are_all_one_of_two_mistakes_are_given_both_names():
    names = ["ignores-tax", "average-rate"]
    cause = cause_of([answering(lambda step, problem: problem.mistakes[names[step % 2]] if step < 8 else problem.best)])
    assert re.fullmatch(r"8 of 16 answers are wrong: 4 are .*\(average-rate\), 4 are .*\(ignores-tax\)", cause)


def test_only_wrong_answers_are_counted_as_the_same():
    record = answering(lambda step, problem: 0 if step < 5 else problem.best)
    assert cause_of([record]) == "5 of 16 answers are wrong, and all of those are the same, 0"
    for right in record.situations[5:12]:
        right.answer = right.best = 0
    assert cause_of([record]) == "5 of 16 answers are wrong, and all of those are the same, 0"


def test_a_drill_with_one_text_and_several_best_answers_is_pointed_out():
    record = played_record("drill_brackets", 8, "oracle")
    assert record.view.flaws([record]) == []
    for situation in record.situations:
        situation.prompt = "Your wage is {wage}."
    assert "is the text an f-string?" in record.view.flaws([record])[0]
