"""A reply is read first, and only then are secrets hidden in it and its texts shortened."""

import json
import sys

import pytest
from loopback import completion

from llm_economist import Choice, Drill, EconError, Game, Number, Problem, Reply, Text, run_episode
from llm_economist.calls.call import Completion
from llm_economist.calls.keeping import fit_to_keep
from llm_economist.problems.questions import ProblemQuestion
from pytest_econ.cli import main

KEY = "sk-test-0123456789abcdefghijklmnop"
PLAN = Choice("PLAN", ["standard", "premium"])
DRILL = Drill("plans", lambda random, number: Problem("Pick.", PLAN, best="standard"), situations=2)
REPLY = '{"PLAN": "standard"}'


def question(answer, best):
    problem = Problem("Pick.", answer, best)
    return ProblemQuestion(problem.answer, 0, [0], problem)


@pytest.fixture(autouse=True)
def secrets(monkeypatch):
    monkeypatch.setenv("AUTH_MODE", "standard")
    monkeypatch.setenv("SHOP_PASSWORD", "standard")
    monkeypatch.setenv("SHOP_API_KEY", KEY)


def test_a_secret_that_is_also_the_answer_changes_no_score(server):
    server.respond = lambda request: completion(REPLY)
    assert run_episode(DRILL, 0, lambda turn: REPLY).score == 1
    assert run_episode(DRILL, 0, lambda turn: Reply({"PLAN": "standard"})).score == 1
    assert run_episode(DRILL, 0, f"cmd:echo '{REPLY}'").score == 1
    assert run_episode(DRILL, 0, "m", base_url=server.url, api_key_env="AUTH_MODE").score == 1


def test_nor_does_it_in_a_resume(project, capsys):
    project.write(
        "test_plans.py",
        "import pytest\nfrom llm_economist import Choice, Drill, Problem\n"
        'PLAN = Choice("PLAN", ["standard", "premium"])\n'
        'DRILL = Drill("plans", lambda random, number: Problem("Pick.", PLAN, best="standard"))\n'
        "@pytest.mark.econ(cells=[DRILL], seeds=[1])\ndef test_plans(episode):\n    assert episode.score == 1\n",
    )
    project.write(
        "shop.py",
        "import os\nfrom llm_economist import Reply\n"
        'def agent(turn):\n    key = os.environ["SHOP_API_KEY"]\n'
        '    return Reply({"PLAN": "standard", "key": key}, reasoning=key, trace=[{"key": key}])\n',
    )
    project.run("test_plans.py", "--econ-model=py:shop:agent", "--econ-dir=run", "--econ-max-calls=9")
    project.run("test_plans.py", "--econ-resume=run", "--econ-max-calls=99").assert_outcomes(passed=1)
    (journal,) = project.path.glob("run/journal/*/*.jsonl")
    _, *lines = map(json.loads, journal.read_text().splitlines())
    assert [line["value"] for line in lines] == ["standard"] * 16
    assert KEY not in journal.read_text()
    main(["show", "run", "plans", "1"])
    assert capsys.readouterr().out.count('{"PLAN": "***", "key": "***"}') == 16


def test_only_free_text_is_hidden_in_a_reading():
    reply = Completion(json.dumps({"PLAN": "standard", "MESSAGE": f"use {KEY}"}))
    kept = fit_to_keep(reply, question([PLAN, Text("MESSAGE")], {"PLAN": "standard"}))
    assert kept.reading.value == {"PLAN": "standard", "MESSAGE": "use ***"}


NOTES = """
from llm_economist import *
def is_right(answer): return answer["BID"] == 5 and "***" not in answer["SAY"]
bid = Problem("Bid.", [Number("BID", 0, 99), Text("SAY")], {"BID": 5}, id=1, score=is_right,
              payoff=lambda answer: 7 * is_right(answer))
notes = Cases("notes", [bid], unit="$")
"""


@pytest.mark.parametrize("secret", ["password=tr0ub4dor99", KEY])
def test_a_text_is_scored_whole_and_no_file_holds_its_secret(project, secret):
    project.write("cases.py", NOTES)
    project.write("agent.py", f"def decide(turn): return {{'BID': 5, 'SAY': {secret!r}}}")
    played = project.run("--econ-cells=cases.py:notes", "--econ-model=py:agent.py:decide", "--econ-dir=run")
    for result in (played, project.run("--econ-replay=run", "--econ-dir=again")):
        (situation,) = result.episodes[0]["situations"]
        assert (situation["score"], situation["payoff"]) == (1, 7)
    stored = [path for folder in ("run", "again") for path in (project.path / folder).rglob("*") if path.is_file()]
    assert not [path for path in stored if secret[-10:].encode() in path.read_bytes()]


def test_a_game_is_sent_what_only_looks_like_a_secret():
    heard = []

    def play(random, number):
        answer = yield Problem(f"Bid {number}.", [Number("BID", 0, 99), Text("SAY")], {"BID": 5})
        heard.append(answer["SAY"])
        return -abs(answer["BID"] - 5)

    run_episode(Game("talk", play, scale=5), 0, lambda turn: {"BID": 5, "SAY": "token=abcd1234"})
    assert "token=abcd1234" in heard


def test_shortening_leaves_both_ends_and_no_part_of_a_key():
    long = f"start {KEY * 400_000} end"
    kept = fit_to_keep(Completion(long, reasoning=long, stderr=long, trace=[long, long]), question(PLAN, "standard"))
    assert 7_900 < len(kept.reasoning) <= 8_000
    assert len(kept.text) <= 1_000_000
    assert sum(map(len, kept.trace)) <= 20_000
    assert kept.stderr == "*" * 1996 + " end"
    for text in (kept.text, kept.reasoning, *kept.trace):
        assert [line.strip("*") for line in text.split("\n")[::2]] == ["start ", " end"]


def test_a_commands_fault_quotes_no_part_of_a_key(tmp_path):
    script = tmp_path / "agent.py"
    script.write_text("import os, sys\nsys.exit(os.environ['SHOP_API_KEY'] + '.' * 385)")
    with pytest.raises(EconError, match=r"status 1: \*\*\*\.\.\."):
        run_episode(DRILL, 0, f"cmd:{sys.executable} {script}")
