import json
from datetime import datetime

import pandas as pd
import pytest

from esqac.errors import EsqacError


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_fields_map_by_path(read, tmp_path):
    records = [
        {"at": 1773522309, "search": {"text": "007", "tags": ["toys"]}, "geo": {"city": "Oslo"}},
        {"at": 1773522310, "search": {"text": "b", "tags": []}, "geo": None},
    ]
    columns = {"time": "at", "query": "search.text", "area": "geo.city", "genre": "search.tags"}
    pd.DataFrame(records).to_parquet(tmp_path / "log.parquet")
    for log in (lines(records), tmp_path / "log.parquet", pd.DataFrame(records)):
        rows = read(log, "query, area, genre", columns=columns)
        assert rows == [("007", "Oslo", "toys"), ("b", None, None)]


def test_a_rare_field_and_a_broken_line(read):
    records = [{"time": "2026-03-01", "query": "a"}] * 9000
    log = lines([*records, {"time": "2026-03-02", "query": "b", "area": "X"}]) + '{"time": \n[1]\n'
    assert read(log, "area")[-1] == "X"
    assert read.report.rejected == {"not a JSON object": 2}


def test_ubi(read, tmp_path):
    search = {"timestamp": "2026-03-01T10:00:00Z", "client_id": "c", "application": "shop"}
    queries = [
        {**search, "query_id": "1", "user_query": "lap", "application": "type-ahead"},
        {**search, "query_id": "2", "user_query": "laptop", "query_response_hit_ids": ["a", "b"]},
        {**search, "query_id": "3", "user_query": "zzz", "query_response_hit_ids": []},
    ]
    attributes = {"object": {"object_id": "b", "title": "Slim"}, "position": {"ordinal": 2}}
    events = [
        {**search, "action_name": action, "query_id": "2", "event_attributes": attributes}
        for action in ("impression", "click", "add_to_cart")
    ]
    (tmp_path / "ubi").mkdir()
    (tmp_path / "ubi/ubi_queries.jsonl").write_text(lines({"_source": q} for q in queries))
    (tmp_path / "ubi/ubi_events.jsonl").write_text(lines(events))
    rows = read(tmp_path / "ubi", "query, hits, clicks", preset="ubi")
    assert rows == [("laptop", 2, 1), ("zzz", 0, 0)]
    with read.store.connect() as db:
        clicks = db.sql("SELECT query, clicked, rank, title FROM clicks").fetchall()
    assert clicks == [("laptop", "b", 2, "Slim")]


def test_ga4(read, tmp_path):
    def event(name, **parameters):
        return {
            "event_date": "20260314",
            "event_timestamp": "1773522309000000",
            "event_name": name,
            "user_pseudo_id": "12.34",
            "geo": {"region": "Tokyo", "country": "Japan"},
            "event_params": [
                {"key": key, "value": {"int_value" if value == 7 else "string_value": value}}
                for key, value in parameters.items()
            ],
        }

    events = [
        event("page_view", search_term="no"),
        event("view_search_results", ga_session_id=7, search_term="sushi", category="food"),
    ]
    pd.DataFrame(events).to_parquet(tmp_path / "ga4.parquet")
    select = "time, query, area, genre, user IS NOT NULL AND session IS NOT NULL"
    for log in (lines(events), tmp_path / "ga4.parquet"):
        rows = read(log, select, preset="ga4", columns={"genre": "event_params.category"})
        assert rows == [(datetime(2026, 3, 14, 21, 5, 9), "sushi", "Tokyo", "food", True)]
    assert read.store.ingest([pd.DataFrame({"time": ["2026-03-15"], "query": "a"})]).changed
    with pytest.raises(EsqacError, match="--preset ubi does not fit"):
        read(lines(events), preset="ubi")
