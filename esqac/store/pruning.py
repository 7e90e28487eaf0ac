"""Retention: old days are thinned to what counting needs, and older ones may be deleted."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date, timedelta

import duckdb

from esqac import progress
from esqac.store.ages import Retention, newest_real_day
from esqac.store.counting import READ, SOURCE, counting
from esqac.store.disk import Disk
from esqac.store.draft import Draft
from esqac.store.joining import around, batches, write_days
from esqac.store.manifest import Day, Part
from esqac.store.marks import MARK, MARKED
from esqac.store.parts import database, scan
from esqac.store.receipts import PruneReport
from esqac.store.rejects import day_of

_PERSONAL = {"user", "session", "search", "lat", "lon"}

# A session stays beside its user only where forgetting needs it, to find that user's other rows.
_SEARCHES = """
CREATE OR REPLACE VIEW {source} AS
SELECT * REPLACE (
    CASE WHEN session IN (SELECT session FROM ({nearby}) WHERE "user" IS NULL) THEN session END
    AS session
) FROM ({searches})
"""

_CLICKS = """
SELECT day, day::TIMESTAMP AS time, query, "user",
    CASE WHEN "user" IS NULL THEN session END AS session,
    clicked, rank, title, sum(value) AS value, sum("count") AS "count"
FROM ({clicks}) GROUP BY ALL
"""
_CLICK_COLUMNS = ("day", "query", "user", "session", "clicked", "rank", "title", "value", "count")


def prune(draft: Draft, retention: Retention) -> PruneReport:
    before = draft.before
    newest = newest_real_day(before.days)
    if newest is None:
        return PruneReport(retention.raw_days, retention.keep_days)

    def ago(days: int) -> date:
        return newest - timedelta(min(days - 1, newest.toordinal() - 1))

    horizon = ago(retention.keep_days) if retention.keep_days else None
    raw_from = ago(retention.raw_days)
    days = {day: stored for day, stored in before.days.items() if day >= (horizon or day)}
    old = [day for day, stored in days.items() if day < raw_from and _is_raw(stored)]
    if old:
        with database(draft.scratch) as db, progress.step("Thinning old days", len(old)) as advance:
            for batch in batches(sorted(old), before.days):
                days |= _thinned(db, draft.disk, before.days, batch)
                advance(len(batch))
    for day, stored in days.items():
        if stored.edge and not any(days[near].rows for near in around([day]) & days.keys()):
            days[day] = replace(stored, edge=())

    rejects = tuple(name for name in before.rejects if day_of(name) >= ago(retention.reject_days))
    horizon_text = horizon.isoformat() if horizon else before.horizon
    after = draft.settle(replace(before, days=days, rejects=rejects, horizon=horizon_text))
    return PruneReport(
        retention.raw_days,
        retention.keep_days,
        raw_from=raw_from,
        days_thinned=len(old),
        rows_thinned=sum(part.rows for day in old for part in before.days[day].rows),
        days_deleted=len(before.days) - len(after.days),
        rejects_deleted=len(before.rejects) - len(rejects),
    )


def _is_raw(stored: Day) -> bool:
    """Whether the day has single searches or ids. Sums are as thin as they can be."""
    return any(
        _PERSONAL & set(part.columns) or "count" not in part.columns
        for part in (*stored.rows, *stored.replaced)
    )


def _thinned(
    db: duckdb.DuckDBPyConnection, disk: Disk, days: Mapping[date, Day], batch: list[date]
) -> dict[date, Day]:
    def written(sql: str, order: str) -> dict[date, tuple[Part, ...]]:
        rows = db.sql(f"FROM ({sql}) ORDER BY day, {order}").to_arrow_table()
        return write_days(disk, batch, rows, by="day")

    def counted(chosen: Iterable[date]) -> list[Part]:
        return [part for day in chosen for part in days[day].counted]

    db.execute(
        _SEARCHES.format(
            source=SOURCE,
            searches=scan(disk, counted(batch), (*READ, "clicks")),
            nearby=scan(disk, counted(around(batch) & days.keys()), ("user", "session")),
        )
    )
    thin = counting(amounts=("value", "clicks"))
    searches = written(f"SELECT time::DATE AS day, * FROM ({thin})", "time, query, area, genre")
    clicked = scan(disk, (part for day in batch for part in days[day].clicked), _CLICK_COLUMNS)
    clicks = written(_CLICKS.format(clicks=clicked), "query, clicked")
    raw = (part for day in batch for part in (*days[day].rows, *days[day].replaced))
    rows = scan(disk, raw, (*MARKED, "day", "stream", "log"))
    marks = written(f"SELECT day, stream, log, {MARK} AS mark FROM ({rows})", "stream, log, mark")
    return {
        day: Day(
            thinned=searches[day],
            thinned_clicks=clicks[day],
            marks=days[day].marks + marks[day],
            edge=days[day].rows if days[day].searches is not None else (),
        )
        for day in batch
    }
