"""The user floor: how many people must have searched a query, and when."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from esqac.settings import Period
from esqac.vocabulary.periods import DAYS_IN, Calendar, Days

RECENT_PERIODS: dict[Period, int] = {"day": 90, "week": 26, "month": 12}
AROUND_A_YEAR_AGO = 45
"""Days on either side of the as-of date a year ago."""

_LARGE_SITE = 1_000_000


@dataclass(frozen=True)
class Floor:
    min_users: int
    windows: NDArray[np.uint8]
    """For each day of the calendar: 1 if it is recent, plus 2 if it is around a year ago."""
    days_in_row: int
    """The days that one pre-aggregated row covers, on each of which a user may count once."""
    window: str
    """The windows, in words."""

    def passes(self, users: NDArray[np.float32]) -> NDArray[np.bool_]:
        return users >= self.min_users if self.min_users > 1 else users > 0


def user_floor(days: Days, calendar: Calendar, min_users: int | None) -> Floor:
    """By default 3 users; one more from a million recent searches, and for each doubling, to 10."""
    periods = RECENT_PERIODS[calendar.period]
    recent = calendar.ages < periods
    if min_users is None:
        searches = days.searches[: len(recent)][recent].sum()
        min_users = min(10, 3 + math.floor(math.log2(max(1, 2 * searches / _LARGE_SITE))))
    if min_users == 1:
        return Floor(1, np.ones(len(recent), np.uint8), DAYS_IN[calendar.grain], "the whole log")
    a_year_ago = np.abs(calendar.since_a_year_ago()) <= AROUND_A_YEAR_AGO
    return Floor(
        min_users,
        (recent + 2 * a_year_ago).astype(np.uint8),
        DAYS_IN[calendar.grain],
        f"the log's last {periods} {calendar.period}s, "
        f"or within {AROUND_A_YEAR_AGO} days of a year ago",
    )
