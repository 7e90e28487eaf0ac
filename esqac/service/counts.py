"""What the page shows from the store: areas, genres and the searches behind a suggestion."""

from collections import defaultdict
from datetime import date, timedelta
from functools import cached_property

import pyarrow.compute as pc

from esqac import text
from esqac.engine.connection import Json
from esqac.settings import Period
from esqac.snapshot.model import Snapshot
from esqac.store import Store

_DAYS_SHOWN = {"day": 61 * 7, "week": 156 * 7, "month": 5 * 365}
"""Always over a year, to show what the season signal sees."""

_MOST_DAYS = 120
"""More days than this are summed by week: a small plot of them would show only noise."""

_HISTORY = """
SELECT day, sum(count) AS searches
FROM searches
WHERE day >= $first AND day < $as_of AND query IN (SELECT unnest($spellings))
GROUP BY day
"""


class Counts:
    """The few parts of the live snapshot that the page needs."""

    def __init__(self, snapshot: Snapshot, store: Store) -> None:
        self._store = store
        self._texts, self._spellings = snapshot.texts, snapshot.spellings
        self._as_of, self._period = snapshot.as_of, snapshot.period
        self.about: Json = {
            "as_of": snapshot.as_of,
            "period": snapshot.period,
            "areas": sorted(snapshot.areas.names, key=str.casefold),
            "genres": sorted(snapshot.genres.names, key=str.casefold),
            "signals_off": dict(snapshot.signals_off),
        }

    def history(self, suggestion: str) -> Json | None:
        """Searches by period, in every spelling merged into it. None for any other text."""
        row = pc.index(self._texts, suggestion).as_py()
        if row < 0:
            return None
        merged = self._spellings.filter(pc.equal(self._spellings["suggestion"], row))
        cleaned = [suggestion, *merged["query"].to_pylist()]
        spellings = cleaned + [raw for one in cleaned for raw in self._untidy.get(one, ())]
        first = self._start(self._as_of - timedelta(_DAYS_SHOWN[self._period]), self._period)
        with self._store.connect() as db:
            bound = {"first": first, "as_of": self._as_of, "spellings": spellings}
            searches = dict(db.execute(_HISTORY, bound).fetchall())

        # A period that the log lacks is unknown, which is not the same as no searches.
        logged = [day for day in self._store.days() if first <= day < self._as_of]
        period = "week" if self._period == "day" and len(logged) > _MOST_DAYS else self._period
        points: dict[date, float] = defaultdict(float)
        for day in logged:
            points[self._start(day, period)] += searches.get(day, 0)
        return {"text": suggestion, "period": period, "points": list(points.items())}

    def _start(self, day: date, period: Period) -> date:
        """Weeks are counted back from the as-of date, so that the last is whole."""
        if period == "month":
            return day.replace(day=1)
        return day - timedelta((day - self._as_of).days % 7 if period == "week" else 0)

    @cached_property
    def _untidy(self) -> dict[str, list[str]]:
        """The logged queries that are not clean, under the clean form that a snapshot knows."""
        found = defaultdict(list)
        with self._store.connect() as db:
            db.execute("SELECT DISTINCT query FROM searches")
            while logged := [query for (query,) in db.fetchmany(100_000)]:
                for raw, cleaned in zip(logged, text.clean_all(logged), strict=True):
                    if raw != cleaned:
                        found[cleaned].append(raw)
        return found
