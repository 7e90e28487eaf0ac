"""How long things are kept, and the day that their ages count back from."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from itertools import accumulate, pairwise
from statistics import median

from esqac.errors import EsqacError
from esqac.store.manifest import Day

RAW_DAYS = 400
REJECT_DAYS = 30
MIN_KEEP_DAYS = 411
"""A leap year, and the 45 days before it in which the user floor looks for last year's users."""


@dataclass(frozen=True)
class Retention:
    raw_days: int = RAW_DAYS
    """The newest days, whose searches stay as they were logged."""
    keep_days: int | None = None
    """The newest days that are kept at all. None keeps every day."""

    def __post_init__(self) -> None:
        if self.raw_days < 1:
            raise EsqacError(f"--keep-raw-days is {self.raw_days}.\nGive 1 or more.")
        if self.keep_days is not None and self.keep_days < MIN_KEEP_DAYS:
            raise EsqacError(
                f"--keep-days is {self.keep_days}, which would delete what the year-ago signal "
                f"needs.\nGive {MIN_KEEP_DAYS} or more, or thin sooner with --keep-raw-days."
            )

    @property
    def reject_days(self) -> int:
        return min(REJECT_DAYS, self.raw_days)


def newest_real_day(stored: Mapping[date, Day]) -> date | None:
    """The newest day, short of rows that a wrong clock may have put long after the rest.

    Doubt counts against a day: an earlier answer only delays pruning, but a later one loses data.
    """
    days = sorted(day for day, kept in stored.items() if kept.counted)
    rows = list(accumulate(sum(part.rows for part in stored[day].counted) for day in days))
    gaps = [(later - day).days for day, later in pairwise(days)]
    usual = median(gaps) if len(gaps) > 2 else 1
    for day, gap, up_to in zip(days, gaps, rows, strict=False):
        few = up_to if gap > 366 else max(2, up_to / 100)
        if gap > max(14, 5 * usual) and rows[-1] - up_to <= few:
            return day
    return max(days, default=None)
