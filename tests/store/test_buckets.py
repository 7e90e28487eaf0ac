import gzip
import io
import signal
import subprocess
import sys

import pandas as pd
import pyarrow.parquet as pq
import pytest

from esqac.errors import EsqacError
from esqac.logs import LogOptions
from esqac.logs.bucket import Bucket
from esqac.settings import Settings
from esqac.store import Store, lease, remote
from tests.buckets import HASH_KEY, SECRET, bucket, everything, s3_endpoint  # noqa: F401

pytestmark = pytest.mark.usefixtures("bucket")


@pytest.fixture
def url(bucket):  # noqa: F811
    return bucket.url("store")


@pytest.fixture
def objects(bucket):  # noqa: F811
    return bucket


@pytest.fixture
def store(url):
    return Store(url)


def elsewhere(url):
    """The store as a job on another machine finds it: with nothing but the bucket."""
    remote._shared.cache_clear()
    return Store(url)


def queries(store):
    with store.connect() as db:
        return sorted(query for (query,) in db.sql("SELECT query FROM searches").fetchall())


def csv(*queries, user="u"):
    rows = (f"2026-03-01 10:00:{at:02},{user},{query}\n" for at, query in enumerate(queries))
    return f"time,user,query\n{''.join(rows)}".encode()


def job(script, *arguments):
    start = "import os, sys; from esqac.store import Store, remote; store = Store(sys.argv[1])\n"
    return subprocess.Popen([sys.executable, "-c", start + script, *arguments])


def test_logs_are_keys_prefixes_or_globs(objects, tmp_path):
    for key, query in (("a b+%20#.csv", "a"), ("2026/b.csv", "b"), ("2026/03/c.csv", "c")):
        objects.write(f"logs/{key}", csv(query))
    objects.write("logs/2026/d.log.gz", gzip.compress(csv("d")))
    for key in ("logs/_temporary/x.csv", "logs/README.txt", "logs-old/x.csv"):
        objects.write(key, csv("not a log"))
    objects.write("hive/time=2026-03-01/p.parquet", pd.DataFrame({"query": ["e"]}).to_parquet())
    for number, (given, expected) in enumerate(
        {
            "logs/a b+%20#.csv": "a",
            "logs": "abcd",
            "logs/2026/": "bcd",
            "logs/*.csv": "a",
            "logs/2026/**/*.csv": "bc",
            "logs/20??": "bcd",
            "hive": "e",
        }.items()
    ):
        store = Store(tmp_path / str(number))
        store.ingest([objects.url(given)])
        assert queries(store) == list(expected), given


def test_only_changed_objects_are_fetched(objects, store, url, monkeypatch):
    objects.write("a.csv", csv("a"))
    objects.write("b.csv", csv("b", user="v"))
    store.ingest([objects.url()], LogOptions(timezone="Asia/Tokyo"))
    objects.write("a.csv", csv("a", "c"))
    fetched, download = [], Bucket.download
    monkeypatch.setattr(Bucket, "download", lambda *a: (fetched.append(a[1]), download(*a)))
    store = elsewhere(url)
    report = store.ingest([objects.url()])
    assert (report.logs, report.searches_added, report.timezone) == (2, 1, "Asia/Tokyo")
    assert [key[-5:] for key in fetched if key.endswith(".csv")] == ["a.csv"]
    assert queries(elsewhere(url)) == ["a", "b", "c"]


def test_notes_and_folders_outlive_the_process(store, url):
    with store.lock(), Store(url).lock():
        store.remember("note", {"a": 1})
        (store.folder("made") / "empty").mkdir()
        for name in ("kept", "changed", "deleted"):
            (store.folder("made") / name).write_text(name)
    other = elsewhere(url)
    with pytest.raises(ZeroDivisionError), other.lock():  # noqa: PT012
        (other.folder("made") / "changed").write_text("anew")
        (other.folder("made") / "deleted").unlink()
        raise ZeroDivisionError
    for reader in (store, elsewhere(url)):
        found = {p.name: p.is_dir() or p.read_text() for p in reader.folder("made").iterdir()}
        assert found == {"empty": True, "kept": "kept", "changed": "anew"}
        assert (reader.recall("note"), reader.recall("none")) == ({"a": 1}, None)


def test_forgetting_and_pruning_reach_the_bucket(objects, store, url, tmp_path):
    later = b"2026-03-05 10:00,alice,secret later\n2026-03-05 11:00,bob,hats\nsoon,alice,secret\n"
    (tmp_path / "a.csv").write_bytes(csv("secret", user="alice") + later)
    report = store.ingest([tmp_path / "a.csv"], LogOptions(max_bad=1))
    assert report.rejects_path.startswith(f"{url}/rejects/")
    assert elsewhere(url).prune(raw_days=2).days_thinned == 1
    assert elsewhere(url).forget(["alice"]).searches_removed == 2
    for key, data in everything(objects).items():
        rows = pq.read_table(io.BytesIO(data)).to_pylist() if key.endswith(".parquet") else data
        assert not any(word in str(rows) for word in ("secret", "alice", HASH_KEY, SECRET)), key
    assert queries(store) == ["hats"]
    assert not list(store.path.glob("days/2026-03-01/*"))
    assert elsewhere(url).ingest([pd.read_csv(tmp_path / "a.csv")]).rows_forgotten == 2


def test_writers_at_once_lose_nothing(objects, store, url):
    for name in "abc":
        objects.write(f"{name}.csv", csv(name, user=name))
    script = "from esqac.store import lease; lease.WAIT_SECONDS = 99; store.ingest([sys.argv[2]])"
    writers = [job(script, url, objects.url(f"{name}.csv")) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert queries(store) == ["a", "b", "c"]


def test_a_living_writer_keeps_others_out(store, url, monkeypatch):
    monkeypatch.setattr(lease, "SECONDS", 3)
    monkeypatch.setattr(lease, "WAIT_SECONDS", 0)
    with store.lock(), pytest.raises(EsqacError, match="Another esqac process is writing"):
        elsewhere(url).remember("note", {})


def test_a_killed_writer_is_cleared_up_after(objects, store, url, tmp_path):
    objects.write("a.csv", csv("a"))
    objects.write("b.csv", csv("b", user="v"))
    store.ingest([objects.url("a.csv")])
    die = """
exchange = remote.Bucket.exchange
remote.Bucket.exchange = lambda *a: os.kill(os.getpid(), 9) if "manifest" in a[1] else exchange(*a)
store.ingest([sys.argv[2]])"""
    assert job(die, url, objects.url("b.csv")).wait() == -signal.SIGKILL
    assert queries(store) == ["a"]
    assert job("store.ingest([sys.argv[2]])", url, objects.url("b.csv")).wait() == 0
    assert queries(store) == ["a", "b"]
    assert len(list(objects.list("store/days"))) == 2
    assert not list((tmp_path / "tmp").iterdir())


def test_a_stalled_writer_cannot_commit_over_its_successor(objects, store, url, monkeypatch):
    for name in "abc":
        objects.write(f"{name}.csv", csv(name, user=name))
    store.ingest([objects.url("a.csv")])
    exchange, successor = Bucket.exchange, elsewhere(url)

    def stall_before_the_commit(self, key, *rest):
        if key == "manifest.json":
            monkeypatch.setattr(Bucket, "exchange", exchange)
            with monkeypatch.context() as patch:
                patch.setattr(lease, "SECONDS", 0.3)
                successor.prune()
        return exchange(self, key, *rest)

    monkeypatch.setattr(Bucket, "exchange", stall_before_the_commit)
    with pytest.raises(EsqacError, match="stalled"):
        store.ingest([objects.url("b.csv")])
    successor.ingest([objects.url("c.csv")])
    assert queries(elsewhere(url)) == ["a", "c"]


def test_a_server_without_conditional_writes_is_refused(store, monkeypatch):
    monkeypatch.setattr(Bucket, "exchange", lambda self, key, data, _: self.write(key, data) or "1")
    with pytest.raises(EsqacError, match="ignores conditional writes"):
        store.remember("note", {})


def test_the_key_comes_from_a_secret(objects, store, tmp_path, monkeypatch):
    objects.write("a.csv", csv("a"))
    monkeypatch.delenv("ESQAC_HASH_KEY")
    with pytest.raises(EsqacError, match="Set ESQAC_HASH_KEY"):
        store.ingest([objects.url("a.csv")])
    assert not store.exists
    monkeypatch.setenv("ESQAC_HASH_KEY_FILE", str(tmp_path / "key"))
    with pytest.raises(EsqacError, match="No such file"):
        store.ingest([objects.url("a.csv")])
    (tmp_path / "key").write_text(f"{HASH_KEY}\n")
    store.ingest([objects.url("a.csv")])
    monkeypatch.setenv("ESQAC_HASH_KEY", HASH_KEY)
    assert store.forget(["u"]).users_found == 1


def test_mistakes_are_named(objects, store, monkeypatch):
    objects.write("logs/a.csv", b"time,text\n2026-03-01,a\n")
    for place, log, message in (
        (store.place, objects.url("logs"), r's3://tests/\w+/logs/a\.csv has no "query"'),
        (store.place, objects.url("none.csv"), "no such object"),
        (store.place, "s3://no-such-bucket/a.csv", "no bucket s3://no-such-bucket|no such object"),
        (store.place, "gs://logs/a.csv", "cannot use gs://"),
        (store.place, "s3://id:key@tests/a.csv", "plain bucket name"),
        (objects.url("logs"), objects.url("logs"), "not an esqac store"),
    ):
        with pytest.raises(EsqacError, match=message):
            Store(place).ingest([log])
    assert [key for key in everything(objects) if "logs" in key] == ["logs/a.csv"]

    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(EsqacError, match="was refused") as caught:
        elsewhere(store.place).days()
    assert "tester" not in str(caught.value)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with pytest.raises(EsqacError, match="no credentials"):
        elsewhere(store.place).days()


def test_an_address_stays_one_in_the_settings():
    assert Settings.resolve(store="s3://tests/a/").store == "s3://tests/a"
