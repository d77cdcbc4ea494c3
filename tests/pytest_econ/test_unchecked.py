"""A check that cannot be made is never a pass, and ordinary ways of working stay green."""

import json

import pytest
from loopback import steady
from project import ONE, assert_usage_error, printed_command, read_json

DRILL = """
from llm_economist import Drill, Number, Problem
def draw(random, number):
    cost = random.randint(10, 10_000)
    return Problem(f"Double {cost}.", Number("PRICE", 0, 20_000), 2 * cost, data={"cost": cost}, chance=0.01)
double = Drill("double", draw)
"""
AGENT = """
import json, pathlib
from llm_economist import Reply
def decide(turn):
    how = json.loads(pathlib.Path("how.json").read_text())
    is_wrong = turn.step in how.get("wrong", {}).get(str(turn.seed), [])
    cost = None if [turn.seed, turn.step] == how.get("unpriced") else how.get("cost", 0.001)
    answer = {"PRICE": 1 if is_wrong else 2 * turn.data["cost"]}
    return Reply(answer, input_tokens=100, output_tokens=10, cost_usd=cost)
"""
CELLS = ["--econ-cells=drills.py:double", "--econ-seeds=1-3"]
PROD = ["--econ-model=prod", *CELLS]
RECORD = ["--econ-update-baseline", "--econ-repeats=1"]
STRICT = "--econ-baseline=baselines/prod.json"
ALL = list(range(16))


def behave(project, **how):
    project.write("how.json", json.dumps(how))


@pytest.fixture
def agent(project):
    project.write("drills.py", DRILL)
    project.write("agent.py", AGENT)
    project.write("econ.toml", '[models.prod]\nmodel = "py:agent.py:decide"')
    behave(project)


@pytest.fixture
def recorded(project, agent):
    project.run(*PROD, *RECORD).assert_outcomes(passed=3)


def test_an_edited_drill_is_refused_under_a_baseline_that_is_found_by_name(project, recorded):
    project.write("drills.py", DRILL.replace("Double", "Please double"))
    assert_usage_error(project.run(*PROD), "double was edited")


@pytest.mark.parametrize("name", ["py:agent.py:decide", "py:./agent.py:decide", "py:agent:decide"])
def test_an_agent_does_not_slip_past_its_baseline_under_another_name(project, recorded, name):
    assert_usage_error(project.run(f"--econ-model={name}", *CELLS), "under the name prod", STRICT)
    assert project.run(f"--econ-model={name}", *CELLS, STRICT).ret == 0


def test_the_verdict_says_how_many_tests_were_not_compared(project, recorded):
    assert project.run(*PROD, "--econ-seeds=3-5", "--econ-dir=run").ret == 0
    headline = (project.path / "run/report.md").read_text().splitlines()[2]
    assert "not compared with the baseline: 2 tests" in headline
    behave(project, wrong={5: ALL})
    project.run(*PROD, "--econ-seeds=3-5").assert_outcomes(passed=2, failed=1)


@pytest.mark.parametrize("failing", [[2], [1, 2, 3]])
def test_a_test_that_failed_in_the_recording_is_still_played_until_it_is_accepted(project, agent, failing):
    behave(project, wrong=dict.fromkeys(failing, ALL[:12]))
    recording = project.run(*PROD, *RECORD)
    assert [test["seed"] for test in read_json(project.path / "baselines/prod.json")["failed"]] == failing
    gated = project.run("--econ-model=prod", "--econ-cells=drills.py:double", STRICT)
    assert gated.ret == 1
    assert [episode["seed"] for episode in gated.episodes if episode["outcome"] == "failed"] == failing

    (project.path / "how.json").rename(project.path / "kept.json")  # so that any call would fail
    assert project.run(*printed_command(recording.text, "to accept this")).ret == 0
    assert "failed" not in read_json(project.path / "baselines/prod.json")
    (project.path / "kept.json").rename(project.path / "how.json")
    project.run(*PROD, STRICT).assert_outcomes(passed=3)


def test_a_reply_with_no_cost_does_not_hide_a_rise_and_is_no_pass(project, recorded):
    behave(project, cost=0.02, unpriced=[2, 5])
    dearer = project.run(*PROD, "--econ-max-cost-rise=25")
    assert dearer.ret == 1
    assert "dollars per decision rose from 0.001 to 0.0196" in dearer.report["gates"][0]["cost_failure"]
    behave(project, unpriced=[2, 5])
    unknown = project.run(*PROD, "--econ-max-cost-rise=25")
    assert unknown.ret == 1
    assert "could not be checked" in unknown.text
    assert "regressed" not in unknown.text


def test_a_limit_on_cost_with_nothing_to_compare_is_refused(project, recorded):
    assert_usage_error(project.run(*PROD, "--econ-seeds=7", "--econ-max-cost-rise=25"), "covers no test of this run")
    (project.path / "baselines/prod.json").unlink()
    project.pytester.makeini("[pytest]\necon_max_cost_rise = 25")
    assert_usage_error(project.run(*PROD), "does not exist", "--econ-max-cost-rise=none")
    assert project.run(*PROD, "--econ-max-cost-rise=none").ret == 0
    assert project.run("--econ-model=scripted:oracle", *CELLS).ret == 0


def test_an_unfinished_run_is_never_steady(project, recorded):
    behave(project, wrong={3: ALL})
    stopped = project.run(*PROD, "--econ-max-calls=35", "--econ-dir=run")
    assert stopped.ret == 2
    assert {comparison["verdict"] for comparison in stopped.report["gates"][0]["comparisons"]} == {"unfinished"}
    said = stopped.text + (project.path / "run/report.md").read_text()
    assert "steady" not in said.replace(project.path.name, "")
    assert project.run(*printed_command(stopped.text)).ret == 1


def test_a_drop_is_seen_though_the_wrong_answers_are_in_other_places(project, agent):
    behave(project, wrong=dict.fromkeys((1, 2, 3), ALL[:6]))
    project.run(*PROD, *RECORD)
    behave(project, wrong=dict.fromkeys((1, 2, 3), ALL[5:]))
    result = project.run(*PROD)
    suite = result.report["gates"][0]["comparisons"][0]
    assert (suite["was"], suite["now"], suite["verdict"]) == (0.625, 0.3125, "regressed")
    assert result.ret == 1


def test_a_silent_agent_fails_whatever_the_test_asserts_and_is_not_recorded(project, server):
    project.write("test_cells.py", "def test(episode): assert episode.score >= 0")
    server.respond = lambda request: "I like turtles."
    result = project.run(*server.options(), *ONE, *RECORD, "--econ-retries=0", "--econ-min-lift=none")
    result.assert_outcomes(failed=1)
    assert "12 of 12 hours decisions went unanswered" in result.text
    assert not read_json(project.path / "baselines/m.json")["entries"]


def test_what_was_played_is_gated_though_its_test_then_skips(project, recorded):
    project.write("test_cells.py", "import pytest\ndef test(episode):\n    if episode.lift < 0.5: pytest.skip()")
    behave(project, wrong={2: ALL})
    result = project.run(*PROD, "--econ-dir=run")
    result.assert_outcomes(passed=2, skipped=1, failed=1)
    assert project.cli("report", "run", "--check")[0] == 1


def test_a_size_with_no_lift_needs_another_threshold(project, server):
    options = [*server.options(), "--econ-cells=planner_fixedpop", "--econ-two-timescale=99", "--econ-seeds=8"]
    assert_usage_error(project.run(*options), "planner_fixedpop", "no lift to check")
    assert not server.requests
    for other in (["--econ-min-score=0.1"], ["--econ-min-lift=none"], RECORD, []):  # the last has a baseline
        assert project.run(*options, *other).ret == 0
    assert project.run(*options, "--econ-min-lift=0.9").ret == 4


LISTS = 'econ_cells = ["drill_vote", "drill_recall"]\necon_seeds = [8, 42]\necon_min_lift = 0.9\necon_serial = true\n'


@pytest.mark.parametrize(
    ("file", "table"),
    [("pyproject.toml", "tool.pytest.ini_options"), ("pyproject.toml", "tool.pytest"), ("pytest.toml", "pytest")],
)
@pytest.mark.parametrize("model", ['"scripted:oracle"', '["scripted:oracle"]'])
def test_lists_and_numbers_work_in_every_table(project, file, table, model):
    (project.path / "tox.ini").unlink()
    project.write(file, f"[{table}]\n{LISTS}econ_model = {model}")
    episodes = project.run().episodes
    assert [(e["cell"], e["seed"]) for e in episodes] == [
        (c, s) for c in ("drill_vote", "drill_recall") for s in (8, 42)
    ]
    assert {(e["model"], e["threshold"]) for e in episodes} == {("scripted:oracle", 0.9)}
    assert len(project.run("-o", "econ_seeds=1").episodes) == 2


@pytest.mark.parametrize("line", ["econ_model = agent  # ours", "econ_base_url = http://127.0.0.1:1/v1 ; local"])
def test_a_comment_after_a_value_is_refused(project, line):
    project.pytester.makeini(f"[pytest]\n{line}")
    assert_usage_error(project.run(), line.split()[0], "comment")


def test_a_quoted_hash_in_a_command_is_no_comment(project):
    project.pytester.makeini("[pytest]\necon_model = cmd:echo 'a # b'")
    assert project.run("--collect-only").ret == 0


def test_merged_shards_must_have_played_every_test_that_they_planned(project, recorded):
    for seed in (1, 2, 3):
        assert project.run(*PROD, STRICT, "-k", f"seed{seed}", f"--econ-dir={seed}").ret == 0
    assert project.cli("report", "3", "1", "2", "--check")[0] == 0
    status, printed = project.cli("report", "1", "2", "--check")
    assert status == 1
    assert "no shard played prod-double-seed3" in printed


def test_a_test_that_every_shard_leaves_out_by_its_mark_is_not_missed(project, recorded):
    slow = "@pytest.mark.slow\n@pytest.mark.econ(seeds=[9])\ndef test_slow(episode): pass"
    project.write("test_slow.py", f"import pytest\n{slow}")
    for name, keyword in (("a", "seed8"), ("b", "not seed8")):
        options = ["--econ-model=prod", "--econ-cells=drills.py:double", "-Wignore", f"--econ-dir={name}"]
        project.run(*options, "-m", "not slow", "-k", keyword)
    assert project.cli("report", "a", "b", "--check")[0] == 0


def test_a_weekly_job_and_a_pull_requests_job_share_one_baseline(project, agent):
    project.run(*PROD, *RECORD, "--econ-seeds=1-6")
    project.run(*PROD, STRICT, "--econ-seeds=1-6", "--econ-max-cost-rise=25").assert_outcomes(passed=6)
    project.run(*PROD, STRICT, "--econ-seeds=1,2", "--econ-max-cost-rise=25", "--econ-dir=pr").assert_outcomes(passed=2)
    assert project.cli("report", "pr", "--check")[0] == 0
    project.run("--econ-resume=pr", "--econ-seeds=3,4").assert_outcomes(passed=4)


def test_a_weak_model_is_recorded_and_gated(project, server):
    server.respond = steady(hours=40)
    assert project.run(*server.options(), *ONE, *RECORD, "--econ-min-lift=none").ret == 0
    assert project.run(*server.options(), *ONE).ret == 0
