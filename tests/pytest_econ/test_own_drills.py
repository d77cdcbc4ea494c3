"""A drill of the user's own gets all that the built-in ones get, and one with a fault costs nothing."""

import csv
import json
import shutil

import pytest
from project import CHECKOUT, printed_command

from llm_economist import Choice, Drill, EconError, Number, Numbers, Problem, YesNo, run_episode

EXAMPLE = CHECKOUT / "examples/pricing"
PRICING = ["--econ-cells=drills.py:pricing", "--econ-seeds=1,2"]
AGENT = "--econ-model=py:agent.py:decide"
MOST_REVENUE = "def decide(turn):\n    return {'PRICE': turn.data['top'] / 2}\n"
RECORD = ["--econ-update-baseline", "--econ-repeats=1", "--econ-baseline=b.json"]


@pytest.fixture
def pricing(project):
    for name in ("drills.py", "agent.py"):
        shutil.copy(EXAMPLE / name, project.path)
    return project


def test_the_example_passes_its_baseline_under_xdist_and_names_its_own_mistake(project):
    shutil.copytree(EXAMPLE, project.path / "shop", ignore=shutil.ignore_patterns("__pycache__", "econ-runs"))
    gated = ["shop", "--econ-baseline=shop/baselines/agent.json", "-m", "econ"]
    project.run(*gated, "-n", "2").assert_outcomes(passed=3)
    project.write("shop/agent.py", MOST_REVENUE)
    red = project.run(*gated, "--econ-dir=run")
    said = "all 48 got the answer that going for the most revenue would give (most-revenue)"
    assert red.ret == 1
    assert said in red.text
    assert said in (project.path / "run/report.md").read_text().partition("<details>")[0]


def test_its_run_opens_after_its_file_is_deleted(pricing):
    models = [AGENT, "--econ-model=scripted:most-revenue", "--econ-model=scripted:random"]
    result = pricing.run(*models, *PRICING, "--econ-dir=run", "-n", "2")
    result.assert_outcomes(passed=2, failed=4)
    assert [round(episode["lift"]) for episode in result.episodes] == [1, 1, 0, 0, 0, 0]
    (pricing.path / "drills.py").unlink()
    for command, words in {
        "explain run": "going for the most revenue",
        "explain run pricing 1 --model=scripted:most-revenue": "You are the only seller",
        "show run pricing 2 --model=py:agent.py:decide --step=3": "===== situation 3\n",
        "diff run --models=py:agent.py:decide,scripted:most-revenue": "32 went from right to wrong (32 most-revenue)",
        "export run --out=all.csv": "wrote 96 rows",
        "report run": "choice: ",
    }.items():
        status, printed = pricing.cli(*command.split())
        assert status == 0, printed
        assert words in " ".join(printed.split(" ")), printed


def test_an_endpoint_is_checked_with_it_estimated_resumed_and_replayed(pricing, server):
    server.respond = lambda request: '{"PRICE": "$250"}'
    options = [*server.options(), *PRICING, "--econ-min-lift=none"]
    assert " 32 " in pricing.run(*options, "--econ-estimate").text
    stopped = pricing.run(*options, "--econ-dir=run", "--econ-max-calls=10")
    resumed = pricing.run(*(word for word in printed_command(stopped.text) if "-json" not in word))
    assert (stopped.ret, resumed.ret, len(server.requests)) == (2, 0, 33)
    assert all("only seller" in json.dumps(request.body) for request in server.requests)
    assert {one["answer"] for episode in resumed.episodes for one in episode["situations"]} == {250}
    assert pricing.run("--econ-replay=run").episodes[1]["score"] == resumed.episodes[1]["score"]

    pricing.edit("drills.py", "only seller", "one seller")
    for again in ("--econ-resume=run", "--econ-replay=run"):
        refused = pricing.run(again)
        assert refused.ret == 4
        assert "the drill pricing was edited" in refused.text


def test_an_edited_drill_is_never_compared_with_the_old_one(pricing):
    pricing.run(AGENT, *PRICING, *RECORD)
    gated = [AGENT, "--econ-cells=drills.py:pricing", "--econ-baseline=b.json"]
    pricing.edit("drills.py", "def market", "# A remark.\ndef market")
    pricing.run(*gated).assert_outcomes(passed=2)
    pricing.edit("drills.py", "0.3, 0.6", "0.3, 0.5")
    refused = pricing.run(*gated)
    assert refused.ret == 4
    assert "was edited since b.json was recorded" in refused.text
    pricing.run(AGENT, *PRICING, *RECORD)
    pricing.run(*gated).assert_outcomes(passed=2)


def test_a_marker_takes_the_drill_and_a_team_sends_the_member_in_its_seat(pricing):
    pricing.edit("drills.py", '"pricing", market,', '"pricing", market, seat="planner", situations=3,')
    test = "@pytest.mark.econ(cells=[pricing], seeds=[5, 6])\ndef test_it(episode): episode.assert_passes()"
    pricing.write("test_cells.py", f"import pytest\nfrom drills import pricing\n{test}")
    pricing.write("econ.toml", '[teams.t]\nplanner = "py:agent.py:decide"\nworker = "scripted:random"')
    (episode,) = pricing.run("--econ-model=t", "-k", "pricing-seed6").episodes
    assert (episode["outcome"], episode["usage_by_member"]["py:agent.py:decide"]["calls"]) == ("passed", 3)


def test_a_resume_finds_the_file_from_another_folder(pricing, monkeypatch):
    (pricing.path / "sub").mkdir()
    monkeypatch.chdir(pricing.path / "sub")
    pricing.run("..", "--econ-cells=../drills.py:pricing", "--econ-seeds=1", "--econ-dir=../run")
    monkeypatch.chdir(pricing.path)
    pricing.run("--econ-resume=run", "--econ-seeds=2").assert_outcomes(passed=2)


@pytest.mark.parametrize(
    ("old", "new", "words", "workers"),
    [
        ("best = (top + cost) / 2", "best = top / (number - 3)**2 * 0 + (top + cost) / 2", "situation 3: ZeroDiv", "0"),
        ("best = (top + cost) / 2", "best = {}['gone']", 'drills.py", line 13', "2"),
        ("FULL_REGRET = 0.05", "FULL_REGRET = 1 / 0", 'drills.py", line 7', "2"),
        ("max(0, 1 -", "max(0, 0.9 -", "must score 1, but scores 0.9", "0"),
        ("max(0, 1 -", "max(-1, 1 -", "a score must be a number from 0 to 1", "0"),
        ("    best = (top", "    return None\n    best = (top", "10,000 draws gave no problem", "0"),
        ("random.randint(300, 900)", "__import__('random').randint(300, 900)", "came out differently", "0"),
        ('"pricing", market,', '"pricing", market, situations=10**9,', "situations must be", "0"),
        ('text=f"You', 'text="x" * 10**7 + f"You', "the limit is 50,000", "0"),
        ('"cost": cost}', '"cost": "x" * 10**6}', "the limit is 50,000", "0"),
        ('"pricing", market,', '"quick", market,', "cannot be called quick", "0"),
    ],
)
def test_a_drill_with_a_fault_is_refused_before_any_call(pricing, server, old, new, words, workers):
    pricing.edit("drills.py", old, new)
    result = pricing.run(*server.options(), *PRICING, "-n", workers)
    assert result.ret == 4, result.text
    assert words in result.text, result.text
    assert server.requests == [], result.text


def test_its_names_and_texts_stay_text(project):
    project.write(
        "drills.py",
        "from llm_economist import *\n"
        "problem = Problem('=1+1 <script>x</script>', Choice('A', ['=cmd', '<b>']), '<b>', mistakes={'bad': '=cmd'})\n"
        "odd = Drill('odd', lambda random, number: problem, {'bad': 'an <img src=x>'}, situations=3)",
    )
    result = project.run("--econ-model=scripted:bad", "--econ-cells=drills.py:odd", "--econ-seeds=1", "--econ-dir=run")
    for name in ("report.html", "report.md"):
        text = (project.path / "run" / name).read_text()
        assert "an &lt;img" in text
        assert "<img" not in text
        assert "<script" not in text
    project.cli("export", "run", "--out=all.csv")
    row = next(csv.DictReader((project.path / "all.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert (row["answer"], row["prompt"][:2]) == ("'=cmd", "'=")
    assert result.episodes[0]["mistakes"] == {"bad": "an <img src=x>"}


@pytest.mark.parametrize(
    ("answer", "best", "written", "unusable"),
    [
        (Number("X", 0, 2000), 1450, "$1,450", 2001),
        (Number("X", 0, 100), 12.5, "12.5%", "12 or 13"),
        (Numbers("X", 2, 0, 50, step=5), [5, 20], ["5", 20], [5]),
        (Choice("X", ["Buy", "Sell"]), "Sell", "sell", "hold"),
        (YesNo("X"), False, "no", "maybe"),
    ],
)
def test_run_episode_plays_each_type_of_answer_as_people_write_it(answer, best, written, unusable):
    drill = Drill("d", lambda random, number: Problem("Which?", answer, best), situations=2)
    assert run_episode(drill, 1, lambda turn: {"X": written}).score == 1
    assert run_episode(drill, 1, lambda turn: {"X": unusable}).decisions.unanswered == 2
    assert run_episode(drill, 1, "scripted:oracle").lift == 1
    with pytest.raises(EconError, match="no player is called"):
        run_episode(drill, 1, "scripted:most-revenue")


@pytest.mark.parametrize(
    ("text", "redraw", "warning"),
    [
        ('"Worth {worth}"', False, "every situation of sunk has the same text"),
        ('f"Worth {worth}"', False, None),
    ],
)
def test_a_drill_that_cannot_tell_agents_apart_gets_a_warning(project, text, redraw, warning):
    project.write(
        "drills.py",
        "from llm_economist import *\ndef draw(random, number):\n    worth = int(random.randint(100))\n"
        f"    return Problem({text}, YesNo('GO'), worth > 50, mistakes={{'sunk': worth > 80}})\n"
        f"sunk = Drill('sunk', draw, {{'sunk': 'counting sunk cost'}}, redraw={redraw})",
    )
    result = project.run("--econ-cells=drills.py:sunk", "--econ-dir=run")
    for report in (result.text, (project.path / "run/report.md").read_text().partition("<details>")[0]):
        assert warning in report if warning else "warning:" not in report


def test_a_drill_that_redraw_leaves_one_best_answer_is_refused_before_any_call(project, server):
    project.write(
        "drills.py",
        "from llm_economist import *\ndef draw(random, number):\n    worth = int(random.randint(100))\n"
        "    return Problem(f'Worth {worth}', YesNo('GO'), worth > 50, mistakes={'sunk': worth > 80})\n"
        "sunk = Drill('sunk', draw, {'sunk': 'counting sunk cost'})",
    )
    result = project.run(*server.options(), "--econ-cells=drills.py:sunk")
    assert result.ret == 4
    assert "redraw=False" in result.text
    assert not server.requests


@pytest.mark.parametrize(
    ("problem", "constant"),
    [
        ("Choice('A', ['buy', 'sell', 'hold']), 'sell' if number == 3 else 'buy'", "'buy'"),
        ("Choice('A', [f'a{number}', f'b{number}', 'c']), 'c' if number == 3 else f'a{number}'", "f'a{turn.step}'"),
        ("Number('A', 0, 1000), 500 + number / 2 + 50 * (number == 3)", "504"),
    ],
)
def test_a_test_must_beat_a_constant_that_would_pass_or_be_perfect(project, problem, constant):
    draw = f"lambda random, number: Problem(f'Case {{random.randint(10**6)}}', {problem})"
    project.write("drills.py", f"from llm_economist import *\nd = Drill('d', {draw})")
    project.write("agent.py", f"def decide(turn):\n    return {{'A': {constant}}}")
    cell = ["--econ-cells=drills.py:d", "--econ-seeds=1"]
    result = project.run(*cell, AGENT)
    assert result.episodes[0]["lift"] > 0.8
    assert result.ret == 1
    assert "no better than always answering" in result.text
    assert project.run(*cell, "--econ-model=scripted:oracle").ret == 0
    assert project.run(*cell, AGENT, "--econ-min-lift=0.5").ret == 0


def test_the_same_problems_on_more_seeds_are_no_more_evidence_for_the_gate(project):
    draw = "lambda random, number: Problem(f'Say {number}.', Number('A', 0, 1e4), 9 * number, chance=0)"
    project.write("drills.py", f"from llm_economist import *\nd = Drill('d', {draw}, situations=50)")
    project.write("agent.py", "def decide(turn):\n    return {'A': 9 * turn.step}")
    options = ["--econ-cells=drills.py:d", AGENT]
    project.run(*options, *RECORD)
    project.write("agent.py", "def decide(turn):\n    return {'A': 9 * turn.step if turn.step > 3 else 5000}")
    one, three = (project.run(*options, "--econ-baseline=b.json", f"--econ-seeds={n}") for n in ("8", "8,42,123"))
    assert one.ret == three.ret == 0
    intervals = [result.report["gates"][0]["comparisons"][0]["interval"] for result in (one, three)]
    assert intervals[0] == pytest.approx(intervals[1])


def test_a_drill_may_have_the_name_of_a_ready_game(pricing):
    pricing.edit("drills.py", '"pricing"', '"stock"')
    assert pricing.run(*PRICING, AGENT, *RECORD).ret == 0
    pricing.run(PRICING[0], AGENT, "--econ-baseline=b.json").assert_outcomes(passed=2)
    both = pricing.run("--econ-cells=drills.py:pricing,stock", AGENT)
    assert both.ret == 4
    assert "stock" in both.text


def test_the_command_that_explain_gives_to_accept_a_run_selects_its_tests_again(pricing):
    pricing.write("tox.ini", '[pytest]\naddopts = -m "not econ"')
    pricing.write("agent.py", MOST_REVENUE)
    assert pricing.run("-m", "econ", *PRICING, AGENT, "--econ-dir=run").ret == 1
    assert pricing.run(*printed_command(pricing.cli("explain", "run")[1], "to accept")).ret == 0
