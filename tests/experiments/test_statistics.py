"""On simulated users. With ESQAC_TEST_RUNS=1000, `pytest -s` prints the documented rates."""

import os
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from esqac.experiments import statistics
from esqac.experiments.statistics import Sums
from tests.experiments.simulated_users import experiment, interleaved_report, split_report

RUNS = int(os.environ.get("ESQAC_TEST_RUNS", 150))
CHANCE = 3 * (0.05 * 0.95 / RUNS) ** 0.5


@pytest.mark.parametrize(
    ("variants", "tail"),
    [
        (("a", "b"), 1.5),
        (("a", "b"), 1.1),
        (("a=90", "b=10"), 1.5),
        (("a", "b", "c", "d"), 1.5),
    ],
)
def test_equal_variants_look_different_about_one_time_in_twenty(variants, tail):
    rng, trial, alarms = np.random.default_rng(1), experiment(*variants), Counter()
    for _ in range(RUNS):
        found = split_report(rng, trial, 4000, tail=tail)
        alarms.update({row.measure for row in found.rows if row.result})
        alarms["mismatch"] += not found.sample_ratio_ok
    print("A/A", variants, tail, {name: count / RUNS for name, count in alarms.items()})
    for measure in ("acceptance", "rank", "keystrokes", "value"):
        assert alarms[measure] / RUNS == pytest.approx(0.05, abs=CHANCE), measure
    assert alarms.total() / 4 / RUNS == pytest.approx(0.05, abs=CHANCE / 2)
    assert alarms["mismatch"] <= 5


def test_a_planted_winner_is_found_and_the_interval_covers_it():
    rng, trial = np.random.default_rng(2), experiment("a", "b", "c")
    reports = [split_report(rng, trial, 30_000, [0, 0, 0.2]) for _ in range(100)]
    rows = [found.rows[2] for found in reports]
    found = sum(one.winner == "c" for one in reports)
    covered = sum(row.low < 0.2 / 3 < row.high for row in rows)
    print("planted +20%: found", found, "covered", covered, "of 100")
    assert found >= 90
    assert covered >= 93


def test_the_traffic_that_a_report_asks_for_finds_the_change_four_times_in_five():
    rng, trial = np.random.default_rng(3), experiment("a", "b")
    pilots = [split_report(rng, trial, 4000, tail=3) for _ in range(20)]
    needed = int(np.median([pilot.users + pilot.more_users for pilot in pilots]))
    found = sum(split_report(rng, trial, needed, [0, 0.05], 3).winner == "b" for _ in range(200))
    print("asked for", needed, "users; found", found, "of 200")
    assert 140 <= found <= 180


def test_interleaving_is_fair_and_finds_a_leaning():
    rng = np.random.default_rng(4)
    alarms = sum(bool(interleaved_report(rng, 4000).winner) for _ in range(RUNS))
    found = sum(interleaved_report(rng, 4000, 0.05).winner == "summer" for _ in range(100))
    print("interleaved A/A", alarms / RUNS, "; 55:45 found", found, "of 100")
    assert alarms / RUNS == pytest.approx(0.05, abs=CHANCE)
    assert found >= 95


def test_one_trial_a_user_is_the_textbook_test_of_two_proportions():
    def flips(heads, users):
        return Sums((np.arange(users) < heads).astype(float), np.ones(users))

    textbook = stats.chi2_contingency([[60, 140], [120, 180]], correction=False).pvalue
    assert statistics.compare(flips(60, 200), flips(120, 300)).p_value == pytest.approx(
        textbook, rel=0.1
    )
    assert statistics.compare(flips(60, 200), flips(120, 300), 2).p_value == pytest.approx(
        2 * textbook, rel=0.1
    )


def test_the_sign_test_and_the_sample_ratio_agree_with_scipy():
    ours, theirs = statistics.preference(40, 62), stats.binomtest(62, 102)
    assert (ours.p_value, ours.low, ours.high) == pytest.approx(
        (theirs.pvalue, *theirs.proportion_ci())
    )
    assert statistics.sample_ratio([880, 120], [0.9, 0.1]) == pytest.approx(
        stats.chisquare([880, 120], [900, 100]).pvalue
    )


def test_one_busy_user_makes_no_winner():
    calm = Sums(np.tile([0.0, 1.0], 200), np.full(400, 2.0))
    with_robot = Sums(np.append(calm.top, 50_000), np.append(calm.bottom, 50_000))
    assert not statistics.compare(calm, with_robot).significant


def test_few_users_or_one_buyer_prove_nothing():
    few, many = Sums(np.ones(10), np.ones(10)), Sums(np.zeros(900), np.ones(900))
    one_buyer = Sums(np.append(np.zeros(99), 500), np.ones(100))
    assert statistics.compare(many, few) is None
    assert not statistics.compare(many, one_buyer).significant
    assert statistics.preference(0, 12) is None


def test_users_who_all_do_the_same_show_no_difference():
    control, variant = (Sums(np.full(n, 0.1), np.full(n, 3.0)) for n in (70, 130))
    assert statistics.compare(control, variant).p_value == pytest.approx(1, abs=1e-3)
