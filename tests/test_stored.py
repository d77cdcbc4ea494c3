"""What each released format stored still opens whole. Never record these files again: add a folder."""

import shutil

import pytest
from project import DATA, read_json

from pytest_econ.cli import main


@pytest.fixture(params=sorted((DATA / "stored").iterdir()), ids=lambda path: path.name)
def stored(project, request):
    shutil.copytree(request.param, project.path / "run")
    return read_json(request.param / "report.json")


def assert_holds(new, old):
    """Keys may be added, and the last digits of a float may differ between machines."""
    if isinstance(old, dict):
        for key in old.keys() - {"duration_s", "median_duration_s"}:
            assert_holds(new[key], old[key])
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    else:
        assert new == pytest.approx(old)


def test_its_journals_replay_to_the_same_records(project, stored):
    assert_holds(project.run("--econ-replay=run").episodes, stored["episodes"])


def test_its_baseline_gates(project, stored):
    result = project.run("--econ-replay=run", "--econ-baseline=run/baseline.json")
    result.assert_outcomes(passed=len(stored["run"]["tests"]))
    suite = result.report["gates"][0]["comparisons"][0]
    assert suite["difference"] == pytest.approx(0, abs=1e-6)


def test_its_reports_are_rebuilt_with_every_key(project, stored):
    assert main(["report", "run", "--out=rebuilt"]) == 0
    rebuilt = read_json(project.path / "rebuilt/report.json")
    assert rebuilt["run"].keys() >= stored.pop("run").keys()
    assert_holds(rebuilt, stored)
