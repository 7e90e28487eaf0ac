from datetime import date

import pytest

from tests.counted_logs import TODAY, counted, daily, searched, texts


def dated(*days):
    return [{"time": day, "query": "lamp", "count": 5} for day in days]


@pytest.mark.parametrize(
    ("days", "period", "as_of"),
    [
        (["2025-03-05"], "day", date(2025, 3, 6)),
        (["2025-03-01", "2025-03-02", "2025-03-09"], "day", date(2025, 3, 10)),
        (["2025-03-05", "2025-03-12", "2025-03-26"], "week", date(2025, 4, 2)),
        (["2024-12-01", "2025-01-01", "2025-02-01"], "month", date(2025, 3, 1)),
        (["2024-11-30", "2024-12-31", "2025-01-31"], "month", date(2025, 2, 1)),
        (["2024-03-04", "2025-03-03"], "day", date(2025, 3, 4)),
    ],
)
def test_period_and_date_follow_the_log(days, period, as_of):
    found = counted(dated(*days))
    assert (found.period, found.as_of) == (period, as_of)


@pytest.mark.parametrize(("period", "as_of"), [("week", (3, 10)), ("month", (4, 1))])
def test_a_longer_period_than_the_logs(period, as_of):
    assert counted(dated("2025-03-04", "2025-03-05"), period=period).as_of == date(2025, *as_of)


@pytest.mark.parametrize(
    "strays",
    [daily("stray", 1, [-40]), daily("stray", 900, [-700])],
)
def test_strays_do_not_move_the_date(strays):
    found = counted(daily("lamp", 50, range(1, 30)), strays, min_users=1)
    assert (found.as_of, texts(found)) == (TODAY, ["lamp"])


def test_a_row_dated_2099_does_not_move_the_date():
    assert counted(searched("lamp", 200), searched("stray", 1, -27000)).as_of == TODAY


def test_a_log_that_resumes_is_no_stray():
    assert counted(searched("sled", 300, 365), searched("lamp", 4)).as_of == TODAY


def test_a_date_long_after_the_log_still_serves_it():
    assert texts(counted(searched("lamp", 3), as_of=date(2026, 7, 1))) == ["lamp"]
