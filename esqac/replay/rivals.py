"""Whom each wanted suggestion must beat, whatever the weights.

Only what is on a request's shortlists can be in its list. Of those, some are ahead of the wanted
suggestion under any weights and some behind it. The rest are its rivals, and only they are scored.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from esqac.index import skyband
from esqac.index.shortlists import Contest, Cuts, starts
from esqac.replay.keystrokes import Trials
from esqac.replay.matches import KIND_BITS, Matches
from esqac.settings import DEFAULT_SIZE
from esqac.snapshot.model import Snapshot

_PIN = KIND_BITS["pin"]


class Found(NamedTuple):
    """Entries are packed: ordinal << 20 | kinds of match << 16 | area level << 8 | genre level."""

    trial: NDArray[np.int64]
    """The trials that some weights can win."""
    ahead: NDArray[np.int64]
    first: NDArray[np.int64]
    """Where each one's entries start: first the wanted suggestion, then its rivals."""
    entries: NDArray[np.int64]


def find_rivals(
    snapshot: Snapshot, trials: Trials, matches: Matches, pinned: NDArray[np.int64], tiered: bool
) -> Found:
    """`pinned` is trial << 32 | suggestion, sorted. With `tiered`, a better match always leads."""
    contest = Contest.of(snapshot.levels, snapshot.areas, snapshot.genres)
    keyed = (matches.text, matches.offsets, matches.owner, np.arange(len(matches.owner)))

    def cut(lists: skyband.Lists) -> Cuts:
        first = starts(np.diff(lists.first)[matches.owner])
        lengths = skyband.shortest_lengths(*keyed, contest.packed, lists, first, DEFAULT_SIZE)
        return Cuts(first, lengths)

    with ThreadPoolExecutor() as pool:
        cuts = tuple(pool.map(cut, (contest.general, contest.areas, contest.genres, contest.pairs)))
    # A suggestion in too many areas and genres to be paired is on every list.
    both = (np.diff(contest.areas.first) > 0) & (np.diff(contest.genres.first) > 0)
    cuts[0].length[(both & (np.diff(contest.pairs.first) == 0))[matches.owner]] = 0
    asked = (trials.first, trials.area, trials.genre, trials.target)
    levels = np.ascontiguousarray(snapshot.levels)
    lists = (contest.areas, contest.genres)
    return Found(*_rivals(matches, cuts, *lists, levels, *asked, pinned, tiered))


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _rivals(
    matches: Any,
    cuts: Any,
    areas: Any,
    genres: Any,
    levels: Any,
    first_trial: Any,
    area: Any,
    genre: Any,
    target: Any,
    pinned: Any,
    tiered: bool,
) -> Any:
    open_trials, aheads, firsts, entries = [0][:0], [0][:0], [0], [0][:0]
    kinds = np.zeros(len(levels), np.int64)
    found, known = np.zeros(len(levels), np.int64), np.zeros(len(levels), np.int64)
    area_asked, genre_asked = np.full(areas.lists + 1, -1), np.full(genres.lists + 1, -1)
    for prefix in range(len(first_trial) - 1):
        begin, last = first_trial[prefix], first_trial[prefix + 1]
        for trial in range(begin, last):
            area_asked[area[trial]] = genre_asked[genre[trial]] = prefix
        listed = _shortlists(matches, prefix, cuts, areas, genres, area_asked, genre_asked)
        while begin < last:
            here, there, end = area[begin], genre[begin], begin + 1
            while end < last and area[end] == here and genre[end] == there:
                end += 1

            count = 0
            for which in range(4):
                if (which & 1 and here < 0) or (which & 2 and there < 0):
                    continue
                code = _code(here if which & 1 else -1, there if which & 2 else -1, genres.lists)
                at = np.searchsorted(listed, code)
                while at < len(listed) and listed[at] >> 32 == code >> 32:
                    count = _note(kinds, found, count, listed[at] >> 4 & 0xFFFFFFF, listed[at] & 15)
                    at += 1
            at = np.searchsorted(pinned, begin << 32)
            while at < len(pinned) and pinned[at] >> 32 == begin:
                count = _note(kinds, found, count, pinned[at] & 0xFFFFFFFF, _PIN)
                at += 1

            described = 0
            for trial in range(begin, end):
                if not kinds[target[trial]]:
                    continue
                own = _entry(target[trial], kinds, tiered, areas, here, genres, there)
                entries.append(own)
                ahead = 0
                for at in range(count):
                    if at == described:
                        known[at] = _entry(found[at], kinds, tiered, areas, here, genres, there)
                        described += 1
                    rival = known[at]
                    if rival == own:
                        continue
                    if _leads(rival, own, levels, tiered):
                        ahead += 1
                        if ahead == DEFAULT_SIZE:
                            break
                    elif not _leads(own, rival, levels, tiered):
                        entries.append(rival)
                if ahead == DEFAULT_SIZE:
                    del entries[firsts[-1] :]
                else:
                    open_trials.append(trial)
                    aheads.append(ahead)
                    firsts.append(len(entries))
            for other in found[:count]:
                kinds[other] = 0
            begin = end
    return np.array(open_trials), np.array(aheads), np.array(firsts), np.array(entries)


@njit(nogil=True)  # type: ignore[untyped-decorator]
def _shortlists(
    matches: Any, prefix: int, cuts: Any, areas: Any, genres: Any, in_area: Any, in_genre: Any
) -> Any:
    """What is on the lists asked for under `prefix`, sorted: list | suggestion << 4 | kind."""
    general, by_area, by_genre, by_pair = cuts
    listed = [0][:0]
    for lookup in range(matches.first[prefix], matches.first[prefix + 1]):
        size = matches.size[lookup]
        for key in range(matches.begin[lookup], matches.end[lookup]):
            owner = np.int64(matches.owner[key])
            item = owner << 4 | matches.kind[lookup]
            if general.length[key] <= size:
                listed.append(item)
                continue
            for at in range(by_area.first[key], by_area.first[key + 1]):
                if by_area.length[at] <= size:
                    area = areas.number[areas.first[owner] + at - by_area.first[key]]
                    if in_area[area] == prefix:
                        listed.append(_code(area, -1, genres.lists) | item)
            for at in range(by_genre.first[key], by_genre.first[key + 1]):
                if by_genre.length[at] <= size:
                    genre = genres.number[genres.first[owner] + at - by_genre.first[key]]
                    if in_genre[genre] == prefix:
                        listed.append(_code(-1, genre, genres.lists) | item)
            for at in range(by_pair.first[key], by_pair.first[key + 1]):
                if by_pair.length[at] <= size:
                    width = by_genre.first[key + 1] - by_genre.first[key]
                    row, column = divmod(at - by_pair.first[key], width)
                    area = areas.number[areas.first[owner] + row]
                    genre = genres.number[genres.first[owner] + column]
                    if in_area[area] == prefix and in_genre[genre] == prefix:
                        listed.append(_code(area, genre, genres.lists) | item)
    return np.sort(np.array(listed))


@njit(inline="always")  # type: ignore[untyped-decorator]
def _code(area: int, genre: int, genres: int) -> Any:
    return (np.int64(area + 1) * (genres + 1) + genre + 1) << 32


@njit(inline="always")  # type: ignore[untyped-decorator]
def _note(kinds: Any, found: Any, count: int, suggestion: int, kind: int) -> int:
    new = kinds[suggestion] == 0
    kinds[suggestion] |= kind
    if new:
        found[count] = suggestion
    return count + 1 if new else count


@njit(inline="always")  # type: ignore[untyped-decorator]
def _entry(
    suggestion: int, kinds: Any, tiered: bool, areas: Any, area: int, genres: Any, genre: int
) -> Any:
    kind = kinds[suggestion]
    while tiered and kind & (kind - 1):
        kind &= kind - 1
    in_context = _level(areas, suggestion, area) << 8 | _level(genres, suggestion, genre)
    return np.int64(suggestion) << 20 | kind << 16 | in_context


@njit(inline="always")  # type: ignore[untyped-decorator]
def _level(lists: Any, suggestion: int, name: int) -> Any:
    if name < 0:
        return 0
    low, end = lists.first[suggestion], lists.first[suggestion + 1]
    high = end
    while low < high:
        middle = (low + high) // 2
        if lists.number[middle] < name:
            low = middle + 1
        else:
            high = middle
    return np.int64(lists.level[low]) if low < end and lists.number[low] == name else 0


@njit(inline="always")  # type: ignore[untyped-decorator]
def _leads(one: int, other: int, levels: Any, tiered: bool) -> bool:
    """Whether entry `one` is listed before `other` under any weights."""
    kind, other_kind = one >> 16 & 15, other >> 16 & 15
    if tiered and kind != other_kind:
        return kind > other_kind
    if one > other or other_kind & ~kind or one >> 8 & 255 < other >> 8 & 255:
        return False
    leads = one & 255 >= other & 255
    for column in range(levels.shape[1]):
        leads &= levels[one >> 20, column] >= levels[other >> 20, column]
    return leads
