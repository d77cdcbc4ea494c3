"""What each seat is told."""

import re

import pytest

from llm_economist import CELLS
from llm_economist.episode import play_script
from llm_economist.players.scripted import Random, constant
from llm_economist.seats.personas import PERSONAS
from llm_economist.seats.prompts import ConversationPrompter, Prompter
from llm_economist.seats.questions import PLANNER, Kind
from llm_economist.world import World


def prompts(cell, script=constant, prompter=Prompter, seed=8):
    world, told = World(cell, seed), {}
    writer = prompter(world)

    def listen(question):
        told.update({(question.step, question.kind, seat): writer.prompt(question, seat) for seat in question.seats})
        return script(question)

    play_script(world, listen)
    return told


def steps_in(prompt):
    return [int(step) for step in re.findall(r"^(\d+) ", prompt, re.MULTILINE)]


def test_a_worker_is_told_its_own_accounts_and_not_the_constants():
    def script(question):
        return [40 + 20 * question.step] * 5 if question.kind is Kind.HOURS else constant(question)

    prompt = prompts(CELLS["bounded_personas"].replace(timesteps=3, two_timescale=2), script)[2, Kind.HOURS, 0]
    for words in (
        "skill 2743.48",
        "incomes 0, 90000, 159100",
        "(from step 2 on)",
        "Rates 50%/50%/50%\n0 40 109739 54870 49230 104100 103898 yes\n1 60 164609 82305 73846 156150 155314 yes",
        "1: 60, 155314; 0: 40, 103898.",
        "average: 50.0 hours, utility 129606",
        "40 to 60, raised",
        "step 2, rates 70%/70%/70%. This step counts.",
    ):
        assert words in prompt
    assert "0.0005" not in prompt
    assert "3.5" not in prompt


def test_the_best_steps_outlast_the_history():
    def script(question):
        return [100 - 5 * question.step] * len(question.seats)

    prompt = prompts(CELLS["workers_usfed"].replace(timesteps=20, history_len=2), script)[19, Kind.HOURS, 0]
    assert steps_in(prompt) == [17, 18]
    assert re.findall(r"(\d+): (\d+), ", prompt) == [("0", "100"), ("1", "95"), ("2", "90"), ("3", "85"), ("4", "80")]
    assert "lowered" in prompt


def test_the_planner_sees_the_economy_in_a_prompt_that_does_not_grow_with_it():
    few, many = (prompts(CELLS["stackelberg_llm"].replace(agents=n))[25, Kind.RATES, PLANNER] for n in (5, 500))
    assert "Revisions left, including this one: 1." in few
    assert re.search(r"^24 [\d.]+ 1/1/3 0/0/0/0/4/1 246152/269401/\d+ \d+/\d+/\d+$", few, re.MULTILINE)
    assert len(many) < 1.25 * len(few)


def test_the_leader_sees_its_own_history_and_the_planners_and_every_prompt_has_the_persona():
    told = prompts(CELLS["democratic_platforms"].replace(timesteps=4, two_timescale=2))
    assert steps_in(told[2, Kind.RATES, 0]) == [0, 1, 0, 1]
    assert "worker 4: [20, 20, 20]" in told[2, Kind.VOTE, 1]
    personas = {(seat, next(p for p in PERSONAS if p in prompt)) for (_, _, seat), prompt in told.items()}
    assert len(personas) == len({persona for _, persona in personas}) == 5
    assert not any(re.search(r"\b(nan|inf)\b", prompt) for prompt in told.values())


@pytest.mark.parametrize("algo", ["io", "cot"])
def test_only_cot_and_the_satisfaction_question_ask_for_a_thought(algo):
    for (_, kind, _), prompt in prompts(CELLS["bounded_personas"].replace(timesteps=2, prompt_algo=algo)).items():
        assert ('"thought"' in prompt) == (algo == "cot" or kind is Kind.SATISFACTION)


def test_history_holds_at_least_its_length_and_goes_in_blocks():
    told = prompts(CELLS["workers_usfed"].replace(timesteps=40, history_len=10))
    shown = [steps_in(told[step, Kind.HOURS, 0]) for step in range(1, 40)]
    assert all(steps[-10:] == list(range(max(0, step - 10), step)) for step, steps in enumerate(shown, 1))
    assert {steps[0] for steps in shown} == {0, 5, 10, 15, 20, 25}


def test_each_prompt_continues_the_last_through_its_history():
    told = prompts(CELLS["democratic_platforms"], Random(1))
    for step in range(1, 49):
        before, after = told[step, Kind.HOURS, 2], told[step + 1, Kind.HOURS, 2]
        assert after.startswith(before[: before.index("\n\nBest steps")])


def test_a_conversation_tells_each_line_once():
    cell = CELLS["democratic_platforms"].replace(timesteps=6, two_timescale=2)
    alone, talk = (
        [
            line
            for (_, _, seat), prompt in prompts(cell, prompter=kind).items()
            if seat == 0
            for line in prompt.split("\n")
        ]
        for kind in (Prompter, ConversationPrompter)
    )
    assert set(talk) == set(alone)
    once = [line for line in talk if line.startswith(("You are worker", *"0123456789"))]
    assert len(once) == len(set(once)) == 1 + 6 + 4
