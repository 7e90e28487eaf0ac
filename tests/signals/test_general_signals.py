from datetime import date

import pytest

from tests.counted_logs import counted, daily, ranking, searched, signal

MONTH = range(1, 29)
CROWD = daily("crowd", 5000, MONTH)


def trends(*parts, **settings):
    levels = signal(counted(*parts, **settings), "trend")
    return {text: level - levels["crowd"] for text, level in levels.items()}


def test_a_rise_lifts_a_fall_lowers_and_noise_does_neither():
    trend = trends(
        CROWD,
        daily("rise", 10, MONTH[1:]) + daily("rise", 100),
        daily("fall", 100, MONTH[1:]) + daily("fall", 10),
        daily("noise", 1, MONTH[1:]) + daily("noise", 3),
    )
    assert trend["fall"] < trend["noise"] == 0 < trend["rise"]


@pytest.mark.parametrize(
    ("period", "parts"),
    [
        ("day", [(100, MONTH[1:]), (30, [1])]),
        ("day", [(100, MONTH[1:]), (2, [1])]),
        ("day", [(100, [1, *range(9, 30)])]),
        ("week", [(100, range(6, 40))]),
        ("month", [(100, range(27, 120))]),
    ],
)
def test_a_partial_period_or_a_gap_is_no_trend(period, parts):
    log = [
        daily(query, count * size, days)
        for query, size in (("crowd", 50), ("small", 1))
        for count, days in parts
    ]
    assert set(signal(counted(*log, period=period), "trend").values()) == {80}


def test_a_burst_is_one_on_its_second_day_unless_it_falls_back():
    def burst(name, today):
        return daily(name, 10, MONTH[2:]) + daily(name, 400, [2]) + daily(name, today)

    trend = trends(CROWD, burst("holding", 400), burst("fading", 120))
    assert trend["fading"] < 0 < trend["holding"]


def test_a_burst_outlives_the_first_minutes_of_the_next_day():
    burst = daily("burst", 5, MONTH[1:]) + daily("burst", 500)
    assert trends(CROWD, burst, daily("crowd", 9, [0]))["burst"] > 0


def test_a_burst_moves_the_default_list_and_leads_under_a_large_weight():
    burst = daily("burst", 10, MONTH[1:]) + daily("burst", 300)
    found = counted(CROWD, burst, daily("steady", 40, MONTH))
    assert ranking(found) == ["crowd", "burst", "steady"]
    assert ranking(found, trend=10)[0] == "burst"


def test_searches_spread_over_days_are_steadier_than_as_many_in_one():
    found = counted(daily("spread", 25, range(1, 5)), daily("burst", 100), searched("raw", 100))
    assert signal(found, "steady", "counts") == pytest.approx(
        {"spread": sum(5 * 0.5 ** (age / 14) for age in range(4)), "burst": 10, "raw": 10}
    )


def test_the_weekday_served_lifts_its_own():
    mondays, fridays = daily("monday", 60, MONTH[6::7]), daily("friday", 90, MONTH[2::7])
    found = counted(mondays, fridays, daily("always", 80, MONTH), daily("rest", 300, MONTH[:6]))
    assert ranking(found, weekday=10)[0] == "monday"


def test_last_seasons_query_comes_back_for_this_one_only():
    year = range(1, 400)
    log = daily("sled", 60, range(345, 366)), daily("chair", 80, year), daily("desk", 900, year)
    ranked = ranking(counted(*log), season=10)
    assert ranked.index("sled") < ranked.index("chair")
    assert "sled" not in ranking(counted(*log, as_of=date(2025, 7, 1)))


def test_a_season_moves_the_default_list():
    year = range(1, 400)
    log = daily("sled", 10, year), daily("Sled", 40, range(345, 366)), daily("sofa", 13, year)
    found = counted(*log, daily("desk", 900, year))
    assert ranking(found)[1:] == ["sled", "sofa"]
    assert ranking(found, season=0)[1:] == ["sofa", "sled"]


def test_a_leap_day_has_a_year_ago():
    log = [{"time": day, "query": "lamp", "count": 9} for day in ("2023-02-28", "2024-02-28")]
    found = counted(log)
    assert (found.as_of, signal(found, "season", "counts")) == (date(2024, 2, 29), {"lamp": 9})


def test_value_is_revenue_in_any_currency():
    def log(rate):
        return daily("pen", 300, value=30 * rate), daily("piano", 10, value=9000 * rate)

    dollars, yen = counted(*log(1)), counted(*log(150))
    assert ranking(dollars, value=10) == ["piano", "pen"]
    assert signal(dollars, "value") == signal(yen, "value")


def test_value_falls_back_on_clicks():
    found = counted(searched("pen", 9), searched("piano", 5, clicked="p"))
    assert ranking(found, value=10) == ["piano", "pen"]


def test_a_thousand_times_the_counts_give_the_same_levels():
    def log(scale):
        return [daily(f"item {size}", size * scale, MONTH) for size in (1, 7, 300)]

    assert counted(*log(1)).levels.tolist() == counted(*log(1000)).levels.tolist()


def test_signals_that_the_log_cannot_give_are_off_and_zero():
    found = counted(searched("lamp", 3))
    assert set(found.signals_off) == {"trend", "weekday", "season", "value", "area", "genre"}
    for name in ("trend", "weekday", "season", "value"):
        assert signal(found, name) == {"lamp": 0}
