import numpy as np
import pytest

from esqac.rules import Rules
from tests.counted_logs import ago, counted, daily, held, keys, searched, signal, texts, within


def test_three_users_are_needed_however_often_two_search():
    found = counted(searched("lamp", 3), *(searched("lace", ["a", "b"], day) for day in (1, 2, 3)))
    assert texts(found) == ["lamp"]
    assert found.held_back.to_pylist() == [
        {"query": "lace", "reason": "too few users", "searches": 6, "users": 2, "identity": "lace"}
    ]


def test_one_user_with_three_spellings_is_one_user():
    spellings = (searched(query, ["a"]) for query in ("Tea Pot", "tea pot", "teapot"))
    assert texts(counted(*spellings, searched("lamp", 3))) == ["lamp"]


def test_three_users_with_a_spelling_each_are_three():
    assert len(counted(*(searched(q, 1) for q in ("Tea Pot", "tea pot", "teapot"))).texts) == 1


def test_a_user_counts_once_a_day_over_all_spellings():
    again = [searched(query, ["a"] * 5, day) for query in ("lamp", "LAMP") for day in (1, 2)]
    assert signal(counted(*again, searched("lamp", 3)), "popularity", "counts") == {"lamp": 5}


def test_sessions_and_then_searches_stand_in_for_users():
    found = counted(
        [{"time": ago(1, n), "query": "one session", "session": "s"} for n in range(5)],
        [{"time": ago(1, n), "query": "sessions", "session": f"t{n}"} for n in range(3)],
        [{"time": ago(1, n), "query": "nobody"} for n in range(3)],
    )
    assert sorted(texts(found)) == ["nobody", "sessions"]


def test_stated_users_are_never_summed():
    found = counted(
        daily("lace", 9, range(1, 20), users=2),
        daily("Lace", 9, range(1, 20), users=2),
        daily("lamp", 50, users=3),
    )
    assert signal(found, "popularity", "counts") == {"lamp": 3}


def test_users_count_if_recent_or_a_year_ago():
    log = [searched(f"day {day}", 3, day) for day in (1, 90, 91, 200, 350, 500)]
    found = counted(*log)
    assert sorted(texts(found)) == ["day 1", "day 350", "day 90"]
    assert set(held(found).values()) == {"not searched lately"}
    assert not held(counted(*log, min_users=1))


def test_the_two_windows_are_not_added_up():
    found = counted(searched("lace", 2), searched("lace", 2, 360), searched("lamp", 3))
    assert texts(found) == ["lamp"]


@pytest.mark.parametrize(("searches", "floor"), [(999_999, 3), (2_000_000, 5), (10**9, 10)])
def test_the_default_rises_with_the_site(searches, floor):
    assert counted(daily("lamp", searches)).min_users == floor


def test_the_floor_holds_in_each_area_and_genre():
    found = counted(
        searched("lamp", 3, area="St. Louis", genre="home"),
        searched("lamp", ["a", "b"] * 4, area="東京都", genre="toys"),
    )
    assert (found.areas.names, found.genres.names) == (("St. Louis",), ("home",))


def test_a_user_who_visits_three_children_is_one_user_of_the_parent():
    rules = Rules(area_parents=dict.fromkeys("xyz", "city"))
    found = counted(
        *(searched("lace", ["a"], area=area) for area in "xyz"),
        *(searched("lamp", 1, area=area) for area in "xyz"),
        searched("lace", 3),
        rules=rules,
    )
    assert list(within(found, "city")) == ["lamp"]


def test_one_users_spelling_is_not_shown_over_that_of_many():
    own = (searched("TEA POT", ["a"], day) for day in range(1, 9))
    assert texts(counted(*own, searched("tea pot", 3))) == ["tea pot"]


def test_a_misspelling_is_a_key_only_with_enough_users():
    found = counted(
        searched("battlefield", 40), searched("batlefield", 3), searched("battlefeld", 1)
    )
    assert keys(found, "battlefield") == {"battlefield", "batlefield"}


def test_counts_agree_with_sets_on_a_random_log():
    random = np.random.default_rng(7)
    rows = [
        searched(f"item {random.integers(60)}", [f"u{random.integers(25)}"], day, area=area)[0]
        for day, area in zip(
            random.integers(1, 9, 1500).tolist(), random.choice(list("abcdefg"), 1500), strict=True
        )
    ]
    found = counted(rows, min_users=4)
    visits = {(row["query"], row["user"], row["time"]) for row in rows}
    assert signal(found, "popularity", "counts") == {
        query: sum(visit[0] == query for visit in visits) for query, _, _ in visits
    }
    for area in "abcdefg":
        users = {(row["query"], row["user"]) for row in rows if row["area"] == area}
        enough = {query for query, _ in users if sum(pair[0] == query for pair in users) >= 4}
        assert set(within(found, area)) == enough
