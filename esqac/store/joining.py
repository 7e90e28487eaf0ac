"""Joining clicks to their searches, so that several clicks of one search are one search."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import duckdb
import pyarrow.compute as pc

from esqac.store.disk import Disk
from esqac.store.manifest import TYPES, Day
from esqac.store.parts import database, scan, write_parts

CLICK_WINDOW = timedelta(minutes=30)
"""How long after a user's search, or its previous click, a click for that query still joins it."""

ID_WINDOW = timedelta(days=1)
"""The same for rows that share a search id. Beyond it the id is taken to have been reused."""

_BATCH_ROWS = 1_000_000

_NUMBER = """
    CREATE OR REPLACE TEMP TABLE numbered AS
    WITH log_rows AS (
        -- A click without a search id borrows that of its user's last search for the query.
        SELECT c.* REPLACE (CASE WHEN c.time - s.time <= $click_window THEN s.search END AS search)
        FROM (FROM stored WHERE search IS NULL AND clicked IS NOT NULL) AS c
        ASOF LEFT JOIN (FROM stored WHERE search IS NOT NULL) AS s
            ON c."user" = s."user" AND lower(c.query) = lower(s.query) AND c.time >= s.time
        UNION ALL
        FROM stored WHERE search IS NOT NULL OR clicked IS NULL
    ), nameless AS (
        SELECT DISTINCT search FROM log_rows WHERE query IS NULL
    ), identified AS (
        -- A click logged with only a search id takes the query from the nearest row with that id.
        SELECT * REPLACE (coalesce(
            last_value(query IGNORE NULLS)
                OVER (by_id RANGE BETWEEN $id_window PRECEDING AND CURRENT ROW),
            first_value(query IGNORE NULLS)
                OVER (by_id RANGE BETWEEN CURRENT ROW AND $id_window FOLLOWING)
        ) AS query)
        FROM log_rows SEMI JOIN nameless USING (search)
        WINDOW by_id AS (PARTITION BY search ORDER BY time)
    ), keyed AS (
        SELECT *, (log::UBIGINT << 36) + line::UBIGINT AS own,
            coalesce(search, CASE WHEN "count" = 1 THEN coalesce("user", session) END) AS who
        FROM (
            FROM identified WHERE query IS NOT NULL
            UNION ALL
            FROM log_rows ANTI JOIN nameless USING (search)
        )
    ), marked AS (
        SELECT *, coalesce(CASE
            WHEN search IS NULL THEN clicked IS NULL OR time - lag(time) OVER run > $click_window
            ELSE time - lag(time) OVER run > $id_window
                OR (clicked IS NULL AND coalesce("user" != lag("user") OVER run, false))
        END, true) AS starts
        FROM keyed WHERE who IS NOT NULL
        WINDOW run AS (PARTITION BY who, lower(query) ORDER BY time, clicked NULLS FIRST, own)
    )
    SELECT * EXCLUDE (who, starts) REPLACE (
        last_value(CASE WHEN starts THEN own END IGNORE NULLS) OVER (
            PARTITION BY who, lower(query) ORDER BY time, clicked NULLS FIRST, own
        ) AS search)
    FROM marked
    UNION ALL
    SELECT * EXCLUDE (who) REPLACE (own AS search) FROM keyed WHERE who IS NULL
"""

_FIRST_KNOWN = (
    "query",
    "users",
    "user",
    "session",
    "source",
    "area",
    "genre",
    "hits",
    "lat",
    "lon",
)

_SEARCHES = f"""
    CREATE OR REPLACE TEMP TABLE searches AS
    WITH ordered AS (
        -- The search's own row speaks first, then its clicks in order.
        SELECT *,
            ((clicked IS NOT NULL)::HUGEINT << 126) + (epoch_us(time)::HUGEINT << 64) + own AS turn
        FROM numbered
    )
    SELECT search, min(day) AS day, min(time) AS time, max("count") AS "count", sum(value) AS value,
        coalesce(sum("count") FILTER (clicked IS NOT NULL), 0) AS clicks,
        {", ".join(f'arg_min("{name}", turn) AS "{name}"' for name in _FIRST_KNOWN)}
    FROM ordered GROUP BY search
"""

_CLICKS = """
    SELECT c.day, c.time, search, s."user", s.query, clicked, rank, title, c.value, c."count"
    FROM numbered AS c JOIN searches AS s USING (search)
    WHERE clicked IS NOT NULL AND c.day BETWEEN $first AND $last
    ORDER BY c.time, c.own
"""


def join_clicks(
    disk: Disk, scratch: Path, days: Mapping[date, Day], touched: Collection[date]
) -> dict[date, Day]:
    """The days whose searches and clicks depend on the rows of `touched` days, made anew."""
    linked = {
        day
        for day, stored in days.items()
        if any({"search", "clicked"} & set(part.columns) for part in stored.rows)
    }
    affected, joining = _around(touched) & days.keys(), _around(linked)
    made = {day: replace(days[day], searches=None, clicks=()) for day in affected - joining}
    if affected & joining:
        with database(scratch) as db:
            for batch in _batches(sorted(affected & joining), days):
                made |= _join(db, disk, days, batch)
    return made


def _around(days: Collection[date]) -> set[date]:
    return {day + timedelta(step) for day in days for step in (-1, 0, 1)}


def _batches(wanted: list[date], days: Mapping[date, Day]) -> Iterator[list[date]]:
    batch, rows = [], 0
    for day in wanted:
        batch.append(day)
        rows += sum(part.rows for part in days[day].rows)
        if (rows >= _BATCH_ROWS and len(batch) >= 4) or day == wanted[-1]:
            yield batch
            batch, rows = [], 0


def _join(
    db: duckdb.DuckDBPyConnection, disk: Disk, days: Mapping[date, Day], batch: list[date]
) -> dict[date, Day]:
    parts = [part for day in sorted(_around(batch) & days.keys()) for part in days[day].rows]
    db.execute(f"CREATE OR REPLACE TEMP VIEW stored AS {scan(disk, parts, list(TYPES))}")
    db.execute(_NUMBER, {"click_window": CLICK_WINDOW, "id_window": ID_WINDOW})
    db.execute(_SEARCHES)
    span = {"first": batch[0], "last": batch[-1]}
    searches = db.sql(
        "FROM searches WHERE day BETWEEN $first AND $last ORDER BY time, search", params=span
    ).to_arrow_table()
    clicks = db.sql(_CLICKS, params=span).to_arrow_table()
    made = {}
    for day in batch:
        own_searches, own_clicks = (t.filter(pc.equal(t["day"], day)) for t in (searches, clicks))
        if not any(
            "clicked" in p.columns for d in _around([day]) & days.keys() for p in days[d].rows
        ):
            own_searches = own_searches.drop_columns("clicks")
        made[day] = replace(
            days[day],
            searches=write_parts(disk, day, [own_searches]),
            clicks=write_parts(disk, day, [own_clicks]),
        )
    return made
