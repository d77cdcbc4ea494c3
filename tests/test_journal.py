"""Nothing is paid for twice, and no wrong reply is ever served."""

import asyncio
import json
import os
import shlex
import signal

import psutil
import pytest
from answerers import by_prompt
from loopback import completion
from project import CALLS_IN_ONE, CHECK, ONE, assert_usage_error, read_json, timeless, wait_until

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
    ("stop", "workers"), [(signal.SIGKILL, "2"), (signal.SIGINT, "2"), (signal.SIGINT, "0"), (signal.SIGTERM, "2")]
)
def test_a_run_that_is_stopped_halfway_resumes_to_the_same_scores(project, server, stop, workers):
    unbroken = project.run(*server.options(), *SIX)
    server.requests.clear()
    held = hold_calls_after(server, 50)
    process = project.start(*server.options(), *SIX, "--econ-dir=run", "-n", workers)
    wait_until(lambda: held and journalled_calls(project) == 50 - CHECK)
    wait_until(lambda: (project.path / "run/runs.jsonl").read_text())
    (os.kill if stop == signal.SIGTERM else os.killpg)(process.pid, stop)
    output = process.communicate()[0]
    wait_until(lambda: not server.in_flight)
    command = ["--econ-resume=run"]
    if stop != signal.SIGKILL:
        assert process.returncode == 2, output
        assert "passed" in {episode["outcome"] for episode in read_json(project.path / "run/report.json")["episodes"]}
        command = shlex.split(output.partition("to go on: pytest ")[2].splitlines()[0])

    server.respond = by_prompt
    resumed = project.run(*command, "-n0")
    assert timeless(resumed.episodes) == timeless(unbroken.episodes)
    assert resumed.report["run"]["usage"] == unbroken.report["run"]["usage"]
    assert len(server.requests) == CHECK + 6 * CALLS_IN_ONE + len(held)
    assert len((project.path / "run/runs.jsonl").read_text().splitlines()) == 6


def test_a_crashed_worker_is_an_error_gives_its_slots_back_and_loses_nothing(project, server):
    held = hold_calls_after(server, 8)
    process = project.start(*server.options(), *SIX, "--econ-dir=run", "-n", "1", "--econ-max-concurrent=1")
    wait_until(lambda: held)
    server.respond = by_prompt
    (worker,) = psutil.Process(process.pid).children()
    worker.kill()
    output = process.communicate()[0]
    assert process.returncode == 1, output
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
    project.run("--econ-resume=run").assert_outcomes(passed=1)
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
        (["--econ-replay=run", "--econ-seeds=9"], ["did not play 9"]),
        (["--econ-replay=run", "--econ-model=other"], ["played m, not other"]),
        (["--econ-dir=run"], ["holds a paid run", "--econ-resume"]),
    ],
)
def test_other_settings_are_refused_by_name(project, server, recorded, options, words):
    assert_usage_error(project.run(*options), *words)
    assert not server.requests


@pytest.mark.parametrize("mode", ["resume", "replay"])
def test_other_prompts_are_never_given_the_old_replies(project, server, recorded, monkeypatch, mode):
    monkeypatch.setattr(wording, "NO_HISTORY", "Nothing has happened.")
    result = project.run(f"--econ-{mode}=run")
    assert result.ret == 4
    assert "the prompts or the settings have changed" in result.text
    assert not server.requests


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"journal_version":1', '"journal_version":2', ["format 2", "upgrade"]),
        ('"text"', "text", ["line 2", "damaged"]),
    ],
)
def test_a_journal_that_cannot_be_read_is_refused_and_left_alone(project, recorded, old, new, words):
    text = (project.path / JOURNAL).read_text().replace(old, new, 1)
    project.write(JOURNAL, text)
    assert_usage_error(project.run("--econ-resume=run"), "workers_usfed-seed8", *words)
    assert (project.path / JOURNAL).read_text() == text


def test_show_rebuilds_the_prompts_that_the_journal_does_not_hold(project, server, capsys):
    server.respond = lambda r: completion("\x1b[2J\x1b]0;title\x07") if r.number == 1 else by_prompt(r)
    project.run(*server.options(), *ONE, "--econ-dir=run")
    assert "simulated economy" not in (project.path / JOURNAL).read_text()
    capsys.readouterr()
    assert main(["show", "run", "workers_usfed", "8"]) == 0
    shown = capsys.readouterr().out
    assert all(f"{request.prompt}\n----- reply" in shown for request in server.requests[CHECK:])
    assert "\x1b" not in shown
    main(["show", "run", "workers_usfed", "8", "--seat=2", "--step=3"])
    shown = capsys.readouterr().out
    assert shown.startswith("===== step 3, worker 2, hours\n")
    assert 80 <= json.loads(shown.rpartition("----- reply")[2])["LABOR"] <= 100
    assert main(["show", "run", "workers_usfed", "9"]) == 4
    assert "it has workers_usfed 8" in capsys.readouterr().err


def test_a_resume_that_leaves_planned_episodes_unplayed_is_not_green(project, server):
    project.run(*server.options(), *SIX, "--econ-dir=run", f"--econ-max-calls={CHECK + 2 * CALLS_IN_ONE + 1}")
    partial = project.run("--econ-resume=run", "-k", "seed3 or seed4")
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
