"""What the page shows from the store: areas, genres and the searches behind a suggestion."""

from collections import defaultdict
from datetime import date, timedelta
from functools import cached_property

import pyarrow.compute as pc

from esqac import text
from esqac.engine.connection import Json
from esqac.snapshot.model import Snapshot
from esqac.store import Store

_DAYS_SHOWN = {"day": 430, "week": 3 * 365, "month": 5 * 365}
"""Always over a year, to show what the season signal sees."""

_HISTORY = """
SELECT date_trunc($period, day)::DATE AS period, sum(count) AS searches
FROM searches
WHERE day >= $first AND day < $as_of AND query IN (SELECT unnest($spellings))
GROUP BY ALL
"""


class Counts:
    """Keeps little of the snapshot, and nothing of the queries that it holds back."""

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
        first = self._start(self._as_of - timedelta(_DAYS_SHOWN[self._period]))
        bound = {
            "period": self._period,
            "first": first,
            "as_of": self._as_of,
            "spellings": cleaned + [raw for one in cleaned for raw in self._untidy.get(one, ())],
        }
        with self._store.connect() as db:
            searches = dict(db.execute(_HISTORY, bound).fetchall())
        # A period that the log lacks is unknown, which is not the same as no searches.
        logged = {self._start(day) for day in self._store.days() if first <= day < self._as_of}
        points = [(period, searches.get(period, 0)) for period in sorted(logged)]
        return {"text": suggestion, "period": self._period, "points": points}

    def _start(self, day: date) -> date:
        if self._period == "month":
            return day.replace(day=1)
        return day - timedelta(day.weekday() if self._period == "week" else 0)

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
