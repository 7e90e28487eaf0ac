from datetime import date, datetime

import pandas as pd
import pytest

from esqac.errors import EsqacError
from esqac.logs import LogOptions

AS_WRITTEN = {
    "2026-03-14 21:05:09": (
        "2026-03-14T21:05:09|2026/3/14 21:05:09|2026.03.14 21:05:09|14/03/2026 21:05:09"
        "|14.03.2026, 21:05:09|14/3/26 9:05:09 PM|Mar 14, 2026 9:05:09 pm|14-Mar-2026 21:05:09"
        "|Sat Mar 14 21:05:09 2026|20260314210509|20260314T210509|2026年3月14日 21時5分9秒"
        "|2026. 3. 14. 오후 9:05:09|Mar 14, 2026 @ 21:05:09.000|2026-03-14 21:05:09,000"
        "|２０２６/０３/１４ ２１:０５:０９|46095.878576389|2026/03/14(土) 21:05:09"
    ),
    "2026-03-14 00:00:00": (
        "2026-03-14|20260314|Saturday, March 14th, 2026|14 March 2026|14-Mar-26|46095"
        "|2026年3月14日|2026-03-14 12:00 AM"
    ),
    "2026-03-01 00:00:00": "2026-03|202603|March 2026|03/2026|2026年3月",
    "2026-03-09 00:00:00": "2026-W11",
}
INSTANTS = (
    "2026-03-14T21:05:09Z|2026-03-14 21:05:09 UTC|2026-03-14T16:05:09-05:00"
    "|2026-03-15 02:35:09 +0530|2026-03-15 06:05:09+09|14/Mar/2026:21:05:09 +0000"
    "|Sat, 14 Mar 2026 21:05:09 GMT|2026-03-14 14:05:09 PDT|1773522309|1773522309000"
    "|1773522309000000|1773522309000000000|1773522309.0"
    "|Sat Mar 14 2026 22:05:09 GMT+0100 (Central European Standard Time)"
)


def times(read, spellings, **options):
    frame = pd.DataFrame({"time": spellings, "query": spellings})
    return dict(read(frame, "query, time::VARCHAR", timezone="Asia/Tokyo", **options))


@pytest.mark.parametrize("meant", AS_WRITTEN)
def test_a_time_without_an_offset_is_taken_as_written(read, meant):
    spellings = AS_WRITTEN[meant].split("|")
    assert times(read, spellings, date_format="day-first") == dict.fromkeys(spellings, meant)


def test_other_times_move_to_the_time_zone(read):
    for spellings in (INSTANTS.split("|"), INSTANTS.split("|")[:1]):
        assert times(read, spellings) == dict.fromkeys(spellings, "2026-03-15 06:05:09")
    assert "Asia/Tokyo" in "\n".join(read.report.lines())


def test_summer_time_is_followed(read):
    log = "time,query\n2026-01-10T04:30:00Z,a\n2026-07-10T04:30:00Z,b\n"
    assert read(log, "day", timezone="America/New_York") == [date(2026, 1, 9), date(2026, 7, 10)]


@pytest.mark.parametrize("written", ["03/04/2026", "3-4-2026 10:00", "26/03/04"])
def test_an_ambiguous_date_is_not_guessed(read, written):
    with pytest.raises(EsqacError, match=rf"(?s)line 2: the date {written} .*--date-format"):
        read(f"time,query\n{written},a\n")


@pytest.mark.parametrize(
    ("other", "date_format", "month"),
    [
        ("13/04/2026", None, 4),
        ("04/13/2026", None, 3),
        ("12/12/2026", "day-first", 4),
        ("12/12/2026", "month-first", 3),
        ("12/12/2026", "%m/%d/%Y", 3),
    ],
)
def test_an_option_or_another_date_settles_it(read, other, date_format, month):
    log = f"time,query\n03/04/2026,a\n{other},b\n"
    assert read(log, "month(day)", date_format=date_format)[0] == month


def test_one_log_settles_it_for_the_others_and_for_later(read, tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/a.csv").write_text("time,query\n03/04/2026,a\n")
    (tmp_path / "logs/b.csv").write_text("time,query\n13/04/2026,b\n")
    assert read(tmp_path / "logs", "month(day)") == [4, 4]
    report = read.store.ingest([pd.DataFrame({"time": ["01/05/2026"], "query": "c"})], LogOptions())
    assert report.first_day == date(2026, 5, 1)


def test_the_day_and_the_time_may_be_two_columns(read):
    assert read("Date,Time,Query\n14/03/2026,9:05 PM,a\n", "time") == [datetime(2026, 3, 14, 21, 5)]


def test_far_outliers_are_bad_rows(read):
    soon = date.today().year + 2
    spellings = ["2099-01-01", "0", "1970-01-01", "2026-02-30", "infinity", f"{soon}-01-01"]
    assert list(times(read, spellings, max_bad=1)) == [f"{soon}-01-01"]
    assert read.report.rejected == {"implausible date": 3, "unreadable time": 2}
