import csv
import gzip

import pandas as pd
import pytest

from esqac.errors import EsqacError

GOOD = "time,user,query,count\n" + "2026-03-01,u1,shoes,1\n" * 400


def test_bad_rows_are_kept_with_their_lines_and_without_ids(read):
    bad = "soon,alice,=1+1,1\n\n2026-03-01,bob,a,1,b\n2026-03-01,carol,\x1b[2Jx,-4\n"
    assert len(read(GOOD + bad)) == 400
    text = read.report.rejects_path.read_text("utf-8-sig")
    assert [row[1:5] for row in csv.reader(text.splitlines())][1:] == [
        ["402", "unreadable time", "soon", "'=1+1"],
        ["404", "wrong number of fields", "", ""],
        ["405", "unreadable count", "'-4", "?[2Jx"],
    ]
    assert not any(user in text for user in ("alice", "bob", "carol"))
    assert (read.report.rows_read, read.report.rows_rejected) == (403, 3)


def test_past_the_limit_nothing_is_stored(read):
    log = GOOD + "soon,u1,x,1\n" * 5
    with pytest.raises(EsqacError, match=r"(?s)5 of 405 .*line 402: unreadable time.*--max-bad"):
        read(log)
    assert not read.store.exists
    assert len(read(log, max_bad=0.02)) == 400


def test_what_sound_logs_hold_does_not_trip_the_limit(read):
    rows = ["2026-03-01,a,1", "2026-03-01, ,1", f"2026-03-01,{'x' * 201},1", "2026-03-01,b,0"]
    assert read("\n".join(["time,query,count", *rows, "2026-0"])) == ["a"]
    assert read.report.rejected == dict.fromkeys(
        ("empty query", "query over 200 characters", "count of 0", "last line cut off"), 1
    )


def test_one_wrong_clock_does_not_fail_a_short_log(read):
    assert read("time,query\n2026-03-01,a\n2099-01-01,b\n") == ["a"]
    with pytest.raises(EsqacError, match="2 of 3 rows"):
        read("time,query\n2026-03-02,a\n2099-01-01,b\n1970-01-01,c\n")


def test_a_huge_line_is_one_bad_row(read):
    assert len(read(GOOD + f'2026-03-01,u1,"{"x" * 2_000_000},1\n2026-03-01,u1,y,1\n')) == 401
    assert read.report.rejected == {"line over 1 MB": 1}


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (
            "Date,Phrase,Pref\n2026-03-01,a,b\n",
            r'no "query" .*Date, Phrase, Pref.*\n.*query=Phrase',
        ),
        ("query\nshoes\n", 'no "time" column'),
        ('{"when": 1, "query": "a"}\n', r'no "time" column \(found: when, query'),
        ("", "is empty"),
        ("time,query\n", "is empty"),
        ("time,query", "is empty"),
        ("[]", "is empty"),
        ("time,query\n2026-03-01,\n", "empty query: 1"),
        (pd.DataFrame({"time": [], "query": []}), "is empty"),
        (gzip.compress(GOOD.encode())[:-9], "cannot be read"),
        (b"PAR1 and no more", "not a whole Parquet file"),
        (b"PK\x03\x04 and no more", "not a workbook"),
        (bytes(range(256)) * 9, "not text|no .* column"),
    ],
    ids=lambda value: "",
)
def test_what_cannot_be_read_gets_a_message(read, log, message):
    with pytest.raises(EsqacError, match=message):
        read(log)


def test_a_named_column_must_be_there(read, tmp_path):
    with pytest.raises(EsqacError, match='no "Pref" column'):
        read(GOOD, columns={"area": "Pref"})
    with pytest.raises(EsqacError, match="no such file"):
        read(tmp_path / "absent.csv")


def test_a_column_can_be_left_unread(read):
    log = "time,query,value\n2026-03-01,a,high\n"
    with pytest.raises(EsqacError, match="--column value="):
        read(log)
    assert read(log, "value", columns={"value": ""}) == [None]
