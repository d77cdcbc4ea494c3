"""Nothing is paid for twice, and no wrong reply is ever served."""

import asyncio
import json
import os
import resource
import signal

import psutil
import pytest
from answerers import by_prompt
from loopback import completion, error
from project import CALLS_IN_ONE, CHECK, ONE, assert_usage_error, printed_command, read_json, timeless, wait_until

from llm_economist import CELLS
from pytest_econ.cli import main

SIX = [*ONE, "--econ-seeds=1-6", "--econ-min-lift=none"]
JOURNAL = "run/journal/m/workers_usfed-seed8-repeat0.jsonl"


@pytest.fixture(autouse=True)
def varied_answers(server):
    server.respond = by_prompt


@pytest.fixture
def recorded(project, server):
    result = project.run(*server.options(), *ONE, "--econ-dir=run")
    server.requests.clear()
    return result


def hold_calls_after(server, answered):
    """Leave later calls unanswered, and give the list that they are put on."""
    held = []

    async def respond(request):
        if request.number >= answered:
            held.append(request)
            await asyncio.sleep(600)
        return by_prompt(request)

    server.respond = respond
    return held


def journalled_calls(project):
    return sum(path.read_text().count('{"at"') for path in project.path.glob("run/journal/*/*"))


@pytest.mark.parametrize(
    ("stop", "workers"), [(signal.SIGKILL, "0"), (signal.SIGINT, "2"), (signal.SIGINT, "0"), (signal.SIGTERM, "1")]
)
def test_a_run_that_is_stopped_halfway_resumes_to_the_same_scores(project, server, stop, workers):
    unbroken = project.run(*server.options(), *SIX)
    server.requests.clear()
    held = hold_calls_after(server, 50)
    process = project.start(*server.options(), *SIX, "--econ-dir=run", "-n", workers, "--econ-max-concurrent=6")
    wait_until(lambda: held and journalled_calls(project) == 50 - CHECK)
    wait_until(lambda: (project.path / "run/runs.jsonl").read_text())
    (os.kill if stop == signal.SIGTERM else os.killpg)(process.pid, stop)
    status, output = process.finish()
    wait_until(lambda: not server.in_flight)
    command = ["--econ-resume=run"]
    if stop != signal.SIGKILL:
        assert status == 2, output
        assert "passed" in {episode["outcome"] for episode in read_json(project.path / "run/report.json")["episodes"]}
        command = printed_command(output)

    server.respond = by_prompt
    server.requests.clear()
    resumed = project.run(*command, "-n0")
    assert timeless(resumed.episodes) == timeless(unbroken.episodes)
    assert resumed.report["run"]["usage"] == unbroken.report["run"]["usage"]
    assert len(server.requests) == CHECK + 6 * CALLS_IN_ONE - 50
    assert len((project.path / "run/runs.jsonl").read_text().splitlines()) == 6


def test_a_crashed_worker_is_an_error_gives_its_slots_back_and_loses_nothing(project, server):
    held = hold_calls_after(server, 8)
    process = project.start(*server.options(), *SIX, "--econ-dir=run", "-n", "1", "--econ-max-concurrent=1")
    wait_until(lambda: held)
    server.respond = by_prompt
    (worker,) = psutil.Process(process.pid).children()
    worker.kill()
    status, output = process.finish()
    assert status == 1, output
    outcomes = [episode["outcome"] for episode in read_json(project.path / "run/report.json")["episodes"]]
    assert sorted(outcomes) == ["error"] + 5 * ["passed"]
    project.run("--econ-resume=run").assert_outcomes(passed=6)
    assert len(server.requests) == CHECK + 6 * CALLS_IN_ONE + 1


def test_a_spent_budget_resumes_past_a_torn_line_and_counts_what_was_spent(project, server):
    assert project.run(*server.options(), *ONE, "--econ-dir=run", "--econ-max-calls=8").ret == 2
    with (project.path / JOURNAL).open("a") as journal:
        journal.write('{"at":[2,"hours",1,0],"prompt":"')
    assert project.run("--econ-resume=run", "--econ-max-calls=10").ret == 2
    assert len(server.requests) == 10
    project.run("--econ-resume=run", "--econ-max-calls=none").assert_outcomes(passed=1)
    project.run("--econ-replay=run").assert_outcomes(passed=1)
    assert len(server.requests) == CHECK + CALLS_IN_ONE


def test_a_replay_needs_no_endpoint_and_no_key_and_changes_nothing(project, server, monkeypatch):
    monkeypatch.setenv("OWN_KEY", "a-key-of-ours")
    recorded = project.run(*server.options(), *ONE, "--econ-dir=run", "--econ-api-key-env=OWN_KEY")
    server.close()
    monkeypatch.delenv("OWN_KEY")
    before = {path: path.read_bytes() for path in project.path.glob("run/**/*.*")}
    assert timeless(project.run("--econ-replay=run", "-n", "1").episodes) == timeless(recorded.episodes)
    project.run("--econ-replay=run", "--econ-min-score=1").assert_outcomes(failed=1)
    assert {path: path.read_bytes() for path in project.path.glob("run/**/*.*")} == before


def test_a_replay_of_an_unfinished_run_is_never_green(project, server):
    project.run(*server.options(), *ONE, "--econ-dir=run", "--econ-max-calls=8")
    result = project.run("--econ-replay=run")
    result.assert_outcomes(errors=1)
    assert "resume the run first" in result.text
    assert len(server.requests) == 8


def test_a_spot_check_grows_by_seeds_cells_and_models(project, server, recorded):
    result = project.run("--econ-resume=run", "--econ-seeds=9", "--econ-cells=workers_saez", "--econ-model=n")
    assert len({(episode["model"], episode["cell"], episode["seed"]) for episode in result.episodes}) == 8
    assert len(server.requests) == CHECK + 7 * CALLS_IN_ONE
    assert result.report["run"]["usage"]["calls"] == 2 * CHECK + 8 * CALLS_IN_ONE


def test_two_tests_of_one_episode_pay_once_on_different_workers(project, server):
    project.write("test_cells.py", "def test_a(episode): pass\ndef test_b(episode): pass")
    server.latency = 0.05
    result = project.run(*server.options(), *ONE, "-n", "2", "-v")
    assert {line[:5] for line in result.outlines if "PASSED" in line} == {"[gw0]", "[gw1]"}
    assert result.report["run"]["usage"]["calls"] == len(server.requests) == CHECK + CALLS_IN_ONE
    assert len(result.episodes) == 1


def test_repeats_run_side_by_side_and_never_share_replies(project, server):
    server.latency = 0.05
    project.run(*server.options(), *ONE, "--econ-repeats=3")
    assert len(server.requests) == CHECK + 3 * CALLS_IN_ONE
    assert server.most_in_flight > 3


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--econ-resume=run", "--econ-timesteps=5"], ["recorded with --econ-timesteps=4"]),
        (["--econ-resume=run", "--econ-temperature=0"], ["recorded with temperature 0.7, not 0"]),
        (["--econ-resume=run", "--econ-retries=0"], ["recorded with --econ-retries=3"]),
        (["--econ-resume=run", "--econ-wording=1"], ["recorded with --econ-wording=2"]),
        (["--econ-resume=run", "--econ-system-prompt=test_cells.py"], ["has changed", "test_cells.py"]),
        (["--econ-replay=run", "--econ-seeds=9"], ["did not play 9"]),
        (["--econ-replay=run", "--econ-model=other"], ["played m, not other"]),
        (["--econ-dir=run"], ["holds a paid run", "--econ-resume"]),
    ],
)
def test_other_settings_are_refused_by_name(project, server, recorded, options, words):
    assert_usage_error(project.run(*options), *words)
    assert not server.requests


@pytest.mark.parametrize("mode", ["resume", "replay"])
def test_other_prompts_are_never_given_the_old_replies(project, server, recorded, mode):
    project.write("run/run.json", (project.path / "run/run.json").read_text().replace('"wording": 2', '"wording": 1'))
    result = project.run(f"--econ-{mode}=run")
    assert result.ret == 4
    assert "the prompts or the settings have changed" in result.text
    assert not server.requests


def test_a_journal_that_cannot_be_read_is_refused_and_left_alone(project, recorded):
    project.write(JOURNAL, text := (project.path / JOURNAL).read_text().replace('"text"', "text", 1))
    assert_usage_error(project.run("--econ-resume=run"), "workers_usfed-seed8", "line 2", "damaged")
    assert (project.path / JOURNAL).read_text() == text


def test_half_a_line_in_mid_journal_costs_that_call_alone(project, server, recorded):
    lines = (project.path / JOURNAL).read_text().splitlines(keepends=True)
    project.write(JOURNAL, "".join([*lines[:5], lines[5][:50], *lines[6:]]))
    project.write("run/runs.jsonl", 2 * (project.path / "run/runs.jsonl").read_text()[:80] + "\n")
    assert timeless(project.run("--econ-resume=run").episodes) == timeless(recorded.episodes)
    assert len(server.requests) == 1


def with_few_descriptors(arguments):
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
    return pytest.main(arguments)


def test_more_calls_in_flight_than_descriptors_lose_no_reply(project, server):
    server.latency = 0.05
    sizes = ["--econ-agents=300", "--econ-timesteps=1", "--econ-max-concurrent=300", "--econ-min-lift=none"]
    process = project.start(*server.options(), *ONE, *sizes, "--econ-dir=run", main=with_few_descriptors)
    status, output = process.finish()
    assert status == 0, output
    assert journalled_calls(project) == len(server.requests) - CHECK == 600


def test_a_test_that_timed_out_still_shows_what_it_paid_for(project, server):
    pytest.importorskip("pytest_timeout")
    project.write("test_cells.py", "import pytest\n@pytest.mark.timeout(600)\ndef test(episode): pass")
    held = hold_calls_after(server, CHECK + 6)
    process = project.start(*server.options(), *ONE, "--econ-dir=run", "-p", "pytest_timeout")
    wait_until(lambda: held and journalled_calls(project) == 6)
    process.signal(signal.SIGALRM)  # as pytest-timeout does when the time is up
    _, output = process.finish()
    (episode,) = read_json(project.path / "run/report.json")["episodes"]
    assert (episode["outcome"], episode["usage"]["calls"]) == ("error", 6), output


def test_a_timeout_ends_that_test_and_not_the_next_one_that_is_playing(project, server):
    pytest.importorskip("pytest_timeout")
    first_worker = f"worker 0, with skill {CELLS['workers_usfed'].replace(agents=3).drawn(1).skills[0]:.2f}"

    async def respond(request):
        if first_worker in request.prompt:
            signal.raise_signal(signal.SIGALRM)  # as pytest-timeout does, but on another thread than pytest's
            await asyncio.sleep(600)
        return by_prompt(request)

    server.respond = respond
    result = project.run(*server.options(), *SIX, "--econ-seeds=1,2", "-p", "pytest_timeout", "--timeout=600")
    assert [(episode["seed"], episode["outcome"]) for episode in result.episodes] == [(1, "error"), (2, "passed")]
    assert "Timeout" in result.text


def test_calls_that_timed_out_are_counted_apart(project, server):
    held = hold_calls_after(server, CHECK)
    result = project.run(*server.options(), *ONE, "--econ-timeout=0.05")
    assert 0 < len(held) <= result.episodes[0]["timed_out_calls"]
    assert "timed out, which the caps count and the totals do not" in result.text


def test_a_corrected_price_applies_to_all_that_was_journalled(project, server):
    project.write("econ.toml", "[models.m]\nprice = { input = 0, output = 0, call = 1 }")
    project.run(*server.options(), *ONE, "--econ-seeds=1,2", "--econ-min-lift=none", "--econ-dir=run")
    project.write("econ.toml", "[models.m]\nprice = { input = 0, output = 0, call = 2 }")
    report = project.run("--econ-resume=run", "-k", "seed1").report
    assert [episode["usage"]["cost_usd"] for episode in report["episodes"]] == [2 * CALLS_IN_ONE] * 2
    assert report["run"]["usage"]["cost_usd"] == 2 * (CHECK + 2 * CALLS_IN_ONE)


TWO_CELLS = ["--econ-model=scripted:constant", "--econ-cells=planner_fixedpop,drill_vote", "--econ-seeds=8"]


@pytest.mark.parametrize("narrowing", [["-k", "fixedpop"], ["--econ-repeats=1"], ["--lf"]])
def test_a_narrowed_resume_reports_and_exits_as_the_whole_run(project, narrowing):
    cells = "--econ-cells=planner_fixedpop,workers_hidden_cost"
    whole = project.run(
        *TWO_CELLS, cells, "--econ-timesteps=4", "--econ-two-timescale=2", "--econ-repeats=3", "--econ-dir=run"
    )
    resumed = project.run("--econ-resume=run", *narrowing)
    assert whole.ret == resumed.ret == 1
    assert timeless(resumed.episodes) == timeless(whole.episodes)
    assert "workers_hidden_cost" in (project.path / "run/report.md").read_text()
    assert resumed.parseoutcomes()["failed"] == 1


def test_a_stricter_threshold_reaches_the_tests_that_a_resume_leaves_out(project):
    assert project.run(*TWO_CELLS, "--econ-min-lift=none", "--econ-dir=run").ret == 0
    assert project.run("--econ-resume=run", "-k", "fixedpop", "--econ-min-lift=0.5").ret == 1
    assert project.run("--econ-resume=run", "-k", "fixedpop", "--econ-min-lift=none").ret == 1
    assert project.run("--econ-resume=run").ret == 0


@pytest.mark.parametrize("failing", ["assert 0", "episode.assert_passes()"])
def test_only_the_test_that_failed_can_clear_its_episode(project, failing):
    project.write("test_cells.py", f"def test_a(episode): {failing}\ndef test_b(episode): pass")
    assert project.run(*TWO_CELLS, "--econ-cells=drill_vote", "--econ-dir=run").ret == 1
    assert project.run("--econ-resume=run", "-k", "test_b").ret == 1
    project.write("test_cells.py", "def test_a(episode): pass\ndef test_b(episode): pass")
    assert project.run("--econ-resume=run", "-k", "test_a").ret == 0


def test_an_outage_that_a_resume_leaves_out_still_stands(project, server):
    server.respond = lambda r: error(500, "down") if r.number > CALLS_IN_ONE else by_prompt(r)
    assert project.run(*server.options(), *SIX, "--econ-seeds=1,2", "--econ-timeout=0.05", "--econ-dir=run").ret == 1
    assert project.run("--econ-resume=run", "-k", "seed1").ret == 1


def test_a_signal_ends_even_the_largest_run(project):
    project.write("conftest.py", "import pathlib\ndef pytest_runtest_setup(): pathlib.Path('started').touch()")
    process = project.start(
        "--econ-cells=planner_laffer", "--econ-agents=20000", "--econ-timesteps=5000", "--econ-seeds=8"
    )
    wait_until(lambda: (project.path / "started").exists() and psutil.Process(process.pid).num_threads() > 2)
    process.signal(signal.SIGTERM)
    status, output = process.finish(seconds=20)
    assert status == 2
    assert "KeyboardInterrupt" in output


def test_show_rebuilds_the_prompts_that_the_journal_does_not_hold(project, server, capsys):
    server.respond = lambda r: (
        completion("\x1b[2J\x1b]0;title\x07", reasoning="pondering") if r.number == 1 else by_prompt(r)
    )
    project.run(*server.options(), *ONE, "--econ-dir=run")
    assert "simulated economy" not in (project.path / JOURNAL).read_text()
    capsys.readouterr()
    assert main(["show", "run", "workers_usfed", "8"]) == 0
    shown = capsys.readouterr().out
    assert all(f"{request.prompt}\n----- " in shown for request in server.requests[CHECK:])
    assert "\x1b" not in shown
    assert "----- reasoning\npondering" in shown
    main(["show", "run", "workers_usfed", "8", "--seat=2", "--step=3"])
    shown = capsys.readouterr().out
    assert shown.startswith("===== step 3, worker 2, hours\n")
    assert 80 <= json.loads(shown.rpartition("----- reply")[2])["LABOR"] <= 100
    assert main(["show", "run", "workers_usfed", "9"]) == 4
    assert "it has workers_usfed 8" in capsys.readouterr().err


def test_a_resume_that_leaves_planned_episodes_unplayed_is_not_green(project, server):
    project.run(*server.options(), *SIX, "--econ-dir=run", f"--econ-max-calls={CHECK + 2 * CALLS_IN_ONE + 1}")
    partial = project.run("--econ-resume=run", "--econ-max-calls=none", "-k", "seed3 or seed4")
    assert partial.ret == 2
    assert partial.report["run"]["missing"] == ["m-workers_usfed-seed5", "m-workers_usfed-seed6"]
    rest = project.run("--econ-resume=run", "-k", "seed5 or seed6")
    assert rest.ret == 0
    assert "no selected test plays them: m-workers_usfed-seed1, " in rest.text


@pytest.mark.parametrize("again", ["--econ-resume=run", "--econ-replay=run"])
@pytest.mark.parametrize(("typed", "threshold"), [(["--econ-min-lift=0.99"], 0.99), ([], 0.3)])
def test_a_typed_threshold_outranks_the_ini_in_later_runs_too(project, server, again, typed, threshold):
    project.pytester.makeini("[pytest]\necon_min_lift = 0.2")
    project.run(*server.options(), *ONE, "--econ-dir=run", *typed)
    project.pytester.makeini("[pytest]\necon_min_lift = 0.3")
    assert project.run(again).episodes[0]["threshold"] == threshold


def test_a_replays_folder_is_not_paid_for_again(project, server, recorded):
    project.run("--econ-replay=run", "--econ-dir=replayed")
    assert_usage_error(project.run("--econ-resume=replayed"), "is a replay", "they are in run")
    assert not server.requests


STOPS_ONCE = """
import pathlib, pytest

def stop():
    if not pathlib.Path("stopped").exists():
        pathlib.Path("stopped").touch()
        pytest.exit("stop")
"""


def test_a_test_that_never_ran_keeps_the_run_unfinished_though_another_played_its_episode(project):
    tests = "def test_a(episode): pass\ndef test_b(episode): stop()\n@pytest.mark.skip\ndef test_c(episode): pass"
    project.write("test_cells.py", STOPS_ONCE + tests)
    assert project.run(*ONE, "--econ-dir=run").ret == project.cli("report", "run", "--check")[0] == 2
    assert project.run("--econ-resume=run", "-k", "test_a").ret == 2
    assert project.run("--econ-resume=run").ret == project.cli("report", "run", "--check")[0] == 0


def test_neither_skipping_everything_nor_more_repeats_of_some_finishes_a_run(project):
    project.write("test_cells.py", STOPS_ONCE + "def test(episode): episode.seed == 2 and stop()")
    assert project.run(*ONE, "--econ-seeds=1,2", "--econ-dir=run").ret == 2
    project.write("conftest.py", "import pytest\ndef pytest_runtest_setup(): pytest.skip()")
    assert project.run("--econ-resume=run").ret == project.cli("report", "run", "--check")[0] == 2
    project.write("conftest.py", "")
    assert project.run("--econ-resume=run").ret == 0
    assert project.run("--econ-resume=run", "--econ-repeats=3", "-k", "seed1").ret == 2
    assert project.cli("report", "run", "--check")[0] == 2


def test_tests_of_one_name_in_two_folders_have_a_verdict_each(project):
    for folder, body in (("a", "assert 0"), ("b", "pass")):
        project.write(f"{folder}/__init__.py", "")
        project.write(f"{folder}/test_e.py", f"def test_e(episode): {body}")
    assert project.run("a", "b", *ONE, "--econ-dir=run").ret == project.run("b", "--econ-resume=run").ret == 1


@pytest.mark.parametrize(
    "narrowing",
    [
        ["-k", "seed1"],
        ["-kseed1"],
        ["test_cells.py::test_cell[workers_usfed-seed1]"],
        ["--deselect", "test_cells.py::test_cell[workers_usfed-seed2]"],
    ],
)
@pytest.mark.parametrize("first", [["--econ-seeds=1,2"], ["--econ-seeds=1-3", "-k", "not seed3"]])
def test_the_command_after_a_narrower_resume_finishes_the_run_and_no_more(project, server, first, narrowing):
    project.run(*server.options(), *ONE, *first, "--econ-dir=run", "--econ-max-calls=2")
    if "--deselect" in narrowing:
        narrowing = [*narrowing, "-k", "not seed3"]
    narrower = project.run("--econ-resume=run", "--econ-max-calls=none", *narrowing)
    assert narrower.ret == 2
    assert project.run(*printed_command(narrower.text)).ret == 0
    assert len(server.requests) == CHECK + 2 * CALLS_IN_ONE
