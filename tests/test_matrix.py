"""Several models in one run: the matrix and the seating."""

import json

import pytest
from answerers import solver
from loopback import error, steady
from project import ONE, SMALL

from pytest_econ.analysis.seating import JUDGED_ON

CELLS = [*JUDGED_ON["planner"], *JUDGED_ON["worker"]]
SEATING = ["--econ-matrix", f"--econ-cells={','.join(CELLS)}", "--econ-agents=3", "--econ-timesteps=21"]
SEATING += ["--econ-two-timescale=1"]
CALLS = {"planner_laffer": 21} | dict.fromkeys(JUDGED_ON["worker"], 3 * 22)
CENTS = {"dear": 50, "cheap": 2, "boastful": 1, "honest": 1, "erratic": 1}


def idle(success):
    return steady(hours=0, delta=0, success=success)


def erratic():
    """Idles in the second repeat of each test.

    One call is in flight at a time, so a seat's opening prompt comes in the order of the repeats. Its later
    prompts show whether it opened by idling.
    """
    seen = []

    def respond(request):
        seen.append(request.prompt)
        if request.key == "SUCCESS":
            return idle("NO")(request)
        if "No step has" in request.prompt or (request.key == "DELTA" and "Now: step 1," in request.prompt):
            is_idle = seen.count(request.prompt) == 2
        elif request.key == "DELTA":
            is_idle = request.prompt.count("\nRates ") == 1
        else:
            is_idle = "\n0 0 0 " in request.prompt
        return (idle("NO") if is_idle else solver)(request)

    return respond


def write_models(project, server, tables, head=""):
    body = (f'[models.{name}]\nbase_url = "{server.url}"\n{table}\n' for name, table in tables.items())
    project.write("econ.toml", head + "".join(body))


def priced(cents):
    return f"price = {{ input = {100 * cents}, output = 0 }}"


def test_five_kinds_of_model_get_their_figures_and_the_good_cheap_one_both_seats(project, server):
    tables = {name: priced(cents) for name, cents in CENTS.items()}
    tables["dear"] += '\ncontrol = "ceiling"'
    tables["erratic"] += "\nmax_concurrent = 1"
    write_models(project, server, tables, head="failure_cost = 3\n")
    players = {"dear": solver, "cheap": solver, "boastful": idle("YES"), "honest": idle("NO"), "erratic": erratic()}
    server.respond = lambda request: players[request.model](request)
    result = project.run(*SEATING, "--econ-seeds=8,42", "-n", "2", "--econ-dir=run")

    result.assert_outcomes(passed=3 * 8, failed=2 * 8)
    assert f"{5 * 2 * 2 * sum(CALLS.values()):,} calls planned" in result.text
    assert {episode["model"] for episode in result.episodes if episode["repeat"] == 2} == {"erratic"}
    assert {request.model for request in server.requests[: len(server.requests) // 4][5:]} == set(CENTS)
    assert result.report["seating"] == {"planner": "cheap", "worker": "cheap"}
    assert result.report["seating_details"]["worker"]["passed_over"] == {
        "dear": "costs no less per pass",
        "boastful": "fails workers_hidden_cost and has a false green",
        "honest": "fails workers_hidden_cost",
        "erratic": "is unstable",
    }
    assert "rests on only 4 runs" in result.text

    rows = {(row["model"], row["cell"]): row for row in result.report["matrix"]}
    for cell, calls in CALLS.items():
        cheap, dear, boastful, honest, shaky = (
            rows[name, cell] for name in ("cheap", "dear", "boastful", "honest", "erratic")
        )
        assert (cheap["runs"], cheap["pass_rate"], cheap["false_green_rate"], cheap["unstable"]) == (4, 1, 0, False)
        assert cheap["pass_rate_interval"] == pytest.approx([0.5101, 1], abs=1e-4)
        assert cheap["cost_per_pass"] == cheap["median_cost"] == pytest.approx(calls * 0.02)
        assert dear["cost_per_pass"] == pytest.approx(calls * 0.5)
        assert cheap["versus"] == {"dear": {"mean": 0, "interval": [0, 0], "pairs": 2}}
        assert (boastful["pass_rate"], boastful["false_green_rate"], boastful["cost_per_pass"]) == (0, 1, None)
        assert (honest["pass_rate"], honest["false_green_rate"]) == (0, 0)
        assert honest["false_green_rate_interval"] == pytest.approx([0, 0.4899], abs=1e-4)
        assert (shaky["runs"], shaky["passes"], shaky["unstable"]) == (6, 4, True)
        assert shaky["cost_per_pass"] == pytest.approx((6 * calls * 0.01 + 2 * 3) / 4)
        assert shaky["mean_lift"] == pytest.approx((2 * cheap["mean_lift"] + honest["mean_lift"]) / 3)
        assert [name for name in CENTS if rows[name, cell]["winner"]] == ["cheap"]
        lifts = {(e["model"], e["seed"]): e["lift"] for e in result.episodes if e["cell"] == cell}
        first, second = (lifts["honest", seed] - lifts["dear", seed] for seed in (8, 42))
        mean, margin = (first + second) / 2, 12.7062 * abs(first - second) / 2
        assert honest["versus"]["dear"]["interval"] == pytest.approx([mean - margin, mean + margin], abs=1e-4)

    assert len((project.path / "run/runs.jsonl").read_text().splitlines()) == len(result.episodes) == 88
    headings = [line for line in (project.path / "run/report.md").read_text().splitlines() if line[:3] == "## "]
    assert headings[:4] == ["## False greens", "## Matrix", "## Seating", "## Known confounds"]


@pytest.mark.parametrize(
    ("tables", "seated"), [({"unpriced": "", "dear": priced(50)}, "dear"), ({"unpriced": ""}, None)]
)
def test_neither_an_unknown_cost_nor_a_script_wins_as_if_free(project, server, tables, seated):
    write_models(project, server, tables)
    server.respond = solver
    models = [f"--econ-model={name}" for name in [*tables, "scripted:oracle"]]
    report = project.run(*SEATING, *models, "--econ-cells=planner_laffer", "--econ-seeds=8").report
    assert report["seating"]["planner"] == seated
    assert "cost is unknown" in report["seating_details"]["planner"]["passed_over"]["unpriced"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [(["--econ-repeats=2"], "planner_laffer did not run"), (["--econ-cells=all"], "no repeats ran")],
)
def test_no_seat_without_the_hard_cells_and_repeats(project, options, reason):
    report = project.run("--econ-seeds=8", *options).report
    assert report["seating"] == {"planner": None, "worker": None}
    assert reason in report["seating_details"]["planner"]["reason"]


def test_the_matrix_changes_three_defaults(project):
    project.write("econ.toml", '[models.a]\nmodel = "scripted:oracle"\n[models.b]\nmodel = "scripted:learner"')
    result = project.run("--econ-matrix", "--econ-seeds=8")
    result.assert_outcomes(passed=2 * 8)
    assert len(result.episodes) == 2 * 8 * 2


@pytest.mark.parametrize("healthy_calls", [0, 4])
@pytest.mark.parametrize(("status", "exit_status"), [(402, 2), (503, 1)])
def test_one_models_trouble_does_not_stop_the_others(project, server, status, exit_status, healthy_calls):
    def respond(request):
        is_down = request.model == "a" and sum(r.model == "a" for r in server.requests) > healthy_calls
        return error(status, "trouble") if is_down else steady()(request)

    server.respond = respond
    result = project.run(*server.options("a"), "--econ-model=b", *ONE, "--econ-seeds=8,42", "--econ-timeout=0.3")
    assert [(e["model"], e["outcome"]) for e in result.episodes] == 2 * [("a", "error")] + 2 * [("b", "passed")]
    assert result.ret == exit_status


def test_odd_replies_are_counted_and_an_unreadable_claim_is_none(project, server):
    def respond(request):
        return json.dumps({"LABOR": 120 if "worker 0," not in request.prompt else "many"})

    server.respond = respond
    result = project.run(*server.options(), *SMALL, "--econ-cells=workers_saez", "--econ-seeds=8")
    (row,), (episode,) = result.report["matrix"], result.episodes
    assert (row["unanswered"], row["out_of_range"]) == (4, 8)
    assert (episode["claimed_success"], episode["false_green"], episode["decisions"]["total"]) == (None, False, 12)
