"""Only new evidence counts, each situation keeps its weight, and no constant or silence earns a pass."""

import shlex
import sys

import pytest
from loopback import completion
from project import assert_usage_error, read_json

from llm_economist import Choice, Drill, EconError, Game, Number, Problem, run_episode

HEAD = "from llm_economist import *\nN = Number('N', 0, 1000)\n"
AGENT = "--econ-model=py:agent.py:decide"
GATED = [AGENT, "--econ-baseline=b.json"]
RECORD = [*GATED, "--econ-update-baseline", "--econ-repeats=1"]
CELLS = f"""{HEAD}
def asking(n, **more):
    return Problem(f"Say {{n}}.", N, n, data={{"n": n}}, **more)

def one_is_common(random, number):
    return 7 if number % 2 else int(random.randint(100, 1000))

def play(random, number):
    n = one_is_common(random, number)
    return float((yield asking(n)) == n)

table = Cases("table", [asking(7 if i < 10 else 100 + i, id=i) for i in range(50)])
drill = Drill("drill", lambda random, number: asking(one_is_common(random, number)))
game = Game("game", play, matches=16, scale=1)
same = Drill("same", lambda random, number: asking(100 + number))
fresh = Drill("fresh", lambda random, number: asking(int(random.randint(100, 1000))))
few = Cases("few", [asking(100 + i, id=i) for i in range(5)])
"""
DECIDE = """
import pathlib
def decide(turn):
    return {"N": 0 if eval(pathlib.Path("wrong.txt").read_text(), dict(turn.data)) else turn.data["n"]}
"""
TWO_MODELS = """
[models.big]
model = "py:agent.py:decide"
control = "incumbent"
price = { input = 0, output = 0, call = 0.01 }
[models.small]
model = "py:agent.py:decide"
price = { input = 0, output = 0, call = 0.001 }
"""
BOTH = ["--econ-model=big", "--econ-model=small"]


def wrong_where(project, condition):
    project.write("wrong.txt", condition)


@pytest.fixture(autouse=True)
def cells(project, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    project.write("cells.py", CELLS)
    project.write("agent.py", DECIDE)
    wrong_where(project, "False")


@pytest.mark.parametrize(("cell", "share"), [("table", 0.2), ("drill", 0.5), ("game", 0.5)])
def test_a_problem_that_comes_often_keeps_its_weight(project, cell, share):
    cells = f"--econ-cells=cells.py:{cell}"
    assert project.run(*RECORD, cells).ret == 0
    wrong_where(project, "n == 7")
    result = project.run(*GATED, cells)
    assert result.ret == 1
    assert result.report["gates"][0]["comparisons"][0]["difference"] == pytest.approx(-share)
    assert result.report["matrix"][0]["mean_lift"] == pytest.approx(1 - share, abs=0.01)


def test_the_same_problems_in_another_cell_or_seed_are_no_new_evidence(project):
    options = ["--econ-cells=cells.py:same", "--econ-prompt-algo=io,cot"]
    project.run(*RECORD, *options)
    wrong_where(project, "n < 103")
    result = project.run(*GATED, *options)
    assert result.ret == 0
    one_seed = project.run(*GATED, *options, "--econ-seeds=8")
    assert result.report["matrix"][0]["pass_rate_interval"] == one_seed.report["matrix"][0]["pass_rate_interval"]


@pytest.mark.parametrize("kind", ["Drill('own', lambda random, n: case(n), M, redraw=False)", "Cases('own', T, M)"])
def test_a_score_that_comes_to_accept_a_mistake_is_an_edit(project, kind):
    strict = f"""{HEAD}
M = {{"halves": "halving"}}
def case(n):
    n = 101 + 2 * n
    return Problem(f"Say {{n}}.", N, n, lambda given: float(given in [n]), {{"halves": n / 2}}, {{"n": n}}, id=n)
T = map(case, range(16))
own = {kind}
"""
    project.write("own.py", strict)
    assert project.run(*RECORD, "--econ-cells=own.py:own").ret == 0
    project.write("own.py", strict.replace("in [n]", "in [n, n / 2]"))
    assert_usage_error(project.run(*GATED, "--econ-cells=own.py:own"), "own", "edited")


PICKS = f"""{HEAD}
def pick(random, number, fields=()):
    options = [f"supplier {{n}}" for n in random.choice(1000, 3, replace=False)]
    best, choice = options[number % 10 == 9], Choice("PICK", options)
    answer, best = ([choice, *fields], {{"PICK": best}}) if fields else (choice, best)
    return Problem(f"Pick one of {{options}}.", answer, best, data={{"options": options}})

def confirming(random, number):
    best = 80 + (number == 0)
    order = yield Problem(f"Order for shop {{number}}.", N, best)
    yield Problem("Confirm?", YesNo("OK"), True)
    return float(order == best)

with_text = Drill("with_text", lambda random, n: pick(random, n, [Text("WHY")]))
with_a_number = Drill("with_a_number", lambda random, n: pick(random, n) if n else Problem("Say 3.", N, 3))
with_two_keys = Game("with_two_keys", confirming, scale=1)
"""


@pytest.mark.parametrize("cell", ["with_text", "with_a_number", "with_two_keys"])
def test_a_constant_does_not_pass_where_several_keys_are_asked_for(project, cell):
    project.write("picks.py", PICKS)
    answer = "{'PICK': turn.data.get('options', [0])[0], 'WHY': 'first', 'N': 80, 'OK': 'YES'}"
    project.write("agent.py", f"def decide(turn):\n    return {answer}")
    result = project.run(AGENT, f"--econ-cells=picks.py:{cell}", "--econ-seeds=1")
    result.assert_outcomes(failed=1)
    assert "no better than always answering" in result.text


def test_a_drill_that_is_redrawn_until_the_first_option_is_best_is_refused():
    def draw(random, number):
        options = [f"supplier {n}" for n in random.choice(1000, 2, replace=False)]
        return Problem("Pick.", Choice("PICK", options), options[random.randint(2)], mistakes={"last": options[1]})

    with pytest.raises(EconError, match="the best answer is always option 1"):
        run_episode(Drill("picks", draw, {"last": "taking the last"}), 1, "scripted:oracle")


def test_silence_does_not_undo_a_bad_move():
    def play(random, number):
        bid = yield Problem("Bid.", Number("BID", 0, 1000), 5)
        yield Problem("Confirm.", Number("BID", 0, 1000), 5)
        return -100 if bid == 999.5 else -(bid != 5)

    game = Game("bids", play, scale=1)
    talks = run_episode(game, 1, lambda turn: {"BID": 5 if turn.step else 999.5})
    quits = run_episode(game, 1, lambda turn: "no" if turn.step else {"BID": 999.5})
    assert quits.score <= talks.score == -99


def test_a_stated_scale_does_not_excuse_a_mistake_that_beats_the_reference():
    def play(random, number):
        return abs(5 - (yield Problem("Order.", Number("ORDER", 4, 6), 5, mistakes={"more": 6})))

    with pytest.raises(EconError, match="the mistake more does as well as the reference, or better"):
        run_episode(Game("costs", play, {"more": "ordering more"}, scale=1), 1, "scripted:more")


@pytest.mark.parametrize("cell", ["few", "game"])
def test_a_small_table_or_a_game_that_turned_over_is_not_merged(project, cell):
    options = [AGENT, f"--econ-cells=cells.py:{cell}", "--econ-seeds=1"]
    project.run(*options, "--econ-repeats=3", "--econ-dir=november")
    wrong_where(project, "True")
    project.run(*options, "--econ-dir=december")
    status, printed = project.cli("report", "november", "december", "--check")
    assert status == 4
    assert "clearly disagree" in printed


@pytest.mark.parametrize(
    ("big", "small", "served"),
    [("smart", "fast", "large-2024-08-06"), ("medium-2503", "medium-2409", "medium-2503")],
)
def test_a_model_that_the_incumbents_model_answered_for_is_not_chosen(project, server, big, small, served):
    server.respond = lambda request: completion(request.prompt.split()[1].rstrip("."), model=served)
    project.write("econ.toml", TWO_MODELS.replace("py:agent.py:decide", big, 1).replace("py:agent.py:decide", small))
    result = project.run(
        *server.options("big"), "--econ-model=small", "--econ-cells=cells.py:fresh", "--econ-margin=0.5"
    )
    assert result.report["choice"]["model"] == "big"
    assert f"its replies came from {served}" in result.text


def small_in(result):
    return next(row for row in result.report["choice"]["models"] if row["model"] == "small")


def test_one_seed_is_enough_to_see_that_more_would_bring_no_new_problems(project):
    project.write("econ.toml", TWO_MODELS)
    row = small_in(project.run(*BOTH, "--econ-cells=cells.py:same", "--econ-seeds=1"))
    assert row["finding"] == "undecided"
    assert row["more_seeds"] is None


@pytest.mark.parametrize(
    "options",
    [["--econ-seeds=8", "--econ-max-cost=0.25", "--econ-max-calls=40"], ["--econ-seeds=8,42", "-k", "seed8"]],
)
def test_the_command_that_grows_a_run_works_as_pasted(project, options):
    project.write("econ.toml", TWO_MODELS)
    first = project.run(*BOTH, "--econ-cells=cells.py:fresh", "--econ-margin=0.15", "--econ-dir=run", *options)
    assert project.run(*shlex.split(small_in(first)["command"])[1:]).ret == 0
    grown = read_json(project.path / "report1.json")
    assert grown["choice"]["model"] == "small"
    assert 42 not in {episode["seed"] for episode in grown["episodes"]}


def test_no_command_is_given_where_it_could_add_no_seed(project):
    project.write("econ.toml", TWO_MODELS)
    cells = ["--econ-cells=cells.py:fresh", "--econ-seeds=8"]
    project.run(*RECORD, *cells)
    strict = project.run(*BOTH, *cells, "--econ-baseline=b.json")
    assert small_in(strict)["command"] is None
    assert "names no baseline" in strict.text
    project.write("test_cells.py", "import pytest\n@pytest.mark.econ(seeds=[8])\ndef test_cell(episode): pass")
    marked = project.run(*BOTH, *cells)
    assert small_in(marked)["command"] is None
    assert "to the test's marker" in marked.text
