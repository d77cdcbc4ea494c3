"""Two results are compared, or pooled, only under the same conditions."""

import itertools
import json
import shutil
import sys
from datetime import UTC, datetime

import genai_prices
import pytest
from loopback import USAGE, completion, steady
from project import ONE, assert_usage_error, read_json
from test_unchecked import AGENT, ALL, CELLS, DRILL, PROD, RECORD, behave

from llm_economist.calls import prices
from llm_economist.calls.model import Model
from pytest_econ.config.options import MODEL_OPTIONS, OPTIONS, Later
from pytest_econ.store import conditions
from pytest_econ.store.conditions import Use, differences, of_options

TABLE = '[models.prod]\nmodel = "py:agent.py:decide"\n'
CHEAP = '[models.cheap]\nmodel = "py:agent.py:decide"\n'


@pytest.fixture(autouse=True)
def agent(project, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    project.write("drills.py", DRILL)
    project.write("agent.py", AGENT)
    project.write("econ.toml", TABLE)
    behave(project)


def shard(project, folder, seeds, *options):
    return project.run(*PROD, f"--econ-seeds={seeds}", f"--econ-dir={folder}", *options)


def merged_in_each_order(project, *folders):
    """The status, what was printed, and the report if there is one."""
    for number, order in enumerate(itertools.permutations(folders)):
        status, printed = project.cli("report", *order, "--check", f"--out=merged{number}")
        yield status, printed, None if status == 4 else read_json(project.path / f"merged{number}/report.json")


def assert_never_merged(project, folders, *words):
    for status, printed, _ in merged_in_each_order(project, *folders):
        assert status == 4
        assert all(word in printed for word in words), printed


def test_every_option_and_every_key_of_a_model_is_declared():
    """Decide what a new one counts for, and add it to a table of store/conditions.py."""
    assert set(Model.model_fields) == set(conditions.MODEL_KEYS)
    assert set(OPTIONS) - set(MODEL_OPTIONS) <= set(conditions.OPTIONS)
    unkept = [name for name, option in OPTIONS.items() if option.later in (Later.FORGOTTEN, Later.FIRST_RUN_ONLY)]
    assert not [name for name in unkept if conditions.OPTIONS[name]], "a folder must keep an option that counts"
    fixed = {name for name, option in OPTIONS.items() if option.later is Later.FIXED}
    assert fixed == {name for name, counts in conditions.OPTIONS.items() if Use.RESUME in counts}


@pytest.mark.parametrize("use", Use)
def test_what_is_not_declared_counts(use):
    assert [one.key for one in differences(of_options({}), of_options({"new": 1}), use)] == ["new"]


@pytest.mark.parametrize(
    ("model", "line", "helper"),
    [
        ("py:agent.py:decide", "import helper", "helper.py"),
        ("py:agent:decide", "def later(): import first", "lib/deep/helper.py"),
        ("py:agent.py:decide", "import sys; sys.path.insert(0, 'tools'); import helper", "tools/helper.py"),
        ("py:agent.py:decide", "import app.helper", "src/app/helper.py"),
        (f"cmd:{sys.executable} -S script.py", "", "helper.py"),
    ],
)
def test_a_file_that_an_agent_imports_is_part_of_it(project, model, line, helper):
    project.pytester.makeini("[pytest]\npythonpath = src")
    project.write("agent.py", f"{line}\n{AGENT}")
    project.write("script.py", "import helper; print('{\"PRICE\": 1}')")
    project.write("first.py", "import lib.second")
    project.write("lib/second.py", "from .deep import helper")
    project.write("lib/deep/__init__.py", "")
    project.write(helper, "")
    project.write("unused.py", "")
    project.run(f"--econ-model={model}", *CELLS, "--econ-dir=run", "--econ-max-calls=2")
    project.write("unused.py", "# edited")
    assert project.run("--econ-resume=run").ret == 2
    project.write(helper, "# edited")
    assert_usage_error(project.run("--econ-resume=run"), f"has changed since the run was recorded: {helper};")


def test_a_run_that_recorded_no_imports_resumes_and_merges(project):
    project.write("agent.py", f"import helper\n{AGENT}")
    project.write("helper.py", "")
    shard(project, "old", 1)
    manifest = read_json(project.path / "old/run.json")
    del manifest["models"][0]["imports"], manifest["drill_samples"]
    project.write("old/run.json", json.dumps(manifest))
    shard(project, "new", 2)
    assert project.cli("report", "old", "new", "--check")[0] == 0
    project.run("--econ-resume=old", "--econ-seeds=3").assert_outcomes(passed=2)


def test_a_baseline_names_an_edited_import_and_a_changed_option_even_after_a_partial_update(project):
    project.write("agent.py", f"import helper\n{AGENT}")
    project.write("helper.py", "")
    project.run(*PROD, *RECORD)
    project.write("helper.py", "# edited")
    project.run(*PROD, *RECORD, "--econ-seeds=1", "--econ-retries=1")
    gates = [shard(project, seed, seed, "--econ-retries=1").report["gates"][0] for seed in (1, 2)]
    assert (gates[0]["changed_files"], gates[0]["changes"]) == ([], [])
    assert (gates[1]["changed_files"], gates[1]["changes"]) == (["helper.py"], ["retries 3 -> 1"])


def test_a_baseline_and_diff_say_that_another_model_answered(project, server):
    options = [*server.options("small"), *ONE]
    project.run(*options, *RECORD, "--econ-dir=old")
    assert project.run(*options).report["gates"][0]["changes"] == []
    server.respond = lambda request: completion(steady()(request), model="big")
    assert project.run(*options, "--econ-dir=new").report["gates"][0]["changes"] == ["answered by small -> big"]
    assert "answered by: small -> big" in project.cli("diff", "old", "new")[1]


@pytest.fixture
def clock(monkeypatch):
    """The server on loopback is billed by DeepSeek's list, at the hour that the test sets."""
    clock, calc_price = {"hour": 15}, genai_prices.calc_price

    def as_deepseek(usage, model, *, genai_request_timestamp, **rest):
        moment = genai_request_timestamp or datetime(2026, 12, 1, clock["hour"], tzinfo=UTC)
        return calc_price(usage, model, provider_id="deepseek", genai_request_timestamp=moment)

    monkeypatch.setattr(genai_prices, "calc_price", as_deepseek)
    monkeypatch.setattr(prices, "_is_self_hosted", lambda url: False)
    return clock


def test_the_cost_gate_takes_list_prices_at_one_moment(project, server, clock):
    options = [*server.options("deepseek-flash"), *ONE, "--econ-max-cost-rise=25"]
    quiet = project.run(*options, *RECORD)
    clock["hour"] = 8
    peak = project.run(*options, "--econ-dir=peak")
    assert peak.episodes[0]["usage"]["cost_usd"] == pytest.approx(2 * quiet.episodes[0]["usage"]["cost_usd"])
    assert peak.ret == 0
    assert project.run("--econ-replay=peak").ret == 0

    project.write("econ.toml", "[models.deepseek-flash]\nprice = { input = 50, output = 50 }")
    assert "dollars per decision rose" in project.run("--econ-replay=peak").report["gates"][0]["cost_failure"]
    project.write("econ.toml", "")
    for usage in ({**USAGE, "cost": 0.01}, {**USAGE, "prompt_tokens": 300}):
        server.respond = lambda request, usage=usage: completion(steady()(request), usage=usage, model=request.model)
        assert "dollars per decision rose" in project.run(*options).report["gates"][0]["cost_failure"]


def test_a_baseline_that_does_not_say_where_its_dollars_came_from_keeps_them(project, server, clock):
    options = [*server.options("deepseek-flash"), *ONE]
    project.run(*options, *RECORD)
    baseline = read_json(project.path / "baselines/deepseek-flash.json")
    usage = baseline["entries"][0]["usage"]
    del usage["list_priced"]
    usage["cost_usd"] = 0.5 * usage["decisions"]
    project.write("baselines/deepseek-flash.json", json.dumps(baseline))
    assert project.run(*options).report["gates"][0]["usage"][0]["was"] == 0.5


def test_models_are_ranked_by_the_list_prices_of_one_moment(project, server, clock):
    project.write("econ.toml", "".join(f'[models.{name}]\nmodel = "deepseek-flash"\n' for name in "ab"))
    for name, clock["hour"] in (("a", 8), ("b", 15)):
        project.run(*server.options(name), *ONE, f"--econ-dir={name}")
    _, _, report = next(merged_in_each_order(project, "a", "b"))
    assert report["matrix"][0]["cost_per_pass"] == report["matrix"][1]["cost_per_pass"]


def test_a_multiplier_ranks_models_and_is_never_dollars(project):
    project.write("agent.py", AGENT.replace(", cost_usd=cost", ""))
    project.write("econ.toml", f'{TABLE}multiplier = 4\ncontrol = "incumbent"\n{CHEAP}multiplier = 1')
    result = project.run("--econ-model=cheap", *PROD, "--econ-margin=0.3", "--econ-dir=run")
    assert result.report["choice"]["model"] == "cheap"
    assert "saves 75% per pass, by their multipliers" in result.report["choice"]["reason"]
    assert {row["cost_per_pass"] for row in result.report["choice"]["models"] + result.report["matrix"]} == {None}
    assert "$0" not in result.text + (project.path / "run/report.md").read_text()


@pytest.mark.parametrize(
    ("toml", "options", "words"),
    [
        (f"{TABLE}price = {{ input = 3, output = 3 }}", [], "recorded with price"),
        (f"{TABLE}multiplier = 0", [], "recorded with multiplier"),
        (f'{TABLE}control = "incumbent"', [], "recorded with control"),
        (f"failure_cost = 1\n{TABLE}", [], "failure_cost"),
        (TABLE, ["--econ-margin=0.2"], "--econ-margin"),
    ],
)
def test_shards_that_would_choose_by_other_figures_merge_only_after_a_replay(project, toml, options, words):
    shard(project, "a", 1)
    project.write("econ.toml", toml)
    shard(project, "b", 2, *options)
    assert_never_merged(project, "ab", words, "replay one of them")
    project.run("--econ-replay=a", "--econ-dir=again", *options)
    assert project.cli("report", "again", "b", "--check")[0] == 0


def test_an_edited_drill_shows_between_runs_of_different_seeds(project):
    shard(project, "a", 1)
    project.write("drills.py", f"# only a comment\n{DRILL}")
    shard(project, "b", 2, "--econ-max-concurrent=3", "--econ-max-calls=99", "--econ-margin=0.05")
    assert project.cli("report", "a", "b", "--check")[0] == 0
    project.write("drills.py", DRILL.replace("Double", "Twice"))
    shard(project, "c", 3)
    assert_never_merged(project, "ac", "the drill double was edited", "draws differently each time")
    assert_usage_error(project.run("--econ-resume=a", "--econ-seeds=4", "-k", "seed4"), "double was edited")


def test_a_drill_that_differs_from_its_baseline_may_be_one_that_draws_differently_each_time(project):
    project.run(*PROD, *RECORD, "--econ-dir=old")
    project.write("drills.py", DRILL.replace("Double", "Twice"))
    assert_usage_error(project.run(*PROD), "was edited", "draws differently each time", "set")
    project.run(*PROD, *RECORD, "--econ-dir=new")
    assert "the drill double was edited" in project.cli("diff", "old", "new")[1]


def test_a_test_that_another_shard_played_again_is_finished(project):
    project.write("econ.toml", f'{TABLE}control = "incumbent"\n{CHEAP}')
    both = ["--econ-model=cheap", "--econ-margin=0.3"]
    whole = shard(project, "whole", "1-3", *both).report
    cut = shard(project, "cut", "1-3", *both, "--econ-max-calls=75", "--econ-serial")
    rest = shard(project, "rest", 3, *both)
    assert cut.ret == 2
    spent = sum(one.report["run"]["usage"]["calls"] for one in (cut, rest))
    for status, _, report in merged_in_each_order(project, "cut", "rest"):
        assert status == 0
        assert report["choice"]["reason"] == whole["choice"]["reason"]
        assert [row["errors"] for row in report["matrix"]] == [0, 0]
        assert report["run"]["usage"]["calls"] == spent


def test_an_episode_is_a_copy_only_if_its_replies_are(project):
    shard(project, "green", 1, "--econ-min-lift=0.9")
    shutil.copytree(project.path / "green", project.path / "red")
    assert project.run("--econ-resume=green", "--econ-seeds=2").ret == 0
    behave(project, wrong={2: ALL[:3]})
    assert project.run("--econ-resume=red", "--econ-seeds=2").ret == 1
    for status, _, report in merged_in_each_order(project, "green", "red"):
        assert status == 1
        assert [(e["seed"], e["score"]) for e in report["episodes"]] == [(1, 1), (2, 13 / 16), (2, 1)]


@pytest.mark.parametrize("wrong", [{3: ALL}, dict.fromkeys((1, 2, 3), ALL[:8])])
def test_runs_that_clearly_disagree_are_not_merged(project, wrong):
    shard(project, "november", "1-3")
    behave(project, wrong=wrong)
    shard(project, "december", "1-3")
    assert_never_merged(project, ["november", "december"], "clearly disagree", "pytest-econ diff")


def test_episodes_that_clearly_disagree_are_not_merged(project, server):
    for folder, hours in (("a", 100), ("b", 0)):
        server.respond = steady(hours=hours)
        project.run(*server.options(), *ONE, "--econ-repeats=2", f"--econ-dir={folder}")
    assert_never_merged(project, "ab", "clearly disagree")


def test_runs_that_are_wrong_in_other_places_are_merged(project):
    for folder, wrong in (("a", ALL[:4]), ("b", ALL[4:10])):
        behave(project, wrong=dict.fromkeys((1, 2, 3), wrong))
        shard(project, folder, "1-3")
    assert project.cli("report", "a", "b", "--check")[0] == 0


def test_diff_names_the_models_that_only_one_run_has(project):
    shard(project, "old", 1, "--econ-model=scripted:oracle")
    project.write("econ.toml", f"{TABLE}price = {{ input = 3, output = 3 }}")
    shard(project, "new", 1, "--econ-model=scripted:random")
    compared, _, alone = project.cli("diff", "old", "new")[1].partition("Not compared")
    assert "price: unset -> " in compared
    assert "scripted:oracle (not a language model) in old" in alone
    assert "scripted:random (not a language model) in new" in alone


GAME = """
from llm_economist import Game, Number, Problem
def play(random, number):
    wanted = random.randint(10, 90)
    order = yield Problem(f"Order {wanted}.", Number("ORDER", 0, 100), wanted)
    return -abs(order - wanted)
shop = Game("shop", play, matches=2, scale=10)
"""


def test_an_edited_game_is_not_merged_but_is_resumed(project):
    def play(folder, seed):
        options = ["--econ-model=scripted:oracle", "--econ-cells=game.py:shop", f"--econ-seeds={seed}"]
        assert project.run(*options, f"--econ-dir={folder}").ret == 0

    project.write("game.py", GAME)
    play("a", 1)
    project.write("game.py", GAME.replace("Order {", "Buy {"))
    play("b", 2)
    assert_never_merged(project, "ab", "shop was edited")
    assert project.run("--econ-resume=a").ret == 0
    assert project.cli("report", "a", "b", "--check")[0] == 0


def test_a_helper_beside_the_rootdir_is_part_of_the_agent(project):
    project.write("service/pytest.ini", "[pytest]\npythonpath = ../common")
    project.write("service/test_cells.py", "def test_cell(episode):\n    episode.assert_passes()\n")
    project.write("service/agent.py", f"import helper\n{AGENT}")
    project.write("common/helper.py", "")
    project.run("service", "--econ-model=py:service/agent.py:decide", *CELLS, "--econ-dir=run", "--econ-max-calls=2")
    project.write("common/helper.py", "# edited")
    assert_usage_error(project.run("service", "--econ-resume=run"), "has changed since", "common/helper.py")
