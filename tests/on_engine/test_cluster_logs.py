import json

import pytest

from esqac.engine.connection import Engine
from esqac.errors import EsqacError
from esqac.logs import LogOptions, cluster
from esqac.settings import Settings
from esqac.store import Store

SHOES = {"@timestamp": "2026-03-01T10:00:00Z", "query": "shoes"}


@pytest.fixture
def engine(engine_url):
    engine = Engine.connect(Settings.resolve(engine_url))
    yield engine
    engine.close()


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


@pytest.fixture
def write(engine, index_name):
    def write(suffix, documents):
        """`documents` may be a mapping from their ids."""
        pairs = documents.items() if isinstance(documents, dict) else ((0, d) for d in documents)
        lines = [line for id, d in pairs for line in ({"index": {"_id": id} if id else {}}, d)]
        body = "".join(json.dumps(line) + "\n" for line in lines).encode()
        assert not engine.request("POST", f"/{index_name}-{suffix}/_bulk?refresh", body)["errors"]

    return write


@pytest.fixture
def ingest(engine, store, index_name):
    def ingest(pattern="*", replace=False, **options):
        logs = cluster.resolve([f"cluster:{index_name}-{pattern}"], lambda: engine)
        return store.ingest(logs, LogOptions(**options), replace=replace)

    return ingest


def ask(store, sql="SELECT query, sum(count) FROM searches GROUP BY ALL"):
    with store.connect() as db:
        return sorted(db.sql(sql).fetchall())


def test_only_new_documents_are_read(engine, index_name, write, ingest, store, monkeypatch):
    monkeypatch.setattr(cluster, "_PAGE", 4)
    engine.request("PUT", f"/{index_name}-a", {"settings": {"number_of_shards": 3}})
    write("a", [SHOES] * 30)
    write("b", [SHOES | {"query": "hats"}])
    assert ingest().searches_added == 31
    again = ingest()
    assert (again.rows_read, again.changed) == (0, False)

    write("a", [SHOES, SHOES | {"@timestamp": "2026-01-01T00:00:00Z", "query": "late"}])
    assert ingest().rows_read == 2
    assert ask(store) == [("hats", 1), ("late", 1), ("shoes", 31)]


def test_a_document_counts_once_when_updated_copied_or_thinned(write, ingest, store, log_of):
    write("a", {"1": SHOES, "2": SHOES, "3": SHOES | {"@timestamp": "2026-03-05T10:00:00Z"}})
    ingest()
    write("a", {"2": SHOES | {"hits": 4}})
    write("copy", {"1": SHOES, "2": SHOES})
    write("other", {"1": SHOES | {"query": "hats"}})
    ingest()
    assert ask(store) == [("hats", 1), ("shoes", 3)]
    assert not store.ingest([log_of(SHOES, SHOES, SHOES | {"query": "hats"})]).changed
    store.prune(raw_days=1)
    assert not ingest("a").changed


@pytest.fixture
def log_of(tmp_path):
    def log_of(*records):
        (tmp_path / "dump.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))
        return tmp_path / "dump.jsonl"

    return log_of


def test_other_options_read_afresh_and_keep_what_the_cluster_lost(
    engine, index_name, write, ingest, store
):
    old = SHOES | {"@timestamp": "2026-02-01T10:00:00Z"}
    write("a", {"old": old, "new": SHOES | {"geo": {"city": "Oslo"}}})
    ingest()
    engine.request("DELETE", f"/{index_name}-a/_doc/old?refresh")
    ingest(columns={"area": "geo.city"})
    write("a", {"new": SHOES, "newer": SHOES})
    ingest(columns={"area": "geo.city"})
    assert ask(store, "SELECT coalesce(area, '') FROM searches") == [("",), ("",), ("Oslo",)]


def test_a_few_new_documents_are_judged_with_the_rest(write, ingest, store):
    write("a", [SHOES] * 200)
    ingest()
    for odd in ({"query": "no time"}, {"@timestamp": "2026-03-01T11:00:00Z", "event": "no query"}):
        write("a", [odd])
        assert not ingest().changed
    assert (ingest().rows_read, ask(store)) == (0, [("shoes", 200)])


def test_an_alias_keeps_its_filter(engine, index_name, write, ingest, store):
    write("a", [SHOES, SHOES | {"query": "internal"}])
    only = {"filter": {"match": {"query": "shoes"}}}
    engine.request("PUT", f"/{index_name}-a/_alias/{index_name}-public", only)
    ingest("public")
    ingest("public")
    assert ask(store) == [("shoes", 1)]


def test_without_write_numbers_all_is_read_and_counts_once(write, ingest, store, monkeypatch):
    monkeypatch.setattr(cluster.ClusterLog, "indexes", lambda log: [cluster.Index(log.pattern)])
    for total in (2, 4):
        write("a", [SHOES] * 2)
        assert ingest().rows_read == total
        assert ask(store) == [("shoes", total)]


def test_the_ubi_indices(write, ingest, store):
    search = {"timestamp": 1772359200000, "client_id": "c", "query_id": "1"}
    request = {"query": '{"match_all":{}}', "query_response_hit_ids": ["a", "b"]}
    write("ubi_queries", [search | request | {"user_query": "laptop"}])
    seen = {"object": {"object_id": 77}, "position": {"ordinal": 2}}
    event = search | {"timestamp": "2026-03-01T10:00:09Z", "event_attributes": seen}
    for action in ("impression", "click_through", "view"):
        write("ubi_events", [event | {"action_name": action}])
        ingest("ubi_*", preset="ubi")
    assert ask(store, "SELECT query, hits, clicks FROM searches") == [("laptop", 2, 1)]
    assert ask(store, "SELECT clicked, rank FROM clicks") == [("77", 2)]


def test_what_cannot_be_read_is_named(engine, write, ingest, store):
    for pattern in ("none", "none-*"):
        with pytest.raises(EsqacError, match="has no such index"):
            ingest(pattern)
    write("a", [{"@timestamp": "2026-03-01", "text": "a"}])
    with pytest.raises(EsqacError, match=r'cluster:test-\w+-a has no "query" column'):
        ingest()
    assert not store.exists
    with pytest.raises(EsqacError, match="names no index"):
        cluster.resolve(["cluster:"], lambda: engine)
    assert cluster.resolve(["a.csv"], lambda: engine) == ["a.csv"]
