"""Searches as keystrokes, with those that ask the same thing gathered."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from esqac import text
from esqac.scoring.profile import BLANKS
from esqac.snapshot.model import ContextSignal

Ranks = NDArray[np.int8]
"""Places in a list, from 1; 0 for a miss."""


@dataclass(frozen=True)
class Trials:
    """Each distinct prefix, area, genre and wanted suggestion, sorted in that order."""

    prefixes: pa.LargeStringArray
    prefix: NDArray[np.int32]
    """Positions in `prefixes`."""
    area: NDArray[np.int32]
    """Positions in the snapshot's names; -1 for none."""
    genre: NDArray[np.int32]
    target: NDArray[np.int32]
    of_keystroke: NDArray[np.int32]
    """For each search and each character of it, its trial; -1 where nothing can be found."""

    @property
    def first(self) -> NDArray[np.int64]:
        """Where each prefix's trials start, and at the end, their number."""
        return np.searchsorted(self.prefix, np.arange(len(self.prefixes) + 1))

    @property
    def lengths(self) -> NDArray[np.int32]:
        """The length of each trial's prefix, as a profile's bands count it."""
        return np.asarray(pc.utf8_length(pc.utf8_trim(self.prefixes, BLANKS)))[self.prefix]

    def by_keystroke(self, ranks: Ranks) -> Ranks:
        """From one rank for each trial to a row of them for each search."""
        return np.append(ranks, np.int8(0))[self.of_keystroke]


def trials_of(
    queries: pa.LargeStringArray,
    area: NDArray[np.int32],
    genre: NDArray[np.int32],
    target: NDArray[np.int32],
    longest: int,
) -> Trials:
    """Type the first `longest` characters of each query whose `target` is not -1."""
    lengths = np.asarray(pc.utf8_length(queries))
    typed = [np.flatnonzero((target >= 0) & (lengths > at)) for at in range(longest)]
    slices = [pc.utf8_slice_codeunits(queries.take(own), 0, at + 1) for at, own in enumerate(typed)]
    encoded = pa.concat_arrays(slices).dictionary_encode()
    search, prefix = np.concatenate(typed), np.asarray(encoded.indices, np.int32)

    wishes, wish = np.unique(np.column_stack([area, genre, target]), axis=0, return_inverse=True)
    asked, trial = np.unique(prefix.astype(np.int64) << 32 | wish[search], return_inverse=True)
    of_keystroke = np.full((len(queries), longest), -1, np.int32)
    of_keystroke[search, np.repeat(np.arange(longest), list(map(len, typed)))] = trial
    area, genre, target = np.ascontiguousarray(wishes[asked & 0xFFFFFFFF].T, np.int32)
    prefix = (asked >> 32).astype(np.int32)
    return Trials(encoded.dictionary, prefix, area, genre, target, of_keystroke)


def positions(names: Sequence[str], signal: ContextSignal) -> NDArray[np.int32]:
    """Where `signal` has each area or genre, however it is spelt; -1 where it has none."""
    known = {text.context_key(name): at for at, name in enumerate(signal.names)}
    return np.array([known.get(text.context_key(name), -1) for name in names], np.int32)
