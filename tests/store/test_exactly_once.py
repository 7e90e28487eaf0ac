import gzip
import random
import time
from collections import Counter
from datetime import datetime, timedelta

import pandas as pd
import pytest

from esqac.logs import LogOptions
from esqac.store import intake, versions

HEADERS = {
    "users": "time,user,query",
    "anonymous": "time,query",
    "dates only": "time,query",
    "counts": "time,query,count",
}
each_kind = pytest.mark.parametrize("kind", HEADERS)


def rows_of(kind, seed, size=120, days=4):
    """A server's rows in order of time, with many that repeat or that another server has too."""
    chance = random.Random(seed)
    rows = []
    for minute in sorted(chance.randrange(days * 1440) // 20 * 20 for _ in range(size)):
        when, query = datetime(2026, 3, 1) + timedelta(minutes=minute), chance.choice("aabbcdé")
        rows.append(
            {
                "users": f"{when},{seed}0{chance.randrange(3)},{query}{query}",
                "anonymous": f"{when},{query}{query}",
                "dates only": f"{when.date()},{query}{query}",
                "counts": f"{when.date()},{query}{minute % 7},{chance.choice([1, 1, 12])}",
            }[kind]
        )
    return rows


def totals(kind, rows):
    found = Counter()
    for cells in (row.split(",") for row in rows):
        query, count = cells[-2:] if kind == "counts" else (cells[-1], 1)
        found[query] += int(count)
    return found


@each_kind
def test_the_same_log_in_any_form(store, log, counts, tmp_path, kind):
    rows = rows_of(kind, 1)
    first = log("a.csv", HEADERS[kind], *rows)
    store.ingest([first])
    revision, text = store.revision, first.read_text("utf-8")
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress(text.encode()))
    (tmp_path / "c.csv").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    frame = pd.read_csv(first, parse_dates=["time"])
    resorted = log("d.csv", HEADERS[kind], *sorted(rows, reverse=True))
    for again in (first, tmp_path / "b.csv.gz", tmp_path / "c.csv", frame, resorted):
        report = store.ingest([again])
        assert (report.searches_added, report.rows_known, report.changed) == (0, len(rows), False)
    assert (counts(), store.revision) == (totals(kind, rows), revision)


def test_an_unchanged_file_is_not_parsed(store, log, monkeypatch):
    path = log("a.csv", "time,query", "2026-03-01,a")
    store.ingest([path])
    monkeypatch.setattr(intake, "read_log", None)
    assert store.ingest([path.rename(path.with_name("b.csv"))]).logs_unchanged == 1


def test_an_untouched_file_is_not_even_opened(store, log, monkeypatch):
    path = log("a.csv", "time,query", "2026-03-01,a")
    monkeypatch.setattr(time, "time", lambda: path.stat().st_ctime + 60)
    store.ingest([path])
    with monkeypatch.context() as patch:
        patch.setattr(versions, "look_at", None)
        assert store.ingest([path]).logs_unchanged == 1
    assert store.ingest([log("a.csv", "time,query", "2026-03-01,b")]).searches_added == 1


@each_kind
@pytest.mark.parametrize("renamed", [False, True])
def test_a_file_grows_and_is_cut_anywhere(store, counts, tmp_path, kind, renamed):
    rows = rows_of(kind, 2, size=40)
    data = "".join(f"{row}\n" for row in [HEADERS[kind], *rows]).encode()
    ends = [at for at, byte in enumerate(data) if byte == 10]
    cuts = [ends[5] - 1, ends[5], ends[9] - 3, ends[14] + 1, ends[20] + 8, data.rindex(b"\xa9")]
    for cut in [*sorted(cuts), len(data)]:
        path = tmp_path / f"{cut * renamed}.csv"
        path.write_bytes(data[:cut])
        store.ingest([path])
    assert counts() == totals(kind, rows)


@each_kind
def test_a_copy_cut_short_comes_after_the_whole(store, log, counts, tmp_path, kind):
    rows = rows_of(kind, 9, size=20, days=1)
    whole = log("a.csv", HEADERS[kind], *rows)
    (tmp_path / "b.csv").write_text("\n".join([HEADERS[kind], *rows[:9]])[:-1], encoding="utf-8")
    store.ingest([whole, tmp_path / "b.csv"])
    assert counts() == totals(kind, rows)


@each_kind
def test_a_rotated_log_reuses_its_name(store, log, counts, tmp_path, kind):
    rows = rows_of(kind, 3)
    store.ingest([log("search.log", HEADERS[kind], *rows[:40])])
    log("search.log.1", HEADERS[kind], *rows[:50])
    log("search.log", HEADERS[kind], *rows[50:])
    store.ingest([tmp_path])
    assert counts() == totals(kind, rows)


@each_kind
@pytest.mark.parametrize("days", [1, 4])
def test_servers_add_up_and_their_merged_log_adds_nothing(store, log, counts, kind, days):
    servers = [rows_of(kind, seed, size, days) for seed, size in ((4, 300), (5, 290), (6, 30))]
    files = [log(f"{n}.csv", HEADERS[kind], *rows) for n, rows in enumerate(servers)]
    store.ingest(files[:2])
    store.ingest(files[2:])
    everything = [row for rows in servers for row in rows]
    assert counts() == totals(kind, everything)
    store.ingest([log("merged.csv", HEADERS[kind], *everything)])
    assert counts() == totals(kind, everything)


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("time,query,count", ["01,a,5", "01,b,3"], ["01,a,5", "01,c,2"]),
        ("time,query,count", ["01,a,5", "01,b,3"], ["01,a,5", "01,b,4"]),
        ("time,query,count", ["01,a,5"], ["01,a,5", "01,c,2"]),
        ("time,query,count", ["01,a,5", "02,b,1"], ["01,a,5", "02,c,1"]),
        ("time,query", ["01,a"] * 5 + ["01,b"] * 3, ["01,a"] * 2 + ["01,b"]),
        ("time,query", ["01,a"] * 5, ["01,a"] * 3),
        ("time,query", ["01 10:00,a", "01 10:05,b"], ["01 10:00,a", "01 10:07,c"]),
        (
            "time,query",
            ["01 10:00,a", "01 10:01,b", "01 10:05,c"],
            ["01 10:00,a", "01 10:01,b", "01 10:07,d"],
        ),
    ],
)
def test_two_small_servers_with_identical_rows(store, log, counts, header, first, second):
    for name, rows in (("a.csv", first), ("b.csv", second)):
        store.ingest([log(name, header, *(f"2026-03-{row}" for row in rows))])
    assert counts() == totals("counts" if "count" in header else "raw", first + second)


@each_kind
@pytest.mark.parametrize("backwards", [False, True])
def test_exports_overlap(store, log, counts, kind, backwards):
    rows = rows_of(kind, 7, size=240, days=8)
    ranges = [("01", "04"), ("03", "07"), ("06", "09")]
    if kind in ("users", "anonymous"):
        ranges = [("01", "03 18"), ("03 06", "07 12"), ("05 09", "09")]
    for start, end in reversed(ranges) if backwards else ranges:
        store.ingest([log("export.csv", HEADERS[kind], *(r for r in rows if start <= r[8:] < end))])
    assert counts() == totals(kind, rows)


@each_kind
def test_a_later_export_has_late_rows(store, log, counts, kind):
    rows = rows_of(kind, 8, size=200)
    store.ingest([log("a.csv", HEADERS[kind], *rows[:70], *rows[71:150])])
    store.ingest([log("b.csv", HEADERS[kind], *(row for row in rows if row >= "2026-03-02"))])
    assert counts() == totals(kind, rows)


def test_a_later_export_has_the_whole_of_a_day_that_was_in_progress(store, log, counts):
    header, whole = "time,query,count", ["2026-03-01,a,5", "2026-03-01,b,3"]
    early = log("early.csv", header, *whole, "2026-03-02,a,2", "2026-03-02,b,1")
    late = log("late.csv", header, *whole, "2026-03-02,a,7", "2026-03-02,b,1", "2026-03-02,c,1")
    for export in (early, late, pd.read_csv(early)):
        store.ingest([export])
    assert counts() == {"a": 12, "b": 4, "c": 1}


def test_replace(store, log, counts):
    header, other_day = "time,query,count", "2026-03-01,a,5"
    wrong = log("wrong.csv", header, other_day, "2026-03-02,b,900", "2026-03-02,spam,9")
    right = [log("1.csv", header, "2026-03-02,b,9"), log("2.csv", header, "2026-03-02,c,1")]
    store.ingest([wrong])
    assert store.ingest(right, replace=True).rows_replaced == 2
    revision = store.revision
    store.ingest(right, replace=True)
    store.ingest([wrong, pd.read_csv(wrong), *right])
    assert (counts(), store.revision) == ({"a": 5, "b": 9, "c": 1}, revision)
    store.ingest([wrong], replace=True)
    assert counts() == {"a": 5, "b": 900, "spam": 9}


def test_a_correction_given_first_without_replace(store, log, counts):
    store.ingest([log("a.csv", "time,query,count", "2026-03-01,a,50")])
    right = log("b.csv", "time,query,count", "2026-03-01,a,5")
    assert "--replace" in store.ingest([right]).lines()[-1]
    store.ingest([right], replace=True)
    assert counts() == {"a": 5}


def test_a_file_given_again_with_other_columns_is_read_afresh(store, log, ask):
    path = log("a.csv", "time,query,Pref,N", "2026-03-01,a,Nara,4")
    store.ingest([path])
    for columns in ({"area": "Pref"}, {"count": "N"}):
        store.ingest([path], LogOptions(columns))
    assert ask("SELECT query, area, count FROM searches") == [("a", "Nara", 4)]
    assert store.ingest([path], LogOptions({"area": "Pref"})).logs_unchanged == 1


def test_many_small_additions_keep_few_files(store, log, counts):
    for size in range(1, 13):
        store.ingest([log("a.csv", "time,query", *["2026-03-01,a"] * size)])
    assert counts() == {"a": 12}
    assert len(list(store.path.glob("days/*/*"))) <= 8
