import pandas as pd
import pyarrow.parquet as pq
import pytest

from esqac.errors import EsqacError
from esqac.logs import LogOptions
from esqac.store import read_ids

HEADER = "time,user,session,query,clicked"
ROWS = [
    "2026-03-01 10:00,alice,s1,secret,x",
    "2026-03-01 09:59,,s1,secret before login,",
    "2026-03-01 11:00,bob,s2,shoes,y",
    "2026-03-09 11:00,,s1,hats,",
    "soon,alice,s1,secret rejected,",
]


def test_a_user_is_gone_from_every_file_and_stays_gone(store, log, counts, ask):
    path = log("a.csv", HEADER, *ROWS, "2026-03-05 10:00,alice,s3,secret replaced,")
    store.ingest([path], LogOptions(max_bad=0.5))
    store.ingest([log("b.csv", HEADER, "2026-03-05 10:00,bob,s4,shoes,")], replace=True)
    revision = store.revision
    with store.connect():
        receipt = store.forget(["alice", "nobody"])
    assert (receipt.users, receipt.users_found, receipt.searches_removed) == (2, 1, 2)
    assert store.revision != revision
    assert str(path) in "\n".join(receipt.lines())
    assert "alice" not in "\n".join(receipt.lines())
    for file in filter(lambda file: file.is_file(), store.path.rglob("*")):
        text = pq.ParquetFile(file).read().to_pylist() if file.suffix == ".parquet" else None
        assert "secret" not in str(text or file.read_bytes())
        assert b"alice" not in file.read_bytes()

    later = log("c.csv", HEADER, "2026-04-01 10:00,alice,s9,secret again,")
    assert store.ingest([pd.read_csv(path), later]).rows_forgotten == 4
    store.ingest([path], replace=True)
    assert counts() == {"shoes": 2, "hats": 1}
    assert ask("SELECT clicked FROM clicks") == [("y",)]


def test_forgetting_the_unknown_changes_no_search(store, log):
    with pytest.raises(EsqacError, match="no store"):
        store.forget(["alice"])
    store.ingest([log("a.csv", HEADER, ROWS[2])])
    revision = store.revision
    assert store.forget(["alice"]).users_found == 0
    assert store.revision == revision
    with pytest.raises(EsqacError, match="stands for no user"):
        store.forget(["anonymous"])
    store.forget(["bob"])
    assert store.days() == {}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_ids(tmp_path, encoding):
    path = tmp_path / "ids.txt"
    path.write_bytes('007\r\n\r\n "zoë"\r\n'.encode(encoding))
    assert read_ids(path) == ["007", "zoë"]
    path.write_bytes("\n".encode(encoding))
    with pytest.raises(EsqacError, match="holds no ids"):
        read_ids(path)
