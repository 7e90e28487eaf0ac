import os
import subprocess
import sys

import duckdb
import pandas as pd
import pytest
import sqlglot
from click.testing import CliRunner

import esqac
from esqac.cli import main
from esqac.errors import EsqacError
from esqac.logs import LogOptions
from esqac.settings import BuildSettings
from esqac.snapshot import snapshot
from esqac.store import Store
from tests.counted_logs import held, texts
from tests.store.lifelike import assert_same, lifelike

COLUMNS = {name: name for name in ("session", "source", "area", "genre", "hits", "value")}

SPARK = """
import sys
from pyspark.sql import SparkSession

builder = SparkSession.builder.master("local[2]")
for name, value in {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "3",
    "spark.sql.adaptive.enabled": "false",
}.items():
    builder = builder.config(name, value)
spark = builder.getOrCreate()
spark.read.parquet("raw.parquet").createTempView("searches")
spark.sql(sys.stdin.read()).write.parquet("counted")
"""


def on_duckdb(dialect, searches, **options):
    """The printed SQL, translated back: this checks its logic, not that a warehouse takes it."""
    [query] = sqlglot.transpile(esqac.sql(dialect, **options), dialect, "duckdb")
    with duckdb.connect() as db:
        db.execute("SET TimeZone = 'UTC'")
        db.register("searches", searches)
        return db.sql(query).df()


def counted(log, name, **options):
    store = Store(name)
    store.ingest([log], LogOptions(**options))
    return snapshot(store, keys=False)


def assert_alike(found, expected):
    # A popular query that is held back for another reason shows a lower bound of its users.
    assert_same(found, expected, but=["held_back"])
    assert held(found) == held(expected)


@pytest.mark.parametrize("dialect", ["spark", "bigquery"])
def test_the_smaller_log_gives_the_same_snapshot(dialect):
    raw = lifelike(crowd=400)
    reduced = on_duckdb(dialect, raw, columns=COLUMNS)
    assert len(reduced) < 0.9 * len(raw)
    assert reduced["users"].sum() > 1000
    assert_alike(counted(reduced, "reduced"), counted(raw, "raw"))


@pytest.mark.parametrize(("people", "shown"), [(24, False), (25, True)])
def test_a_higher_floor_is_exact_when_named(people, shown):
    """Nobody is there on every day, so no day's count of users would reach the floor."""
    rows = [
        {"time": f"2026-03-0{day} 10:{person:02}", "query": "a", "user": person}
        for day in (1, 2)
        for person in range(people)
        if person != day + 5
    ]
    store = Store("store")
    store.ingest([on_duckdb("spark", pd.DataFrame(rows), min_users=25)])
    found = snapshot(store, settings=BuildSettings(min_users=25), keys=False)
    assert texts(found) == ["a"] * shown


def test_searches_of_nobody_are_summed():
    raw = pd.DataFrame({"At": pd.date_range("2026-03-01", periods=1440, freq="min"), "a`b c": "x"})
    columns = {"time": "At", "query": "a`b c", "user": ""}
    assert sorted(on_duckdb("spark", raw, columns=columns)["count"]) == [1, 1439]


def test_the_command_prints_one_statement():
    arguments = ["--table", "my-project.logs.searches", "--column", "area=geo.city"]
    printed = CliRunner().invoke(main, ["sql", "--dialect", "bigquery", *arguments]).stdout
    [query] = sqlglot.parse(printed, "bigquery")
    assert ("my-project", "logs", "searches") in {
        (table.catalog, table.db, table.name) for table in query.find_all(sqlglot.exp.Table)
    }
    assert "`log`.`geo`.`city`" in printed


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"dialect": "hive"}, "Choose spark or bigquery"),
        ({"table": "a; DROP TABLE b"}, "not the name of a table"),
        ({"table": ""}, "not the name of a table"),
        ({"table": "a.b.c.d.e"}, "not the name of a table"),
        ({"columns": {"clicked": "url"}}, "one row for each search"),
        ({"columns": {"query": ""}}, "names no column"),
        ({"timezone": "Mars"}, "Unknown --timezone"),
    ],
)
def test_mistakes_are_refused(given, message):
    with pytest.raises(EsqacError, match=message):
        esqac.sql(**{"dialect": "spark", **given})


@pytest.mark.skipif(os.environ.get("ESQAC_TEST_SPARK") != "1", reason="slow: ESQAC_TEST_SPARK=1")
@pytest.mark.parametrize("timezone", [None, "Asia/Tokyo"])
def test_on_real_spark(timezone):
    """Needs Java and pyspark, in this Python or the one that ESQAC_TEST_SPARK_PYTHON names."""
    raw = lifelike(crowd=400)
    raw["time"] = raw["time"].dt.tz_localize(timezone or "UTC").dt.as_unit("us")
    raw.to_parquet("raw.parquet", index=False)
    python = os.environ.get("ESQAC_TEST_SPARK_PYTHON", sys.executable)
    subprocess.run(
        [python, "-c", SPARK],
        input=esqac.sql("spark", columns=COLUMNS, timezone=timezone).encode(),
        env={**os.environ, "SPARK_LOCAL_IP": "127.0.0.1"},
        check=True,
    )
    assert pd.read_parquet("counted")["users"].sum() > 1000
    expected = counted("raw.parquet", "raw", timezone=timezone)
    assert_alike(counted("counted", "reduced", timezone=timezone), expected)
