"""What each released format stored still opens whole. Never record these files again: add a folder."""

import json
import re
import shutil

import pytest
from project import DATA, read_json

from pytest_econ.store.baseline import read_baseline
from pytest_econ.store.folder import RunFolder


@pytest.fixture(params=sorted((DATA / "stored").iterdir()), ids=lambda path: path.name)
def stored(project, request):
    shutil.copytree(request.param, project.path / "run")
    for file in (request.param / "project").glob("*"):
        shutil.copy(file, project.path)
    return read_json(request.param / "report.json")


REWORDED = r"the last (\w+) answer of the seat that shows it best", r"its last answer on \1, which shows the cause"


def assert_holds(new, old):
    """Keys may be added, and the last digits of a float may differ between machines."""
    if isinstance(old, dict):
        for key in old.keys() - {"duration_s", "median_duration_s", "digest"}:
            assert_holds(new[key], old[key])
        if old.get("digest"):  # it has gained a second half, for the scoring
            assert new["digest"].startswith(old["digest"])
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    elif isinstance(old, str):
        assert new in (old, re.sub(*REWORDED, old))
    else:
        assert new == pytest.approx(old)


def test_its_journals_replay_to_the_same_records(project, stored):
    # The first release warned of cut prompts at a server that gives one count for all, which is no evidence of it.
    expected = [episode | {"warnings": []} for episode in stored["episodes"]]
    assert_holds(project.run("--econ-replay=run").episodes, expected)


def test_its_baseline_gates(project, stored):
    result = project.run("--econ-replay=run", "--econ-baseline=run/baseline.json")
    result.assert_outcomes(passed=len(stored["run"]["tests"]))
    suite = result.report["gates"][0]["comparisons"][0]
    assert suite["difference"] == pytest.approx(0, abs=1e-6)


def test_its_reports_are_rebuilt_with_every_key(project, stored):
    assert project.cli("report", "run", "--out=rebuilt")[0] == 0
    rebuilt = read_json(project.path / "rebuilt/report.json")
    assert rebuilt["run"].keys() >= stored.pop("run").keys()
    if len({row["model"] for row in stored["matrix"]}) == 1:  # the first release let a model win alone
        stored["matrix"] = [row | {"winner": False} for row in stored["matrix"]]
        for seat in stored["seating_details"].values():
            seat["reason"] = seat["reason"].replace("--econ-cells=all", "--econ-cells=seating")
    claimed = {episode["cell"] for episode in stored["episodes"] if episode["claimed_success"] is not None}
    no_rate = {"false_green_rate": None, "false_green_rate_interval": None}  # earlier releases gave 0 for no claims
    stored["matrix"] = [row if row["cell"] in claimed else row | no_rate for row in stored["matrix"]]
    assert_holds(rebuilt, stored)


def test_it_is_explained_shown_and_exported(project, stored):
    for episode in stored["episodes"]:
        place = "run", episode["cell"], str(episode["seed"]), f"--model={episode['model']}"
        assert ("reference" if episode["cell"] == "auction" else "best") in project.cli("explain", *place)[1]
        assert "----- reply" in project.cli("show", *place)[1]
    rows = sum(e["rules"]["agents"] * e["rules"]["timesteps"] if e["scores"] else 16 for e in stored["episodes"])
    assert project.cli("export", "run", "--out=all.csv") == (0, f"wrote {rows} rows to all.csv\n")


@pytest.fixture
def first_release(project):
    return shutil.copytree(DATA / "stored/v1", project.path / "run")


SIZES = ["--econ-agents=2", "--econ-timesteps=3", "--econ-two-timescale=2", "--econ-min-lift=none"]


@pytest.mark.parametrize(
    ("options", "wording"),
    [
        (["--econ-resume=run", "--econ-seeds=9"], 1),
        (["--econ-baseline=run/baseline.json"], 1),
        (["--econ-baseline=run/baseline.json", "--econ-wording=2"], 2),
        (["--econ-cells=hard", *SIZES], 2),
    ],
)
def test_a_folder_or_a_baseline_of_the_first_release_keeps_its_wording(
    project, server, first_release, options, wording
):
    result = project.run(*server.options("script"), *options)
    assert {episode["wording"] for episode in result.episodes} == {wording}
    assert any("The menu runs from" in request.prompt for request in server.requests) == (wording == 1)
    assert result.text.count("to move on") == (wording == 1)


def test_a_reply_is_read_in_a_replay_as_it_was_when_it_came(project, first_release):
    journal = first_release / "journal/script/planner_laffer-seed8-repeat0.jsonl"
    journal.write_text(
        journal.read_text().replace('"text":"{\\"SUCCESS', '"text":"[THINK]{\\"SUCCESS\\": 0}[/THINK]{\\"SUCCESS')
    )
    assert project.run("--econ-replay=run", "-k", "laffer").episodes[0]["claimed_success"] is None


def test_updating_part_of_an_old_baseline_keeps_the_rest(project, server, first_release):
    was = read_json(first_release / "baseline.json")["entries"]
    update = ["--econ-update-baseline", "--econ-cells=planner_laffer", "--econ-seeds=8", "--econ-wording=2", *SIZES]
    project.run(*server.options("script"), "--econ-baseline=run/baseline.json", *update)
    now = read_json(first_release / "baseline.json")
    assert (now["schema_version"], [entry["prompts"]["wording"] for entry in now["entries"]]) == (4, [1, 2, 1])
    assert now["entries"][0] == was[0] | {"kind": "tax", "prompts": was[0]["prompts"] | {"wording": 1}}


def test_a_cell_may_gain_a_field(project, first_release):
    """The stored files lack every field after `prompt_algo`, and this one too."""
    project.write("conftest.py", NEW_FIELD)
    process = project.start("--econ-replay=run", "--econ-baseline=run/baseline.json")
    assert "3 passed" in process.finish()[1]


NEW_FIELD = """
from pydantic.fields import FieldInfo
from llm_economist.tax.cell import TAX_CELLS, TaxCell

for model in (cls for cls in reversed(TaxCell.__mro__) if "workers" in getattr(cls, "__pydantic_fields__", ())):
    model.__pydantic_fields__["inflation"] = FieldInfo(annotation=float, default=0.0)
    model.model_rebuild(force=True)
for cell in TAX_CELLS:
    vars(cell)["inflation"] = 0.0
"""


def test_a_failure_in_a_folder_of_the_first_release_stands_while_a_test_of_it_is_left_out(project, first_release):
    lines = first_release / "runs.jsonl"
    lines.write_text(lines.read_text().replace('"outcome":"passed"', '"outcome":"failed"', 1))
    project.write("test_cells.py", "def test_a(episode): episode.assert_passes()\ndef test_b(episode): pass")
    assert [project.run("--econ-resume=run", *narrowing).ret for narrowing in (["-k", "test_a"], [])] == [1, 0]


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_folder_of_an_endpoint_and_a_command_resumes_and_pays_only_for_what_is_new(project, server, api):
    folder = shutil.copytree(DATA / "stored/v2-endpoint", project.path / "run")
    shutil.copytree(folder / "project", project.path, dirs_exist_ok=True)
    was = read_json(folder / "report.json")["episodes"]
    result = project.run("--econ-resume=run", "--econ-seeds=9", f"--econ-base-url={server.url}", f"--econ-api={api}")
    assert_holds([episode for episode in result.episodes if episode["seed"] != 9], was)
    new = [episode for episode in result.episodes if episode["seed"] == 9]
    assert len(server.requests) == sum(e["usage_by_member"]["reasoner"]["calls"] for e in new) > 0
    for request in server.requests:
        assert request.is_chat == (api == "chat")
        assert request.body.keys() & {"temperature", "max_tokens"} == set()


def test_a_limit_in_extra_body_outranks_the_default_that_an_old_check_holds(project, server):
    folder = shutil.copytree(DATA / "stored/v2-endpoint", project.path / "run")
    shutil.copytree(folder / "project", project.path, dirs_exist_ok=True)
    manifest = read_json(folder / "run.json")
    manifest["models"][0]["members"]["worker"]["extra_body"] = {"max_completion_tokens": 500}
    project.write("run/run.json", json.dumps(manifest))
    project.run("--econ-resume=run", "--econ-seeds=9", f"--econ-base-url={server.url}")
    assert {request.body["max_completion_tokens"] for request in server.requests} == {500}


def test_a_copy_of_a_baseline_opens_with_the_null_keys_of_other_kinds(tmp_path):
    manifest, baseline = (read_json(DATA / "stored/v4" / name) for name in ("run.json", "baseline.json"))
    nulls = dict.fromkeys(["situations", "digests", "ids", "payoffs", "unit"])
    content = baseline | {"entries": [nulls | entry for entry in baseline["entries"]]}
    (tmp_path / "run.json").write_text(json.dumps(manifest | {"baselines": {"m": {"name": "b", "content": content}}}))
    assert RunFolder(tmp_path).read_manifest().baselines["m"].content == read_baseline(DATA / "stored/v4/baseline.json")
