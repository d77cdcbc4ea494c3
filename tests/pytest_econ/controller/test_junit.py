"""Whenever the plugin turns a run red, a CI that reads only the JUnit file sees a failure too."""

from xml.etree import ElementTree

import pytest
from loopback import after, error
from project import CHECK, ONE

JUNIT = "--junitxml=junit.xml"
XFAIL = "import pytest\n@pytest.mark.xfail\ndef test(episode): episode.assert_passes()"
SKIP = "import pytest\n@pytest.fixture\ndef unready(episode): pytest.skip()\ndef test(episode, unready): pass"
RULE = """
from llm_economist import *
table = Cases("table", [Problem("Bid.", Number("BID", 0, 9), 5, id=1, never={"too high": lambda bid: bid > 7})])
"""


def failures(project):
    """Returns the message of each failure or error, by its test's name."""
    cases = ElementTree.parse(project.path / "junit.xml").iter("testcase")
    return {case.get("name"): one.text for case in cases for one in case if one.tag in ("failure", "error")}


@pytest.mark.parametrize(("test", "name"), [(XFAIL, "test[table-seed0]"), (SKIP, "run")], ids=["xfail", "skip"])
@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_broken_rule_is_a_failure_whatever_the_tests_marks(project, test, name, workers):
    project.write("test_cells.py", test)
    project.write("cases.py", RULE)
    project.write("agent.py", "def decide(turn): return {'BID': 9}")
    result = project.run("--econ-cells=cases.py:table", "--econ-model=py:agent.py:decide", JUNIT, "-n", workers)
    assert result.ret == 1
    assert list(failures(project)) == [name]
    assert "too high" in failures(project)[name]


def test_so_is_an_episode_that_never_ended_under_xfail(project, server):
    project.write("test_cells.py", XFAIL)
    server.respond = after(CHECK, lambda request: error(402, "no credit"))
    assert project.run(*server.options(), *ONE, JUNIT).ret == 2
    assert "no credit" in failures(project)["run"]


def test_so_is_a_resume_that_leaves_episodes_unplayed(project, server):
    project.run(*server.options(), *ONE, "--econ-seeds=1,2", "--econ-dir=run", "--econ-max-calls=2")
    assert project.run("--econ-resume=run", "--econ-max-calls=none", "-k", "seed1", JUNIT).ret == 2
    assert "to go on" in failures(project)["run"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--econ-seeds=x"], "--econ-seeds"),
        (["--econ-seeds=x", "-n", "1"], "--econ-seeds"),
        (["--econ-baseline=absent.json"], "does not exist"),
        (["-k", "nothing"], "no test that uses the episode fixture"),
        (["-o", "econ_min_lif=1"], "unknown ini key"),
        ([], "Incorrect API key"),
        (["-n", "1"], "Incorrect API key"),
    ],
)
def test_so_is_a_run_that_is_refused(project, server, options, said):
    server.respond = lambda request: error(401, "Incorrect API key")
    assert project.run(*server.options(), *ONE, JUNIT, *options).ret == 4
    assert said in failures(project)["run"]


@pytest.mark.parametrize(("model", "failed"), [("oracle", []), ("random", ["test_cell[workers_usfed-seed8]"])])
def test_nothing_is_added_to_a_green_run_or_to_one_with_a_failed_test(project, model, failed):
    project.run(f"--econ-model=scripted:{model}", *ONE, "--econ-min-lift=0.99", JUNIT)
    assert list(failures(project)) == failed
