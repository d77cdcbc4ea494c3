"""The Markdown, the page, and `pytest-econ report`."""

import html
import os
import re
import shutil
import subprocess

import pytest
from loopback import completion, steady
from project import ONE, read_json, timeless

from pytest_econ.cli import main
from pytest_econ.store.folder import RunFolder

HOSTILE = "<img src=x onerror=alert(1)>|[a](http://b)*c*\x1b[31m"


@pytest.fixture
def browse(tmp_path):
    """The page's DOM, as Chromium builds it."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update", f"--user-data-dir={tmp_path}"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)

    def browse(page):
        command = [chromium, *flags, "--dump-dom", page.as_uri()]
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout

    return browse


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


def test_chromium_loads_the_page(project, hostile_run, browse):
    dom = browse(project.path / "run/report.html")
    assert html.escape(HOSTILE[:-5]) in dom
    assert not re.search(r"<(img|script|link)", dom)
    assert dom.count("<figure>") == 2 * 3
    assert dom.count("leads.") == 2 * 2


def test_the_page_of_14_models_stays_under_5_mb(project):
    """Random play draws the longest paths."""
    project.run("--econ-model=scripted:random", "--econ-cells=all", "--econ-repeats=3", "--econ-dir=run")
    folder = RunFolder(project.path / "run")
    manifest, records, names = folder.read_manifest(), folder.read_records(), [f"model-{n}" for n in range(14)]
    manifest.models = [manifest.models[0].model_copy(update={"name": name}) for name in names]
    folder.write_manifest(manifest)
    folder.write_records([record.model_copy(update={"model": name}) for name in names for record in records])
    assert main(["report", "run"]) == 0
    page = (project.path / "run/report.html").read_bytes()
    assert page.count(b"<p>Seed ") == 14 * 8 * 3 * 3
    assert len(page) < 5_000_000


def test_long_series_are_thinned_on_the_page_and_whole_in_the_report(project):
    options = ["--econ-model=scripted:random", "--econ-timesteps=3000", "--econ-two-timescale=128", "--econ-dir=run"]
    (episode,) = project.run(*ONE, *options).episodes
    assert len(episode["series"]["hours"]) == 3000
    assert (project.path / "run/report.html").stat().st_size < 20_000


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
    assert [e["repeat"] for e in read_json(project.path / "econ-runs/merged/report.json")["episodes"]] == [0, 1]


@pytest.mark.parametrize(
    ("option", "words"), [("--econ-agents=4", "other sizes"), ("--econ-temperature=0", "sampling")]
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
    assert re.search(r"workers_usfed +0\.\d{3} .* 1/1 ", capsys.readouterr().out)
