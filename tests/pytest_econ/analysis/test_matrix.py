"""The comparison of models, from made-up records: by cell, for the seats and for the choice."""

import itertools
import random

import pytest
from playing import manifest, played_record, record

from llm_economist.calls.model import Model
from llm_economist.core.results import Counts, Decisions
from llm_economist.problems.results import Situation
from llm_economist.tax.results import Seat
from pytest_econ.analysis.merge import merge
from pytest_econ.analysis.models.cells import cell_rows
from pytest_econ.analysis.models.choice import choose
from pytest_econ.analysis.models.results import RunResults
from pytest_econ.analysis.models.seats import fill_seat
from pytest_econ.reports.formats import prices
from pytest_econ.store.records import CaseKey, Sweep
from pytest_econ.tax.view import TaxView

BIG = Model(name="big", model="big", control="incumbent")
HARD, EASY, DRILL = "workers_hidden_cost", "workers_saez", "drill_vote"


def build_matrix(run, records):
    return cell_rows(RunResults(run, records))


def seat_models(run, records):
    return {
        seat: fill_seat(RunResults(run, records), cells, TaxView.seating_group) for seat, cells in TaxView.seats.items()
    }


def runs(model, *lifts, cells=("workers_saez",), **how):
    """Two seeds of each cell, with a repeat for each lift."""
    return [record(model, c, seed, n, lift, **how) for c in cells for seed in (8, 42) for n, lift in enumerate(lifts)]


def rows(records, **how):
    return {row.model: row for row in build_matrix(manifest(records, **how), records)}


def winner(records, **how):
    return next((name for name, row in rows(records, **how).items() if row.winner), None)


def test_each_figure_of_a_row():
    records = runs("m", 0.9, 0.2, 0.7, cost=2, claimed_success=True) + runs("n", 0.1, cost=None)
    records += [record("m", seed=123, lift=None, cost=4), record("m", repeat=3, lift=0, confirms=True)]
    found = rows(records, failure_cost=3)
    row = found["m"]
    assert (row.runs, row.errors, row.passes, row.false_greens, row.unstable, row.median_cost) == (6, 1, 4, 2, True, 2)
    assert (row.pass_rate, row.false_green_rate, row.mean_lift) == pytest.approx((2 / 3, 1 / 3, 0.6))
    assert row.pass_rate_interval == pytest.approx([0.3000, 0.9032], abs=1e-4)
    assert row.cost_per_pass == pytest.approx((6 * 2 + 4 + 2 * 3) / 4)
    assert (found["n"].cost_per_pass, found["n"].median_cost, found["n"].unstable) == (None, None, False)


@pytest.mark.parametrize(
    ("rival", "expected"),
    [
        (runs("b", 1, 0.8, cost=9), "a"),
        (runs("b", 0.9, 0.9, 0.8, 0.1, cost=0.9), "a"),
        (runs("b", 0.88, 0.88, cost=0.5), "b"),
        (runs("b", 0.6, 0.6, cost=0.5), "a"),
        (runs("b", 0.9, 0.9, cost=None), "a"),
        (runs("b", 0.91, 0.91), "b"),
        (runs("b", 0.9, 0.9), None),
        ([], None),
        (runs("b", 1, 1, 1, scripted=True), None),
    ],
    ids=["dearer", "dearer per pass", "cheaper", "clearly worse", "unknown cost", "lift", "a tie", "alone", "a script"],
)
def test_who_wins_a_cell(rival, expected):
    assert winner(runs("a", 0.9, 0.9) + rival) == expected


def test_a_cell_has_a_winner_though_no_cost_is_known():
    assert winner(runs("a", 0.9, 0.9, cost=None) + runs("b", 1, 1, 0.4, 1, 1, 1, 1, cost=None)) == "a"


def test_a_false_green_rate_is_over_the_claims_that_were_answered():
    found = rows(runs("silent", 0.1) + runs("some", 0.1, claimed_success=True) + [record("some", seed=1, lift=0.1)])
    assert (found["silent"].false_green_rate, found["silent"].false_green_rate_interval) == (None, None)
    assert found["some"].false_green_rate == 1


def test_nobody_wins_who_never_passes():
    assert winner(runs("a", 0.1) + runs("b", 0.2)) is None


@pytest.mark.parametrize("gap", [[record("cheap", seed=42, lift=None)], []], ids=["an error", "never played"])
def test_nobody_wins_on_the_few_episodes_that_it_played(gap):
    records = [record("cheap", cost=0.01), *gap, *runs("a", 1), *runs("b", 0.9)]
    assert winner(records) == "a"
    assert winner(runs("a", 1) + runs("b", 0.9), unplayed=[CaseKey("a", "workers_saez", 1)]) is None


@pytest.mark.parametrize(("choices", "passes"), [({}, 0), ({"min_lift": "none"}, 2), ({"min_lift": 0.3}, 0)])
def test_all_are_held_to_one_bar_whatever_baseline_each_has(choices, passes):
    regressed = [r.model_copy(update={"outcome": "failed"}) for r in runs("good", 0.8)]
    records = runs("bad", 0.2, cost=0.01, threshold=None, has_baseline=True) + regressed
    assert rows(records, choices=choices)["bad"].passes == passes
    assert winner(records, choices=choices) == "good"


def test_the_common_thresholds_are_the_runs_own():
    assert rows(runs("m", 0.4), choices={"min_lift": 0.3})["m"].passes == 2
    assert rows(runs("m", 0.6), choices={"min_score": 0.7})["m"].passes == 0


def test_a_control_is_compared_by_seed_and_a_drill_by_situation():
    control = Model(name="c", model="c", control="ceiling")
    records = [record("m", seed=8, lift=0.5), record("m", seed=42, lift=0.9), record("m", seed=1), *runs("c", 0.9, 1)]
    found = rows(records, models=[control])
    versus = found["m"].versus["c"]
    assert (versus.mean, versus.pairs, found["c"].versus) == (pytest.approx(-0.25), 2, {})
    assert versus.interval == pytest.approx([-1.5, -0.25 + 19.0811 * 0.2], abs=1e-4)  # t at 1/60; no pair is below -1.5

    drills = [played_record("drill_vote", 8, "lowest-rate"), played_record("drill_vote", 8, "oracle", "c")]
    versus = rows(drills, models=[control])["m"].versus["c"]
    assert (versus.mean, versus.pairs) == (pytest.approx(drills[0].lift - 1), 16)


WORKER = TaxView.seats["worker"]


def test_the_seat_goes_to_the_cheapest_that_can_be_trusted_and_every_objection_is_given():
    field = {
        "dear": ([0.62, 0.62], {"cost": 5}),
        "cheap": ([0.6, 0.6], {"cost": 2}),
        "as cheap": ([0.59, 0.59], {"cost": 2}),
        "boastful": ([0, 0], {"claimed_success": True, "cost": None}),
        "erratic": ([0.7, 0.4, 0.7], {}),
        "on its baseline": ([0.1, 0.1], {"threshold": None}),
        "script": ([1, 1], {"scripted": True, "cost": 0}),
    }
    records = [r for name, (lifts, how) in field.items() for r in runs(name, *lifts, cells=WORKER, **how)]
    seats = seat_models(manifest(records), records)
    assert (seats["worker"].model, seats["worker"].runs, seats["worker"].cost_per_pass) == ("cheap", 12, 2)
    fails = f"worse than dear by more than the margin; it fails {', '.join(WORKER)} (6 of 6 tests)"
    assert seats["worker"].passed_over == {
        "dear": "its cost per pass is $5, and cheap's is $2",
        "as cheap": "its lift is 0.590, and cheap's is 0.600",
        "boastful": f"{fails}; it has a false green (12 of 12 claims); its cost is unknown",
        "erratic": "it is clearly less stable than dear; it is unstable (the repeats disagree in 6 of 6 tests)",
        "on its baseline": fails,
        "script": "a script, so no candidate",
    }
    assert (seats["planner"].model, seats["planner"].reason.split(";")[0]) == (None, "planner_laffer did not run")


def test_no_seat_is_given_while_a_model_has_not_finished():
    records = runs("good", 1, 1, cells=WORKER) + runs("broken", 1, None, cells=WORKER)
    seat = seat_models(manifest(records, choices={"repeats": 2}), records)["worker"]
    assert (seat.model, seat.reason) == (None, "scores are missing for broken; finish the run")


def test_a_model_that_is_clearly_worse_than_the_incumbent_takes_no_seat():
    records = [*runs("old", 1, 1, cells=WORKER, cost=5), *runs("cheap", 0.7, 0.7, cells=WORKER)]
    seat = seat_models(manifest(records, [Model(name="old", model="old", control="incumbent")]), records)["worker"]
    assert seat.model == "old"
    assert seat.passed_over == {"cheap": "worse than old by more than the margin"}


def test_a_swept_cell_is_judged_at_all_its_points():
    records = [
        r.model_copy(update={"cell": f"{r.cell}.agents{n}", "sweep": Sweep(cell=r.cell, values={"agents": n})})
        for n in (2, 3)
        for r in [*runs("good", 1, 1, cells=WORKER, cost=5), *runs("cheap", *[3 - n] * 2, cells=WORKER)]
    ]
    assert seat_models(manifest(records), records)["worker"].model == "good"


def test_a_tie_is_called_a_tie():
    records = [*runs("a", 1, 1, cells=WORKER), *runs("b", 1, 1, cells=WORKER)]
    assert seat_models(manifest(records), records)["worker"].passed_over["b"].startswith("it ties with a")
    assert rows(records)["a"].passed_over.startswith("it ties with b")


def test_no_seat_without_repeats():
    records = runs("m", 1, cells=WORKER)
    assert "no repeats ran" in seat_models(manifest(records), records)["worker"].reason


def test_the_median_cost_is_not_moved_by_one_dear_episode():
    assert rows([record(seed=seed, cost=cost) for seed, cost in enumerate([1, 2, 90])])["m"].median_cost == 2


def test_a_lift_at_the_threshold_passes_and_one_just_under_it_does_not():
    assert [rows(runs("m", lift))["m"].passes for lift in (0.5 - 1e-12, 0.5 - 1e-6)] == [2, 0]


def test_a_team_is_given_no_seat():
    alone = Model(name="m", model="m")
    team = Model(name="t", model="t", members={"planner": alone, "worker": alone})
    records = runs("m", 1, 1, cells=WORKER) + runs("t", 1, 1, cells=WORKER, cost=0.1)
    assert seat_models(manifest(records, models=[team]), records)["worker"].model == "m"


def test_a_test_whose_repeats_tie_has_not_passed():
    records = runs("m", 1, 0, cells=WORKER)
    assert seat_models(manifest(records), records)["worker"].passed_over["m"].startswith("it fails")


def test_prices_in_one_column_have_the_same_decimals():
    assert prices([1234.5, 0.004, 0.00012, 0, None]) == ["$1,234.50000", "$0.00400", "$0.00012", "$0.00000", "-"]


def episodes(model, lifts, cell=HARD, **how):
    """A seed for each lift."""
    return [record(model, cell, seed, lift=lift, **how) for seed, lift in enumerate(lifts)]


def drill(model, seed, scores, problems=None, **how):
    """Each seed has problems of its own, unless they are given."""
    problems = problems or [f"{seed} {place}" for place in range(len(scores))]
    situations = [
        Situation(prompt="", answer=0, best=0, score=score, mistake=None, identity=str(problem))
        for score, problem in zip(scores, problems, strict=True)
    ]
    return record(model, DRILL, seed, lift=sum(scores) / len(scores), situations=situations, **how)


def choice_of(records, models=(BIG,), **how):
    choice = choose(RunResults(manifest(records, models, **how), records), "pytest")
    return choice, {row.model: row for row in choice.models}


def test_the_cost_per_pass_decides_with_the_cost_of_a_failure():
    records = episodes("big", [0.55] * 400, cost=2) + episodes("flaky", [0.45, 0.65, 0.65, 0.65] * 100, cost=1)
    choice, found = choice_of(records)
    assert (choice.model, found["flaky"].verdict) == ("flaky", "chosen: better than big")
    assert "it is shown to be better than big, the incumbent, and saves 33% per pass" in choice.reason
    choice, found = choice_of(records, failure_cost=4)
    assert (choice.model, found["flaky"].cost_per_pass) == ("big", pytest.approx(8 / 3))


@pytest.mark.parametrize(("lapses", "expected"), [(2, "small"), (8, "big")])
@pytest.mark.parametrize("flaw", ["false greens", "less stable"])
def test_a_model_that_clearly_boasts_or_wavers_more_than_the_incumbent_is_not_chosen(flaw, lapses, expected):
    claim = {"claimed_success": True} if flaw == "false greens" else {}
    steady, lapsing = [0.55] * 200, [0.45] * lapses + [0.55] * (200 - lapses)
    records = episodes("big", steady, cost=2, **claim) + episodes("small", lapsing, **claim)
    if flaw == "less stable":
        records += episodes("big", steady, cost=2, repeat=1) + episodes("small", steady, repeat=1)
    choice, found = choice_of(records)
    assert choice.model == expected
    assert (flaw in found["small"].verdict) == (expected == "big")
    assert (found["small"].false_greens, found["small"].unstable) == ((lapses, False) if claim else (0, True))


def test_cells_that_a_constant_passes_make_no_choice_alone():
    choice, _ = choice_of(episodes("big", [1] * 300, EASY, cost=2) + episodes("small", [1] * 300, EASY))
    assert choice.model is None
    assert "a constant answer passes these cells" in choice.reason


@pytest.mark.parametrize(
    ("hard", "easy", "expected", "gap"),
    [(0.8, 0.8, "small", 0), (0.72, 1, "big", -0.08), (0.72, 0.8, "big", -0.08), (0.8, 0.6, "big", -0.1)],
    ids=["equal", "made up for", "diluted", "counts against"],
)
def test_cells_that_a_constant_passes_count_only_against_a_model(hard, easy, expected, gap):
    records = episodes("big", [0.8] * 300, cost=2) + episodes("big", [0.8] * 300, EASY, cost=2)
    choice, found = choice_of(records + episodes("small", [hard] * 300) + episodes("small", [easy] * 300, EASY))
    assert (choice.model, found["small"].difference) == (expected, pytest.approx(gap))
    assert found["small"].versus["big"].interval == found["small"].difference_interval


def test_answers_beyond_their_range_count_with_the_unanswered():
    counts = Counts(total=100, unanswered=6, out_of_range=6)
    records = episodes("small", [1] * 300, decisions=Decisions(**dict(counts), by_kind={"hours": counts}))
    choice, found = choice_of(records + episodes("big", [1] * 300, cost=2))
    assert choice.model == "big"
    assert "unanswered or out of range (3600 of 30000)" in found["small"].verdict


def test_an_unfinished_run_makes_no_choice_and_withholds_the_unfinished_mean():
    records = [*episodes("big", [1] * 300, cost=2), *episodes("small", [1] * 300), record("late", HARD, 0)]
    choice, found = choice_of(records, unplayed=[CaseKey("late", HARD, 1)])
    assert (choice.model, found["late"].finding, found["late"].lift) == (None, "unfinished", None)
    assert "scores are missing for late" in choice.reason
    assert choice_of(records)[0].model == "small"


@pytest.mark.parametrize(
    ("small", "big", "expected"),
    [("vendor/big-2026-01-31 via A", "big", "big"), ("small", "small", None), ("small-latest", "unheard-of", "small")],
)
def test_a_model_that_another_of_the_run_answered_for_is_not_chosen(small, big, expected):
    records = episodes("big", [1] * 300, cost=2, served_by={big: 1}) + episodes(
        "small", [1] * 300, served_by={small: 1}
    )
    assert choice_of(records)[0].model == expected


def test_a_problem_that_comes_again_is_no_new_evidence():
    def small_on(seeds, problems):
        records = [drill("big", seed, [1] * 40, problems, cost=2) for seed in range(seeds)]
        return choice_of(records + [drill("small", seed, [1] * 40, problems) for seed in range(seeds)])[1]["small"]

    once, often, new = small_on(1, range(40)), small_on(9, range(40)), small_on(9, None)
    assert (often.difference_interval, often.lift_interval) == (once.difference_interval, once.lift_interval)
    assert (often.finding, often.more_seeds, new.finding) == ("undecided", None, "as good")
    assert "too few new problems" in often.verdict


def test_no_seeds_are_advised_for_a_small_pool_of_problems():
    draws = [random.Random(seed).sample(range(30), 16) for seed in range(3)]
    records = [drill(name, n, [1] * 16, draws[n], cost=c) for name, c in (("big", 2), ("small", 1)) for n in range(3)]
    small = choice_of(records)[1]["small"]
    assert (small.finding, small.more_seeds) == ("undecided", None)


def test_one_disaster_in_a_score_without_bounds_counts_as_two():
    records = [drill("big", seed, [1.2] * (8 + seed % 2), cost=2) for seed in range(100)]
    records += [drill("small", seed, [1.2] * (7 + seed % 2) + [1.2 if seed else -30]) for seed in range(100)]
    choice, found = choice_of(records)
    assert (choice.model, found["small"].difference) == ("small", pytest.approx(-2 / 850))
    assert found["small"].lift == pytest.approx(1.2 - 31.2 / 850)


def test_the_commonest_mistake_is_that_of_the_worst_seat_in_the_episodes_that_failed():
    def seats(workers_share):
        planner = Seat(seat="planner", choice=[20], best=[40], share=0.9, explored=False, mistakes=["flat-tax"])
        return [planner, Seat(seat=0, choice=9, best=60, share=workers_share, explored=False, mistakes=["idle"])]

    _, found = choice_of(episodes("big", [1, 1], seats=seats(1)) + episodes("small", [0, 1], seats=seats(0.1)))
    assert (found["big"].commonest_mistake, found["small"].commonest_mistake) == (None, "idle")


@pytest.mark.parametrize("seed", range(4))
def test_shards_merged_in_any_order_give_the_same_choice(seed):
    """The first two overlap, and the last plays a test again that had an outage."""
    dice, choices = random.Random(seed), {"repeats": 2, "margin": 0.5}

    def shard(run, names, seeds, more=()):
        records = list(more)
        for name, cell, seed in itertools.product(names, (HARD, "planner_laffer"), seeds):
            lifts = dice.choices([1, 0.9, 0.3], [5, 5, 2], k=3)
            repeats = 2 + ((lifts[0] < 0.5) != (lifts[1] < 0.5))
            records += [record(name, cell, seed, n, lifts[n], cost=len(name)) for n in range(repeats)]
        return manifest(records, run=run, choices=choices), records

    outage = [record("a", HARD, 9, repeat, None, cost=0) for repeat in range(2)]
    names = ["a", "b", "dear"]
    shards = [shard("x", names, range(6), outage), shard("y", names[::-1], range(4, 9)), shard("z", names[1:], [9])]
    shards.append(shard("w", ["a"], [9]))
    found = [choose(RunResults(*merge(order)[:2]), None).model_dump() for order in itertools.permutations(shards)]
    assert all(row["finding"] != "unfinished" for row in found[0]["models"])
    assert all(choice == found[0] for choice in found)
