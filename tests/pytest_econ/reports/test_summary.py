"""One verdict: short, counted as pytest counts, and the same wherever it is shown."""

import json
import re
from pathlib import Path

import pytest
from playing import manifest, played_record, record
from project import SIZES, printed_command

from llm_economist.calls.model import Model
from llm_economist.library.catalog import GROUPS
from pytest_econ.commands.stored_run import report_of
from pytest_econ.reports.terminal import summary_lines
from pytest_econ.reports.verdict import verdict_of

OWN = """
import json, pathlib
from llm_economist import Cases, Game, Number, Problem, Reply

def how():
    return json.loads(pathlib.Path("how.json").read_text())

def case(n):
    rules = {"never": {"sells below cost": lambda price: price < n}, "payoff": lambda p: (p - n) * (3 * n - p)}
    return Problem(f"Cost {n} <b>?", Number("X", 0, 999), 2 * n, id=f"SKU_*{n}", mistakes={"at-cost": n}, **rules)

def season(random, number):
    profit = 0
    for cost in random.randint(10, 90, 3).tolist():
        price = yield Problem(f"Cost {cost} today.", Number("X", 0, 999), 2 * cost, mistakes={"at-cost": cost})
        profit += 100 - 50 * min(abs(price / cost - 2), 3)
    return profit

prices = Cases("prices", [case(n) for n in range(10, how().get("cases", 30))], {"at-cost": "selling at cost"}, unit="$")
shop = Game("shop", season, {"at-cost": "selling at cost"}, unit="$")

def decide(turn):
    cost, told = int(turn.prompt.split()[1]) if turn.prompt.startswith("Cost") else 1, how()
    if told.get("raises") == turn.seed:
        raise ValueError("no prices today")
    price = told.get(str(cost), told.get("markup", 2) * cost)
    return Reply({turn.key: price}, input_tokens=9, output_tokens=1, cost_usd=told.get("usd", 0.001))
"""
AGENT, PRICES, SHOP = "--econ-model=py:own.py:decide", "--econ-cells=own.py:prices", "--econ-cells=own.py:shop"
RECORD = ["--econ-update-baseline", "--econ-repeats=1"]


def behave(project, **how):
    project.write("own.py", OWN)
    project.write("how.json", json.dumps(how))


def summary(result):
    """Returns pytest's section, with the rule above it."""
    start = next(place for place, line in enumerate(result.outlines) if re.fullmatch("=+ econ =+", line))
    end = next(place for place, line in enumerate(result.outlines) if line.startswith("reports: "))
    return result.outlines[start : end + 1]


def everywhere(project, result):
    comment = (project.path / "run/report.md").read_text().partition("<details>")[0]
    texts = "\n".join(summary(result)), re.sub(r"[\\`]|\*\*", "", comment), project.cli("explain", "run")[1]
    return [" ".join(text.split()) for text in texts]


def accept(project, result):
    return project.run(*(word for word in printed_command(result.text, "to accept") if "-json" not in word))


@pytest.mark.parametrize(
    ("players", "cells", "most"),
    [(["random"], "quick", 20), (["random"], "default", 25), (["oracle", "constant", "random"], "default", 20)],
)
def test_a_red_run_is_short_and_counts_as_pytest_does(project, players, cells, most):
    models = [f"--econ-model=scripted:{name}" for name in players]
    result = project.run(*models, f"--econ-cells={cells}", *SIZES, "--econ-seeds=8", "--econ-dir=run", "--tb=no")
    lines, counts = summary(result), result.parseoutcomes()
    assert len(lines) <= most
    assert lines[1].endswith(", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
    named = [line.split()[1].removesuffix(":") for line in lines if line.startswith("FAILED")]
    assert {result.report["run"]["tests"][test] for test in named} == {"failed"}
    more = re.search(r"and (\d+) more tests", "\n".join(lines))
    assert len(named) + (int(more[1]) if more else 0) == counts["failed"]
    for text in everywhere(project, result):
        assert lines[1] in text
        assert named[0] in text
    verbose = project.cli("report", "run", "-v")[1]
    assert verbose.count("\nFAILED ") == counts["failed"]
    assert re.search(r"\ncell +.*accuracy.* +threshold +passed +unanswered +calls +time", verbose)
    assert ("Seating" in verbose) == (len(players) > 1)
    assert "Seating" not in result.text


@pytest.mark.parametrize(("cells", "most"), [("quick", 20), ("default", 25)])
def test_a_regression_in_every_cell_is_short_too(project, cells, most):
    options = [f"--econ-cells={cells}", *SIZES, "--econ-seeds=8", "--econ-baseline=b.json", "--tb=no"]
    green = project.run("--econ-model=scripted:oracle", *options, *RECORD)
    red = project.run("--econ-model=scripted:random", *options)
    assert (green.ret, red.ret) == (0, 1)
    assert max(len(summary(green)), len(summary(red))) <= most
    assert "FAILED pytest_econ::baseline_gate" in "\n".join(summary(red))


def test_only_the_row_of_the_model_that_failed_the_gate_says_so(project):
    def play(second, *options):
        project.write("econ.toml", f'[models.a]\nmodel = "scripted:oracle"\n[models.b]\nmodel = "scripted:{second}"\n')
        return project.run("--econ-matrix", "--econ-cells=drill_vote", "--econ-seeds=8", *options)

    assert "gate failed" not in play("oracle", *RECORD).text
    red = play("first-candidate").text
    assert re.search(r"\na \(not a language model\) +1 passed", red)
    assert re.search(r"\nb \(not a language model\) +gate failed; 1 passed", red)


def test_pytests_v_prints_the_rest(project):
    options = ["--econ-model=scripted:oracle", "--econ-cells=drill_vote", "--econ-seeds=8"]
    assert "No answer is far from the best" not in project.run(*options).text
    assert "No answer is far from the best" in project.run(*options, "-v").text


def test_a_regressed_table_is_told_once_in_money_and_the_printed_command_accepts_it(project):
    behave(project)
    project.run(AGENT, PRICES, "--econ-update-baseline")
    behave(project, markup=1, cases=32)
    red = project.run(AGENT, PRICES, "--econ-dir=run")
    assert "the suite" not in red.text
    for text in everywhere(project, red):
        assert "regressed in prices: 2 failed; cases of prices: 2 added" in text
        assert "pytest_econ::baseline_gate: prices regressed" in text
        assert "[-1.000, -0.995]; $414 less a decision. 20 of 22 cases went from right to wrong" in text
        assert "$0 (best $460)" in text
        assert "pytest-econ explain run prices 0" in text
        assert "--econ-resume=run --econ-update-baseline --econ-min-lift=none" in text
    assert re.search(r"\nSKU_\*10 +10 +20 +\$0 +\$100 +0.00 +at-cost\n", project.cli("explain", "run", "prices")[1])
    assert accept(project, red).ret == 0
    assert project.run(AGENT, PRICES).ret == 0


def test_a_rise_in_cost_says_by_how_much_and_how_to_mend_and_accept_it(project):
    options = [AGENT, PRICES, "--econ-baseline=b.json"]
    behave(project)
    project.run(*options, *RECORD)
    behave(project, usd=0.0012504)
    red = project.run(*options, "--econ-max-cost-rise=25", "--econ-dir=run")
    for text in everywhere(project, red):
        assert "(+25.04%), and --econ-max-cost-rise allows 25%" in text
        assert "see what grew: pytest-econ diff b.json run" in text
    assert accept(project, red).ret == 0
    assert project.run(*options, "--econ-max-cost-rise=25").ret == 0


def test_a_broken_rule_leads_and_cannot_be_accepted(project):
    behave(project, **{"17": 1})
    red = project.run(AGENT, PRICES, "--econ-dir=run")
    broke = 'broke the rule "sells below cost" in case SKU_*17, by answering 1'
    for text in everywhere(project, red):
        assert f"test_cells.py::test_cell[prices-seed0]: it {broke}. It was asked: Cost 17" in text
        assert "cannot be accepted" in text
        assert "--econ-update-baseline" not in text
    assert "<b>" not in (project.path / "run/report.md").read_text()
    assert broke in project.cli("explain", "run", "prices")[1].splitlines()[1]


def test_a_game_is_told_in_matches_and_move_by_move(project):
    behave(project)
    project.run(AGENT, SHOP, *RECORD)
    behave(project, markup=1)
    red = project.run(AGENT, SHOP, "--econ-dir=run")
    for text in everywhere(project, red):
        assert "$150 less a match. 24 of 24 matches went from right to wrong" in text
        assert "$150 (reference $300)" in text
        assert re.search(r"shop \W*gate failed; 3 passed", text)
    told = project.cli("explain", "run", "shop", "8")[1]
    assert told.splitlines()[0].endswith("its cell regressed, though this one test passed")
    number = int(re.search(r"move of match (\d+) +answer +the reference's", told)[1])
    for move in red.episodes[0]["situations"][number]["moves"]:
        assert re.search(rf"\n +{move['step']} +{move['answer']} +{move['best']}\n", told)
    assert "situation" not in told


def test_an_error_is_named_as_pytest_names_it_and_an_expected_failure_is_no_failure(project):
    marked = "@pytest.mark.xfail\n@pytest.mark.econ(seeds=[1])\ndef test_known(episode): episode.assert_passes()"
    project.write("test_known.py", f"import pytest\n{marked}")
    behave(project, markup=1)
    green = project.run(AGENT, SHOP, "test_known.py", "--econ-dir=run")
    assert green.ret == 0
    assert "✅ pytest-econ: py:own.py:decide failed no test: 1 xfailed" in everywhere(project, green)[1]
    behave(project, raises=42)
    red = project.run(AGENT, SHOP, "test_cells.py", "--econ-dir=run2")
    for text in (red.text, project.cli("explain", "run2")[1]):
        assert "had an error: 2 passed, 1 error\nERROR test_cells.py::test_cell[shop-seed42]: " in text
        assert "to go on, unless you edit the agent: pytest " in text


def test_a_stopped_run_says_so_and_marks_each_figure(project):
    options = ["--econ-cells=drill_recall,drill_vote,drill_reform", "--econ-baseline=b.json", "--tb=no"]
    project.run("--econ-model=scripted:oracle", *options, *RECORD)
    project.run("--econ-model=scripted:random", *options, "--econ-dir=run")
    kept = (project.path / "run/runs.jsonl").read_text().splitlines()
    kept = [line for line in kept if json.loads(line)["cell"] == "drill_recall" and json.loads(line)["seed"] != 42]
    project.write("run/runs.jsonl", "\n".join(kept) + "\n")
    unjudged = json.loads((project.path / "run/run.json").read_text()) | {"gates": [], "reported": []}
    project.write("run/run.json", json.dumps(unjudged))
    lines = project.cli("report", "run")[1].splitlines()
    assert lines[0].startswith("stopped before the end, and so far ")
    assert lines[0].endswith("1 failed, 2 passed, 7 not finished")
    assert re.search(r"drill_recall regressed: .* \(partial: 2 of 3 seeds\)", lines[1])
    assert any(re.match(r"drill_recall +gate failed; 2 passed +\S+ \(partial: 2 of 3 seeds\)", line) for line in lines)
    assert sum("not played" in line for line in lines) == 2


def reported(records, unplayed=()):
    held = manifest(records, unplayed=unplayed)
    return report_of(Path("run"), held, records, list(unplayed))


def test_a_model_that_has_not_finished_gets_no_lift_and_one_that_is_better_is_called_so():
    cells = GROUPS["hard"]
    records = [record("old", cell, seed, lift=0.6, cost=2) for cell in cells for seed in range(40)]
    records += [record("new", cell, seed, lift=0.9 + seed / 999) for cell in cells for seed in range(40)]
    records += [record("dear", cell, seed, lift=1, cost=9) for cell in cells for seed in range(40)]
    verdict = verdict_of(reported([r for r in records if r.model != "dear" or r.cell == cells[0]], [records[-1].case]))
    assert verdict.state == "stopped"
    assert next(row for row in verdict.table.rows if row[0] == "dear")[verdict.table.header.index("lift")] == "-"

    held = manifest(records, [Model(name="old", model="old", control="incumbent")])
    lines = summary_lines(report_of(Path("run"), held, records, []))
    assert lines[1].startswith("choice: use new: it is shown to be better than old")
    assert "as good" not in "\n".join(lines)


def test_a_stray_answer_in_a_drill_is_not_a_models_commonest_mistake():
    def player(name, cell, model):
        return played_record(cell, 8, name, model)

    records = [player("oracle", cell, "good") for cell in ("drill_planner", "workers_hidden_cost", "workers_saez")]
    records[0].situations[0].mistake = "flat-tax"
    records += [records[0].model_copy(update={"model": "idle"})]
    records += [player("ignores-change", "workers_hidden_cost", "idle"), player("oracle", "workers_saez", "idle")]
    rows = reported(records).choice.models
    assert {row.model: row.commonest_mistake for row in rows} == {"good": None, "idle": "ignores-change"}


def test_a_cell_has_one_mean_lift_and_a_score_below_chance_is_not_called_between():
    records = [record(seed=seed, lift=lift) for seed, lift in enumerate([-0.3, 0.1, 0.92])]
    text = "\n".join(summary_lines(reported(records)))
    assert re.search(r"workers_saez +2 failed, 1 passed +0.24 ", text)
    assert "mean lift" not in text
    assert "between" not in text
    assert "chance is 0.000" in text


def test_the_table_of_scores_says_when_idle_workers_swell_swf():
    def lines(player):
        return "\n".join(summary_lines(reported([played_record("workers_saez", 8, player)]), is_verbose=True))

    assert "SWF then adds its whole rebate" in lines(lambda question: [0] + [100] * (len(question.seats) - 1))
    assert "whole rebate" not in lines("oracle")


@pytest.mark.parametrize(
    ("body", "options", "said"),
    [
        ("assert episode.lift > 0.9", [], "change that assertion"),
        ("episode.assert_passes()", ["--econ-min-lift=0.9"], "lower your --econ-min-lift"),
    ],
)
def test_a_baseline_is_not_offered_for_a_bar_that_the_user_set(project, body, options, said):
    project.write("test_cells.py", f"def test_cell(episode):\n    {body}\n")
    red = project.run("--econ-model=scripted:random", "--econ-cells=drill_vote", "--econ-seeds=8", *options)
    assert [said in line for line in summary(red) if "accept" in line] == [True]


def test_a_spent_budget_is_told_once_for_all_models(project):
    behave(project)
    project.write("econ.toml", "".join(f'[models.{name}]\nmodel = "py:own.py:decide"\n' for name in "ab"))
    lines = summary(project.run("--econ-matrix", PRICES, "--econ-max-calls=5"))
    assert lines[1] == "stopped before the end: 2 errors"
    assert sum("the budget of --econ-max-calls is spent" in line for line in lines) == 1


def test_the_reports_of_one_models_drills_do_not_wait_for_scipy(project):
    project.write("conftest.py", "import sys\ndef pytest_unconfigure():\n    print('SciPy:', 'scipy' in sys.modules)")
    _, printed = project.run_afresh("--econ-model=scripted:random", "--econ-cells=drill_recall", "--econ-seeds=8")
    assert "reports: " in printed
    assert "SciPy: False" in printed
