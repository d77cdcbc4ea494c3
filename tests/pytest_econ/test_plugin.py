"""The main job: cells as tests, held to thresholds and reported."""

import asyncio
import random
import re
from xml.etree import ElementTree

import pytest
from answerers import by_prompt
from loopback import after, at, completion, drop, error, response, steady
from project import CALLS_IN_ONE, CALLS_IN_SMALL, CHECK, ONE, SMALL, assert_usage_error, printed_command, timeless

import pytest_econ
from pytest_econ.exchange.messages import Plan


def test_the_default_run_passes_and_is_the_same_on_workers(project):
    alone, spread = project.run("-n0", "--junitxml=junit.xml"), project.run("-n", "2", "-v")
    alone.assert_outcomes(passed=36)
    spread.assert_outcomes(passed=36)
    assert timeless(alone.episodes) == timeless(spread.episodes)
    assert alone.report["schema_version"] == 1
    assert alone.text.count("scripted:learner (not a language model)") == 2
    alone.stdout.re_match_lines([r"workers_usfed +3 passed +1.00 +0.50"])
    spread.stdout.re_match_lines(
        [r"workers_usfed +0.895±.016 +0.951±.007 +1.000±.000 +0.733±.054 [ -]+1.00 +0.50 +3/3 "]
    )
    case = ElementTree.parse(project.path / "junit.xml").find(".//testcase")
    assert case.get("name") == "test_cell[stackelberg_llm-seed8]"
    properties = {item.get("name"): float(item.get("value")) for item in case.iter("property")}
    assert properties["econ_composite"] == alone.episodes[0]["scores"]["composite"]
    assert properties["econ_swf"] == alone.episodes[0]["swf"] == alone.episodes[0]["raw"]["swf"]
    assert properties["econ_lift"] == alone.episodes[0]["lift"]


def test_a_keyword_selects_both_stackelberg_cells_without_xdist(project):
    result = project.pytester.runpytest_inprocess("-k", "stackelberg", "-p", "no:xdist")
    result.assert_outcomes(passed=6, deselected=30)


def test_random_play_fails_and_each_failure_says_why_and_how_to_rerun(project):
    result = project.run("--econ-model=scripted:random", "--econ-cells=standard")
    failed = [episode for episode in result.episodes if episode["outcome"] == "failed"]
    assert result.ret == 1
    assert result.parseoutcomes()["failed"] == len(failed) > 12
    assert all(f"lift {e['lift']:.3f} is " in e["reason"] and "short of 0.5" in e["reason"] for e in failed)
    assert "never settled" in result.text
    assert "--pyargs" not in result.text
    assert "why: pytest-econ explain econ-runs/" in result.text
    project.run(*printed_command(result.text, "rerun")).assert_outcomes(failed=1, deselected=5)


def test_an_endpoint_plays_every_cell_with_a_steps_seats_at_once(project, server):
    server.latency = 0.005
    result = project.run(*server.options(), *SMALL)
    result.assert_outcomes(passed=18)
    assert f"18 episodes, {CALLS_IN_SMALL} calls planned" in result.text
    assert result.report["run"]["usage"]["calls"] == len(server.requests) == CALLS_IN_SMALL + CHECK
    assert server.most_in_flight >= 3
    assert {tuple(sorted(request.body)) for request in server.requests} == {
        ("max_tokens", "messages", "model", "temperature")
    }


def test_an_unusable_reply_is_asked_again_with_the_reason(project, server):
    server.respond = lambda r: steady()(r) if "attempt 2" in r.prompt or r.key != "LABOR" else '{"LABOR": "lots"}'
    (episode,) = project.run(*server.options(), *ONE).episodes
    assert episode["outcome"] == "passed"
    assert [episode["decisions"][key] for key in ("total", "reasked", "unanswered")] == [12, 12, 0]
    assert episode["decisions"]["unusable_replies"] == {"invalid value": 24}
    assert sum("the hours must be one number from 0 to 100" in request.prompt for request in server.requests) == 24


def test_one_unreadable_kind_of_decision_fails_a_good_score(project, server):
    server.respond = lambda request: "hm" if request.key == "DELTA" else steady()(request)
    result = project.run(*server.options(), "-k", "stackelberg_llm and seed8", "--econ-retries=1")
    (episode,) = result.episodes
    assert episode["lift"] > 0.5
    assert episode["outcome"] == "failed"
    assert episode["false_green"]
    assert episode["usage"]["calls"] == 257 + 1
    assert episode["series"]["revisions"] == [{"step": 25, "deltas": [0, 0, 0], "answered": False, "given": None}]
    assert "1 of 1 rates decisions went unanswered" in result.text


@pytest.mark.parametrize(
    ("options", "outcome"),
    [
        ([], "passed"),
        (["--econ-min-lift=0.50001"], "failed"),
        (["--econ-min-lift=none", "--econ-min-score=0.79"], "passed"),
        (["--econ-min-score=0.8"], "failed"),
    ],
)
def test_thresholds_at_a_lift_of_exactly_a_half(project, server, options, outcome):
    server.respond = steady(delta=10)
    project.run(*server.options(), "-k", "fixedpop and seed8", *options).assert_outcomes(**{outcome: 1})


def test_the_command_line_beats_the_environment_and_that_the_ini(project, monkeypatch):
    project.pytester.makeini("[pytest]\necon_model = scripted:random\necon_seeds = 1-2, 7\necon_cells = workers_saez")
    assert [(e["model"], e["seed"]) for e in project.run().episodes] == [("scripted:random", n) for n in (1, 2, 7)]
    monkeypatch.setenv("ECON_MODEL", "scripted:oracle")
    assert project.run().episodes[0]["model"] == "scripted:oracle"
    result = project.run("--econ-model=scripted:constant", "--econ-model=scripted:learner", "--econ-seeds=3", "-v")
    result.assert_outcomes(passed=2)
    assert "test_cell[scripted:constant-workers_saez-seed3]" in result.text


OWN_TESTS = """
import pytest
from llm_economist import Cell

FLAT = Cell(name="flat", government="none", brackets=(0,), rates=(30,))

@pytest.mark.econ(cells=[FLAT, "planner_laffer"], seeds=[1, 2])
def test_own(episode):
    assert episode.repeats[0].raw["rates"] == [30]
"""


def test_a_marker_gives_cells_and_the_report_follows_the_tests_own_assertion(project):
    project.write("test_cells.py", OWN_TESTS)
    result = project.run("--econ-min-score=0.999", "--strict-markers")
    result.assert_outcomes(passed=2, failed=2)
    outcomes = {(episode["cell"], episode["outcome"]) for episode in result.episodes}
    assert outcomes == {("flat", "passed"), ("planner_laffer", "failed")}
    project.run("--econ-seeds=2-9", "--econ-cells=standard").assert_outcomes(passed=1)
    assert "no test has these cells and seeds" in project.run("--econ-seeds=9").text


@pytest.mark.parametrize(
    ("source", "outcomes"),
    [
        ("def test(episode):\n    episode.assert_passes()\n    assert 0", ["failed"]),
        ("def test_a(episode): assert 0\ndef test_b(episode): pass", ["failed"]),
        ("@pytest.mark.xfail\ndef test(episode): assert 0", ["failed"]),
        ("def test(episode): pytest.skip()", []),
        ("def test(episode, subtests):\n    with subtests.test(): assert 0", ["failed"]),
        ("def test(episode, subtests):\n    with subtests.test(): pytest.xfail()", ["passed"]),
        ("def test(episode, subtests):\n    with subtests.test(): pytest.skip()", ["passed"]),
        ("def test(episode, subtests):\n    with subtests.test(): pass\n    pytest.skip()", []),
        ("@pytest.fixture\ndef bad():\n    yield\n    1 / 0\ndef test(episode, bad): pass", ["error"]),
    ],
)
def test_reports_agree_with_pytest(project, source, outcomes):
    project.write("test_cells.py", f"import pytest\n{source}\n")
    assert [episode["outcome"] for episode in project.run(*ONE).episodes] == outcomes


def test_the_fixture_gives_the_mean_of_the_repeats(project):
    project.write(
        "test_cells.py",
        "import pytest, pytest_econ\n"
        "def test(episode):\n"
        "    assert isinstance(episode, pytest_econ.Episode)\n"
        "    assert episode.swf == pytest.approx(sum(repeat.swf for repeat in episode.repeats) / 3)\n"
        "    equities = {repeat.scores.equity for repeat in episode.repeats}\n"
        "    assert len(equities) == 3 and episode.scores.equity == pytest.approx(sum(equities) / 3)\n",
    )
    project.run(*ONE, "--econ-model=scripted:random", "--econ-repeats=3").assert_outcomes(passed=1)
    assert pytest_econ.__all__ == ["Episode"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--econ-cells=nope"], ["unknown cell 'nope'", "stackelberg_llm", "planner_laffer"]),
        (["--econ-seeds=x"], ["--econ-seeds", "'x'"]),
        (["--econ-seeds=-1"], ["--econ-seeds"]),
        (["--econ-seeds=5-1"], ["rising range"]),
        (["--econ-seeds=4294967296"], ["4294967295"]),
        (["--econ-seeds=1-999999999"], ["at most 10000"]),
        (["--econ-seeds=,"], ["empty"]),
        (["--econ-agents=0"], ["--econ-agents", "1"]),
        (["--econ-agents=1000000"], ["--econ-agents", "20000"]),
        (["--econ-agents=1"], ["workers_saez", "at least 2 workers"]),
        (["--econ-agents=1", "-n", "1"], ["workers_saez", "at least 2 workers"]),
        (["--econ-agents=20000", "--econ-timesteps=200000"], ["over the limit of 100,000,000"]),
        (["--econ-agents=1,000"], ["--econ-agents", "a comma separates"]),
        (["--econ-agents=2,3,4,5,6,7", "--econ-years=1,2,3,4,5,6"], ["227 cells", "at most 200"]),
        (["--econ-years=2", "--econ-timesteps=9"], ["--econ-years takes the place of"]),
        (["--econ-model=agent.py:decide"], ["write py: before it"]),
        (["--econ-wording=3"], ["--econ-wording", "'2'"]),
        (["--econ-system-prompt=absent.md"], ["absent.md cannot be read"]),
        (["--econ-timesteps=0"], ["--econ-timesteps"]),
        (["--econ-prompt-algo=tot"], ["--econ-prompt-algo", "'cot'"]),
        (["--econ-model="], ["--econ-model", "empty"]),
        (["--econ-model=scripted:nope"], ["--econ-model", "learner"]),
        (["--econ-min-lift=nan"], ["--econ-min-lift"]),
        (["--econ-min-lift=50"], ["--econ-min-lift"]),
        (["--econ-temperature=-1"], ["--econ-temperature"]),
        (["--econ-max-concurrent=0"], ["--econ-max-concurrent"]),
        (["--econ-base-url=localhost:1"], ["--econ-base-url", "http://"]),
        (["--econ-api-key-env=UNSET_KEY"], ["UNSET_KEY is not set"]),
        (["--econ-json=tox.ini/report.json"], ["cannot be written"]),
        (["--econ-json=."], ["is a folder"]),
        (["--econ-dir=tox.ini"], ["cannot be written"]),
        (["--econ-config=absent.toml"], ["absent.toml cannot be read"]),
        (["--econ-resume=."], ["not a run's folder"]),
        (["--econ-matrix", "--econ-config=nothing.toml", "--econ-json", "/"], ["write --econ-json=/"]),
    ],
)
def test_bad_input_is_one_line_before_any_call(project, server, options, words):
    assert_usage_error(project.run(*server.options(), *options), *words)
    assert not server.requests
    assert not (project.path / "econ-runs").exists()


@pytest.mark.parametrize("test", ["def test(episode): pass", "def test(): pass"])
def test_bad_input_for_a_script_on_workers_is_one_line_with_or_without_an_episode(project, test):
    project.write("test_cells.py", test)
    assert_usage_error(project.run("--econ-seeds=x", "-n", "1"), "--econ-seeds", "'x'")


@pytest.mark.parametrize("marker", ['cells=["nope"]', "seeds=[-1]", "cells=[]", 'cell=["workers_saez"]', '"hard"'])
def test_a_bad_marker_is_a_usage_error(project, marker):
    project.write("test_cells.py", f"import pytest\n@pytest.mark.econ({marker})\ndef test_own(episode): pass")
    assert_usage_error(project.run(), "the econ marker of test_own")


def test_an_empty_variable_is_not_the_default_model(project, monkeypatch):
    monkeypatch.setenv("ECON_MODEL", "")
    assert_usage_error(project.pytester.runpytest_inprocess("-n", "1"), "ECON_MODEL", "empty")


def test_odd_sizes_work_and_say_what_they_cannot_tell(project):
    project.run("--econ-agents=1", "--econ-cells=stackelberg_llm,democratic_platforms").assert_outcomes(passed=6)
    one_year = ["--econ-two-timescale=99", "--econ-cells=planner_fixedpop", "--econ-model=scripted:random"]
    assert_usage_error(project.run(*one_year), "planner_fixedpop", "no lift to check")
    result = project.run(*one_year, "--econ-min-lift=none")
    result.assert_outcomes(passed=3)
    assert result.episodes[0]["lift"] is None
    assert result.episodes[0]["threshold"] is None


@pytest.mark.parametrize("options", [["--collect-only"], ["--setup-only"], ["--econ-estimate"]])
def test_nothing_is_called_or_written_unless_an_episode_runs(project, server, options):
    assert project.run(*server.options(), *options).ret in (0, 5)
    assert not server.requests
    assert not (project.path / "econ-runs").exists()


def test_past_runs_are_not_searched_for_tests(project):
    for folder in ("econ-runs/past", "tests/econ-runs"):
        project.write(f"{folder}/test_{folder[0]}.py", "def test(): pass")
    project.run(*ONE).assert_outcomes(passed=2)


def test_json_schema_holds_each_question_to_its_answers(project, server):
    project.run(*server.options(), *SMALL, "-k", "democratic and seed8", "--econ-response-format=json_schema")
    schemas = {r.key: r.body["response_format"]["json_schema"]["schema"] for r in server.requests}
    assert schemas["LABOR"]["properties"] == {"LABOR": {"type": "integer", "minimum": 0, "maximum": 100}}
    assert schemas["LEADER"]["properties"]["LEADER"]["enum"] == [0, 1, 2]
    assert schemas["ANSWER"]["required"] == ["thought", "ANSWER"]


UNRELATED = """
import sys, pytest

@pytest.fixture
def episode():
    return "their own"

def test_unrelated(episode):
    assert episode == "their own"

def pytest_unconfigure():
    assert not {"numpy", "scipy", "pydantic", "openai", "llm_economist"} & set(sys.modules)
"""


@pytest.mark.parametrize("options", [["-p", "no:xdist"], ["-n", "1"]])
def test_an_unrelated_project_does_not_notice_the_plugin(project, options, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    project.write("test_cells.py", UNRELATED)
    project.write("conftest.py", UNRELATED)
    before = set(project.path.iterdir())
    status, output = project.run_afresh(*options, "-q", "-p", "no:cacheprovider")
    assert status == 0, output
    assert "econ" not in output
    assert "Error" not in output
    assert set(project.path.iterdir()) == before


@pytest.mark.parametrize(
    ("file", "text", "options"),
    [
        ("pytest.ini", "[pytest]\necon_min_lfit = 0.99\nfilterwarnings = ignore", []),
        ("pytest.ini", "[pytest]\nECON_MIN_LIFT = 0.99", ["-p", "no:warnings"]),
        ("tox.ini", "[pytest]\necon-min-lift = 0.99", ["-W", "ignore", "-n", "1"]),
        ("pyproject.toml", '[tool.pytest.ini_options]\necom_min_lift = "0.99"', ["-p", "no:warnings"]),
        ("pytest.toml", '[pytest]\necon_minlift = "0.99"', ["-p", "no:warnings"]),
        ("pytest.ini", "[pytest]", ["-o", "econ_min_lif=0.99", "-p", "no:warnings"]),
    ],
)
def test_a_misspelt_ini_key_cannot_drop_a_threshold(project, server, file, text, options):
    project.write(file, text)
    assert_usage_error(project.run(*server.options(), *ONE, *options), "unknown ini key", "did you mean econ_min_lift?")
    assert not server.requests


def test_xfail_does_not_excuse_an_outage(project, server):
    project.write("test_cells.py", "import pytest\n@pytest.mark.xfail\ndef test(episode): episode.assert_passes()")
    server.respond = lambda request: error(503, "down") if request.number else steady()(request)
    assert project.run(*server.options(), *ONE, "--econ-timeout=0.1").ret == 2


def test_a_fault_that_lasts_is_an_error_with_no_score(project, server):
    server.respond = after(7, lambda request: error(500, "down"))
    result = project.run(*server.options(), *ONE, "--econ-timeout=0.1")
    result.assert_outcomes(errors=1)
    (episode,) = result.episodes
    assert (result.ret, episode["scores"], episode["score"], episode["usage"]["calls"]) == (1, None, None, 6)
    assert result.report["matrix"][0]["pass_rate"] is None
    assert "to go on: pytest" in result.text


@pytest.mark.parametrize(
    ("fault", "status"), [(lambda r: error(402, "no credit"), 2), (lambda r: error(400, "maximum context length"), 4)]
)
def test_no_credit_or_an_overflow_stops_the_run_and_keeps_what_is_finished(project, server, fault, status):
    server.respond = after(CHECK + CALLS_IN_ONE, fault)
    result = project.run(*server.options(), *ONE, "--econ-seeds=1-4", "--econ-max-concurrent=3")
    assert result.ret == status
    assert [episode["outcome"] for episode in result.episodes] == ["passed", "error", "error", "error"]
    assert len(server.requests) <= CHECK + CALLS_IN_ONE + 3


def test_a_fifth_of_calls_failing_gives_the_records_of_a_clean_run(project, server):
    options, dice = [*server.options(), *SMALL, "--econ-seeds=8"], random.Random(0)
    server.respond = by_prompt
    clean = project.run(*options)
    faults = [drop, lambda r: error(429, "later"), lambda r: error(500, "oops"), lambda r: {"choices": []}]
    server.respond = lambda request: (dice.choice(faults) if dice.random() < 0.2 else by_prompt)(request)
    rough = project.run(*options, "--econ-timeout=0.2")
    assert timeless(rough.episodes) == timeless(clean.episodes)
    assert rough.report["run"]["retries"] > 10


@pytest.mark.parametrize(("fault", "retries"), [(error(500, "oops"), 1), (error(402, "no credit"), 0)])
def test_only_a_try_that_is_made_again_is_a_retry(project, server, fault, retries):
    server.respond = at(5, lambda request: fault)
    assert project.run(*server.options(), *ONE).report["run"]["retries"] == retries


@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_wrong_set_up_ends_the_run_with_one_line(project, server, workers):
    server.respond = lambda request: error(401, "Incorrect API key")
    assert_usage_error(project.run(*server.options(), "-n", workers), "Incorrect API key", "OPENAI_API_KEY")
    assert len(server.requests) == CHECK


def test_a_check_that_only_meets_429s_starts_no_episode(project, server):
    server.respond = lambda request: error(429, "later")
    result = project.run(*server.options(), *ONE, "--econ-timeout=0.05", "--econ-max-cost=1")
    result.assert_outcomes(errors=1)
    assert {request.key for request in server.requests} == {"DELTA"}
    assert "cost" not in result.episodes[0]["reason"]


def test_a_slow_check_says_what_it_waits_for_and_each_retry(project, server):
    async def respond(request):
        await asyncio.sleep(600 if request.number == 0 else 0)
        return steady()(request)

    server.respond = respond
    project.write("conftest.py", "from llm_economist.players import check\ncheck.QUIET_SECONDS = 0.1")
    _, output = project.start(*server.options(), *ONE, "--econ-timeout=0.5").finish()
    assert re.search(r"(?s)checking m: waiting for its first reply.*gave no reply within .*; trying again in", output)


def test_what_was_adapted_and_who_really_answered_are_reported(project, server):
    def respond(request):
        served = {"model": "m-2025-01-31" if request.model == "m" else "n-mini", "provider": "AB"[request.number % 2]}
        return error(400, "no temperature") if "temperature" in request.body else completion(steady()(request)) | served

    server.respond = respond
    result = project.run(*server.options(), "--econ-model=n", *ONE)
    assert result.episodes[0]["sampling"] == result.report["run"]["models"][0]["sent"] == {"max_tokens": 4096}
    assert sorted(result.episodes[0]["served_by"]) == ["m-2025-01-31 via A", "m-2025-01-31 via B"]
    assert "adapted for m, n: temperature is not sent" in result.text
    assert re.findall("warning: (.*), which is not the model", result.text) == ["n: replies came from n-mini"]


@pytest.mark.parametrize("context", [300, 512, 30_000])
def test_a_server_that_cuts_prompts_gets_no_score_even_in_a_resume(project, server, context):
    server.respond = lambda r: completion(by_prompt(r), usage={"prompt_tokens": min(context, len(r.prompt) // 3)})
    options = [*ONE, "--econ-timesteps=30", "--econ-agents=1", "--econ-dir=run"]
    for result in (project.run(*server.options(), *options), project.run("--econ-resume=run")):
        assert (result.ret == 4) == (context < 30_000)
        assert (f"its count stayed at {context} tokens" in result.text) == (context < 30_000)


def test_the_effort_that_replies_name_and_their_reasoning_tokens_are_kept(project, server):
    server.respond = lambda request: response(steady()(request), reasoning={"effort": "medium"})
    played = project.run(*server.options(), *ONE, "--econ-api=responses", "--econ-dir=run")
    for (episode,) in (played.episodes, project.run("--econ-replay=run").episodes):
        assert episode["efforts"] == {"medium": CALLS_IN_ONE}
        assert episode["reasoning_tokens"] == 4 * CALLS_IN_ONE


def test_a_temperature_of_none_can_be_swept_and_resumed(project, server):
    project.run(*server.options(), *ONE, "--econ-temperature=none,0", "--econ-dir=run", "--econ-max-calls=5")
    result = project.run("--econ-resume=run", "--econ-max-calls=99")
    sampling = {episode["model"]: episode["sampling"].get("temperature") for episode in result.episodes}
    assert sampling == {"m+temperature-none": None, "m+temperature-0": 0}
    server.requests.clear()
    project.run(*server.options(), *ONE, "--econ-temperature=none", "--econ-dir=one", "--econ-max-calls=5")
    project.run("--econ-resume=one", "--econ-max-calls=99").assert_outcomes(passed=1)
    assert not any("temperature" in request.body for request in server.requests)


def test_a_commands_rerun_line_holds_the_url_that_was_typed(project, server):
    result = project.run(*server.options("""cmd:echo '{"LABOR": 0}'"""), *ONE, "--econ-timesteps=1")
    assert f"--econ-base-url={server.url}" in printed_command(result.text, "rerun")


def test_a_plan_that_the_controller_cannot_read_is_named(project, monkeypatch):
    monkeypatch.setattr(Plan, "model_dump_json", lambda plan: '{"tests": 3}')
    assert_usage_error(project.run(*ONE), "a worker's tests cannot be read", "tests: ")
