from datetime import date

import pytest

SEARCHES = "SELECT query, clicks FROM searches ORDER BY time, query"


def test_clicks_of_one_search_id_are_one_search(store, log, ask):
    rows = ["10:00,1,a,x,1,5", "13:00,1,a,y,2,7", "10:01,2,a,,,", "10:02,1,b,z,1,"]
    header = "time,search_id,query,clicked,rank,value"
    report = store.ingest([log("a.csv", header, *(f"2026-03-01 {row}" for row in rows))])
    assert ask(SEARCHES) == [("a", 2), ("a", 0), ("b", 1)]
    assert (report.searches_added, store.days()) == (3, {date(2026, 3, 1): 3})
    assert ask(
        "SELECT s.query, s.value, list(clicked ORDER BY rank) "
        "FROM searches AS s JOIN clicks USING (search) GROUP BY ALL ORDER BY ALL"
    ) == [("a", 12, ["x", "y"]), ("b", None, ["z"])]


def test_without_ids_clicks_join_by_user_query_and_window(store, log, ask):
    rows = ["10:00,u,a,", "10:01,u,a,x", "10:20,u,a,y", "10:21,v,a,x", "10:22,u,a,", "12:00,u,a,x"]
    rows += ["13:00,,b,x", "13:00,,b,y"]
    store.ingest([log("a.csv", "time,user,query,clicked", *(f"2026-03-01 {r}" for r in rows))])
    assert ask(SEARCHES) == [("a", 2), ("a", 1), ("a", 0), ("a", 1), ("b", 1), ("b", 1)]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("columns", "cells"), [("search_id", "7"), ("user,query", "u,a")])
def test_clicks_in_another_file_past_midnight(store, log, ask, order, columns, cells):
    searches = log("s.csv", "time,user,search_id,query,area", "2026-03-01 23:59,u,7,a,Nara")
    clicks = log("c.csv", f"time,{columns},clicked", f"2026-03-02 00:01,{cells},x")
    for path in [searches, clicks][::order]:
        store.ingest([path])
    assert ask("SELECT day(day), area, clicks FROM searches") == [(1, "Nara", 1)]
    assert ask(
        "SELECT day(c.day), c.query, c.user = s.user FROM clicks c JOIN searches s USING (search)"
    ) == [(2, "a", True)]


def test_a_search_id_may_be_reused(store, log, ask):
    rows = ["01 10:00,1,u,a", "01 11:00,1,v,a", "05 10:00,1,u,a"]
    store.ingest([log("a.csv", "time,search_id,user,query", *(f"2026-03-{r}" for r in rows))])
    assert ask(SEARCHES) == [("a", None)] * 3


def test_counted_clicks(store, log, ask):
    store.ingest([log("a.csv", "time,query,clicked,count", "2026-03-01,a,x,5", "2026-03-01,a,,2")])
    assert ask("SELECT sum(count), sum(clicks) FROM searches") == [(7, 5)]
    assert ask("SELECT clicked, count FROM clicks") == [("x", 5)]
