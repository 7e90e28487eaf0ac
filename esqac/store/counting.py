"""The counting statement: searches reduced to what a snapshot needs of them.

Retention runs it on old days, and `esqac sql` translates it for Spark and BigQuery. So it keeps to
SQL that all three have.
"""

from collections.abc import Sequence

READ = (
    *("time", "query", "count", "users", "user", "session", "source"),
    *("area", "genre", "hits", "value"),
)
"""The columns that the statement reads, and gives back."""

SOURCE = "logged"
"""The table that it reads them from."""

QUICK_SECONDS = 5
"""One person's searches this close together may be keystrokes, which only their times can tell."""

BUSY_SEARCHES = 100
"""So many in a day may be a bot's, for which the same holds."""

EVERYONE = 2**31 - 1

_STATEMENT = """
WITH dated AS (
    SELECT *, CAST("time" AS DATE) AS "day", sign(hits) AS found,
        CASE WHEN "user" IS NULL THEN "session" END AS guest
    FROM {source}
), spans AS (
    SELECT "day", min("time") AS earliest, max("time") AS latest FROM dated GROUP BY "day"
), marked AS (
    -- A day's first and last times stay: they tell a day's searches from a week's or a month's.
    SELECT dated.*, "time" = earliest OR "time" = latest AS outermost,
        replace(replace(lower("query"), ' ', ''), '\u3000', '') AS gist,
        "query" || '|' || coalesce(area, '') || '|' || coalesce(genre, '') || '|'
            || coalesce("source", '') || '|' || coalesce(CAST(found AS TEXT), '') AS kind
    FROM dated JOIN spans ON dated."day" = spans."day"
), steps AS (
    SELECT *,
        row_number() OVER (PARTITION BY {visit} ORDER BY "time" NULLS FIRST) AS turn,
        lag("time") OVER (PARTITION BY {visit} ORDER BY "time" NULLS FIRST) AS previous
    FROM marked WHERE "user" IS NOT NULL OR guest IS NOT NULL
), visits AS (
    SELECT *,
        count(*) OVER (PARTITION BY {visit}) AS turns,
        max(CASE WHEN outermost THEN 1 ELSE 0 END) OVER (PARTITION BY {visit}) = 1 AS on_edge,
        max(CASE WHEN turn >= {busy} OR "time" <= previous + INTERVAL {quick} SECOND
            THEN 1 ELSE 0 END) OVER (PARTITION BY {visit}) = 1 AS hurried,
        max("count") OVER (PARTITION BY {visit}) = 1
            -- One person counts once for all spellings of a query, so look-alikes stay together.
            AND {alone} AS separable
    FROM steps
), judged AS (
    SELECT *, separable AND NOT hurried AND (turns = 1 OR NOT on_edge) AS summable FROM visits
), placed AS (
    -- The first few people stay named. With more than those, the query passes the user floor.
    SELECT *, CASE WHEN summable THEN
        dense_rank() OVER (
            PARTITION BY "day", kind, summable ORDER BY "user" NULLS FIRST, guest NULLS FIRST
        )
        ELSE 0 END AS place
    FROM judged
), nameless AS (
    SELECT {rough_time} AS "time", "query", "count", place, "source", area, genre, found, {amounts}
    FROM placed WHERE place > {named}
    UNION ALL
    SELECT {rough_time}, "query", "count", NULL, "source", area, genre, found, {amounts}
    FROM marked WHERE "user" IS NULL AND guest IS NULL AND users IS NULL
)
SELECT
    CASE WHEN hurried OR on_edge THEN "time"
        ELSE date_trunc('hour', "time") + turn * INTERVAL {spacing} SECOND END AS "time",
    "query", "count", users, "user", "session", "source", area, genre, found AS hits, {amounts}
FROM placed WHERE place <= {named}
UNION ALL
SELECT "time", "query", sum("count"), nullif(count(DISTINCT place), 0), NULL, NULL,
    "source", area, genre, found, {sums}
FROM nameless GROUP BY "time", "query", "source", area, genre, found, place IS NULL
UNION ALL
SELECT "time", "query", "count", users, NULL, NULL, "source", area, genre, found, {amounts}
FROM marked WHERE "user" IS NULL AND guest IS NULL AND users IS NOT NULL
"""

_VISIT = '"day", "user", guest'
_LIKENESSES = ("left(gist, 2)", "right(gist, 2)", 'length(gist), length("query")')
"""A slip leaves a query's start or its end; another script or word order leaves its length."""


def counting(named: int = EVERYONE, amounts: Sequence[str] = ("value",)) -> str:
    """The statement, in DuckDB's SQL. `amounts` are the columns to sum besides `count`.

    Searches of nobody are summed by day, query and context, and so are those of all but `named`
    people for each. The rest keep their person, their hour and their order.
    """
    alike = (f"OVER (PARTITION BY {_VISIT}, {likeness})" for likeness in _LIKENESSES)
    return _STATEMENT.format(
        source=SOURCE,
        visit=_VISIT,
        busy=BUSY_SEARCHES,
        quick=QUICK_SECONDS,
        spacing=2 * QUICK_SECONDS,
        named=int(named),
        alone=" AND ".join(f"min(kind) {window} = max(kind) {window}" for window in alike),
        rough_time="""CASE WHEN outermost THEN "time" ELSE date_trunc('day', "time") END""",
        amounts=", ".join(f'"{name}"' for name in amounts),
        sums=", ".join(f'sum("{name}")' for name in amounts),
    )
