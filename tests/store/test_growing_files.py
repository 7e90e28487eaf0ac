import json

import pytest

from esqac.errors import EsqacError
from esqac.logs import LogOptions
from tests.store.test_exactly_once import HEADERS, each_kind, rows_of, totals


@each_kind
@pytest.mark.parametrize("as_json", [False, True])
def test_only_the_last_day_is_parsed_again(store, log, counts, kind, as_json):
    rows, names = rows_of(kind, 1, size=300, days=10), HEADERS[kind].split(",")
    records = [json.dumps(dict(zip(names, row.split(","), strict=True))) for row in rows]
    for end in (200, 230, 231, 300):
        lines = records[:end] if as_json else [HEADERS[kind], *rows[:end]]
        known = sum(store.days().values())
        report = store.ingest([log("search.log", *lines)])
        last_day = [row for row in rows[:known] if row[:10] == rows[known - 1][:10]]
        assert (report.rows_read, report.rows_known) == (end - known + len(last_day), known)
    assert counts() == totals(kind, rows)
    assert store.ingest([log("search.log", *lines)]).rows_known == 300


def test_a_late_row_like_an_old_one_counts(store, log, counts):
    rows = ["time,query", "2026-03-01,a", "2026-03-02,b", "2026-03-01,a", "2026-03-02,b"]
    for end in (3, 4, 5):
        store.ingest([log("a.csv", *rows[:end])])
    store.ingest([log("a.csv", *rows, "2026-03-03,c")])
    assert counts() == {"a": 2, "b": 2, "c": 1}


def test_the_end_reads_its_dates_as_the_top_did(store, log):
    rows = ["time,query", "13/02/2026,a", "03/03/2026,a", "04/03/2026,a"]
    store.ingest([log("a.csv", *rows[:3])])
    store.ingest([log("other.csv", "time,query", "01/20/2026,b")])
    store.ingest([log("a.csv", *rows)])
    assert str(max(store.days())) == "2026-03-04"


def test_bad_rows_are_a_share_of_the_whole_file(store, log):
    rows = ["time,query", *["2026-03-01,a"] * 200, "2026-03-02,b"]
    store.ingest([log("a.csv", *rows)])
    assert store.ingest([log("a.csv", *rows, "soon,c", "2026-03-02,c")]).searches_added == 1
    with pytest.raises(EsqacError, match="line 205"):
        store.ingest([log("a.csv", *rows, "soon,c", "2026-03-02,c", "never,d", "later,e")])


def test_other_options_reach_the_top_of_a_grown_file(store, log, ask):
    rows = ["time,query,Pref", *(f"2026-03-0{day},a,Nara" for day in range(1, 6))]
    for end in (3, 5):
        store.ingest([log("a.csv", *rows[:end])])
    store.ingest([log("a.csv", *rows)], LogOptions({"area": "Pref"}))
    assert ask("SELECT area FROM searches") == [("Nara",)] * 5
