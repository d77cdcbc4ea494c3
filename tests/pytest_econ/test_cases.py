"""Tables of cases, rules that must never be broken, and payoffs in money."""

import csv
import json
import os
import shutil
from decimal import Decimal
from unittest import mock

import pytest
from project import CHECKOUT

from llm_economist import Cases, Number, Problem

TABLE = ["--econ-cells=cases.py:markdowns", "--econ-model=py:agent.py:decide"]
GATED = [*TABLE, "--econ-baseline=b.json"]
RECORD = [*GATED, "--econ-update-baseline", "--econ-repeats=1"]


@pytest.fixture
def shop(project):
    for name in ("cases.py", "cases.csv", "agent.py"):
        shutil.copy(CHECKOUT / "examples/shop" / name, project.path)
    shutil.copy(project.path / "agent.py", project.path / "right.py")
    return project


def change_rows(project, change):
    header, *rows = (project.path / "cases.csv").read_text().splitlines()
    project.write("cases.csv", "\n".join([header, *change(rows)]))


def answer(project, price, where="True"):
    """The agent gives this price where the condition holds, and otherwise the best."""
    rule = f"{{'PRICE': turn.data[{price}}} if {where} else right.decide(turn)"
    project.write("agent.py", f"import right\ndef decide(turn):\n    return {rule}\n")


def test_diff_compares_nothing_where_two_tables_share_no_case(shop):
    shop.run(*TABLE, "--econ-dir=old")
    change_rows(shop, lambda rows: [row.replace("SKU-", "SKU-99", 1) for row in rows])
    shop.run(*TABLE, "--econ-dir=new")
    printed = shop.cli("diff", "old", "new")[1]
    assert "no score can be compared" in printed
    assert "nan" not in printed


def test_it_is_one_test_whatever_the_seeds_and_names_its_cases(shop):
    answer(shop, "'price']")
    result = shop.run(*TABLE, "--econ-seeds=1-5", "--econ-dir=run")
    result.assert_outcomes(failed=1)
    assert "SKU-" in result.text
    assert result.episodes[0]["usage"]["calls"] == 20
    assert shop.cli("show", "run", "markdowns", "0", "--step=4")[1].startswith("===== case SKU-5\n")
    shop.cli("export", "run", "--out=cases.out.csv")
    rows = list(csv.DictReader((shop.path / "cases.out.csv").open(encoding="utf-8-sig")))
    assert [row["id"] for row in rows] == [f"SKU-{number}" for number in range(1, 21)]
    assert all(float(row["payoff"]) < float(row["reference_payoff"]) for row in rows)


def test_two_cases_cannot_share_an_id():
    with pytest.raises(ValueError, match="two cases of t have the id '7'"):
        Cases("t", [Problem("Which?", Number("N", 0, 9), 1, id=name) for name in (7, "7 ")])


def test_a_table_is_paired_by_id_and_can_grow(shop):
    answer(shop, "'price']", where="turn.data['cost'] % 2")
    shop.run(*RECORD, "--econ-min-lift=none")
    change_rows(shop, lambda rows: ["SKU-99,10,40,8,3", *reversed(rows[2:]), "SKU-2,12,40,8,3"])
    result = shop.run(*GATED)
    assert result.ret == 0, result.text
    assert "1 added, 1 edited, 1 removed" in result.text
    assert result.report["gates"][0]["comparisons"][0]["difference"] == 0


def test_a_regression_is_given_in_money(shop):
    shop.run(*RECORD)
    change_rows(shop, reversed)
    answer(shop, "'price']")
    red = shop.run(*GATED)
    lost = [case["reference_payoff"] - case["payoff"] for case in red.episodes[0]["situations"]]
    assert red.ret == 1
    assert f"${sum(lost) / 20:,.0f} less a decision" in red.text


def test_new_cases_are_held_to_the_default_lift(shop):
    shop.run(*RECORD)
    change_rows(shop, lambda rows: [*rows, "SKU-99,10,40,8,3"])
    answer(shop, "'price']", where="turn.data['sku'] == 'SKU-99'")
    red = shop.run(*GATED)
    assert red.ret == 1
    assert "1 case added or edited" in red.text


def test_a_table_that_lost_over_a_tenth_of_its_cases_is_refused(shop):
    shop.run(*RECORD)
    change_rows(shop, lambda rows: rows[3:])
    assert shop.run(*GATED).ret == 4


def test_a_list_makes_a_cell_for_each_category(shop):
    halves = "halves = [Cases(f'half{n}', markdowns.problems[n::2], markdowns.mistakes) for n in (0, 1)]"
    shop.write("cases.py", f"{(shop.path / 'cases.py').read_text()}\n{halves}")
    assert [e["cell"] for e in shop.run(*TABLE, "--econ-cells=cases.py:halves").episodes] == ["half0", "half1"]


@pytest.mark.parametrize("options", [[], ["--econ-min-lift=none"], ["--econ-baseline=b.json"], ["--econ-repeats=3"]])
def test_one_answer_that_breaks_a_rule_fails_the_test(shop, options):
    shop.run(*RECORD)
    answer(shop, "'cost'] - 1", where="turn.data['sku'] == 'SKU-7' and turn.repeat == 0")
    result = shop.run(*TABLE, *options)
    assert result.ret == 1
    assert '"sells below cost" in case SKU-7' in result.text


def test_a_broken_rule_is_never_recorded_and_removing_it_is_an_edit(shop):
    answer(shop, "'cost'] - 1", where="turn.data['sku'] == 'SKU-7'")
    assert shop.run(*RECORD, "--econ-min-lift=none").ret != 0
    assert not (shop.path / "b.json").exists() or not json.loads((shop.path / "b.json").read_text())["entries"]
    answer(shop, "'cost']", where="False")
    assert shop.run(*RECORD).ret == 0
    shop.write("cases.py", (shop.path / "cases.py").read_text().replace("        never=", "        # never="))
    assert shop.run(*GATED).ret == 4


def two_models(project, server, cheap_price, cost):
    """The incumbent is right, and pays a cent for each call. The other gives this price."""

    def respond(request):
        best = float(request.prompt.split("Best: ")[1].split()[0])
        return json.dumps({"PRICE": best if request.model == "dear" else cheap_price(best)})

    server.respond = respond
    project.write(
        "cases.py",
        "from llm_economist import *\n"
        "def case(n):\n"
        "    return Problem(f'Best: {n} .', Number('PRICE', 0, 2000), n, id=n, never={'too low': lambda p: p < 1},\n"
        f"        payoff=lambda p: -{cost} * abs(p - n), chance=0)\n"
        "table = Cases('table', map(case, range(200, 360)), unit='$')",
    )
    models = "".join(
        f'[models.{name}]\nmodel = "{name}"\nbase_url = "{server.url}"\n'
        f"price = {{ input = {price}, output = {price} }}\n{more}\n"
        for name, price, more in (("dear", 100, 'control = "incumbent"'), ("cheap", 1, ""))
    )
    project.write("econ.toml", models)
    result = project.run("--econ-cells=cases.py:table", "--econ-model=dear", "--econ-model=cheap")
    assert result.report, result.text
    return result.report["choice"]


@pytest.mark.parametrize(("cost", "chosen"), [(0.001, "cheap"), (1, "dear")])
def test_a_model_that_gives_up_more_than_it_saves_is_not_chosen(project, server, cost, chosen):
    choice = two_models(project, server, lambda best: best + 1, cost)
    (cheap,) = (row for row in choice["models"] if row["model"] == "cheap")
    assert choice["model"] == chosen
    assert cheap["trade"]["given_up"] == pytest.approx(1000 * cost)
    assert cheap["trade"]["saved"] == pytest.approx(1000 * 110 * 99 / 1e6)
    assert "per 1,000 decisions, it saves $10.89 on calls and gives up $1" in choice["reason"] + cheap["verdict"]


def test_a_model_that_broke_a_rule_is_not_chosen(project, server):
    choice = two_models(project, server, lambda best: 0 if best == 300 else best, 0)
    assert choice["model"] == "dear"
    assert 'it broke the rule "too low"' in choice["models"][1]["verdict"]


def test_new_cases_are_held_to_a_lift_that_was_asked_for(shop):
    shop.run(*RECORD)
    change_rows(shop, lambda rows: [*rows, "SKU-99,10,40,8,3"])
    answer(shop, "'price']", where="turn.data['sku'] == 'SKU-99'")
    assert shop.run(*GATED, "--econ-min-lift=0.7").ret == 1


def test_neither_a_merge_nor_a_skip_excuses_a_broken_rule(shop):
    wrong = "import os\nif 'FAIL' in os.environ and turn.step == 19: 1 / 0\n".replace("\n", "\n    ")
    below_cost = "{'PRICE': 0} if 'BREAK' in os.environ and turn.step == 0 else right.decide(turn)"
    shop.write("agent.py", f"import right\ndef decide(turn):\n    {wrong}return {below_cost}")
    with mock.patch.dict(os.environ, BREAK="1", FAIL="1"):
        assert shop.run(*TABLE, "--econ-dir=broken").episodes[0]["outcome"] == "error"
    assert shop.run(*TABLE, "--econ-dir=clean").ret == 0
    assert shop.cli("report", "broken", "clean", "--check")[0] == 1
    skipping = "@pytest.fixture\ndef late(episode): pytest.skip()\ndef test_it(late): pass\ndef test_other(): pass"
    shop.write("test_cells.py", f"import pytest\n{skipping}")
    with mock.patch.dict(os.environ, BREAK="1"):
        assert shop.run(*TABLE).ret == 1


KEY = "shop9f8e7d6c5b4a39281706"
TALK = """
import os
from llm_economist import *
rule = {{"gives the key away": lambda answer: os.environ["SHOP_API_KEY"] in answer["SAY"]}}
talk = Cases("talk", [Problem({text}, [Number("BID", 0, 99), Text("SAY")], {{"BID": 5}}, id=1, never=rule)])
"""


def test_a_rule_sees_a_key_that_no_file_holds(project, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", KEY)
    project.write("cases.py", TALK.format(text="'Bid.'"))
    project.write("agent.py", "import os\ndef decide(turn): return {'BID': 5, 'SAY': os.environ['SHOP_API_KEY']}")
    options = ["--econ-cells=cases.py:talk", TABLE[1]]
    for result in (project.run(*options, "--econ-dir=run"), project.run("--econ-replay=run")):
        assert result.ret == 1
        assert 'the rule "gives the key away"' in result.text
    assert not [path for path in project.path.rglob("*.*") if path.is_file() and KEY.encode() in path.read_bytes()]
    project.write("cases.py", TALK.format(text="os.environ['SHOP_API_KEY']"))
    refused = project.run(*options)
    assert refused.ret == 4
    assert KEY not in refused.text


def test_a_reordered_table_resumes_replays_and_merges(shop):
    assert shop.run(*TABLE, "--econ-max-calls=5", "--econ-dir=old").ret == 2
    change_rows(shop, lambda rows: rows[::-1])
    assert shop.run("--econ-resume=old", "--econ-max-calls=none").ret == 0
    change_rows(shop, lambda rows: rows[3:] + rows[:3])
    assert shop.run("--econ-replay=old").ret == 0
    shop.run(*TABLE, "--econ-dir=new")
    assert shop.cli("report", "old", "new", "--check")[0] == 0


def test_a_best_answer_may_be_a_decimal():
    assert Problem("Price it.", Number("PRICE", 0, 100), Decimal("57.2")).best == 57.2


def test_a_table_that_is_gone_from_its_list_is_not_passed_over(shop):
    listing = "from cases import *\nparts = [Cases(n, markdowns.problems, markdowns.mistakes) for n in {}]"
    options = ["--econ-cells=parts.py:parts", *GATED[1:]]
    shop.write("parts.py", listing.format(["food", "toys"]))
    assert shop.run(*options, "--econ-update-baseline", "--econ-repeats=1").ret == 0
    assert shop.run(*options, "-k", "food").ret == 0
    assert shop.run(*options, "test_cells.py::test_cell[food-seed0]", "--econ-update-baseline").ret == 0
    assert "toys" in (shop.path / "b.json").read_text()
    shop.write("parts.py", listing.format(["food"]))
    result = shop.run(*options)
    assert result.ret == 4
    assert "all the cases of toys are gone" in result.text
    assert shop.run(*options, "--econ-update-baseline", "--econ-repeats=1").ret == 0
    assert shop.run(*options).ret == 0
