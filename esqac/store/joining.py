"""Keeping each day's joined searches and clicks in step with the logs' rows."""

from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pyarrow as pa

from esqac.store.clicks import join
from esqac.store.disk import Disk
from esqac.store.manifest import Day, Part
from esqac.store.parts import read_parts, write_parts

_BATCH_ROWS = 1_000_000


def join_clicks(disk: Disk, days: Mapping[date, Day], touched: Collection[date]) -> dict[date, Day]:
    """The days whose searches and clicks depend on the rows of `touched` days, made anew."""
    linked = {day for day, stored in days.items() if stored.is_linked}
    affected = around(touched) & days.keys()
    joining = {day for day in around(linked) & affected if days[day].rows}
    made = {day: replace(days[day], searches=None, clicks=()) for day in affected - joining}
    for batch in batches(sorted(joining), days):
        nearby = [days[day] for day in sorted(around(batch) & days.keys())]
        parts = [part for stored in nearby for part in stored.rows or stored.edge]
        searches, clicks = (write_days(disk, batch, t) for t in join(read_parts(disk, parts)))
        for day in batch:
            made[day] = replace(days[day], searches=searches[day], clicks=clicks[day])
    return made


def around(days: Collection[date]) -> set[date]:
    return {day + timedelta(step) for day in days for step in (-1, 0, 1)}


def batches(wanted: list[date], days: Mapping[date, Day]) -> Iterator[list[date]]:
    batch, rows = [], 0
    for day in wanted:
        batch.append(day)
        rows += sum(part.rows for part in days[day].rows)
        if rows >= _BATCH_ROWS or day == wanted[-1]:
            yield batch
            batch, rows = [], 0


def write_days(
    disk: Disk, days: list[date], rows: pa.Table, by: str = "time"
) -> dict[date, tuple[Part, ...]]:
    """`rows` are in order of the column `by`."""
    times = rows[by].to_numpy()

    def write(day: date) -> tuple[Part, ...]:
        start, end = np.searchsorted(times, np.array([day, day + timedelta(1)], times.dtype))
        return write_parts(disk, day, [rows[start:end]])

    with ThreadPoolExecutor(3) as pool:
        return dict(zip(days, pool.map(write, days), strict=True))
