"""The gate's statistics, against figures worked out by hand with Student's tables."""

import math
from statistics import stdev

import pytest
from scipy.stats import t

from llm_economist import CELLS
from pytest_econ.analysis.gate.combined import Gate
from pytest_econ.store.baseline import Baseline, BaselineEntry
from pytest_econ.store.manifest import BaselineInForce
from pytest_econ.store.records import Sample, Scored

SEEDS = (8, 42, 123)
SAEZ, US, HARD, VOTE, RECALL = "workers_saez", "workers_usfed", "workers_hidden_cost", "drill_vote", "drill_recall"
STEADY, NOISY = [0.8, 0.8, 0.8], [0.79, 0.8, 0.81]
ALL_RIGHT = [[1.0] * 16] * 3


def gate_of(seeds=SEEDS, **repeats):
    def entry(cell, seed, values):
        situations = values if isinstance(values[0], list) else None
        score = [sum(one) / 16 for one in values] if situations else values
        about = {"kind": CELLS[cell].kind, "economy": CELLS[cell].economy(), "prompts": {}, "sampling": {}}
        if situations:
            about["situations"] = situations
        return BaselineEntry(cell=cell, seed=seed, score=score, **about)

    entries = [entry(cell, seed, values) for cell, values in repeats.items() for seed in SEEDS]
    baseline = BaselineInForce(name="b", content=Baseline(model="m", entries=entries))
    return Gate.of("m", baseline, [(CELLS[cell], seed) for cell in repeats for seed in seeds])


def samples(*scores, confirmations=()):
    return [Sample({"score": s}) for s in scores] + [Sample({"score": s}, confirms=True) for s in confirmations]


def wrong(count):
    return [Sample({"score": 1 - count / 16}, [Scored(0.0)] * count + [Scored(1.0)] * (16 - count))]


def judged(gate, span=1.0, **observed):
    tests = {(cell, seed): observed[cell] for cell, seed in gate.entries}
    result = gate.judge(tests, dict.fromkeys(tests, span))
    return result, {comparison.subject: comparison for comparison in result.comparisons}


def margin(comparison):
    return comparison.interval[1] - comparison.difference


def test_each_level_has_its_share_of_the_false_alarms():
    _, found = judged(gate_of(**{SAEZ: NOISY, US: NOISY}), **{SAEZ: samples(0.8), US: samples(0.78, 0.8)})
    one, two = 0.01**2 * (1 / 3 + 1), 0.01**2 * (1 / 3 + 1 / 2)
    suite_error, freedom = math.sqrt(3 * (one + two)) / 6, 6 * (one + two) ** 2 / (one**2 + two**2)
    assert found["the suite"].difference == pytest.approx(-0.005)
    assert margin(found["the suite"]) == pytest.approx(suite_error * t.ppf(1 - 0.029, freedom))
    assert margin(found[US]) == pytest.approx(math.sqrt(two / 3) * t.ppf(1 - 0.025 / 2, 6))
    assert margin(found[f"{SAEZ} seed 8"]) == pytest.approx(math.sqrt(one) * t.ppf(1 - 0.001 / 6, 6))
    assert found[US].detectable == pytest.approx(margin(found[US]) + math.sqrt(two / 3) * t.ppf(0.925, 6))


@pytest.mark.parametrize(("score", "verdict"), [(0.7951, "steady"), (0.7949, "regressed"), (0.8051, "improved")])
def test_a_deterministic_model_has_a_floor_of_tolerance(score, verdict):
    result, _ = judged(gate_of(**{SAEZ: STEADY}), **{SAEZ: samples(score)})
    assert {comparison.verdict for comparison in result.comparisons} == {verdict}


@pytest.mark.parametrize(("noisy", "verdict"), [(SAEZ, "steady"), (HARD, "regressed")])
def test_a_cell_that_looked_quiet_is_allowed_the_noise_of_cells_with_its_kind_of_score(noisy, verdict):
    _, found = judged(gate_of(**{US: STEADY, noisy: [0.77, 0.8, 0.83]}), **{US: samples(0.79), noisy: samples(0.8)})
    assert found[US].verdict == verdict


def test_a_noisy_cell_keeps_its_own_noise_and_the_suite_uses_each_cells_own():
    _, found = judged(gate_of(**{US: STEADY, SAEZ: NOISY}), **{US: samples(0.8), SAEZ: samples(0.8)})
    assert margin(found[SAEZ]) == pytest.approx(math.sqrt(2) * margin(found[US]))
    assert margin(found["the suite"]) == pytest.approx(0.01 * math.sqrt(4) / 6 * t.ppf(0.971, 6))


def test_noise_is_pooled_over_seeds_that_the_run_does_not_play():
    _, found = judged(gate_of(seeds=[8], **{SAEZ: NOISY}), **{SAEZ: samples(0.8)})
    assert margin(found[SAEZ]) == pytest.approx(0.01 * math.sqrt(4 / 3) * t.ppf(0.975, 6))


def test_no_noise_excuses_a_fall_by_more_than_the_span():
    gate = gate_of(**{SAEZ: [0.1, 0.8, 0.9]})
    assert judged(gate, span=0.15, **{SAEZ: samples(0.44)})[1]["the suite"].verdict == "regressed"
    assert judged(gate, span=0.17, **{SAEZ: samples(0.44)})[1]["the suite"].verdict == "steady"


def test_a_test_looks_low_beyond_two_and_a_half_standard_errors():
    gate, error = gate_of(**{SAEZ: NOISY, VOTE: ALL_RIGHT}), 0.01 * math.sqrt(4 / 3)
    assert [gate.looks_low(SAEZ, 8, samples(0.8 - errors * error)) for errors in (2.49, 2.51, -9)] == [
        False,
        True,
        False,
    ]
    assert not gate.looks_low(VOTE, 8, wrong(16))
    assert not gate_of(**{SAEZ: STEADY}).looks_low(SAEZ, 8, samples(0.796))


@pytest.mark.parametrize(
    ("confirmations", "now", "counts"),
    [((0.8, 0.81), 0.8, (0, 3, 0)), ((0.8, 0.6), 0.6, (3, 0, 0)), ((), 0.5, (0, 0, 3))],
)
def test_the_median_of_a_confirmed_test_stands(confirmations, now, counts):
    result, found = judged(gate_of(**{SAEZ: NOISY}), **{SAEZ: samples(0.5, confirmations=confirmations)})
    assert found[SAEZ].now == pytest.approx(now)
    assert (result.confirmed, result.cleared, result.unconfirmed) == counts
    worth = 2 if confirmations else 1
    assert margin(found[SAEZ]) == pytest.approx(0.01 * math.sqrt((1 / 3 + 1 / worth) / 3) * t.ppf(0.975, 6))


def test_drills_take_their_noise_from_the_pairs_though_the_baselines_repeats_agree():
    _, found = judged(gate_of(**{VOTE: ALL_RIGHT, RECALL: ALL_RIGHT}), **{VOTE: wrong(2), RECALL: wrong(0)})
    in_vote, in_suite = (stdev([1] * 6 + [0] * (n - 6)) / math.sqrt(n) for n in (48, 96))
    assert margin(found[VOTE]) == pytest.approx(in_vote * t.ppf(1 - 0.004 / 2, 47))
    assert margin(found["the suite"]) == pytest.approx(in_suite * t.ppf(0.995, 95))
    assert {subject: c.verdict for subject, c in found.items()} == dict.fromkeys(["the suite", VOTE, RECALL], "steady")
    assert judged(gate_of(**{VOTE: ALL_RIGHT}), **{VOTE: wrong(3)})[1][VOTE].verdict == "regressed"


def test_situations_are_paired_by_their_place_unless_the_two_means_show_more():
    half = [[0.0] * 8 + [1.0] * 8] * 3
    same, mirrored = wrong(8), [Sample({"score": 0.5}, [Scored(1.0)] * 8 + [Scored(0.0)] * 8)]
    margins = [margin(judged(gate_of(**{VOTE: half}), **{VOTE: now})[1][VOTE]) for now in (same, mirrored)]
    assert margins == pytest.approx([0.005, stdev([0, 1] * 24) * math.sqrt(2 / 48) * t.ppf(0.996, 47)])


def test_episodes_and_drills_in_one_run_share_one_budget():
    _, found = judged(gate_of(**{SAEZ: NOISY, VOTE: ALL_RIGHT}), **{SAEZ: samples(0.8), VOTE: wrong(2)})
    assert margin(found["the episodes"]) == pytest.approx(0.01 * math.sqrt(4 / 9) * t.ppf(1 - 0.029 / 2, 6))
    assert margin(found["the drills"]) == pytest.approx(stdev([1] * 6 + [0] * 42) / math.sqrt(48) * t.ppf(0.9975, 47))


def test_it_says_what_it_cannot_see():
    gate = gate_of(seeds=[8, 9], **{SAEZ: [0.8]})
    assert gate.judge({}, {}).notes == [
        "it does not cover workers_saez seed 9, where the lift threshold holds instead",
        "it has one repeat of workers_saez, so any noise there looks like a change",
    ]


def test_a_quiet_cell_among_noisy_ones_is_not_played_again_for_a_drop_that_it_is_allowed():
    assert not gate_of(**{US: STEADY, SAEZ: [0.77, 0.8, 0.83]}).looks_low(US, 8, samples(0.78))


def test_a_situations_repeats_are_averaged_before_it_is_paired():
    _, found = judged(gate_of(**{VOTE: ALL_RIGHT}), **{VOTE: wrong(0) + wrong(4)})
    assert margin(found[VOTE]) == pytest.approx(stdev([0.5] * 12 + [0] * 36) / math.sqrt(48) * t.ppf(0.996, 47))
