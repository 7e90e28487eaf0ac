"""Which periods of a log are replayed."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from esqac.errors import EsqacError
from esqac.settings import BuildSettings, Period
from esqac.vocabulary.periods import Days, calendar

MOST_PERIODS = 14
"""Periods that are picked for one purpose."""

_ROWS_RECOUNTED = 60_000_000
"""Each period counts the log again, so a larger log gets fewer of them."""


@dataclass(frozen=True)
class Timeline:
    """The periods of a log that have searches, and searches before them."""

    period: Period
    starts: tuple[date, ...]
    most: int
    """How many of them are picked for one purpose."""

    @classmethod
    def of(cls, days: Days, settings: BuildSettings) -> "Timeline":
        known = calendar(days, None, settings.period)
        if known.period == "month":
            starts = known.dates.astype("datetime64[M]").astype("datetime64[D]")
        else:
            step = 7 if known.period == "week" else 1
            starts = np.datetime64(known.as_of) + known.since(known.as_of) // step * step
        later = tuple(np.unique(starts)[1:].tolist())
        if not later:
            raise EsqacError(
                f"The log covers only one {known.period}, so there is none to hold out.\n"
                "Give a longer log, or a shorter --period."
            )
        # Without a floor, the whole tail must be ranked too.
        work = days.rows.sum() * (2 if settings.min_users == 1 else 1)
        most = int(np.clip(_ROWS_RECOUNTED // work, 2, MOST_PERIODS))
        return cls(known.period, later, most)

    def end(self, start: date) -> date:
        """The day after the period that begins on `start`."""
        if self.period == "month":
            return (np.datetime64(start, "M") + 1).astype("datetime64[D]").item()  # type: ignore[no-any-return]
        return date.fromordinal(start.toordinal() + (7 if self.period == "week" else 1))

    def between(self, first: date | None, last: date | None) -> list[date]:
        """The periods that hold any of these days."""
        chosen = [
            start
            for start in self.starts
            if (first is None or first < self.end(start)) and (last is None or start <= last)
        ]
        if not chosen:
            asked = first if first == last else f"{first or 'its start'} to {last or 'its end'}"
            raise EsqacError(
                f"The log has no {self.period} to replay in {asked}.\n"
                f"Choose from {self.starts[0]} to {self.starts[-1]}."
            )
        return chosen

    def newest(self) -> list[date]:
        """The last fifth of the log, which by default is tested on and never tuned on."""
        return list(self.starts[-max(1, round(len(self.starts) / 5)) :])

    def before(self, day: date, count: int) -> list[date]:
        return [start for start in self.starts if start < day][-count:]

    def spread(self, starts: list[date], every: int | None = None) -> list[date]:
        """Every nth of `starts`; by default few enough to be quick, and not all on one weekday."""
        if every is not None:
            return starts[::every]
        stride = max(1, -(-len(starts) // self.most))
        stride += self.period == "day" and stride % 7 == 0
        return starts[::-stride][::-1]
