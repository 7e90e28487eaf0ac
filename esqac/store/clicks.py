"""Joining clicks to their searches, so that several clicks of one search are one search."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from esqac.logs.cells import select
from esqac.store.parts import with_columns

CLICK_WINDOW = np.timedelta64(30, "m")
"""How long after a user's search, or its previous click, a click for that query still joins it."""

ID_WINDOW = np.timedelta64(24, "h")
"""The same for rows that share a search id. Beyond it the id is taken to have been reused."""

_DESCRIBING = ("query", "users", "user", "session", "source", "area", "genre", "hits", "lat", "lon")

_Mask = NDArray[np.bool_]
_Positions = NDArray[np.intp]
_Keys = NDArray[np.uint64]


@dataclass(frozen=True)
class _Events:
    """Rows in order of time, a search before its clicks. In a key, 0 stands for none."""

    row: _Positions
    time: NDArray[np.datetime64]
    is_click: _Mask
    query: _Keys
    search: _Keys
    user: _Keys
    person: _Keys
    """The user, else the session; none for a pre-aggregated row."""


def join(rows: pa.Table) -> tuple[pa.Table, pa.Table]:
    """The searches and the clicks in `rows`, each in order of time.

    A search is numbered by the log and line of its first row. A click that names only a search id
    is left out until that search arrives.
    """
    if not len(rows):
        return rows, rows
    events = _events(rows)
    _complete(events)
    order, starts = _group(events)
    if not len(order):
        return rows[:0], rows[:0]
    at, is_click, edges = events.row[order], events.is_click[order], np.flatnonzero(starts)
    by_time = np.argsort(order[edges])

    def total(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.add.reduceat(values, edges)[by_time]

    def first_known(name: str) -> pa.ChunkedArray:
        # The search's own row speaks first, then its clicks in order.
        unknown = rows[name].is_null().to_numpy()[at]
        turn = np.arange(len(at)) + len(at) * (is_click + 2 * unknown)
        return rows[name].take(at[np.minimum.reduceat(turn, edges)[by_time] % len(at)])

    first = rows.select(["time", "log", "line"]).take(at[edges][by_time])
    count = with_columns(rows, ["count"])["count"].to_numpy()[at]
    searches = {
        "time": first["time"],
        "search": (first["log"].to_numpy().astype(np.int64) << 36) + first["line"].to_numpy(),
        **{name: first_known(name) for name in _DESCRIBING if name in rows.column_names},
    }
    if "count" in rows.column_names:
        searches["count"] = np.maximum.reduceat(count, edges)[by_time]
    if "clicked" in rows.column_names:
        searches["clicks"] = total(count * is_click)
    if "value" in rows.column_names:
        value = rows["value"].to_numpy()[at]
        unknown = np.logical_and.reduceat(np.isnan(value), edges)[by_time]
        searches["value"] = pa.array(total(np.nan_to_num(value)), mask=unknown)
    found = pa.table(searches)

    chosen = np.flatnonzero(is_click)[np.argsort(order[is_click])]
    own = [
        n for n in ("time", "clicked", "rank", "title", "value", "count") if n in rows.column_names
    ]
    clicks = rows.select(own).take(at[chosen])
    their_search = np.argsort(by_time)[np.cumsum(starts)[chosen] - 1]
    for name in {"search", "user", "session", "query"} & searches.keys():
        clicks = clicks.append_column(name, found[name].take(their_search))
    return found.filter(found["query"].is_valid()), clicks.filter(clicks["query"].is_valid())


def _events(rows: pa.Table) -> _Events:
    # hash() only groups rows here; nothing that is stored depends on its values.
    keys = select(
        """
        SELECT time, clicked IS NOT NULL AS is_click,
            CASE WHEN query IS NULL THEN 0 ELSE hash(lower(query)) END::UBIGINT AS query,
            coalesce(search, 0)::UBIGINT AS search, coalesce("user", 0)::UBIGINT AS user,
            CASE WHEN "count" = 1 THEN coalesce("user", session, 0) ELSE 0 END::UBIGINT AS person
        FROM cells
        """,
        with_columns(rows, ("time", "clicked", "query", "search", "user", "session", "count")),
    )
    time, is_click, *others = (column.to_numpy() for column in keys.columns)
    order = np.argsort(2 * time.view(np.int64) + is_click, kind="stable")
    return _Events(order, *(values[order] for values in (time, is_click, *others)))


def _complete(events: _Events) -> None:
    """Give clicks the search id, or the query, that they were logged without."""
    named, numbered = events.query != 0, events.search != 0
    personal = events.person != 0
    takers, donors = _latest(
        events.person ^ events.query,
        events.time,
        takers=personal & events.is_click & ~numbered,
        donors=personal & named & numbered,
        window=CLICK_WINDOW,
    )
    events.search[takers] = events.search[donors]
    # Clocks differ, so a click may be logged before its search: look back, and then ahead.
    for way in (slice(None), slice(None, None, -1)):
        query = events.query[way]
        takers, donors = _latest(
            events.search[way], events.time[way], query == 0, (named & numbered)[way], ID_WINDOW
        )
        query[takers] = query[donors]


def _latest(
    key: _Keys, time: NDArray[np.datetime64], takers: _Mask, donors: _Mask, window: np.timedelta64
) -> tuple[_Positions, _Positions]:
    """The takers that follow a donor of the same key within `window`, and that donor of each."""
    order = _by_key(key, (takers | donors) & takers.any() & donors.any())
    last = np.maximum.accumulate(np.where(donors[order], np.arange(len(order)), 0))
    taker, donor = order[takers[order]], order[last[takers[order]]]
    near = donors[donor] & (key[taker] == key[donor]) & (abs(time[taker] - time[donor]) <= window)
    return taker[near], donor[near]


def _group(events: _Events) -> tuple[_Positions, _Mask]:
    """The events with those of each search together, and which of them start a search."""
    who = np.where(events.search != 0, events.search, events.person)
    order = _by_key(who ^ events.query, events.query != 0)
    now, before = order[1:], order[:-1]
    gap = events.time[now] - events.time[before]
    user, last_user, is_click = events.user[now], events.user[before], events.is_click[now]
    # Two servers may each number their searches from 1.
    other_user = (user != last_user) & (user != 0) & (last_user != 0) & ~is_click
    continues = np.where(
        events.search[now] != 0, (gap <= ID_WINDOW) & ~other_user, (gap <= CLICK_WINDOW) & is_click
    )
    continues &= (who[now] != 0) & (who[now] == who[before])
    continues &= events.query[now] == events.query[before]
    return order, np.concatenate([[True], ~continues])


def _by_key(key: _Keys, chosen: _Mask) -> _Positions:
    at = np.flatnonzero(chosen)
    return at[np.argsort(key[at], kind="stable")]
