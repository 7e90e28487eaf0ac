"""Finds the texts that are one edit apart, in time linear in their number."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numba import njit
from numpy.typing import NDArray

_SIEVE_BITS = 25
_PLACE_BITS = 26
"""The low bits of a hash give way to the place of its text."""
_BASE = 0x2545F4914F6CDD1D
_INVERSE = (pow(_BASE, -1, 2**64) + 2**63) % 2**64 - 2**63
"""Divides by _BASE in the wrapping arithmetic of int64."""


def near_pairs(
    texts: pa.LargeStringArray, rare: NDArray[np.intp], common: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Pairs of a rare and a common text that are equal once each has lost at most one letter.

    Those include all that are one edit apart. Where several of `common` share such a shortened
    text, the first stands for them all.
    """
    offsets, data = _buffers(texts)
    is_rare, is_common = np.zeros((2, len(texts)), np.bool_)
    is_rare[rare] = is_common[common] = True
    which = np.concatenate([common, rare[~is_common[rare]]])
    sieve = np.zeros(1 << _SIEVE_BITS, np.bool_)
    found = np.empty((np.diff(offsets)[which] + 1).sum(), np.int64)
    found = np.sort(found[: _shorten(data, offsets, which, len(common), sieve, found)])

    # Equal hashes now lie together, with the earliest of their texts in front.
    hashes, places = found >> _PLACE_BITS, found & (1 << _PLACE_BITS) - 1
    later = np.flatnonzero(hashes[1:] == hashes[:-1]) + 1
    first = np.searchsorted(hashes, hashes[later])
    later, first = places[later], places[first]
    paired = (first < len(common)) & (first != later) & is_rare[which[later]]
    pairs = pd.unique(which[later[paired]] << 32 | which[first[paired]])
    return pairs >> 32, pairs & 0xFFFFFFFF


def slips(
    texts: pa.LargeStringArray, wrong: NDArray[np.intp], right: NDArray[np.intp]
) -> NDArray[np.int64]:
    """For each pair, which word of `wrong` has a slip of one letter; -1 for any other difference.

    The word is of five letters or more, all from a to z. Its first letter is seldom mistyped,
    and its last often tells models or plurals apart, so those edits are mostly no slips.
    """
    offsets, data = _buffers(texts)
    words = np.full(len(wrong), -1)
    _slips(data, offsets, wrong, right, words)
    return words


def _buffers(texts: pa.LargeStringArray) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    _, offsets, data = texts.buffers()
    return (
        np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1],
        np.frombuffer(data, np.uint8),
    )


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _shorten(data: Any, offsets: Any, which: Any, common: int, sieve: Any, found: Any) -> int:
    """Hash each text whole and without each letter: the common into `sieve`, the rest through."""
    count = 0
    for place, text in enumerate(which):
        start, end = offsets[text], offsets[text + 1]
        whole, power = 0, _BASE
        for at in range(start, end):
            whole += data[at] * power
            power *= _BASE
        # Moving the gap one place back shifts the letter there to the power before its own.
        power *= _INVERSE
        shortened = whole
        for at in range(end, start - 1, -1):
            if at == end - 1:
                shortened -= data[at] * power
            elif at < end:
                power *= _INVERSE
                shortened += data[at + 1] * power - data[at] * power
            if at == end or 97 <= data[at] <= 122:
                hole = (shortened >> 32) & (len(sieve) - 1)
                if place < common or sieve[hole]:
                    sieve[hole] = True
                    found[count] = shortened >> _PLACE_BITS << _PLACE_BITS | place
                    count += 1
    return count


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _slips(data: Any, offsets: Any, wrong: Any, right: Any, words: Any) -> None:
    for pair in range(len(wrong)):
        typed = data[offsets[wrong[pair]] : offsets[wrong[pair] + 1]]
        meant = data[offsets[right[pair]] : offsets[right[pair] + 1]]
        shared = min(len(typed), len(meant))
        head = tail = word = start = 0
        while head < shared and typed[head] == meant[head]:
            head += 1
            if typed[head - 1] == 32:
                word, start = word + 1, head
        while head + tail < shared and typed[-1 - tail] == meant[-1 - tail]:
            tail += 1
        extra, lost = len(typed) - head - tail, len(meant) - head - tail
        swapped = extra == 2 == lost and typed[head] == meant[head + 1]
        if not (max(extra, lost) == 1 or (swapped and typed[head + 1] == meant[head])):
            continue
        end = start
        while end < len(typed) and 97 <= typed[end] <= 122:
            end += 1
        letters = end - start
        if head == start or end < head + extra or (end < len(typed) and typed[end] != 32):
            continue
        if (lost and not 97 <= meant[head] <= 122) or letters - extra + lost < 5 or letters < 5:
            continue
        if end == head + extra and not swapped:
            doubled = not lost and typed[head] == typed[head - 1]
            cut_short = not extra and meant[head] != 115
            if not (doubled or cut_short or (extra and lost and letters >= 8)):
                continue
        words[pair] = word
