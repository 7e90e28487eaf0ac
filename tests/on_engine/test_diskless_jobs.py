import io
import subprocess
import sys

import pyarrow.parquet as pq

import esqac
from esqac.store import remote
from tests.buckets import HASH_KEY, bucket, everything, s3_endpoint  # noqa: F401


def log_of(day, *queries):
    rows = [
        f"2026-03-{day:02} 1{person}:00:00,{query}-{person},{query}\n"
        for query in queries
        for person in range(3)
    ]
    return f"time,user,query\n{''.join(rows)}".encode()


def test_refresh_from_an_empty_folder(bucket, where, tmp_path, monkeypatch):  # noqa: F811
    where["store"] = bucket.url("store")
    (tmp_path / "job").mkdir()
    monkeypatch.chdir(tmp_path / "job")

    def job(function, *arguments, **options):
        """Each starts with nothing but the bucket."""
        remote._shared.cache_clear()
        return function(*arguments, **options, **where)

    def suggested():
        return sorted(found.text for found in esqac.suggest("s", **where))

    bucket.write("logs/1.csv", log_of(1, "shoes", "socks", "shirts", "sandals"))
    assert job(esqac.refresh, bucket.url("logs")).outcome == "published"
    assert job(esqac.refresh).outcome == "unchanged"

    bucket.write("logs/2.csv", log_of(2, "shoes", "socks", "shirts", "sphinx"))
    before = everything(bucket)
    assert job(esqac.refresh, dry_run=True).entering == ["sphinx"]
    assert everything(bucket) == before
    command = [sys.executable, "-m", "esqac", "refresh", *(f"--{k}={v}" for k, v in where.items())]
    subprocess.run(command, check=True)
    assert suggested() == ["sandals", "shirts", "shoes", "socks", "sphinx"]
    assert not [*(tmp_path / "job").iterdir(), *(tmp_path / "tmp").iterdir()]

    # A repair needs the snapshot that another job saved.
    job(esqac.block, "socks")
    assert job(esqac.refresh).outcome == "unchanged"

    job(esqac.forget, [f"sphinx-{person}" for person in range(3)])
    assert suggested() == ["sandals", "shirts", "shoes"]
    for key, data in everything(bucket).items():
        rows = pq.read_table(io.BytesIO(data)).to_pylist() if key.endswith(".parquet") else data
        assert key.startswith("logs/") or not ("sphinx" in str(rows) or HASH_KEY in str(rows)), key
