"""The store, read once into the arrays from which any as-of date is counted."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from esqac.errors import EsqacError
from esqac.progress import step
from esqac.rules import Rules
from esqac.store import Store
from esqac.vocabulary.bots import bot_flags
from esqac.vocabulary.keystrokes import keystroke_flags
from esqac.vocabulary.periods import Days
from esqac.vocabulary.rows import FOUND, KNOWN, NOTHING_FOUND, PROMPTED, ROW, USERS
from esqac.vocabulary.spellings import Spellings, describe, strings
from esqac.vocabulary.tally import Searches, place
from esqac.vocabulary.word_order import read_reorderings

_ROWS_AT_A_TIME = 1_000_000

_NO_LOG = """
CREATE TABLE searches (
    day DATE, time TIMESTAMP, query TEXT, count DOUBLE, users BIGINT, "user" UBIGINT,
    session UBIGINT, source TEXT, area TEXT, genre TEXT, hits BIGINT, clicks DOUBLE, value DOUBLE
);
CREATE TABLE clicks (day DATE, query TEXT, clicked TEXT, count DOUBLE)
"""

_DAYS = """
SELECT day, count(*) AS rows, sum(count) AS searches,
       coalesce(min(time) < max(time), false) AS clocked
FROM searches GROUP BY day ORDER BY day
"""

# Texts travel as their hashes from here on: a number is far cheaper to look up.
_QUERIES = """
WITH logged AS (SELECT query, count(*) AS rows FROM searches GROUP BY query),
     unlogged AS (SELECT DISTINCT query, 0 FROM curated ANTI JOIN logged USING (query))
SELECT query, hash(query) AS hash, rows FROM (FROM logged UNION ALL FROM unlogged) ORDER BY query
"""

_NAMES = """
SELECT DISTINCT {0} AS name, hash({0}) AS hash FROM searches WHERE {0} IS NOT NULL ORDER BY name
"""

_ROWS = f"""
SELECT (day - DATE '1970-01-01')::INTEGER AS day,
       hash(query) AS query, hash(area) AS area, hash(genre) AS genre,
       (CASE WHEN coalesce("user", session) IS NOT NULL THEN hash(coalesce("user", session)) >> 32
             ELSE least(greatest(coalesce(users, 0), 0), 2000000000)::UBIGINT END
       )::UINTEGER AS client,
       (CASE WHEN coalesce("user", session) IS NOT NULL THEN {KNOWN}
             WHEN users IS NOT NULL THEN {USERS} ELSE 0 END
        + CASE WHEN source IN ('suggestion', 'link') THEN {PROMPTED} ELSE 0 END
        + CASE WHEN hits > 0 THEN {FOUND} WHEN hits = 0 THEN {NOTHING_FOUND} ELSE 0 END
       )::USMALLINT AS flags,
       least(count, 1e30)::FLOAT AS count,
       least(greatest(coalesce(value, 0), -1e30), 1e30)::FLOAT AS value,
       least(coalesce(clicks, 0), 1e30)::FLOAT AS clicks,
       coalesce(epoch(time), 0) AS seconds
FROM searches WHERE searches.day BETWEEN $first AND $last
"""


@dataclass(frozen=True)
class History:
    """A whole log under one set of rules. Nothing in it depends on an as-of date."""

    rules: Rules
    days: Days
    spellings: Spellings
    searches: Searches
    areas: tuple[str, ...]
    """Each area as logged, after "" for none."""
    genres: tuple[str, ...]
    reorderings: pd.DataFrame | None


def load_history(store: Store | None, rules: Rules) -> History:
    """Read `store`. One that is absent or empty gives a history of the curated texts alone."""
    with ExitStack() as stack:
        if store is not None and store.exists and store.days():
            db = stack.enter_context(store.connect())
        else:
            db = stack.enter_context(duckdb.connect())
            db.execute(_NO_LOG)
        with step("Reading queries"):
            days = _read_days(db)
            names = strings([entry.text for entry in rules.curated])
            db.register("curated", pa.table({"query": names}))
            queries = db.sql(_QUERIES).to_arrow_table()
            spellings = describe(queries["query"].cast(pa.large_string()).combine_chunks(), rules)
            queries = queries.drop_columns("query")
        areas, genres = (db.sql(_NAMES.format(name)).to_arrow_table() for name in ("area", "genre"))
        hashes = {"query": queries, "area": areas, "genre": genres}
        positions = {name: pd.Index(table["hash"].to_numpy()) for name, table in hashes.items()}

        starts = np.concatenate([[0], np.cumsum(queries["rows"].to_numpy(), dtype=np.int64)])
        searches = Searches(np.empty(starts[-1], ROW), starts)
        free = starts[:-1].copy()
        with step("Reading searches", int(starts[-1])) as advance:
            for table in _read_rows(db, days):
                rows, spelling = _packed(table, days, positions, spellings)
                place(rows, spelling, free, searches.rows)
                advance(len(rows))
        return History(
            rules,
            days,
            spellings,
            searches,
            ("", *areas["name"].to_pylist()),
            ("", *genres["name"].to_pylist()),
            read_reorderings(db, spellings),
        )


def _read_days(db: duckdb.DuckDBPyConnection) -> Days:
    columns = db.sql(_DAYS).fetchnumpy()
    dates = np.asarray(columns.pop("day")).astype("datetime64[D]")
    if len(dates) > np.iinfo(ROW["day"]).max:
        raise EsqacError(
            f"The store has searches on {len(dates):,} different days.\nCheck the time column."
        )
    return Days(dates, *map(np.asarray, columns.values()))


def _read_rows(db: duckdb.DuckDBPyConnection, days: Days) -> Iterator[pa.Table]:
    """Whole days at a time. The next batch is read while the caller works on this one."""

    def read(first: int, size: int) -> pa.Table:
        span = {"first": days.dates[first].item(), "last": days.dates[first + size - 1].item()}
        return db.sql(_ROWS, params=span).to_arrow_table()

    batch = (np.cumsum(days.rows) - days.rows) // _ROWS_AT_A_TIME
    _, firsts, sizes = np.unique(batch, return_index=True, return_counts=True)
    with ThreadPoolExecutor(1) as reader:
        pending = []
        for first, size in zip(firsts, sizes, strict=True):
            pending.append(reader.submit(read, first, size))
            if len(pending) > 1:
                yield pending.pop(0).result()
        yield from (last.result() for last in pending)


def _packed(
    table: pa.Table, days: Days, positions: dict[str, "pd.Index[int]"], spellings: Spellings
) -> tuple[NDArray[np.void], NDArray[np.intp]]:
    rows = np.empty(len(table), ROW)
    for name in ("client", "flags", "count", "value", "clicks"):
        rows[name] = table[name].to_numpy()
    rows["day"] = np.searchsorted(days.dates.astype(np.int32), table["day"].to_numpy())
    for name in ("area", "genre"):
        rows[name] = positions[name].get_indexer(pd.Index(table[name].to_numpy())) + 1
    spelling = positions["query"].get_indexer(pd.Index(table["query"].to_numpy()))
    if not (rows["flags"] & KNOWN).any():
        return rows, spelling

    # Only a client with several searches in a day can be typing, or be a bot.
    known = np.flatnonzero(rows["flags"] & KNOWN)
    visit, visits = pd.factorize((rows["day"].astype(np.int64) << 32 | rows["client"])[known])
    clients = np.bincount(visits >> 32, minlength=len(days.dates))
    several = np.bincount(visit)[visit] > 1
    at, seconds = known[several], table["seconds"].to_numpy()
    keys = {"visit": visit[several], "seconds": seconds[at], "spelling": spelling[at]}
    at = at[pc.sort_indices(pa.table(keys), [(key, "ascending") for key in keys]).to_numpy()]
    busy = rows[at]
    busy["flags"] |= keystroke_flags(busy, seconds[at], spelling[at], spellings.folded)
    rows["flags"][at] = busy["flags"] | bot_flags(busy, seconds[at], spelling[at], clients)
    return rows, spelling
