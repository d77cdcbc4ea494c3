"""report.html, as Chromium shows it. The accessibility test needs the path of axe.min.js in AXE_CORE."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from project import start_pytest

from llm_economist.calls.call import Usage
from llm_economist.library.catalog import find_cells
from llm_economist.tax.answers import Kind
from llm_economist.tax.mistakes import OF_THE_TAX_GAME
from llm_economist.tax.scenarios.standard import FIXED_SCHEDULES
from pytest_econ.analysis.verdict import unfinished
from pytest_econ.commands.stored_run import StoredRun, report_of
from pytest_econ.reports.page.render import render_html
from pytest_econ.reports.verdict import verdict_of
from pytest_econ.store.comparisons import Comparison, GateResult
from pytest_econ.store.folder import RunFolder
from pytest_econ.store.manifest import ReportedTest
from pytest_econ.store.records import CaseKey, Exhibit

MISTAKES = {mistake.name: mistake for mistake in OF_THE_TAX_GAME}
CHROMIUM = shutil.which("chromium-headless-shell") or shutil.which("chromium")

sync_api = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium")

DESKTOP, PHONE = 1280, 390
SMALL_PHONE = 320
ORACLE, RANDOM, AGENT = "scripted:oracle", "scripted:random", "py:agent.py:decide"
MARKUP = "\"'><img src=x onerror=alert(1)></pre></title><script>alert(1)</script>"
HOSTILE, SPELLED_OUT = MARKUP + "\x1b[2J\u202e\ud800", MARKUP + r"\x1b[2J\u202e\ud800"
AGENT_SOURCE = f"""
from llm_economist import Reply

def decide(turn):
    return Reply({HOSTILE!a} + '\\n{{"%s": 10}}' % turn.key, reasoning="Because " + {HOSTILE!a}, cost_usd=0.001)
"""
SHOP_SOURCE = f"""
from llm_economist import Cases, Choice, Game, Number, Problem, Reply, Text

MARKUP, UNIT = {MARKUP!r}, "<img src=x>"

def bargain(random, number):
    payoff = 100
    for step in range(3):
        fields = [Number("BID", 0, 100), Choice("MOOD", ["<img src=x>", "firm"]), Text("MESSAGE")]
        best, low = {{"BID": 50 + 10 * step, "MOOD": "firm"}}, {{"BID": 20, "MOOD": "firm"}}
        problem = Problem(f"Bid {{step}} {{MARKUP}}", fields, best, mistakes={{"low": low}}, data={{"step": step}})
        bids = yield {{"north": problem, "south": problem}}
        payoff -= sum(abs(bid["BID"] - best["BID"]) for bid in bids.values())
    return payoff

def case(number):
    return Problem(
        f"Price {{MARKUP}}", Number("PRICE", 0, 100), 40, id=f"SKU-{{number}}<img src=x>", data={{"case": number}},
        never={{MARKUP: lambda price: price < 10}}, payoff=lambda price: 30 - abs(price - 40) / 1.25,
    )

duel = Game("duel", bargain, {{"low": MARKUP}}, matches=2, unit=UNIT)
prices = Cases("prices", [case(number) for number in range(4)], unit="$")

def decide(turn):
    if turn.key == "BID":
        return {{"BID": 30 - turn.step, "MOOD": "<img src=x>", "MESSAGE": MARKUP}}
    return Reply({{"PRICE": 5 if turn.data["case"] == 2 else 40}}, trace=[{{"tool": "Größe"}}])
"""


def play(folder, *options, models):
    options = ["--pyargs", "pytest_econ", "--tb=no", "--econ-dir=run", "--econ-seeds=8", *options]
    status, output = start_pytest(folder, *options, *(f"--econ-model={model}" for model in models)).finish()
    assert status in (0, 1), output
    return RunFolder(folder / "run")


@pytest.fixture(scope="module")
def drills(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drills")
    (folder / "agent.py").write_text(AGENT_SOURCE)
    models = [*(f"scripted:{name}" for name in [*MISTAKES, "constant"]), RANDOM, AGENT]
    telling = [f"{mistake}-{c.name}" for c in find_cells(["quick"]) for mistake in c.mistakes]
    telling += ["constant-drill_recall", "random-drill_recall", "decide-drill_recall", "decide-drill_vote"]
    return play(folder, "--econ-cells=quick", "-k", " or ".join(telling), models=models)


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    return play(tmp_path_factory.mktemp("games"), "--econ-cells=quick,all", models=[RANDOM, ORACLE])


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    options = "--econ-cells=workers_usfed", "--econ-agents=100,3,10", "--econ-two-timescale=2,3"
    return play(tmp_path_factory.mktemp("sweep"), *options, "--econ-years=2", models=[RANDOM, ORACLE])


@pytest.fixture(scope="module")
def regression(tmp_path_factory):
    folder, options = tmp_path_factory.mktemp("regression"), ("--econ-cells=drill_brackets", "--econ-baseline=b.json")
    play(folder, *options, "--econ-update-baseline", "--econ-dir=earlier", models=[ORACLE])
    return play(folder, *options, models=["scripted:ignores-tax"])


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """A game and a table of cases, all of whose texts are markup."""
    folder = tmp_path_factory.mktemp("own")
    (folder / "shop.py").write_text(SHOP_SOURCE, encoding="utf-8")
    return play(folder, "--econ-cells=shop.py:duel,shop.py:prices", models=["py:shop.py:decide"])


@pytest.fixture(scope="module")
def browser():
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def of_model(browser):
    return browser.new_context(offline=True).new_page()


@pytest.fixture
def show(of_model, tmp_path):
    """Opens a report or a run's own page, and checks afterwards that it asked for nothing and broke no policy."""
    opened, asked, complaints = [], [], []

    def show(source, width=DESKTOP):
        path = tmp_path / f"{len(opened)}.html"
        if isinstance(source, RunFolder):
            shutil.copy(source.path / "report.html", path)
        else:
            path.write_text(render_html(source), encoding="utf-8")
        opened.append(path.as_uri())
        of_model.set_viewport_size({"width": width, "height": 800})
        of_model.goto(opened[-1])
        return of_model

    listeners = {"request": lambda r: asked.append(r.url), "console": lambda message: complaints.append(message.text)}
    for event, listener in listeners.items():
        of_model.on(event, listener)
    yield show
    for event, listener in listeners.items():
        of_model.remove_listener(event, listener)
    assert asked == opened
    assert not complaints


def records_of(run, model, *cells):
    return [record for record in run.read_records() if record.model == model and (not cells or record.cell in cells)]


def changed(records, **fields):
    return [record.model_copy(update=fields) for record in records]


def report_with(run, players, gates=(), also_planned=()):
    """A run in which these records were played, each list by a copy of its player under the given name."""
    manifest = run.read_manifest()
    manifest.models = [manifest.model(own[0].model).model_copy(update={"name": name}) for name, own in players.items()]
    records = [record for name, own in players.items() for record in changed(own, model=name)]
    manifest.cases = list(dict.fromkeys([*(record.case for record in records), *also_planned]))
    manifest.gates, manifest.reported = list(gates), []
    return report_of(Path("run"), manifest, records, unfinished(manifest, records))


def crowd(games, models):
    cells = ["drill_vote", "drill_recall", *["democratic_platforms", "workers_usfed"] * (models <= 3)]
    own = [records_of(games, model, *cells) for model in (RANDOM, ORACLE)]
    return report_with(games, {f"a-provider/a-model-with-a-long-name-{n}": own[n % 2] for n in range(models)})


def unfold(page, selector="details"):
    page.eval_on_selector_all(selector, "all => all.forEach(details => details.open = true)")


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_text_contents()]


def rows(scope, label):
    script = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent.trim()))"
    return scope.locator(f'[aria-label="{label}"] tbody tr').evaluate_all(script)


def episode(page, model, cell):
    return page.locator("article").filter(has_text=re.compile(rf"{re.escape(model)}[^,]*, {cell}\S* seed"))


IS_UNCOVERED = """element => {
    const box = element.getClientRects()[0], x = box.left + Math.min(8, box.width / 2);
    return element.contains(document.elementFromPoint(x, Math.max(box.top, 0) + Math.min(8, box.height / 2)));
}"""


@pytest.mark.parametrize("models", [1, 3, 14])
def test_the_page_never_scrolls_sideways(show, games, models):
    page = show(crowd(games, models))
    unfold(page)
    assert page.locator(".tiles tbody tr").count() == models
    for width in (DESKTOP, PHONE, SMALL_PHONE):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width


@pytest.mark.skipif(not os.environ.get("AXE_CORE"), reason="needs the path of axe.min.js in AXE_CORE")
@pytest.mark.parametrize("width", [DESKTOP, PHONE])
@pytest.mark.parametrize("models", [1, 3, 14])
def test_axe_finds_nothing_serious(show, games, models, width):
    report = crowd(games, models)
    page = show(report, width)
    unfold(page, "details" if models == 1 else "#matrix, #costs")  # the rest is the same for all, and slow to check
    page.emulate_media(color_scheme="dark" if models == 3 else "light")
    page.evaluate(Path(os.environ["AXE_CORE"]).read_text(encoding="utf-8"))
    scope = "document" if models == 1 else "'#verdict, #matrix, #costs'"
    found = page.evaluate(f"axe.run({scope}, {{resultTypes: ['violations'], preload: false}}).then(r => r.violations)")
    assert [(v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")] == []


def test_the_verdict_tells_each_failure_and_links_to_its_episode(show, games):
    report = crowd(games, 3)
    page, verdict = show(report), verdict_of(report)
    assert texts(page, "h1") == [verdict.headline]
    told = page.locator("#verdict ol li").evaluate_all(
        "all => all.map(li => [li.textContent, document.querySelector(li.querySelector('a').hash + ' h4').textContent])"
    )
    assert len(told) > 5
    for failure, (text, target) in zip(verdict.failures, told, strict=True):
        assert all(part in text for part in (failure.what, failure.cause[1:], failure.tests[0]))
        assert f"{failure.model} (not a language model), {failure.example.cell} seed 8" in target
    assert texts(page, "#remedies code") == [remedy.command for remedy in verdict.remedies]
    assert rows(page, "Overview") == verdict.table.rows
    assert page.locator("table:visible").count() == 1
    assert page.locator(".fold[open]").count() == 0


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_a_link_reveals_a_folded_episode(show, games, width):
    page = show(crowd(games, 3), width)
    unfold(page, "#matrix")
    for link in (page.locator("#verdict a").first, page.locator(".tiles a").last):
        heading = page.locator(link.get_attribute("href") + " h4")
        assert not heading.is_visible()
        link.click()
        assert heading.evaluate(IS_UNCOVERED)


def test_a_regression_comes_first_and_nothing_contradicts_it(show, regression):
    page = show(regression)
    assert texts(page, "h1")[0].endswith("regressed in drill_brackets: 1 failed, 1 passed")
    assert texts(page, ".failures code") == ["pytest_econ::baseline_gate"]
    assert "--econ-update-baseline" in texts(page, "#remedies")[0]
    assert "ignoring the tax" in texts(page, "#verdict")[0]
    assert page.locator("#verdict a").first.evaluate(IS_UNCOVERED)
    assert "regressed" in texts(page, ".tiles td.regressed")[0]
    assert "regressed" in texts(page, "#baselines")[0]
    assert not re.search("steady|improved", texts(page, "main")[0])
    assert page.locator(".passed").count() == 0


def test_a_run_that_pytest_failed_is_not_called_good(show, games):
    report = report_with(games, {"good": records_of(games, ORACLE, "drill_vote")})
    assert texts(show(report), ".banner.passed") == ["good (not a language model) passed 1 of 1 test"]
    report.run.exit_status, report.run.reported = 1, [ReportedTest(id="test_mine.py::test_other", outcome="failed")]
    page = show(report)
    assert page.locator(".banner.failed").count() == 1
    assert texts(page, ".failures code") == ["test_mine.py::test_other"]


def test_the_page_says_what_each_player_does_wrong(show, drills):
    page = show(drills)
    expected = {f"scripted:{name}": f"what {mistake.doing} would give" for name, mistake in MISTAKES.items()}
    expected |= {"scripted:constant": "every answer is 100", RANDOM: "no better than guessing"}
    told, causes = texts(page, "#verdict ol li"), texts(page, "article:has(> .cause)")
    for model, words in expected.items():
        for place in (told, causes):
            assert any(text.startswith(f"failed {model} ") and words in text for text in place), model


def test_the_oracle_is_accused_of_nothing(show, games):
    page = show(games)
    own = page.locator("article").filter(has_text=ORACLE)
    assert own.count() == 13
    assert own.locator(".cause, .failed, details").count() == 0
    assert ORACLE not in " ".join(texts(page, ".failures"))


def test_an_episode_shows_how_it_was_played(show, games):
    page = show(games)
    drill, game = records_of(games, RANDOM, "drill_vote", "democratic_platforms")
    shown = episode(page, RANDOM, drill.cell)
    assert [row[1:3] for row in rows(shown, "Situations")] == [[str(s.answer), str(s.best)] for s in drill.situations]
    assert shown.locator("pre").first.text_content() in [s.prompt for s in drill.situations if s.mistake]
    shown = episode(page, RANDOM, game.cell)
    candidates = rows(shown, "Elections")
    assert [row[0] for row in candidates if row[-1].startswith("won")] == [
        f"{held.step}, worker {held.leader}" for held in game.series.elections
    ]
    own = {row[0]: row[1:4] for row in candidates}
    for held in game.series.elections:
        for seat, platform in held.platforms.items():
            voters = ", ".join(str(voter) for voter, choice in held.ballots.items() if choice == seat)
            expected = [str(list(platform)), str(held.votes.get(seat, 0)), voters or "-"]
            assert own[f"{held.step}, worker {seat}"] == expected
    assert len(rows(shown, "Seats")) == 5
    rates = [title for title in texts(shown, "figcaption") if title.startswith("Rate")]
    assert rates == ["Rate from $0", "Rate from $90,000", "Rate from $159,100"]


def test_every_plot_has_ticks_a_legend_and_words(show, games):
    figures = show(crowd(games, 1)).locator("figure")
    script = """all => all.map(figure => [
        figure.querySelector('[role=img]').ariaLabel.split(': ')[1].length,
        ...['.x', '.y', '.legend li', '.plot path'].map(part => figure.querySelectorAll(part).length),
    ])"""
    found = figures.evaluate_all(script)
    assert len(found) == 10
    assert all(words and xs > 2 and ys > 1 and legend and paths for words, xs, ys, legend, paths in found)


def test_twenty_equal_rates_are_twenty_marks(show, games):
    (record,) = records_of(games, RANDOM, "workers_usfed")
    record.series.rates = record.oracle_series.rates = [[30.0] * 20] * len(record.series.rates)
    marks = show(report_with(games, {"flat": [record]})).locator('[aria-label^="Rates"] path').get_attribute("d")
    assert len(set(marks.split("M")[1:])) == 20


def test_a_sweep_has_a_line_for_each_model_and_other_value(show, sweep):
    page = show(sweep)
    unfold(page, "#sweeps")
    lines = [f"{model} (not a language model), two_timescale {n}" for model in (RANDOM, ORACLE) for n in (2, 3)]
    assert texts(page, "#sweeps figcaption") == ["Mean lift against agents", "Mean composite against agents"]
    plot = page.locator("#sweeps figure").first
    assert sorted(texts(plot, ".legend li")) == sorted(lines)
    assert texts(plot, ".x") == ["3", "10", "100", "agents"]
    paths = plot.locator(".plot path:not(.dots)").evaluate_all("all => all.map(path => path.getBBox().y)")
    heights = dict(zip(texts(plot, ".legend li"), paths, strict=True))
    assert heights[lines[2]] < heights[lines[0]]  # the oracle is drawn above random play
    assert "SWF is the paper's social welfare" in texts(page, "#sweeps")[0]
    assert len(rows(page, "Sweep of workers_usfed")) == 12


def test_a_sweep_names_its_best_value_and_the_measure(show, sweep):
    records = changed(records_of(sweep, RANDOM), lift=0.25)
    next(record for record in records if record.sweep.values == {"agents": 10, "two_timescale": 3}).lift = 0.75
    notes = texts(show(report_with(sweep, {"a": records, "b": records_of(sweep, ORACLE)})), "#sweeps .notes li")
    assert notes[0].endswith(
        "a (not a language model) did best in this run at agents=10 and two_timescale=3, with 0.75."
    )
    assert notes[1] == "By lift, b (not a language model) did equally well at every value, with 1.00."
    assert "SWF tends to grow with the number of agents, so it is no guide to the best number." in notes


def test_the_planner_against_the_schedules_gets_one_sentence(show, games):
    (record,) = records_of(games, ORACLE, "planner_fixedpop")
    own, (saez, us) = record.raw["best_responses"]["own"], FIXED_SCHEDULES
    figures = {"own": own, saez: own | {"swf": own["swf"] - 1}, us: own | {"swf": own["swf"] + 1}}
    records = [r for seed in (1, 2) for r in changed([record], seed=seed, raw=record.raw | {"best_responses": figures})]
    assert texts(show(report_with(games, {"m": records})), "#comparison-0 li")[0] == (
        "In SWF, the planner of m (not a language model) is ahead of the Saez schedule (for workers at their best "
        "hours), and is behind the US schedule (for workers at their best hours)."
    )


def test_a_hundred_workers_are_a_spread_and_the_worst_few(show, sweep):
    record = next(record for record in records_of(sweep, RANDOM) if record.rules.agents == 100)
    page = show(report_with(sweep, {"many": [record]}))
    assert "100 workers reached" in texts(page, "article")[0]
    assert rows(page, "Seats")[0][0] == f"worker {min(record.seats, key=lambda s: s.share).seat}"
    assert "Left out: 92 seats that did better." in texts(page, "article")[0]
    assert texts(page, "article code").count(f"pytest-econ show run {record.cell} 8") == 1


def test_only_a_tile_whose_tests_all_passed_looks_good(show, games):
    (good,) = records_of(games, ORACLE, "drill_vote")
    failed = good.model_copy(update={"outcome": "failed", "reason": "too low", "met_thresholds": False})
    drop = {"was": 1, "now": 0.9, "difference": -0.1, "interval": (-0.2, -0.05), "parts": {}, "detectable": 0.1}
    fall = Comparison(level="cell", subject=good.cell, cell=good.cell, verdict="regressed", **drop)
    players = {
        "passed": [good],
        "failed": [failed],
        "error": [good, *changed([good.as_error("the server is down")], repeat=1)],
        "regressed": [good],
        "mixed": [good, *changed([good], repeat=1), *changed([failed], repeat=2)],
    }
    suite = {"level": "suite", "subject": "the suite", "cell": None}
    gate = GateResult(model="regressed", baseline="b.json", notes=[], comparisons=[fall.model_copy(update=suite), fall])
    tiles = show(report_with(games, players, [gate])).locator(".tiles td")
    words = ["1 passed", "1 failed", "error", "regressed", "1 passed"]
    assert "1 of 3 episodes fell short" in tiles.last.text_content()
    assert all(text.startswith(f"1.00 {said}") for text, said in zip(tiles.all_text_contents(), words, strict=True))
    colours = tiles.evaluate_all("all => all.map(tile => getComputedStyle(tile).backgroundColor.match(/\\d+/g))")
    assert [int(blue) > int(red) for red, _, blue in colours] == [True, False, False, False, False]


def test_the_cost_chart_draws_only_what_can_be_compared(show, games):
    first, second = priced = changed(records_of(games, ORACLE, "drill_vote", "drill_recall"), usage=Usage(cost_usd=2))
    players = {
        "whole": [*priced, *changed([first], repeat=1, confirms=True, lift=-5, usage=Usage(cost_usd=None))],
        "short": [first],
        "broken": [first, second.as_error("the server is down")],
        "unpriced": changed(priced, usage=Usage(cost_usd=None)),
    }
    page = show(report_with(games, players))
    assert rows(page, "The points of the chart") == [["1. whole (not a language model)", "1.00", "$2.00"]]
    assert texts(page, "#costs .label") == ["1"]
    assert [text.replace(" (not a language model)", "") for text in texts(page, "#costs > ul:first-of-type li")] == [
        f"Not drawn (scores are missing in {second.cell}): short, broken.",
        "Not drawn (the cost is unknown): unpriced.",
    ]
    page = show(report_with(games, {"a": priced, "b": priced}, also_planned=[CaseKey("a", "planner_laffer", 8)]))
    assert page.locator("#costs figure").count() == 0
    assert "scores are missing in planner_laffer" in texts(page, "#costs")[0]


def test_hostile_text_stays_text(show, drills):
    own = records_of(drills, AGENT, "drill_recall", "drill_vote")
    players = {HOSTILE: [own[0], own[1].as_error(HOSTILE)], "other": own}
    gate = GateResult(model=HOSTILE, baseline=HOSTILE, notes=[HOSTILE], comparisons=[], is_strict=True)
    page = show(report_with(drills, players, [gate]))
    assert page.locator("img, script, [onerror]").count() == 0
    assert not re.search("[\x1b\u202e\ufffd]", page.content())
    assert texts(page, ".tiles tbody th")[0] == SPELLED_OUT
    assert SPELLED_OUT in page.locator("#scores .scroll").first.get_attribute("aria-label")
    prompt, reasoning, reply = page.locator("article dl").first.locator("pre").all_text_contents()
    assert (prompt, reasoning) == (own[0].exhibits[0].prompt, f"Because {SPELLED_OUT}")
    assert reply.startswith(SPELLED_OUT + "\n")


def test_the_policy_stops_a_script_and_a_foreign_style(browser, regression):
    page = browser.new_page(offline=True)
    markup = (regression.path / "report.html").read_text(encoding="utf-8")
    page.set_content(markup + "<script>document.title = 'ran'</script><style>main { display: none }</style>")
    assert page.title().startswith("pytest-econ")
    assert page.locator("main").is_visible()
    page.close()


def test_the_keyboard_reaches_everything_in_plain_view(show, games):
    cells = "drill_recall", "drill_vote", "drill_reform", "democratic_platforms"
    page = show(report_with(games, {"one": records_of(games, RANDOM, *cells)}), PHONE)
    unfold(page)
    page.evaluate(
        f"""() => {{
            window.reached = new Map();
            const isUncovered = {IS_UNCOVERED};
            addEventListener('keyup', event => reached.set(event.target, isUncovered(event.target)));
        }}"""
    )
    stops = page.locator("a, summary, .scroll")
    for _ in range(stops.count()):
        page.keyboard.press("Tab")
    assert stops.evaluate_all("all => all.filter(stop => !reached.get(stop)).map(s => s.outerHTML.slice(0, 90))") == []


def test_a_scrolled_table_keeps_its_headings(show, games):
    page = show(crowd(games, 14), PHONE)
    unfold(page, "#matrix, #matrix details")
    table = page.locator('#matrix details [aria-label="Matrix"]')
    table.evaluate("area => { area.scrollIntoView(); area.scrollTo(1e5, 1e5) }")
    assert table.evaluate("area => area.scrollLeft > 0 && area.scrollTop > 0")
    assert table.locator("thead th").last.evaluate(IS_UNCOVERED)
    assert table.locator("tbody th").last.evaluate(IS_UNCOVERED)


def test_a_folder_of_the_first_release_is_shown(show, tmp_path):
    old = RunFolder(shutil.copytree(Path(__file__).parents[2] / "data/stored/v1", tmp_path / "old"))
    page = show(report_of(old.path, old.read_manifest(), old.read_records(), []))
    assert page.locator("article:has(figure)").count() == len(old.read_records()) > 0
    assert not rows(page, "Seats")


def test_a_long_episode_is_thinned(games):
    (record,) = records_of(games, RANDOM, "democratic_platforms")
    for series in (record.series, record.oracle_series):
        for name in ("hours", "welfare", "rates", "elections", "revisions"):
            setattr(series, name, getattr(series, name) * 60)
    page = render_html(report_with(games, {"long": [record]}))
    assert ">2000</text>" in page
    assert len(page.encode()) < 40_000


def test_fourteen_models_fit_in_5_mb_with_failures_first(games):
    """Random play draws the longest paths, and markup in a reply grows most when it is escaped."""
    exhibit = Exhibit(
        why="why", step=0, seat=0, kind="hours", prompt="p" * 3000, reply='"' * 1500, reasoning="é" * 1500
    )
    played = changed(records_of(games, RANDOM), exhibits=[exhibit] * 3, outcome="failed", reason="too low")
    players = {"good": records_of(games, ORACLE)} | {f"model-{n}": played for n in range(13)}
    report = report_with(games, players)
    once = report.episodes
    report.episodes = [r for seed in range(3) for repeat in range(3) for r in changed(once, seed=seed, repeat=repeat)]
    page = render_html(report)
    assert 4_000_000 < len(page.encode()) < 5_000_000
    articles = re.findall(r'<article id="(.*?)">(.*?)</article>', page, re.DOTALL)
    assert len(articles) == 14 * 13 * 3 * 3
    drawn = {anchor for anchor, text in articles if "<table>" in text}
    assert drawn == set(re.findall(r'href="#(episode-\d+)"', page.partition('class="fold"')[0]))
    assert all(text.count("<code>pytest-econ show run ") == 1 for _, text in articles)
    quoted = sum("<dt>Reply" in text for _, text in articles)
    assert quoted > 0
    assert f"the tables and plots of {len(articles) - len(drawn):,} episodes" in page
    assert f"the prompts and replies of {13 * 13 * 9 - quoted:,} episodes" in page


def test_on_a_phone_the_mistakes_are_in_view_and_a_wide_table_says_that_it_scrolls(show, games):
    page = show(report_with(games, {"m": records_of(games, RANDOM, "drill_planner", "workers_usfed")}), PHONE)
    unfold(page)
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    script = "all => all.map(box => [box.scrollWidth > box.clientWidth, getComputedStyle(box, '::before').display])"
    assert {tuple(box) for box in page.locator(".scroll").evaluate_all(script)} == {(True, "block"), (False, "none")}
    assert page.locator('[aria-label="Situations"]').evaluate_all(script) == [[False, "none"]]


def test_a_stopped_runs_figures_are_marked_wherever_they_appear(show, sweep):
    records = records_of(sweep, RANDOM)
    stopped = changed([records[0].as_error("stopped: interrupted", "Stopped")], seed=9)
    page = show(report_with(sweep, {"whole": records, "stopped": records + stopped}))
    assert "stopped" in page.title()
    assert texts(page, "code").count("pytest --econ-resume=run") == 1
    assert "--econ-resume" not in " ".join(texts(page, ".fold"))
    for section in ("#costs", "#matrix", "#sweeps", "#seating"):
        assert "The run is unfinished" in texts(page, section)[0], section
    for section in ("#matrix", "#sweeps", "#scores"):
        assert "partial: 1 of 2 seeds" in texts(page, section)[0], section
    assert "0/1, 1 in error" in texts(page, "#scores td")


def test_an_election_has_words_for_a_tie_a_decline_and_an_unread_reply(show, games):
    (game,) = records_of(games, RANDOM, "democratic_platforms")
    ballots = {0: 0, 1: 3, 2: 3, 3: 0}
    held = {"platforms": {0: (0, 0, 0), 3: (10, 0, 0)}, "votes": {0: 2, 3: 2}, "ballots": ballots, "leader": 3}
    held |= {"declined": [1, 2], "unanswered": {Kind.PLATFORM: [4], Kind.VOTE: [4]}}
    game.series.elections = [game.series.elections[0].model_copy(update=held)]
    assert [(row[0][3:], row[-1]) for row in rows(show(report_with(games, {"m": [game]})), "Elections")] == [
        ("worker 3", "won a tie by lot"),
        ("worker 0", "lost a tie by lot"),
        ("workers 1, 2", "declined to stand"),
        ("worker 4", "platform could not be read"),
        ("worker 4", "vote could not be read"),
    ]


IS_ON_THE_SCREEN = """all => all.map(element => {
    const box = element.getBoundingClientRect();
    return box.width > 0 && box.left >= 0 && box.right <= innerWidth;
})"""


def test_on_a_small_phone_nothing_that_matters_is_covered_or_off_the_screen(show, games, regression):
    priced = changed(records_of(games, ORACLE, "drill_vote", "democratic_platforms"), usage=Usage(1, cost_usd=0.0123))
    players = {"a-provider/a-model-with-a-long-name": priced, "cheap": changed(priced, usage=Usage(1, cost_usd=2))}
    page = show(report_with(games, players), SMALL_PHONE)
    costs = page.locator('#overview [data-name="cost per pass"]')
    assert sorted(text.strip() for text in costs.all_text_contents()) == ["$0.012", "$2.000"]
    assert costs.evaluate_all(IS_ON_THE_SCREEN) == [True, True]
    unfold(page)
    elections = page.locator('[aria-label="Elections"]').first
    elections.evaluate("area => { area.scrollIntoView(); area.scrollTo(1e5, 0) }")
    assert "worker" in elections.locator("tbody th").first.text_content()
    assert elections.locator("tbody th").first.evaluate(IS_UNCOVERED)

    page = show(regression, SMALL_PHONE)
    unfold(page, "#matrix")
    tag, tile = (page.locator(f".tiles {part}").bounding_box() for part in ("th .tag", "td"))
    assert tag["y"] + tag["height"] <= tile["y"]


def test_a_regressed_tile_opens_the_episode_that_fell(show, regression):
    (fallen,) = regression.read_records()
    steady = fallen.model_copy(update={"seed": 1, "lift": -1, "baseline": None})
    gates = regression.read_manifest().gates
    page = show(report_with(regression, {fallen.model: [steady, fallen]}, gates))
    assert "seed 8" in texts(page, page.locator(".tiles a").get_attribute("href") + " h4")[0]


def test_a_match_is_plotted_against_the_reference_and_its_moves_are_listed(show, own):
    page = show(own)
    unfold(page)
    match = page.locator(".panel").first
    assert texts(match, "summary") == ["Match 0: -86 <img src=x>, where the reference got 100 <img src=x>"]
    assert texts(match, "figcaption") == ["BID of north", "MOOD of north", "BID of south", "MOOD of south"]
    lines = match.locator(".plot").first.locator("path:not(.dots)")
    assert texts(match.locator(".plot").first, ".y") == ["20", "40", "60", "80"]
    assert [line.get_attribute("d") for line in lines.all()] == ["M0 50 50 33.3 100 16.7", "M0 83.3 50 85 100 86.7"]
    moves = rows(match, texts(match, "summary")[0])
    assert [row[0] for row in moves] == [f"{step}, {seat}" for step in range(3) for seat in ("north", "south")]
    assert moves[-1][1:] == [f"BID 28, MOOD <img src=x>, MESSAGE {MARKUP}", "BID 70, MOOD firm"]
    assert texts(match, "pre") == [f"Bid 0 {MARKUP}"]


def test_a_case_is_named_by_its_id_with_its_payoff_and_the_rule_that_it_broke(show, own):
    page = show(own, SMALL_PHONE)
    unfold(page)
    assert rows(page, "Situations")[2] == ["SKU-2<img src=x>", "5", "40", "$2", "$30", "0.00", "other"]
    assert texts(page, ".breaches summary") == [f"{MARKUP}: in case SKU-2<img src=x> it answered 5"]
    assert texts(page, ".failures .tag")[0] == "broke a rule"
    assert '{"tool": "Größe"}' in texts(page, "pre")
    assert page.locator("img, script, [onerror]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == SMALL_PHONE


def test_the_longest_matches_and_the_largest_table_make_a_small_page(own):
    game, table = sorted(own.read_records(), key=lambda record: record.cell)
    first = game.situations[0].moves[0].model_copy(update={"prompt": "p" * 5000, "answer": 1, "best": 2})
    moves = [first.model_copy(update={"step": step, "answer": 90 if step == 501 else 1}) for step in range(1000)]
    game.situations = changed(game.situations, moves=moves) * 10
    table.situations, table.breaches = table.situations * 2500, table.breaches * 2500
    page = render_html(report_with(own, {"m": [game, table]}))
    assert len(page.encode()) < 250_000
    assert "9,900 more cases" in page
    assert "900 more moves" in page
    assert " 50.2 10 " in page  # the one high answer survives the thinning


def test_a_rise_in_cost_marks_its_cell_and_says_what_grew(show, project, monkeypatch):
    agent = """
import os
from llm_economist import Reply

def decide(turn):
    written = int(os.environ["WRITTEN"]) if turn.cell == "drill_vote" else 20
    return Reply({turn.key: 0}, input_tokens=100, output_tokens=written, cost_usd=(100 + written) / 1e5)
"""
    options = ["--econ-model=py:agent.py:decide", "--econ-cells=drill_vote,drill_recall", "--econ-seeds=8"]
    options += ["--econ-baseline=b.json", "--econ-min-lift=none", "--econ-repeats=1"]
    project.write("agent.py", agent)
    monkeypatch.setenv("WRITTEN", "20")
    assert project.run(*options, "--econ-update-baseline").ret == 0
    monkeypatch.setenv("WRITTEN", "200")
    result = project.run(*options, "--econ-max-cost-rise=25", "--econ-dir=run")
    page = show(RunFolder(project.path / "run"))
    said = "drill_vote, dollars per decision rose from 0.0012 to 0.003 (+150%); output grew from 20 to 200 tokens."
    assert said in texts(page, ".failures")[0]
    assert said in result.text
    assert texts(page, "#overview tbody th") == ["drill_vote costs more", "drill_recall"]
    assert page.locator(".tiles .cost").count() == 1


def test_the_command_on_a_rebuilt_page_finishes_the_run_in_a_folder_with_no_tests(show, tmp_path):
    run = play(tmp_path, "--econ-cells=drill_vote,drill_recall", models=[ORACLE])
    run.write_records(run.read_records()[:1], run.read_manifest())
    stopped = StoredRun(run.path)
    page = show(
        report_of(stopped.path, stopped.manifest, stopped.records, unfinished(stopped.manifest, stopped.records))
    )
    assert "stopped" in page.title()
    assert rows(page, "Overview")[1][1] == "not played"
    (command,) = texts(page, "#remedies code")
    status, output = start_pytest(tmp_path, *shlex.split(command)[1:]).finish()
    assert status == 0, output
    assert len(run.read_records()) == 2
