"""The Markdown, and `pytest-econ report`."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from loopback import completion, error, steady
from playing import manifest, record
from project import ONE, read_json, timeless

from llm_economist.library.catalog import GROUPS
from pytest_econ.cli import main
from pytest_econ.commands.stored_run import report_of
from pytest_econ.reports.markdown import render_markdown

HOSTILE = "<img src=x onerror=alert(1)>|[a](http://b)*c*\x1b[31m"


@pytest.fixture
def hostile_run(project, server):
    server.respond = lambda request: completion(steady(hours=0)(request), model=f"served{HOSTILE}")
    options = ["--econ-cells=democratic_platforms", "--econ-model=scripted:learner", "--econ-dir=run", "-v"]
    return project.run(*server.options(HOSTILE), *ONE, *options)


def test_markup_pipes_and_escapes_stay_text(project, hostile_run):
    markdown, page = ((project.path / "run" / name).read_text() for name in ("report.md", "report.html"))
    assert "\x1b" not in hostile_run.text + markdown + page
    assert "<img" not in markdown + page
    assert "](http" not in markdown.replace("\\]", "")
    for table in re.findall(r"(?:^\|.*\n)+", markdown, re.MULTILINE):
        assert len({len(re.findall(r"(?<!\\)\|", line)) for line in table.splitlines()}) == 1
    assert hostile_run.episodes[0]["model"] == HOSTILE


def test_shards_merge_into_the_report_of_one_run(project, server):
    options = [*server.options(), "--econ-model=scripted:random", *ONE]
    whole = project.run(*options, "--econ-seeds=1,2").report
    for seed in (1, 2):
        project.run(*options, f"--econ-seeds={seed}", f"--econ-dir=shard{seed}")
    assert main(["report", "shard2", "shard1", "shard1", "--out=merged"]) == 0
    merged = read_json(project.path / "merged/report.json")
    assert timeless(merged["episodes"]) == timeless(whole["episodes"])
    assert [row["pass_rate"] for row in merged["matrix"]] == [row["pass_rate"] for row in whole["matrix"]]


def test_a_second_run_of_the_same_episodes_adds_repeats(project):
    for folder in ("a", "b"):
        project.run(*ONE, f"--econ-dir={folder}")
    main(["report", "a", "b"])
    (report,) = project.path.glob("econ-runs/*-merged-*/report.json")
    assert [e["repeat"] for e in read_json(report)["episodes"]] == [0, 1]


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--econ-agents=4", "other sizes"),
        ("--econ-temperature=0", "temperature 0.0, not 0.7"),
        ("--econ-min-lift=0.1", "--econ-min-lift=0.1, not 0.5"),
        ("--econ-min-score=0.1", "--econ-min-score=0.1, not unset"),
        ("--econ-wording=1", "--econ-wording=1, not 2"),
        ("--econ-system-prompt=test_cells.py", "changed between them: test_cells.py"),
    ],
)
def test_runs_that_differ_are_not_merged(project, server, capsys, option, words):
    project.run(*server.options(), *ONE, "--econ-dir=a")
    project.run(*server.options(), *ONE, "--econ-dir=b", option)
    assert main(["report", "a", "b"]) == 4
    assert words in capsys.readouterr().err


def test_reports_are_rebuilt_as_they_were(project, server):
    project.run(*server.options(), *ONE, "--econ-dir=run")
    before = {path: path.read_text() for path in project.path.glob("run/report.*")}
    for path in before:
        path.unlink()
    main(["report", "run"])
    assert {path: path.read_text() for path in before} == before


@pytest.mark.parametrize("order", [["good", "cut"], ["cut", "good"]])
def test_an_error_in_one_run_is_not_held_against_another(project, server, capsys, order):
    project.run(*server.options(), *ONE, "--econ-dir=good")
    project.run(*server.options(), *ONE, "--econ-dir=cut", "--econ-max-calls=3")
    capsys.readouterr()
    assert main(["report", *order]) == 0
    assert re.search(r"workers_usfed +1 passed +\d\.\d\d ", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("respond", "options", "status"),
    [
        (steady(), ["--econ-min-lift=0.5"], 0),
        (steady(hours=0), [], 1),
        (lambda r: error(500, "down") if r.key == "LABOR" else steady()(r), ["--econ-timeout=0.05"], 1),
        (steady(), ["--econ-max-calls=3"], 2),
    ],
)
def test_shards_have_one_verdict(project, server, respond, options, status):
    project.run(*server.options(), *ONE, "--econ-dir=a")
    server.respond = respond
    assert project.run(*server.options(), *ONE, "--econ-seeds=42", "--econ-dir=b", *options).ret == status
    assert project.cli("report", "a", "b")[0] == 0
    assert project.cli("report", "a", "b", "--check")[0] == status


def test_a_drop_that_no_shard_shows_fails_their_joint_gate_wherever_it_is_checked(project, server):
    options, server.respond = [*server.options(), *ONE, "--econ-baseline=b.json"], steady(hours=70)
    project.run(*options, "--econ-seeds=1-3", "--econ-update-baseline", "--econ-min-lift=none")
    baseline = read_json(project.path / "b.json")
    for entry in baseline["entries"]:
        entry["score"] = [entry["score"][0] + gain for gain in (0.01, 0.02, 0.03)]
    project.write("b.json", json.dumps(baseline))
    assert [project.run(*options, f"--econ-seeds={seed}", f"--econ-dir={seed}").ret for seed in (1, 2, 3)] == [0, 0, 0]
    (project.path / "b.json").unlink()
    status, printed = project.cli("report", "1", "2", "3", "--check")
    assert status == 1
    assert "FAILED pytest_econ::baseline_gate: workers_usfed regressed" in printed
    project.run(*server.options(), *ONE, "--econ-dir=ungated")
    assert "only one of them held m to a baseline" in project.cli("report", "1", "ungated")[1]


@pytest.mark.parametrize("command", [["report", "run"], ["show", "run", "workers_saez", "8"]])
def test_any_terminal_can_be_written_to(project, server, command):
    server.respond = lambda request: f"\N{GRINNING FACE} {steady()(request)}"
    project.run(*server.options(), *ONE, "--econ-cells=workers_saez", "--econ-seeds=8,42", "--econ-dir=run")
    program = [Path(sys.executable).with_name("pytest-econ"), *command]
    done = subprocess.run(program, env={**os.environ, "PYTHONIOENCODING": "ascii"}, capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")


def test_the_markdown_of_a_large_run_fits_in_a_comment_with_the_verdict_first():
    cells = GROUPS["all"]
    records = [
        record(f"{'long-' * 30}{n}", cell, seed, lift=n % 2) for n in range(40) for cell in cells for seed in (1, 2)
    ]
    markdown = render_markdown(report_of(Path("run"), manifest(records), records, []))
    assert 30_000 < len(markdown.encode()) < 65_536
    assert markdown.splitlines()[2].endswith("and 17 more fell short: 320 failed, 320 passed")
    assert markdown.count("<details>") == markdown.count("</details>") > 3
    assert markdown.endswith("left out for room. report.html has everything.\n")
