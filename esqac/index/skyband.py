"""The prefix lengths at which a key can still reach a top list, whatever the weights.

A suggestion dominates another when it has a lower ordinal and is at least as good on every
signal. With `depth` dominators among the completions of a prefix, a suggestion is outside that
prefix's top `depth` for all non-negative weights, and outside that of every shorter prefix.

Sorted keys are the leaves of a trie. One pass over them visits its nodes bottom-up, and each node
sifts only what its children kept.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

_LANE_BITS = 10
_LANES = 6
_GUARDS = sum(1 << (lane * _LANE_BITS + _LANE_BITS - 1) for lane in range(_LANES))
"""The top bit of each lane. It survives a subtraction exactly when the lane did not borrow."""

CONTEXT_LANES = 2


class Lists(NamedTuple):
    """The lists of one sort that each suggestion is in, with its level in each."""

    first: NDArray[np.int64]
    """Where each suggestion's entries start, and at the end, their number."""
    number: NDArray[np.int32]
    level: NDArray[np.uint16]
    lists: int


def pack(levels: NDArray[np.int16]) -> NDArray[np.int64]:
    """Each row's levels in two words, so that two subtractions compare them all.

    The first `CONTEXT_LANES` lanes stay free for an area's and a genre's level.
    """
    packed = np.zeros((len(levels), 2), np.int64)
    for column in range(levels.shape[1]):
        word, lane = divmod(column + CONTEXT_LANES, _LANES)
        packed[:, word] |= levels[:, column].astype(np.int64) << (lane * _LANE_BITS)
    return packed


@njit(cache=True)  # type: ignore[untyped-decorator]
def pair_entries(
    areas: Lists, genres: Lists, first: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.uint16]]:
    """A code and both levels for each of a suggestion's areas with each of its genres.

    A suggestion's pairs start at `first`, and it has either all of them or none.
    """
    codes, levels = np.empty(first[-1], np.int64), np.empty(first[-1], np.uint16)
    for suggestion in range(len(first) - 1):
        at = first[suggestion]
        if at == first[suggestion + 1]:
            continue
        for area in range(areas.first[suggestion], areas.first[suggestion + 1]):
            for genre in range(genres.first[suggestion], genres.first[suggestion + 1]):
                codes[at] = areas.number[area] * genres.lists + genres.number[genre]
                levels[at] = areas.level[area] | genres.level[genre] << _LANE_BITS
                at += 1
    return codes, levels


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def shortest_lengths(
    text: NDArray[np.uint8],
    offsets: NDArray[np.int64],
    owner: NDArray[np.int32],
    by_text: NDArray[np.int64],
    packed: NDArray[np.int64],
    member: Lists,
    first_result: NDArray[np.int64],
    depth: int,
) -> NDArray[np.uint16]:
    """For each key in each list of its suggestion, the fewest bytes of it at which it can win.

    Key `k` is `text[offsets[k]:offsets[k + 1]]` and belongs to suggestion `owner[k]`. Its
    results start at `first_result[k]`, one for each of that suggestion's entries in `member`.
    """
    first_entry, entry_list, entry_level, lists = member
    ends = np.zeros(lists + 1, np.int64)
    for suggestion in owner:
        for entry in range(first_entry[suggestion], first_entry[suggestion + 1]):
            ends[entry_list[entry] + 1] += 1
    longest = 0
    for number in range(lists):
        longest = max(longest, ends[number + 1])
        ends[number + 1] += ends[number]
    keys = np.empty(ends[lists], np.int32)
    entries = np.empty(ends[lists], np.int32)
    for key in by_text:
        for entry in range(first_entry[owner[key]], first_entry[owner[key] + 1]):
            place = ends[entry_list[entry]]
            keys[place], entries[place] = key, entry
            ends[entry_list[entry]] += 1

    results = np.zeros(len(keys), np.uint16)
    alive = np.empty(longest, np.int64)
    kept = np.empty((2, longest), np.int64)
    node_length = np.empty(longest, np.int64)
    node_start = np.empty(longest, np.int64)
    for number in range(lists):
        begin = ends[number - 1] if number else 0
        if ends[number] - begin <= depth:
            continue
        top = nodes = 0
        for place in range(begin, ends[number]):
            start = top
            alive[top] = np.int64(owner[keys[place]]) << 32 | place
            top += 1
            shared = -1
            if place + 1 < ends[number]:
                shared = shared_length(text, offsets, keys[place], keys[place + 1])
            while nodes and node_length[nodes - 1] > shared:
                nodes -= 1
                start = node_start[nodes]
                if top - start <= depth:
                    continue
                end, top = top, start
                _sort(alive, start, end)
                winners, last, wins = 0, -1, True
                for position in range(start, end):
                    item = alive[position]
                    suggestion, at = item >> 32, item & 0xFFFFFFFF
                    if suggestion != last:
                        last = suggestion
                        low = packed[suggestion, 0] | entry_level[entries[at]]
                        high = packed[suggestion, 1]
                        wins = not _is_dominated(kept, winners, low, high, depth)
                        if wins:
                            kept[0, winners], kept[1, winners] = low | _GUARDS, high | _GUARDS
                            winners += 1
                    if wins:
                        alive[top] = item
                        top += 1
                    else:
                        result = first_result[keys[at]] + entries[at] - first_entry[suggestion]
                        results[result] = node_length[nodes] + 1
            if shared >= 0 and (nodes == 0 or node_length[nodes - 1] < shared):
                node_length[nodes], node_start[nodes] = shared, start
                nodes += 1
    return results


@njit(inline="always")  # type: ignore[untyped-decorator]
def shared_length(text: NDArray[np.uint8], offsets: NDArray[np.int64], a: int, b: int) -> int:
    first, second = offsets[a], offsets[b]
    most = min(offsets[a + 1] - first, offsets[b + 1] - second)
    length = 0
    while length < most and text[first + length] == text[second + length]:
        length += 1
    return length


@njit(inline="always")  # type: ignore[untyped-decorator]
def _is_dominated(kept: NDArray[np.int64], winners: int, low: int, high: int, depth: int) -> bool:
    if winners < depth:
        return False
    dominators = 0
    for winner in range(winners):
        dominators += (kept[0, winner] - low) & (kept[1, winner] - high) & _GUARDS == _GUARDS
        if dominators == depth:
            return True
    return False


@njit(inline="always")  # type: ignore[untyped-decorator]
def _sort(items: NDArray[np.int64], start: int, end: int) -> None:
    """Shell sort in place: most nodes are tiny, and numba's own sort allocates on each call."""
    gap = 1
    while gap * 6 < end - start:
        gap = gap * 3 + 1
    while gap:
        for position in range(start + gap, end):
            item = items[position]
            place = position
            while place - gap >= start and items[place - gap] > item:
                items[place] = items[place - gap]
                place -= gap
            items[place] = item
        gap //= 3
