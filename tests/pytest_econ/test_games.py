"""A game of the user's own gets all that a drill gets, and one with a fault costs nothing."""

import csv
import json
import re
import shutil

import pytest
from project import CHECKOUT, printed_command, timeless

from llm_economist import Game, Number, Problem, Text, run_episode
from llm_economist.problems import time_limit

MANUAL = (CHECKOUT / "docs/own-game.md").read_text()
SHOP = ["--econ-cells=games.py:shop", "--econ-seeds=1"]
AGENT = "--econ-model=py:agent.py:decide"
CALLS = 8 * 8
HEAD = "from llm_economist import *\nORDER = Number('ORDER', 0, 9)\n"


@pytest.fixture
def manual(project):
    """The manual's own files."""
    for name, code in re.findall(r"```python\n# (\w+\.py)\n(.*?)```", MANUAL, re.DOTALL):
        project.write(name, code)
    return project


@pytest.fixture
def shop(manual):
    """The game states about its default scale, which takes longer to find than most of these runs take."""
    manual.edit("games.py", 'unit="$"', 'scale=160, unit="$"')
    return manual


def ordering(number):
    return lambda request: json.dumps({"ORDER": number})


def test_the_manual_goes_from_an_empty_folder_to_a_red_gate(manual):
    (manual.path / "test_cells.py").unlink()
    play, mistaken, record = (line.partition("  #")[0].split()[1:] for line in re.findall(r"^pytest .*", MANUAL, re.M))
    manual.run(*play).assert_outcomes(passed=3)
    manual.run(*mistaken).assert_outcomes(failed=3)
    assert manual.run(*record).ret == 0
    manual.edit("agent.py", "SAFETY = 1.3", "SAFETY = 0")
    red = manual.run(*(word for word in record if word != "--econ-update-baseline"))
    assert red.ret == 1
    assert "orders-the-mean" in red.text
    assert re.search(r"\$\d+ less a match", red.text)[0] in MANUAL


def test_the_manuals_gymnasium_environment(shop):
    models = ["--econ-model=scripted:oracle", "--econ-model=scripted:always-hits"]
    shop.run("--econ-cells=cards.py:blackjack", "--econ-seeds=1", *models).assert_outcomes(passed=1, failed=1)


def test_the_example_passes_its_baseline_under_xdist(project):
    ignored = shutil.ignore_patterns("__pycache__", "econ-runs")
    shutil.copytree(CHECKOUT / "examples/shop", project.path / "shop", ignore=ignored)
    result = project.run("shop", "--econ-baseline=shop/baselines/agent.json", "-m", "econ", "-n", "2")
    result.assert_outcomes(passed=4)
    assert "does not cover" not in result.text


def test_a_capped_run_resumes_replays_and_opens_without_its_file(shop, server):
    server.respond = ordering(55)
    options = [*server.options(), *SHOP]
    whole = shop.run(*options)
    stopped = shop.run(*options, "--econ-dir=run", "--econ-max-calls=30")
    assert stopped.ret == 2
    assert "the journal ends here" in shop.cli("show", "run", "shop", "1")[1]
    resumed = shop.run("--econ-resume=run", "--econ-max-calls=none")
    assert resumed.episodes, resumed.text
    assert timeless(resumed.episodes) == timeless(whole.episodes)
    assert sum("loaves" in request.prompt for request in server.requests) <= 2 * (CALLS + 1) + 1
    assert shop.run("--econ-replay=run").episodes[0]["situations"] == whole.episodes[0]["situations"]

    (shop.path / "games.py").unlink()
    match = whole.episodes[0]["situations"][2]
    assert [move["step"] for move in match["moves"]] == list(range(8))
    shown = shop.cli("show", "run", "shop", "1", "--match=2", "--step=3")[1]
    assert shown.startswith(f"===== match 2, move 3\n{match['moves'][3]['prompt']}")
    assert shown.count("=====") == 1
    assert shop.cli("export", "run", "--out=moves.csv")[0] == 0
    rows = list(csv.DictReader((shop.path / "moves.csv").open(encoding="utf-8-sig")))
    assert len(rows) == CALLS
    assert (rows[19]["situation"], rows[19]["step"], rows[19]["answer"]) == ("2", "3", "55")
    assert float(rows[19]["payoff"]) == match["payoff"]
    for command in ("explain run", "explain run shop 1", "report run", "diff run run"):
        status, printed = shop.cli(*command.split())
        assert status in (0, 1), printed
        assert "shop" in printed


def test_show_gives_a_scripts_moves(shop):
    shop.run(*SHOP, "--econ-model=scripted:oracle", "--econ-dir=run")
    assert shop.cli("show", "run", "shop", "1")[1].count("(a script, not a language model)") == CALLS


def test_shards_equal_one_run(shop):
    for seed in (1, 2):
        shop.run(*SHOP, AGENT, f"--econ-seeds={seed}", f"--econ-dir=part{seed}")
    assert shop.cli("report", "part1", "part2", "--out=both")[0] == 0
    merged = json.loads((shop.path / "both/report.json").read_text())["episodes"]
    assert timeless(merged) == timeless(shop.run(*SHOP, AGENT, "--econ-seeds=1,2").episodes)


def test_a_baseline_notices_an_edit_and_not_a_comment(shop):
    gated = [*SHOP, AGENT, "--econ-baseline=b.json"]
    shop.run(*gated, "--econ-update-baseline", "--econ-repeats=1")
    shop.edit("games.py", "    return profit", "    return profit  # in dollars")
    assert shop.run(*gated).ret == 0
    shop.edit("games.py", "10 * min", "11 * min")
    refused = shop.run(*gated)
    assert refused.ret == 4
    assert "edited" in refused.text


def test_a_game_that_raises_on_an_odd_answer_is_mended_and_resumed_with_no_reply_lost(shop, server):
    server.respond = ordering(55.5)
    shop.edit("games.py", "        profit +=", "        range(order)\n        profit +=")
    broken = shop.run(*server.options(), *SHOP, "--econ-cells=games.py:shop,drill_vote", "--econ-dir=run")
    drill, game = sorted(broken.episodes, key=lambda episode: episode["cell"])
    assert game["outcome"] == "error"
    assert "range(order)" in game["reason"]
    assert drill["outcome"] != "error"
    shop.edit("games.py", "        range(order)\n", "")
    before = len(server.requests)
    mended = shop.run("--econ-resume=run")
    assert {episode["outcome"] for episode in mended.episodes} == {"failed"}
    assert CALLS - 8 <= len(server.requests) - before <= CALLS - 8 + 1


def test_after_an_edit_the_command_to_go_on_scores_the_tests_that_were_not_selected(shop):
    shop.run(AGENT, *SHOP, "--econ-seeds=1,2", "--econ-min-lift=none", "--econ-dir=run")
    shop.edit("games.py", "    return profit", "    return profit + 1")
    narrower = shop.run("--econ-resume=run", "-k", "seed1")
    assert narrower.ret == 2
    assert "-k" not in printed_command(narrower.text)
    assert shop.run(*printed_command(narrower.text)).ret == 0


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("yield Problem('Order.', ORDER, 5)\n    1 / 0", "ZeroDivisionError"),
        ("while True: yield Problem('Order.', ORDER, 5)", "has not ended after 1,000 moves"),
        ("while True: yield Problem('x' * 49_000, ORDER, 5)", "5,000,000 characters"),
        ("yield Problem('Order.', ORDER, 5)", "without returning a payoff"),
        ("yield Problem('Order.', ORDER, 5)\n    return float('nan')", "finite number"),
        ("yield 'Order.'\n    return 1", "must yield a Problem"),
        ("return 1", "must be a generator"),
        ("return (yield {str(n): Problem('Order.', ORDER, 5) for n in range(51)})", "50 seats"),
        ("return (yield Problem('Order.', ORDER, 5, score=float))", "takes no score"),
        ("import os\n    return (yield Problem(os.urandom(8).hex(), ORDER, 9, mistakes={'low': 0}))", "random"),
        ("return (yield Problem('Order.', ORDER, 9, mistakes={'low': 9}))", "the mistake low does as well"),
        ("return (yield Problem('Order.', ORDER, 9, never={'over 8': lambda n: n > 8}))", 'the rule "over 8"'),
    ],
)
def test_a_game_with_a_fault_costs_nothing(project, server, body, said):
    project.write("g.py", f"{HEAD}def play(random, number):\n    {body}\ng = Game('g', play, {{'low': 'too few'}})")
    result = project.run(*server.options(), "--econ-cells=g.py:g")
    assert result.ret == 4
    assert said in result.text
    assert not server.requests


@pytest.fixture
def short_time_limits(monkeypatch):
    for what in time_limit.SECONDS:
        monkeypatch.setitem(time_limit.SECONDS, what, 0.5)


@pytest.mark.parametrize("stuck", ["while True: pass", "import time; time.sleep(600)"])
def test_a_game_that_never_yields_costs_nothing(project, server, short_time_limits, stuck):
    project.write("g.py", f"{HEAD}def play(random, number):\n    {stuck}\n    yield\ng = Game('g', play, scale=1)")
    result = project.run(*server.options(), "--econ-cells=g.py:g")
    assert result.ret == 4
    assert "still running after 0.5 s" in result.text
    assert not server.requests


STUCK_ON_AN_ODD_ANSWER = f"""{HEAD}
def earned(order):
    while order == 4.5678:
        pass
    return float(order == 5)

def play(random, number):
    return earned((yield Problem('Order.', ORDER, 5)))

game = Game('game', play, matches=1, scale=1)
drill = Drill('drill', lambda random, number: Problem('Order.', ORDER, 5, earned), situations=1)
"""


@pytest.mark.parametrize("cell", ["game", "drill"])
def test_code_that_never_returns_on_an_odd_answer_is_ended(project, server, short_time_limits, cell):
    server.respond = ordering(4.5678)
    project.write("g.py", STUCK_ON_AN_ODD_ANSWER)
    result = project.run(*server.options(), f"--econ-cells=g.py:{cell}", "--econ-seeds=1", "--econ-dir=run")
    assert result.ret != 0
    assert "still running after 0.5 s" in result.text
    assert "in earned" in result.text
    project.edit("g.py", "while order == 4.5678", "while False")
    before = len(server.requests)
    assert [one["outcome"] for one in project.run("--econ-resume=run").episodes] == ["failed"]
    assert len(server.requests) == before


def test_a_game_needs_a_mistake_or_a_scale():
    def play(random, number):
        return (yield Problem("Order.", Number("ORDER", 0, 9), 5))

    with pytest.raises(Exception, match="neither a mistake nor a scale"):
        run_episode(Game("g", play), 1, "scripted:oracle")
    assert run_episode(Game("g", play, scale=2), 1, lambda turn: {"ORDER": 9}).score == 3


def test_silence_never_pays():
    def play(random, number):
        cost = 0
        for _ in range(3):
            cost += yield Problem("Spend.", Number("SPEND", 1, 9), 1, mistakes={"lavish": 9})
        return -cost

    game = Game("g", play, {"lavish": "spending all"})
    silent = run_episode(game, 1, lambda turn: "no" if turn.step == 1 and turn.match == 0 else {"SPEND": 1})
    first, *others = silent.situations
    assert first.mistake == "unanswered"
    assert first.score == run_episode(game, 1, "scripted:lavish").score < 0
    assert {match.score for match in others} == {1}
    assert silent.decisions.by_kind["match"].unanswered == 1


def test_seats_share_nothing_and_fields_arrive_as_from_a_script():
    sent, turns = [], []

    def play(random, number):
        for _ in range(2):
            problem = Problem("Bid.", [Number("BID", 0, 9), Text("SAY")], {"BID": 5})
            sent.append(bids := (yield {"a": problem, "b": problem}))
        return bids["a"]["BID"] + bids["b"]["BID"]

    def agent(turn):
        turn.memory["asked"] = turn.memory.get("asked", 0) + 1
        turns.append((turn.match, turn.step, turn.seat, turn.memory["asked"], turn.key))
        return {"BID": 7.0, "SAY": turn.seat}

    assert run_episode(Game("g", play, matches=2, scale=4), 1, agent).score == 2
    assert sorted(turns) == [(m, step, seat, step + 1, "BID") for m in (0, 1) for step in (0, 1) for seat in "ab"]
    assert "{'a': {'BID': 7, 'SAY': 'a'}, 'b': {'BID': 7, 'SAY': 'b'}}" in repr(sent)
    assert repr(sent[0]["a"]) == "{'BID': 5, 'SAY': ''}"


def test_a_constant_that_would_pass_a_seed_fails_it(shop):
    shop.write("agent.py", "def decide(turn):\n    return {'ORDER': 80}")
    result = shop.run(*SHOP, AGENT, "--econ-seeds=2,14,18")
    assert any(episode["lift"] > 0.5 for episode in result.episodes)
    assert {episode["outcome"] for episode in result.episodes} == {"failed"}


def test_a_fall_in_every_match_of_one_seed_is_a_regression(project):
    """The stakes of these matches differ widely, so the spread of the falls is as large as their mean."""
    gated = ["--econ-cells=stock,quotes", "--econ-seeds=8", "--econ-baseline=b.json"]
    project.run(*gated, "--econ-model=scripted:oracle", "--econ-update-baseline", "--econ-repeats=1")
    result = project.run(*gated, "--econ-model=scripted:ignores-costs")
    assert result.ret == 1
    assert "stock regressed" in result.text


def test_explain_quotes_the_reply_to_the_move_that_it_quotes(shop):
    shop.edit("agent.py", "    return {", "    if turn.step == 2:\n        return {'ORDER': 199}\n    return {")
    shop.run(*SHOP, AGENT, "--econ-dir=run")
    explained = shop.cli("explain", "run", "shop", "1")[1]
    assert "at move 2" in explained
    assert '{"ORDER": 199}' in explained


@pytest.mark.parametrize(
    ("luck", "worse"),
    [("0", "0"), ("random.randint(10**6)", "0 if turn.match == 3 else 9")],
    ids=["a game without luck", "one disaster in each seed"],
)
def test_a_collapse_that_the_interval_misses_is_a_regression(project, luck, worse):
    body = f"return 100 * (yield Problem(f'Order {{{luck}}}.', ORDER, 9))"
    project.write("g.py", f"{HEAD}def play(random, number):\n    {body}\ng = Game('g', play, scale=30)")
    project.write("agent.py", "def decide(turn):\n    return {'ORDER': 9}")
    gated = ["--econ-cells=g.py:g", AGENT, "--econ-baseline=b.json"]
    assert project.run(*gated, "--econ-update-baseline", "--econ-repeats=1").ret == 0
    project.write("agent.py", f"def decide(turn):\n    return {{'ORDER': {worse}}}")
    assert project.run(*gated).ret == 1


def test_a_game_whose_matches_share_state_is_refused():
    market = {}

    def play(random, number):
        market["price"] = int(random.randint(9))
        yield Problem("Wait.", Number("ORDER", 0, 9), 0)
        return (yield Problem(f"It costs {market['price']}.", Number("ORDER", 0, 9), market["price"]))

    with pytest.raises(Exception, match="side by side"):
        run_episode(Game("g", play, scale=1), 1, "scripted:oracle")


def test_luck_from_elsewhere_is_found_where_only_a_mistake_meets_it(project, server):
    body = """
    if (yield Problem('Order.', ORDER, 9, mistakes={'low': 0})) == 0:
        yield Problem(__import__('os').urandom(8).hex(), ORDER, 9)
        return 0
    return 1
"""
    project.write("g.py", f"{HEAD}def play(random, number):{body}g = Game('g', play, {{'low': 'too few'}}, scale=1)")
    result = project.run(*server.options(), "--econ-cells=g.py:g")
    assert result.ret == 4
    assert "under low: it was drawn twice and came out differently" in result.text
    assert not server.requests


RECALL = f"""{HEAD}
def play(random, number):
    wanted, length = int(random.randint(1, 9)), int(random.choice([1, 9]))
    for _ in range(length):
        yield {{"0": Problem(f"Remember {{wanted}}.", ORDER, 0), "1": Problem("Wait.", ORDER, 0)}}
    return float((yield {{"0": Problem("What was it?", ORDER, wanted)}})["0"] == wanted)
recall = Game("recall", play, matches=1, scale=1)
"""
RECALLING = """read -r word number
if [ "$word" = Remember ]; then mkdir -p notes; echo "$number" > notes/wanted; fi
if [ "$word" = What ]; then cat notes/wanted; else echo 0; fi
"""


def test_a_command_gets_its_folder_back_in_a_resume_and_a_seat_may_be_a_number(project):
    project.write("g.py", RECALL)
    project.write("agent.sh", RECALLING)
    options = ["--econ-cells=g.py:recall", "--econ-seeds=1", "--econ-model=cmd:sh agent.sh"]
    calls = project.run(*options).report["run"]["usage"]["calls"]
    assert project.run(*options, f"--econ-max-calls={calls - 1}", "--econ-dir=run").ret == 2
    assert project.run("--econ-resume=run", "--econ-max-calls=none").episodes[0]["score"] == 1
    shown = project.cli("show", "run", "recall", "1", "--seat=1")[1]
    assert "Wait." in shown
    assert "Remember" not in shown


def test_the_planned_calls_are_those_of_all_the_seeds(project, server):
    server.respond = ordering(0)
    project.write("g.py", RECALL)
    result = project.run(*server.options(), "--econ-cells=g.py:recall", "--econ-seeds=1-12")
    planned = int(re.search(r"(\d+) calls planned", result.text)[1])
    assert planned - 12 < len(server.requests) - 1 <= planned


def test_a_rebuilt_report_counts_the_moves_that_a_mended_game_asked_again(shop, server):
    server.respond = ordering(60)
    shop.run(*server.options(), *SHOP, "--econ-dir=run")
    shop.edit("games.py", "How many do", "So how many do")
    assert shop.run("--econ-resume=run").report["run"]["usage"]["calls"] == len(server.requests) == 2 * CALLS + 1
    assert f"{2 * CALLS + 1} calls" in shop.cli("report", "run")[1]


def test_a_ready_game_is_gated_and_resumed_on_seeds_that_are_drawn_late(project):
    options = ["--econ-cells=quotes", "--econ-seeds=901,902", "--econ-baseline=b.json", "-n2"]
    recorded = project.run(*options, "--econ-model=scripted:oracle", "--econ-update-baseline", "--econ-repeats=1")
    assert recorded.ret == 0
    red = project.run(*options, "--econ-model=scripted:first-offer", "--econ-dir=run")
    assert red.report["gates"][0]["comparisons"][0]["verdict"] == "regressed"
    assert timeless(project.run("--econ-resume=run").episodes) == timeless(red.episodes)
    assert "match 7" in project.cli("show", "run", "quotes", "902")[1]
