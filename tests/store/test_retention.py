import gzip
from datetime import date, timedelta

import pandas as pd
import pyarrow.parquet as pq
import pytest

from esqac.errors import EsqacError
from esqac.logs import LogOptions
from esqac.settings import BuildSettings
from esqac.snapshot import snapshot
from esqac.store import Store, counting
from esqac.store.ages import MIN_KEEP_DAYS
from esqac.vocabulary import bots, floor, keystrokes
from tests.counted_logs import held, signal, texts
from tests.store.lifelike import END, assert_same, lifelike
from tests.store.test_exactly_once import HEADERS, each_kind, rows_of, totals

RECENT = ("time,query", *(f"2026-03-{day},new" for day in range(10, 14)))


def test_the_snapshot_comes_out_the_same(store):
    store.ingest([lifelike(clicks=True)])
    views = [(None, BuildSettings()), (END - timedelta(20), BuildSettings(min_users=1))]
    before, revision = [snapshot(store, *view, keys=False) for view in views], store.revision
    assert signal(before[0], "season")["advent calendar"] > 0
    assert "three people" in texts(before[0])
    assert {"two people": "too few users", "umbr": "half-typed"}.items() <= held(before[0]).items()
    assert "buy my pills" not in texts(before[0])

    report = store.prune(raw_days=3)
    assert report.days_thinned == len(store.days()) - 3
    assert "Thinned" in report.lines()[0]
    for view, expected in zip(views, before, strict=True):
        assert_same(snapshot(store, *view, keys=False), expected)
    assert (store.revision, store.prune(raw_days=3).lines()) == (revision, [])


def test_thinning_keeps_the_times_that_counting_reads():
    assert counting.QUICK_SECONDS >= keystrokes._PAUSE
    assert min(bots.REPEATS, bots.CRAWL) >= counting.BUSY_SEARCHES
    assert MIN_KEEP_DAYS >= 366 + floor.AROUND_A_YEAR_AGO


def test_what_counting_does_not_need_is_gone(store, log, ask):
    rows = [f"2026-03-01 {hour}:47:11,u{hour},s{hour},a,35.6,139.7,42" for hour in (10, 11, 12)]
    store.ingest([log("a.csv", "time,user,session,query,lat,lon,hits", *rows), log("b", *RECENT)])
    store.prune(raw_days=4)
    assert not {"session", "lat", "lon"} & store.columns
    assert ask("SELECT minute(time), hits FROM searches WHERE hour(time) = 11") == [(0, 1)]
    assert all("lat" not in pq.read_schema(f).names for f in store.path.rglob("*.parquet"))


@each_kind
def test_a_thinned_log_in_any_form_adds_nothing(store, log, counts, tmp_path, kind):
    rows = rows_of(kind, 1)
    first = log("a.csv", HEADERS[kind], *rows)
    store.ingest([first, log("b.csv", *RECENT)])
    assert store.prune(raw_days=4).days_thinned == (0 if kind == "counts" else 4)
    (tmp_path / "c.gz").write_bytes(gzip.compress(first.read_text("utf-8").encode("utf-16")))
    part = log("d.csv", HEADERS[kind], *rows[40:])
    for again in (first, tmp_path / "c.gz", pd.read_csv(first).iloc[::-1], part):
        assert not store.ingest([again]).changed
    assert counts() == {**totals(kind, rows), "new": 4}


@pytest.mark.parametrize("kind", ["users", "anonymous"])
def test_thinned_days_still_take_what_is_new(store, log, counts, kind):
    rows, other = rows_of(kind, 2), rows_of(kind, 3)
    store.ingest([log("a.csv", HEADERS[kind], *rows[:80]), log("b.csv", *RECENT)])
    for name, more in (("later.csv", rows[65:]), ("server2.csv", other), ("all", rows + other)):
        store.prune(raw_days=4)
        store.ingest([log(name, HEADERS[kind], *more)])
    assert counts() == {**totals(kind, rows + other), "new": 4}


def test_other_options_need_replace_on_thinned_days(store, log, ask):
    path = log("a.csv", "time,query,Pref", "2026-03-01,a,Nara", "2026-03-02,a,Nara")
    store.ingest([path])
    store.prune(raw_days=1)
    assert "--replace" in store.ingest([path], LogOptions({"area": "Pref"})).lines()[-1]
    assert ask("SELECT area FROM searches ORDER BY day") == [(None,), ("Nara",)]
    store.ingest([path], replace=True)
    assert ask("SELECT area FROM searches") == [("Nara",)] * 2


def test_a_thinned_user_can_be_forgotten(store, log, counts, ask):
    rows = [
        "2026-03-01 09:00,,s1,secret before login,z",
        "2026-03-01 10:00,alice,s1,secret,x",
        "2026-03-01 11:00,bob,s2,shoes,y",
        "2026-03-02 11:00,bob,s3,shoes,",
    ]
    path = log("a.csv", "time,user,session,query,clicked", *rows)
    store.ingest([path])
    store.prune(raw_days=1)
    assert store.forget(["alice"]).searches_removed == 2
    store.ingest([pd.read_csv(path)])
    assert (counts(), ask("SELECT clicked FROM clicks")) == ({"shoes": 2}, [("y",)])
    for file in store.path.rglob("*.parquet"):
        assert "secret" not in str(pq.ParquetFile(file).read().to_pylist())


def test_a_click_after_midnight_stays_with_its_thinned_search(store, log, counts, ask):
    header = "time,user,query,clicked"
    store.ingest([log("a.csv", header, "2026-03-01 23:59,u,a,", "2026-03-02 00:01,u,a,x")])
    store.ingest([log("b.csv", header, "2026-03-02 10:00,v,b,")])
    for day in ("03", "04"):
        store.prune(raw_days=1)
        store.ingest([log(f"{day}.csv", header, f"2026-03-{day} 10:00,v,b,")])
        assert (counts()["a"], ask("SELECT query, clicked FROM clicks")) == (1, [("a", "x")])
    assert len(list(store.path.glob("days/2026-03-01/*"))) == 2


def test_by_default_a_monthly_log_loses_nothing(store):
    months = pd.date_range("2022-01-01", periods=37, freq="MS")
    store.ingest([pd.DataFrame({"time": months, "query": "tax", "count": 7})])
    files = set(store.path.rglob("*"))
    assert store.prune().lines() == []
    assert set(store.path.rglob("*")) == files


def test_keep_days_deletes_for_good_and_spares_the_year_ago_signal(store, counts):
    frame = lifelike()
    store.ingest([frame])
    before, revision = snapshot(store, keys=False), store.revision
    with pytest.raises(EsqacError, match="year-ago signal"):
        store.prune(keep_days=365)
    assert store.prune(keep_days=MIN_KEEP_DAYS).days_deleted > 0
    assert min(store.days()) >= END - timedelta(MIN_KEEP_DAYS - 1)
    after, left = snapshot(store, keys=False), counts()
    assert signal(after, "season", "counts") == signal(before, "season", "counts")
    assert store.revision != revision
    assert "--keep-days" in store.ingest([frame]).lines()[-1]
    assert counts() == left


@pytest.mark.parametrize("stray", ["2026-05-01", "2031-01-01", "1999-01-01"])
def test_ages_count_from_the_newest_real_day(store, log, stray):
    store.ingest([log("a.csv", *RECENT, f"{stray},slip")])
    assert store.prune(raw_days=4, keep_days=500).raw_from == date(2026, 3, 10)
    assert date(2026, 3, 10) in store.days()


def test_rejected_rows_age_out(store, log):
    rejects = store.ingest([log("a.csv", *RECENT, "soon,a")], LogOptions(max_bad=1)).rejects_path
    store.prune()
    assert rejects.exists()
    store.ingest([pd.DataFrame({"time": pd.date_range("2026-03-14", periods=30), "query": "b"})])
    assert store.prune().rejects_deleted == 1
    assert not rejects.exists()


def test_pruning_no_store_makes_none(tmp_path):
    assert Store(tmp_path / "none").prune().lines() == []
    assert not (tmp_path / "none").exists()
