"""Baselines, and the gate that holds a model to them."""

import json
from xml.etree import ElementTree

import pytest
from loopback import error, steady
from project import CALLS_IN_ONE, CHECK, ONE, SMALL, assert_usage_error, read_json


FILE = "baselines/m.json"
STRICT = f"--econ-baseline={FILE}"
THREE = [*ONE, "--econ-seeds=8,42,123"]


@pytest.fixture
def recorded(project, server):
    server.respond = steady(hours=90)
    project.run(*server.options(), *THREE, "--econ-update-baseline").assert_outcomes(passed=3)
    server.requests.clear()
    return (project.path / FILE).read_text()


def rewrite_scores(project, change):
    baseline = read_json(project.path / FILE)
    for entry in baseline["entries"]:
        entry["score"] = change(entry["score"][0])
    project.write(FILE, json.dumps(baseline))


def test_90_hours_hold_to_their_baseline_and_70_do_not_under_xdist(project, server):
    server.respond = steady(hours=90)
    options = [*server.options(), *SMALL, "-n", "2"]
    project.run(*options, "--econ-update-baseline").assert_outcomes(passed=18)
    assert [len(entry["score"]) for entry in read_json(project.path / FILE)["entries"]] == [3] * 18

    same = project.run(*options)
    same.assert_outcomes(passed=18)
    assert "smallest drop that this run would detect 9 times in 10: 0.005 over the suite" in same.text

    server.respond = steady(hours=70)
    worse = project.run(*options, STRICT, "--junitxml=junit.xml")
    worse.assert_outcomes(passed=3, failed=15 + 1)
    assert worse.ret == 1
    assert ElementTree.parse(project.path / "junit.xml").find("testsuite").get("failures") == "16"
    assert sum(episode["outcome"] == "failed" for episode in worse.episodes) == 15
    assert "[100%]" in worse.text
    worse.stdout.re_match_lines(
        [r".*usfed seed 8 regressed: was 0.916, is 0.850, difference -0.067 \[-0.072, -0.062\]; productivity -0.200"]
    )


def test_a_drop_that_no_episode_shows_fails_one_extra_test(project, server, recorded):
    rewrite_scores(project, lambda score: [score + 0.02, score + 0.03, score + 0.04])
    result = project.run(*server.options(), *THREE, "--junitxml=junit.xml")
    result.assert_outcomes(passed=3, failed=1)
    assert "baseline_gate" in ElementTree.parse(project.path / "junit.xml").find(".//failure/..").get("name")
    suite = result.report["gates"][0]["comparisons"][0]
    # A standard error of 0.01 * sqrt((1/3 + 1) / 3), times Student's t at 97.3% with 6 degrees of freedom.
    assert suite["interval"] == pytest.approx([-0.03 - 0.01594, -0.03 + 0.01594], abs=2e-5)
    assert "the suite regressed" in result.text


@pytest.mark.parametrize(("drop", "noise", "status"), [(0.004, 0, 0), (0.006, 0, 1), (0.03, 0.03, 0)])
def test_the_tolerance_is_the_noise_or_a_floor(project, server, recorded, drop, noise, status):
    rewrite_scores(project, lambda score: [score + drop - noise, score + drop, score + drop + noise])
    assert project.run(*server.options(), *THREE).ret == status


@pytest.mark.parametrize(("noisy", "status"), [("workers_saez", 0), ("workers_hidden_cost", 1)])
def test_a_cell_that_looked_quiet_is_allowed_the_noise_of_cells_with_its_kind_of_score(project, noisy, status):
    options = [*THREE, f"--econ-cells=workers_usfed,{noisy}", "--econ-model=scripted:learner", STRICT]
    project.run(*options, "--econ-update-baseline")
    baseline = read_json(project.path / FILE)
    for entry in baseline["entries"]:
        score = entry["score"][0]
        entry["score"] = [score - 0.06, score - 0.03, score] if entry["cell"] == noisy else [score + 0.01] * 3
    project.write(FILE, json.dumps(baseline))
    assert project.run(*options).ret == status


def test_a_test_with_its_own_assertion_is_still_gated(project, server, recorded):
    project.write("test_cells.py", "def test(episode): pass")
    server.respond = steady(hours=70)
    project.run(*server.options(), *THREE, STRICT).assert_outcomes(passed=3, failed=1)


def test_an_improvement_suggests_updating(project, server, recorded):
    server.respond = steady(hours=100)
    result = project.run(*server.options(), *THREE)
    assert result.ret == 0
    assert "a clear improvement: run --econ-update-baseline" in result.text


def test_a_baseline_replaces_the_default_lift_only_where_it_covers_and_never_the_users(project, server):
    server.respond = steady(hours=40)
    project.run(*server.options(), *ONE, "--econ-update-baseline", "--econ-min-lift=none")
    result = project.run(*server.options(), *ONE, "--econ-seeds=8,42")
    assert [(episode["outcome"], episode["threshold"]) for episode in result.episodes] == [
        ("passed", None),
        ("failed", 0.5),
    ]
    assert result.episodes[0]["false_green"]
    assert "does not cover workers_usfed seed 42" in result.text
    project.run(*server.options(), *ONE, "--econ-timesteps=5").assert_outcomes(failed=1)
    project.run(*server.options(), *ONE, "--econ-min-lift=0.5").assert_outcomes(failed=1)


def test_other_prompts_or_sampling_are_still_held_and_named(project, server, recorded, monkeypatch):
    monkeypatch.setattr(wording, "NO_HISTORY", "Nothing has happened.")
    prompts_of.cache_clear()
    server.respond = steady(hours=80)
    result = project.run(*server.options(), *ONE, STRICT, "--econ-temperature=0", "--econ-prompt-algo=cot")
    prompts_of.cache_clear()
    assert result.ret == 1
    assert "temperature 0.7 -> 0.0; the prompts' wording; prompt_algo io -> cot" in result.text


def test_a_partial_update_touches_only_its_own_lines(project, server, recorded):
    server.respond = steady(hours=100)
    project.run(*server.options(), *THREE, "--econ-update-baseline", "-k", "seed42")
    assert len(server.requests) == CHECK + 3 * CALLS_IN_ONE
    lines = zip(recorded.splitlines(), (project.path / FILE).read_text().splitlines(), strict=True)
    assert [new.split('"')[1] for old, new in lines if old != new][:3] == ["score", "welfare", "productivity"]
    assert [e["productivity"][0] for e in read_json(project.path / FILE)["entries"]] == [0.9, 1, 0.9]


@pytest.mark.parametrize("respond", [steady(hours=10), lambda request: error(500, "down")])
def test_a_failure_or_an_error_is_not_recorded(project, server, recorded, respond):
    server.respond = lambda request: (respond if request.number else steady())(request)
    result = project.run(*server.options(), *ONE, "--econ-update-baseline", "--econ-timeout=0.2")
    assert result.ret == 1
    assert "recorded 0 of 1 tests" in result.text
    assert (project.path / FILE).read_text() == recorded


def test_another_model_can_be_held_to_the_file(project, server, recorded):
    server.respond = steady(hours=80)
    project.run(*server.options("cheap"), *ONE).assert_outcomes(passed=1)
    result = project.run(*server.options("cheap"), *ONE, STRICT)
    assert result.ret == 1
    assert "it was recorded by m" in result.text


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--econ-model=m", "--econ-baseline=absent.json"], ["absent.json does not exist"]),
        (["--econ-model=m", STRICT, "--econ-seeds=8,9"], ["does not cover workers_usfed seed 9"]),
        (["--econ-model=m", STRICT, "--econ-agents=4"], ["at these sizes"]),
        (["--econ-model=m", STRICT, "-k", "nothing"], ["no test"]),
        (["--econ-model=m", "--econ-baseline="], ["is a variable unset?"]),
        ([STRICT], ["needs a model"]),
    ],
)
def test_a_named_baseline_is_strict(project, server, recorded, options, words):
    assert_usage_error(project.run(f"--econ-base-url={server.url}", *ONE, *options), *words)
    assert not server.requests


@pytest.mark.parametrize("options", [[], ["--econ-update-baseline"]])
@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: f"<<<<<<< HEAD\n{text}=======\n>>>>>>> main\n", "merge-conflict markers"),
        (lambda text: text.replace('"schema_version": 1', '"schema_version": 2'), "newer version"),
        (lambda text: text.replace('"score": [', '"score": [NaN, ', 1), "entries.0.score.0"),
        (lambda text: text.replace('"seed": 42', '"seed": 8'), "stands twice"),
        (lambda text: text.replace('"seed": 42', '"seed": 7, "seed": 42'), "stands twice"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_and_left_alone(project, server, recorded, damage, words, options):
    project.write(FILE, damage(recorded))
    assert_usage_error(project.run(*server.options(), *ONE, *options), "m.json", words)
    assert (project.path / FILE).read_text() == damage(recorded)
    assert not server.requests


def test_any_model_id_has_a_safe_file_of_its_own(project, server):
    names = ["org/model:8b", "org-model-8b", "Org-Model-8B", "../../up", "nul", "é" * 300]
    project.run(*(f"--econ-model={name}" for name in names), *server.options(), *ONE, "--econ-update-baseline")
    files = list((project.path / "baselines").iterdir())
    assert {read_json(file)["model"] for file in files} == {*names, "m"}
    assert len({file.name.lower() for file in files if file.name.isascii() and ":" not in file.name}) == 7


def test_no_noise_excuses_a_fall_from_good_play_to_below_chance(project, server, recorded):
    rewrite_scores(project, lambda score: [score, score, 0])
    server.respond = steady(hours=0)
    result = project.run(*server.options(), *ONE)
    assert result.ret == 1
    assert "the suite regressed" in result.text


def test_a_replay_is_held_to_the_baseline_of_its_run(project, server, recorded):
    (project.path / FILE).rename(project.path / "named.json")
    server.respond = steady(hours=80)
    assert project.run(*server.options(), *THREE, "--econ-baseline=named.json", "--econ-dir=run").ret == 1
    assert project.run("--econ-replay=run").ret == 1


def test_another_models_baseline_is_never_updated(project, server, recorded):
    result = project.run(*server.options("other"), *ONE, STRICT, "--econ-update-baseline")
    assert_usage_error(result, "holds the scores of m")
    assert (project.path / FILE).read_text() == recorded
