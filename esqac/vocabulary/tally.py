"""The one way in which searches are counted: by group of spellings, and by context within it."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal

import numpy as np
from numba import njit
from numpy.typing import NDArray

from esqac.vocabulary.floor import Floor
from esqac.vocabulary.rows import (
    BOT,
    FOUND,
    KNOWN,
    MID_WORD,
    NOTHING_FOUND,
    PASSED,
    PROMPTED,
    USERS,
)

PROMPTED_WEIGHT = 0.25
"""What a search from a suggestion or a link counts for, so that no suggestion feeds itself."""

_ROWS_A_TASK = 1_000_000


class Measure(IntEnum):
    """What a row adds to a sum."""

    SEARCHES = 0
    """Searches that count: once a day for a user, and no keystrokes or bots."""
    VALUE = 1
    CLICKS = 2
    FOUND = 3
    NOTHING_FOUND = 4
    LOGGED = 5
    """Every search in the log."""
    PASSED = 6
    MID_WORD = 7
    BOT = 8
    ANONYMOUS = 9
    DAYS = 10
    """1 for each day on which the group was searched."""
    ROOTS = 11
    """The square root of each day's searches, in which one burst counts for little."""


Sum = tuple[Measure, NDArray[np.floating] | float]
"""A measure, and its weight on each day of the calendar."""


@dataclass(frozen=True)
class Searches:
    """Rows of `ROW`. Those of spelling `s` run from `starts[s]` to `starts[s + 1]`."""

    rows: NDArray[np.void]
    starts: NDArray[np.int64]


@dataclass(frozen=True)
class Contexts:
    """How rows divide by area or by genre. A row counts in its context and in all above it."""

    column: Literal["area", "genre"]
    of_name: NDArray[np.int32]
    """The context of each name as logged; -1 for none."""
    parent: NDArray[np.int32]
    depth: int


@dataclass(frozen=True)
class Tally:
    """One entry for each group; with contexts, for each group and context that passes the floor."""

    group: NDArray[np.int32]
    context: NDArray[np.int32]
    users: NDArray[np.float32]
    """At least this many people searched within one window of the floor."""
    sums: Mapping[str, NDArray[np.float32]]
    volumes: NDArray[np.float64]
    """The searches that count, of all groups together, on each day."""


def tally(
    searches: Searches,
    group_of: NDArray[np.integer],
    groups: int,
    floor: Floor,
    sums: Mapping[str, Sum],
    contexts: Contexts | None = None,
) -> Tally:
    """Count the days that `floor` covers. `group_of` is each spelling's group, or -1."""
    members = np.flatnonzero(group_of >= 0)
    members = members[np.argsort(group_of[members], kind="stable")]
    bounds = np.concatenate([[0], np.cumsum(np.bincount(group_of[members], minlength=groups))])
    sizes = np.bincount(group_of[members], np.diff(searches.starts)[members], groups)
    curves = np.empty((len(floor.windows), len(sums)))
    for column, (_, curve) in enumerate(sums.values()):
        curves[:, column] = curve

    whole = np.zeros(0, np.int32), np.full(1, -1, np.int32)
    of_name, parent = (contexts.of_name, contexts.parent) if contexts else whole
    sizes = sizes.astype(np.int64) * (contexts.depth if contexts else 1)
    room = sizes.clip(max=len(parent)) if contexts else np.ones(groups, np.int64)
    places = np.concatenate([[0], np.cumsum(room)])
    entries = np.empty((places[-1], 2), np.int32)
    values = np.empty((places[-1], len(sums) + 1), np.float32)
    measures = np.array([measure for measure, _ in sums.values()], np.int64)
    by_genre = contexts is not None and contexts.column == "genre"

    def count(first: int, end: int) -> tuple[slice, NDArray[np.float64]]:
        at, volumes = places[first], np.zeros(len(curves))
        written = _tally(
            *(searches.rows, searches.starts, members, bounds, sizes, first, end),
            *(by_genre, of_name, parent, measures, curves),
            *(floor.windows, floor.days_in_row, floor.min_users),
            *(entries[at:], values[at:], volumes),
        )
        return slice(at, at + written), volumes

    cuts = np.searchsorted(np.cumsum(sizes), np.arange(_ROWS_A_TASK, sizes.sum(), _ROWS_A_TASK))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        parts, volumes = zip(*pool.map(count, [0, *cuts], [*cuts, groups]), strict=True)
    if contexts:
        entries, values = (np.concatenate([part[at] for at in parts]) for part in (entries, values))
    (group, context), (*columns, users) = entries.T, values.T
    named = dict(zip(sums, columns, strict=True))
    return Tally(group, context, users, named, np.sum(volumes, axis=0))


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def place(rows: Any, spelling: Any, free: Any, into: Any) -> None:
    """Copy each row to the next free place of its spelling."""
    for at in range(len(rows)):
        into[free[spelling[at]]] = rows[at]
        free[spelling[at]] += 1


@njit(cache=True, nogil=True, inline="always")  # type: ignore[untyped-decorator]
def _cell(keys: Any, marks: Any, mask: int, client: int, context: int, day: int) -> int:
    """Where an open-addressed table holds this client, context and day. A new cell's mark is 0."""
    key = (np.int64(client) << 17 | day) + (context + 1) * 0x2545F4914F6CDD1D
    at = (key * 0x5851F42D4C957F2D >> 32) & mask
    while keys[at] != key:
        if keys[at] == 0:
            keys[at] = key
            marks[at] = 0
            break
        at = (at + 1) & mask
    return int(at)


_ANY_DAY = 1 << 16
_MEASURES = len(Measure)


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _tally(
    rows: Any,
    starts: Any,
    members: Any,
    bounds: Any,
    sizes: Any,
    first: int,
    end: int,
    by_genre: bool,
    of_name: Any,
    parent: Any,
    measures: Any,
    curves: Any,
    windows: Any,
    days_in_row: int,
    min_users: int,
    entries: Any,
    values: Any,
    volumes: Any,
) -> int:
    divided = len(of_name) > 0
    width = len(measures)
    rooted = (measures == Measure.ROOTS.value).any()
    totals = np.zeros((len(parent), width))
    counted = np.zeros((len(parent), 2))  # people, in each window
    stated = np.zeros((len(parent), 2))  # the most users that one row states
    latest_group = np.full(len(parent), -1)
    group_on_day = np.full(len(curves), -1)
    searches_on_day = np.zeros(len(curves))
    met = np.zeros(len(parent), np.int32)
    keys = np.zeros(0, np.int64)
    marks = np.zeros(0, np.uint8)
    adds = np.zeros(_MEASURES)
    written = 0

    for group in range(first, end):
        cells = 4
        while cells < 3 * sizes[group]:
            cells *= 2
        if cells > len(keys):
            keys, marks = np.zeros(cells, np.int64), np.zeros(cells, np.uint8)
        for at in range(cells):
            keys[at] = 0
        contexts = 0 if divided else 1

        for member in range(bounds[group], bounds[group + 1]):
            for at in range(starts[members[member]], starts[members[member] + 1]):
                row = rows[at]
                day, flags, count = np.int64(row.day), row.flags, np.float64(row.count)
                if day >= len(curves) or count <= 0:
                    continue
                bot = flags & BOT != 0 and min_users > 1
                counts = not bot and flags & PASSED == 0
                worth = PROMPTED_WEIGHT if flags & PROMPTED else 1.0
                adds[Measure.VALUE.value] = 0.0 if bot else row.value * worth
                adds[Measure.CLICKS.value] = 0.0 if bot else row.clicks * worth
                adds[Measure.LOGGED.value] = count
                adds[Measure.PASSED.value] = count if flags & PASSED else 0.0
                adds[Measure.MID_WORD.value] = count if flags & MID_WORD else 0.0
                adds[Measure.BOT.value] = count if bot else 0.0
                adds[Measure.ANONYMOUS.value] = 0.0 if flags & KNOWN else count
                adds[Measure.DAYS.value] = counts and group_on_day[day] != group
                if counts and group_on_day[day] != group:
                    group_on_day[day], searches_on_day[day] = group, 0.0

                context = of_name[row.genre if by_genre else row.area] if divided else 0
                while context >= 0:
                    if divided and latest_group[context] != group:
                        latest_group[context] = group
                        met[contexts] = context
                        contexts += 1
                    searches, people, within = 0.0, 0.0, np.int64(windows[day])
                    if counts and flags & KNOWN:
                        # The day's mark is 1 after a prompted search, and 2 after a typed one.
                        cell = _cell(keys, marks, cells - 1, row.client, context, day)
                        mark = 1 if flags & PROMPTED else 2
                        if marks[cell] < mark:
                            searches = worth - (PROMPTED_WEIGHT if marks[cell] else 0.0)
                            marks[cell] = mark
                        if within:
                            cell = _cell(keys, marks, cells - 1, row.client, context, _ANY_DAY)
                            people, within = 1.0, within & ~np.int64(marks[cell])
                            marks[cell] |= within
                    elif counts and flags & USERS:
                        people = min(count, max(row.client, 1))
                        searches = min(count, people * days_in_row) * worth
                    elif counts:
                        searches, people = count * worth, count
                    for window in range(2):
                        if within >> window & 1 and flags & USERS:
                            stated[context, window] = max(stated[context, window], people)
                        elif within >> window & 1:
                            counted[context, window] += people
                    adds[Measure.SEARCHES.value] = searches
                    adds[Measure.FOUND.value] = searches if flags & FOUND else 0.0
                    adds[Measure.NOTHING_FOUND.value] = searches if flags & NOTHING_FOUND else 0.0
                    if rooted:
                        before = searches_on_day[day]
                        searches_on_day[day] += searches
                        adds[Measure.ROOTS.value] = np.sqrt(before + searches) - np.sqrt(before)
                    volumes[day] += searches
                    for column in range(width):
                        totals[context, column] += adds[measures[column]] * curves[day, column]
                    context = parent[context]

        for at in range(contexts):
            context, users = met[at], 0.0
            for window in range(2):
                users = max(users, counted[context, window], stated[context, window])
                counted[context, window] = stated[context, window] = 0.0
            entries[written, 0], entries[written, 1] = group, context
            values[written, width] = users
            for column in range(width):
                values[written, column] = totals[context, column]
                totals[context, column] = 0.0
            if not divided or users >= min_users or (min_users == 1 and users > 0):
                written += 1
    return written
