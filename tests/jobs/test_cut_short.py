"""The guard on a log's end, on simulated logs and on real ones."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from esqac.jobs import volume
from esqac.signals.declared import GENERAL
from esqac.signals.general import TREND_RANGE
from esqac.signals.scale import levels
from esqac.snapshot import snapshot
from esqac.store import Store
from esqac.vocabulary.periods import calendar
from tests.traffic import MONDAY, day, days, searches

LATER = date(2030, 1, 1)


def objection(*logs, as_of=None, today=LATER, raw_days=400):
    store = Store("store")
    store.ingest([pd.concat(logs, ignore_index=True)])
    if raw_days < 400:
        store.prune(raw_days)
    known = volume.read_days(store)
    options = {"is_dated": as_of is not None, "today": today, "raw_days": raw_days}
    return volume.objection(store, known, calendar(known, as_of, None), **options)


def totals(counts, every="D", start=MONDAY):
    times = pd.date_range(start, periods=len(counts), freq=every)
    log = pd.DataFrame({"time": times, "query": "tent", "count": counts})
    return log[log["count"] > 0]


@pytest.mark.parametrize("hour", [0.3, 3, 9, 17, 24])
def test_a_day_in_progress_passes(hour):
    assert objection(days(9), searches(9, until=hour)) == ""


@pytest.mark.parametrize("raw_days", [1, 3])
def test_it_passes_after_the_days_before_were_thinned(raw_days):
    assert objection(days(9, count=3000), searches(9, 3000, until=3), raw_days=raw_days) == ""


def test_a_thin_day_is_cut_short():
    assert objection(days(9), searches(9, 40)).startswith("2021-03-10 looks cut short")


def test_a_thin_morning_is_cut_short():
    assert "searches by 11:" in objection(days(9), searches(9, 60, until=12))


@pytest.mark.parametrize(("yesterday", "state"), [(0, "missing"), (3, "cut short")])
def test_yesterday_is_judged_while_today_has_hardly_begun(yesterday, state):
    logs = [days(9), searches(9, until=yesterday), searches(10, until=2)]
    assert "2021-03-10" in (found := objection(*logs))
    assert state in found


def test_a_good_day_after_a_bad_one_passes():
    assert objection(days(9), searches(9, 40), searches(10)) == ""


def test_an_as_of_date_promises_the_day_before():
    assert objection(days(9), as_of=day(9)) == ""
    assert objection(days(9), as_of=day(10)).startswith("2021-03-10 is missing")


WEEK = [1000, 1100, 950, 1000, 900, 60, 40]


@pytest.mark.parametrize(
    ("log", "is_refused"),
    [
        (totals(WEEK[:6]), False),
        (totals(WEEK), False),
        (totals(WEEK * 3), False),
        (totals([*WEEK * 3, 1000]), False),
        (totals([*WEEK * 3, 100]), True),
        (totals([1000, 1000, 1000, 50]), True),
        (totals([*[1000] * 5, 0, 0] * 2 + [1000]), False),
        (totals([1000] * 20 + [450]), False),
        (totals([1000] * 12 + [20] + [1000] * 4 + [20]), True),
        (totals([1000] * 13 + [30_000] + [1000] * 7), False),
        (totals([1000] * 20 + [100] * 5), False),
        (totals([7000, 6500, 7200, 5000], "7D"), False),
        (totals([7000, 6500, 7200, 500], "7D"), True),
        (totals([9000, 8000, 9500, 7000], "MS"), False),
        (totals([9000, 8000, 9500, 700], "MS"), True),
        (totals([900, *[9000] * 11, 900], "MS"), False),
    ],
)
def test_logs_of_counts(log, is_refused):
    assert bool(objection(log)) == is_refused


@pytest.mark.parametrize(("every", "days_in"), [("D", 0), ("7D", 1), ("MS", 2)])
def test_counts_for_the_period_that_holds_today_may_be_low(every, days_in):
    log = totals([9000, 8000, 9500, 300], every)
    assert objection(log, today=log["time"].max().date() + timedelta(days_in)) == ""


@pytest.mark.parametrize("mean", [2, 8, 25])
def test_a_tiny_noisy_site_is_never_refused(mean):
    counts = np.random.default_rng(mean).negative_binomial(4, 4 / (4 + mean), 200)
    assert refusals(dict(zip(map(day, range(200)), counts.tolist(), strict=True)), "day") == []


@pytest.mark.parametrize(
    ("file", "grain"),
    [("bestbuy.csv", "day"), ("berlin-monthly.csv", "month"), ("itwiki-weekly.csv.gz", "week")],
)
def test_no_period_within_a_real_log_is_refused(shared_data, file, grain):
    store = Store("store")
    store.ingest([shared_data / file])
    known = volume.read_days(store).first(-1)
    assert refusals(dict(zip(known.dates.tolist(), known.searches, strict=True)), grain) == []


def refusals(series, grain):
    series = {when: count for when, count in series.items() if count}
    return [found for when in series if (found := volume.judged(series, when, grain))]


@pytest.mark.parametrize("hour", [1, 6, 12])
def test_a_day_in_progress_is_no_fall_in_any_trend(hour):
    store = Store("store")
    store.ingest([days(8, count=5000), searches(8, 5000, until=hour)])
    trends = snapshot(store, keys=False).levels[:, [one.name for one in GENERAL].index("trend")]
    assert np.mean(trends == levels(np.array(TREND_RANGE))) > 0.9
