"""The log's days, cut into periods as they look from one as-of date."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray

from esqac.errors import EsqacError
from esqac.settings import Period

DAYS_IN: dict[Period, int] = {"day": 1, "week": 7, "month": 31}


@dataclass(frozen=True)
class Days:
    """The days that have searches, in order."""

    dates: NDArray[np.datetime64]
    rows: NDArray[np.int64]
    searches: NDArray[np.float64]
    clocked: NDArray[np.bool_]
    """Whether the day's rows have differing times, which rows for a week or a month do not."""

    def first(self, count: int) -> "Days":
        return Days(*(column[:count] for column in vars(self).values()))


@dataclass(frozen=True)
class Calendar:
    """The days before `as_of`."""

    as_of: date
    period: Period
    grain: Period
    """What one of the log's own dates stands for."""
    dates: NDArray[np.datetime64]
    ages: NDArray[np.int64]
    """Periods between each day and the newest period that has searches."""

    def since(self, day: date) -> NDArray[np.int64]:
        """Days from `day` to each date: negative for earlier ones."""
        return (self.dates - np.datetime64(day)).astype(np.int64)

    def since_a_year_ago(self, years: int = 1) -> NDArray[np.int64]:
        """Days from the as-of date of an earlier year to each date."""
        day = 28 if (self.as_of.month, self.as_of.day) == (2, 29) else self.as_of.day
        return self.since(self.as_of.replace(year=max(self.as_of.year - years, 1), day=day))


def calendar(days: Days, as_of: date | None, period: Period | None) -> Calendar:
    """What is known before `as_of`, which by default follows the log's newest period."""
    if as_of is not None:
        days = days.first(int(np.searchsorted(days.dates, np.datetime64(as_of))))
    # A date that the caller names vouches for the days just before it.
    if as_of is None or not len(days.dates) or (as_of - days.dates[-1].item()).days > 31:
        days = days.first(_before_strays(days))
    grain = _grain(days)
    period = period or grain
    if not len(days.dates):
        return Calendar(as_of or date.today(), period, grain, days.dates, np.zeros(0, np.int64))
    as_of = as_of or _after(days.dates[-1].item(), period, grain)
    if period == "month":
        numbers = days.dates.astype("datetime64[M]").astype(np.int64)
    else:
        numbers = (days.dates - np.datetime64(as_of)).astype(np.int64) // DAYS_IN[period]
    return Calendar(as_of, period, grain, days.dates, numbers[-1] - numbers)


def _gaps(days: Days) -> NDArray[np.int64]:
    return np.diff(days.dates).astype(np.int64)


def _before_strays(days: Days) -> int:
    """How many days are left without the few rows that lie far after all the rest.

    The longer the silence before them, the more rows may be taken for a slip of the clock.
    """
    gaps = _gaps(days)
    for end in (np.flatnonzero(gaps > 14) + 1).tolist():
        gap, bulk = gaps[end - 1], days.first(end)
        rows, searches = days.rows[end:].sum(), days.searches[end:].sum()
        unusual = end > 1 and gap > 5 * np.median(gaps[: end - 1])
        few = max(2, np.median(bulk.searches) / 20) if end >= 14 else 2
        trickle = searches <= min(few, bulk.searches.sum() / 10)
        if (
            (trickle and (unusual or (end == 1 and gap > 31)))
            or (gap > 400 and rows <= max(1, bulk.rows.sum() / 100) and rows < bulk.rows.sum())
            or (gap > 3650 and rows <= bulk.rows.sum())
        ):
            return int(end)
    return len(days.dates)


def _grain(days: Days) -> Period:
    gaps = _gaps(days)
    if not len(gaps) or days.clocked.mean() > 0.5:
        return "day"
    usual = np.quantile(gaps, 0.25, method="nearest")
    if usual == 7 and np.mean(gaps % 7 == 0) > 0.6:
        return "week"
    months = days.dates.astype("datetime64[M]")
    if 28 <= usual <= 31 and np.all(months[1:] != months[:-1]):
        return "month"
    return "day"


def _after(newest: date, period: Period, grain: Period) -> date:
    if newest.year == date.max.year:
        raise EsqacError(f"The log ends on {newest}.\nCorrect its dates, or give --as-of.")
    if period == "month":
        return (newest.replace(day=1) + timedelta(31)).replace(day=1)
    if period == "week":
        return newest + timedelta(7 if grain == "week" else 7 - newest.weekday())
    return newest + timedelta(1)
