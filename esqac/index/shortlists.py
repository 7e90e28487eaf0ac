"""Which prefixes of each key go on which shortlist.

A request looks up four lists under its prefix: the general one, its area's, its genre's and that
of the two together. Whatever can win for that request is on one of them.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from esqac.index import skyband
from esqac.index.skyband import Lists
from esqac.snapshot.model import ContextSignal

_MOST_PAIRS_EACH = 2_000
_MOST_PAIRS = 100_000_000
"""Limits on (suggestion, area, genre) entries: 5,000 areas and genres make 25 million pairs."""


class Cuts(NamedTuple):
    """For each key in each of its lists, the fewest bytes of the key at which it can win."""

    first: NDArray[np.int64]
    length: NDArray[np.uint16]


class Shortlists(NamedTuple):
    """The keys of one field, by suggestion and then by text, and where each is cut."""

    text: NDArray[np.uint8]
    offsets: NDArray[np.int64]
    first_key: NDArray[np.int64]
    general: Cuts
    areas: Cuts
    genres: Cuts
    pairs: Cuts


@dataclass(frozen=True)
class Contest:
    """What suggestions compete on, in every list."""

    packed: NDArray[np.int64]
    general: Lists
    areas: Lists
    genres: Lists
    pairs: Lists

    @classmethod
    def of(
        cls, levels: NDArray[np.int16], areas: ContextSignal, genres: ContextSignal
    ) -> "Contest":
        count = len(levels)
        everyone = Lists(
            np.arange(count + 1), np.zeros(count, np.int32), np.zeros(count, np.uint16), 1
        )
        in_areas, in_genres = _lists(areas, count), _lists(genres, count)
        return cls(skyband.pack(levels), everyone, in_areas, in_genres, _pairs(in_areas, in_genres))

    def shortlists(self, keys: pa.Table, depth: int) -> Shortlists:
        """Prune `keys` (`suggestion`, `key`), all of one kind of match."""
        strings = keys["key"].cast(pa.large_string()).combine_chunks()
        in_text_order = pc.sort_indices(strings).to_numpy()
        owner = keys["suggestion"].to_numpy().astype(np.int32)[in_text_order]
        by_owner = np.argsort(owner, kind="stable")
        by_text = np.empty_like(by_owner)
        by_text[by_owner] = np.arange(len(owner))
        owner = owner[by_owner]
        text, offsets = string_buffers(strings.take(in_text_order[by_owner]))

        def cut(lists: Lists) -> Cuts:
            first = starts(np.diff(lists.first)[owner])
            keyed = (text, offsets, owner, by_text)
            lengths = skyband.shortest_lengths(*keyed, self.packed, lists, first, depth)
            return Cuts(first, lengths)

        first_key = starts(np.bincount(owner, minlength=len(self.packed)))
        cuts = map(cut, (self.general, self.areas, self.genres, self.pairs))
        return Shortlists(text, offsets, first_key, *cuts)


def starts(sizes: NDArray[np.integer]) -> NDArray[np.int64]:
    """Where runs of these sizes start when laid end to end, and last, where they end."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def string_buffers(strings: pa.LargeStringArray) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """The UTF-8 bytes of `strings` and their offsets, read-only and not copied."""
    _, offsets, text = strings.buffers()
    arrays = (
        np.frombuffer(text or b"", np.uint8),
        np.frombuffer(offsets or bytes(8), np.int64, len(strings) + 1, strings.offset * 8),
    )
    for array in arrays:
        array.flags.writeable = False
    return arrays


def _lists(signal: ContextSignal, count: int) -> Lists:
    first = starts(np.bincount(signal.suggestion, minlength=count))
    return Lists(
        first, signal.name.astype(np.int32), signal.level.astype(np.uint16), len(signal.names)
    )


def _pairs(areas: Lists, genres: Lists) -> Lists:
    """Each suggestion's areas times its genres, area by area.

    The suggestions with the most get none, to stay within the limits. They are then filed
    unpruned under their areas or their genres, which is longer but as exact.
    """
    widths = np.diff(areas.first) * np.diff(genres.first)
    with_width = np.bincount(widths[widths <= _MOST_PAIRS_EACH], minlength=2)
    within = np.cumsum(with_width * np.arange(len(with_width))) <= _MOST_PAIRS
    widths[widths >= within.sum()] = 0

    first = starts(widths)
    pair, level = skyband.pair_entries(areas, genres, first)
    numbered = pc.dictionary_encode(pa.array(pair))
    return Lists(first, numbered.indices.to_numpy().copy(), level, len(numbered.dictionary))
