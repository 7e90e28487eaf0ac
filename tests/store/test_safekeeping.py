import json
import subprocess
import sys
from datetime import date

import pandas as pd
import pytest

from esqac.errors import EsqacError
from esqac.logs import LogOptions
from esqac.store import Store, disk
from esqac.store.store import SEARCH_COLUMNS

ONE = ("time,user,query", "2026-03-01T20:00:00Z,123,a")
TWO = ("time,user,query", "2026-03-02T20:00:00Z,123,b")


def test_looking_makes_nothing(store, ask):
    assert (store.exists, store.days(), store.recall("build")) == (False, {}, None)
    assert ask("FROM searches") == ask("FROM clicks") == []
    assert not store.path.exists()


def test_the_view_has_every_column(tmp_path, log):
    store = Store(tmp_path / "it's [a] day=1")
    store.ingest([log("a.csv", *ONE), log("b.csv", "time,query,count,lat", "2026-03-02,b,2,1.5")])
    with store.connect() as db:
        view = db.sql("FROM searches ORDER BY day")
        assert tuple(view.columns) == SEARCH_COLUMNS
        assert view.select("count, lat").fetchall() == [(1, None), (2, 1.5)]
    assert store.columns == {"day", "time", "query", "user", "count", "lat"}


def test_all_logs_or_none(store, log, counts):
    store.ingest([log("a.csv", *ONE)])
    files = set(store.path.rglob("*"))
    with pytest.raises(EsqacError, match=r"c\.csv"):
        store.ingest([log("b.csv", *TWO), log("c.csv", "time,query", "soon,c")])
    assert (counts(), set(store.path.rglob("*"))) == ({"a": 1}, files)


def test_a_writer_killed_before_its_commit_leaves_no_trace(store, log, counts):
    store.ingest([log("a.csv", *ONE)])
    script = (
        "import os, sys; from esqac.store import Store, disk;"
        "disk.Disk.commit = lambda *_: os._exit(9); Store(sys.argv[1]).ingest([sys.argv[2]])"
    )
    second = log("b.csv", *TWO)
    assert subprocess.run([sys.executable, "-c", script, store.path, second]).returncode == 9
    assert counts() == {"a": 1}
    store.ingest([second])
    assert counts() == {"a": 1, "b": 1}
    assert len(list(store.path.glob("days/*/*"))) == 2
    assert not list(store.path.glob("scratch/*"))


def test_one_writer_at_a_time(store):
    script = (
        "import sys; from esqac.store import Store, disk; disk.WAIT_SECONDS = 0;"
        "Store(sys.argv[1]).remember('note', {})"
    )
    with store.lock(), Store(store.path).lock():
        other = subprocess.run([sys.executable, "-c", script, store.path], capture_output=True)
        store.remember("note", {"a": [1]})
    assert b"Another esqac process is writing" in other.stderr
    assert store.recall("note") == {"a": [1]}


def test_a_reader_keeps_its_view_while_a_writer_replaces_it(store, log):
    store.ingest([log("a.csv", *ONE)])
    with store.connect() as db:
        store.ingest([log("a.csv", *ONE)], LogOptions({"query": "user", "user": ""}))
        assert db.sql("SELECT query FROM searches").fetchall() == [("a",)]
    store.ingest([log("b.csv", *TWO)])
    assert len(list(store.path.glob("days/*/*"))) == 2


@pytest.mark.parametrize("name", ["notes.txt", disk.MANIFEST])
def test_someone_elses_folder_is_left_alone(store, log, name):
    store.path.mkdir()
    (store.path / name).write_text("{}")
    with pytest.raises(EsqacError, match="not an esqac store"):
        store.ingest([log("a.csv", *ONE)])
    assert [path.name for path in store.path.iterdir()] == [name]


def test_a_newer_damaged_or_missing_manifest_is_refused(store, log):
    path, manifest = log("a.csv", *ONE), store.path / disk.MANIFEST
    store.ingest([path])
    newer = json.dumps({**json.loads(manifest.read_text()), "format": 2})
    for text, message in ((newer, "newer esqac"), ("{", "damaged"), (None, "missing")):
        manifest.write_text(text) if text else manifest.unlink()
        with pytest.raises(EsqacError, match=message):
            store.ingest([path])
    assert list(store.path.glob("days/*/*"))


def test_options_are_remembered_but_do_not_bind_other_logs(store, log, ask):
    options = LogOptions({"query": "Phrase"}, "Asia/Tokyo", "shift_jis", "%d|%m|%Y")
    store.ingest([log("a.csv", "time,Phrase", "01|02|2026,a")], options)
    store.ingest([log("b.csv", "time,Phrase", "2026-03-01T20:00:00Z,b")])
    store.ingest([log("c.csv", "time,query", "2026-03-05,東京")])
    assert list(store.days()) == [date(2026, 2, 1), date(2026, 3, 2), date(2026, 3, 5)]
    assert ask("SELECT max(query) FROM searches") == [("東京",)]
    assert store.timezone == "Asia/Tokyo"


def test_a_named_column_need_be_in_only_some_logs(store, log, counts):
    logs = [log("a.csv", *ONE), log("b.csv", "time,Phrase", "2026-03-02,b")]
    with pytest.raises(EsqacError, match='no "Pref" column'):
        store.ingest(logs, LogOptions({"query": "Phrase", "area": "Pref"}))
    store.ingest(logs, LogOptions({"query": "Phrase"}))
    assert counts() == {"a": 1, "b": 1}


def test_the_time_zone_is_fixed_once_it_has_mattered(store, log):
    store.ingest([log("a.csv", "time,query", "2026-02-01,a")])
    store.ingest([log("b.csv", *ONE)], LogOptions(timezone="Asia/Tokyo"))
    with pytest.raises(EsqacError, match="in Asia/Tokyo, not UTC"):
        store.ingest([log("c.csv", *TWO)], LogOptions(timezone="UTC"))


def test_ids_are_alike_across_formats_and_placeholders_are_nobody(store, log, ask):
    nobodies = [f"2026-03-03,{user},c" for user in ("", "-", "Anonymous", "NULL")]
    frame = pd.DataFrame({"time": "2026-03-02", "user": [123.0, None], "query": "b"})
    store.ingest([log("a.csv", *ONE, "2026-03-04,123.0,d", *nobodies), frame])
    assert ask('SELECT count("user"), count(DISTINCT "user") FROM searches') == [(3, 1)]
    assert (store.path / "hash.key").stat().st_mode & 0o077 == 0


def test_a_key_from_the_environment_is_checked_and_never_stored(store, log, ask, monkeypatch):
    monkeypatch.setenv("ESQAC_HASH_KEY", "correct horse")
    store.ingest([log("a.csv", *ONE)])
    # Stores that exist depend on this value.
    assert ask('SELECT "user" FROM searches') == [(0x4646F16D6F85E7A3,)]
    assert not (store.path / "hash.key").exists()
    for key, message in (("wrong", "another key"), ("", "missing")):
        monkeypatch.setenv("ESQAC_HASH_KEY", key)
        with pytest.raises(EsqacError, match=message):
            store.forget(["123"])


def test_importing_loads_no_heavy_library():
    script = "import sys, esqac.store; print({'duckdb', 'numpy', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"set()"
