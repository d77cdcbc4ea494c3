"""A regression is put down to what changed, and no answer is reported that was not given."""

import pytest
from playing import played_record

from llm_economist import CELLS
from llm_economist.core.questions import constant
from llm_economist.tax.answers import Kind
from pytest_econ.analysis.causes.drills import change_in_drill
from pytest_econ.analysis.causes.summary import change_in, has_fallen, telling_situations
from pytest_econ.store.baseline import BaselineEntry


def since(was, now):
    return now.model_copy(update={"baseline": BaselineEntry.of([was]).beside(now)})


def test_a_drills_regression_is_put_down_to_the_new_mistake_and_not_to_the_commonest():
    problems = CELLS["drill_vote"].drawn(8).problems

    def voter(new_mistakes):
        def script(question):
            problem = problems[question.step]
            if question.step < 10:
                return [problem.mistakes["first-candidate"]]
            return [problem.mistakes["lowest-rate"] if new_mistakes else problem.best]

        return played_record("drill_vote", 8, script)

    now = since(voter(False), voter(True))
    new = sum(situation.mistake == "lowest-rate" for situation in now.situations[10:])
    assert 0 < new < sum(situation.mistake == "first-candidate" for situation in now.situations)
    assert change_in([now]).startswith(f"{new} of 16 situations went from right to wrong since the baseline; all")
    assert ("lowest-rate" in change_in([now]), "first-candidate" in change_in([now])) == (True, False)
    assert {situation.mistake for _, situation in telling_situations(now)} == {"lowest-rate"}


@pytest.mark.parametrize(
    ("kind", "blamed", "spared"), [(Kind.RATES, "planner", "worker"), (Kind.HOURS, "worker", "planner")]
)
def test_an_episodes_regression_is_put_down_to_the_tier_that_changed(kind, blamed, spared):
    oracle = CELLS["stackelberg_llm"].drawn(8).oracle()

    def play(worse):
        answers = {
            Kind.HOURS: 40 if Kind.HOURS in worse else 70,
            Kind.RATES: (-20,) * 3 if Kind.RATES in worse else None,
        }

        def script(question):
            answer = answers.get(question.kind)
            return oracle(question) if answer is None else [answer] * len(question.seats)

        return played_record("stackelberg_llm", 8, script)

    cause = change_in([since(play([]), play([kind]))])
    assert blamed in cause
    assert spared not in cause


def test_an_unchanged_episode_has_no_change():
    record = played_record("workers_usfed", 8, constant)
    assert change_in([since(record, record)]) is None


def test_a_game_that_beats_its_reference_as_before_has_not_fallen():
    record = played_record("haggle", 8, "oracle").model_copy(update={"score": 1.3})
    assert not has_fallen(since(record, record))
    assert has_fallen(since(record, record.model_copy(update={"score": 1.1})))


def test_a_baseline_that_does_not_say_how_it_was_played_blames_no_seat_for_the_change():
    now = since(played_record("workers_saez", 8, "oracle"), played_record("workers_saez", 8, "repeats-last"))
    now.baseline.play = []
    assert change_in([now]).startswith("the baseline does not show which seats got worse; in this run every worker")


@pytest.mark.parametrize("cell", ["workers_hidden_cost", "drill_brackets"])
@pytest.mark.parametrize(
    ("reply", "said", "not_said"),
    [("{'LABOR': 150}", "150", "answered 100"), ("'no idea' if turn.step else ''", "no usable answer", "answered 0")],
)
def test_no_answer_is_reported_that_was_not_given(project, cell, reply, said, not_said):
    project.write("agent.py", f"def decide(turn): return {{'LABOR': 1}} if turn.cell == 'check' else {reply}")
    options = [f"--econ-cells={cell}", "--econ-seeds=8", "--econ-timesteps=6", "--econ-two-timescale=3"]
    result = project.run("--econ-model=py:agent.py:decide", *options, "--econ-dir=run", "--econ-min-score=0.99")
    page = (project.path / "run/report.html").read_text()
    for text in (result.text, project.cli("explain", "run", cell)[1], page):
        assert (said in " ".join(text.split()), not_said in text) == (True, False)
    assert result.episodes[0]["exhibits"][0]["reply"] in ('{"LABOR": 150}', "no idea")


def test_equal_answers_that_went_wrong_keep_the_name_of_their_mistake():
    problems = CELLS["drill_vote"].drawn(8).problems
    first = [step for step, problem in enumerate(problems) if problem.mistakes["first-candidate"] != problem.best]

    def voter(steps):
        def script(question):
            problem = problems[question.step]
            return [problem.mistakes["first-candidate"] if question.step in steps else problem.best]

        return played_record("drill_vote", 8, script)

    cause = change_in_drill([since(voter(first[:6]), voter(first[6:12]))])
    assert cause.endswith("(first-candidate), which it did as often in the baseline")
    assert "all 6 got the answer that" in cause
