"""Finds the texts that are one edit apart, in time linear in their number."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numba import njit
from numpy.typing import NDArray

_SIEVE_BITS = 25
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
    sieve = np.zeros(1 << _SIEVE_BITS, np.bool_)

    def shortened(which: NDArray[np.intp], marking: bool) -> NDArray[np.int64]:
        found = np.empty(((np.diff(offsets)[which] + 1).sum(), 2), np.int64)
        return found[: _shorten(data, offsets, which, sieve, marking, found)]

    targets, probes = shortened(common, marking=True), shortened(rare, marking=False)
    # Most of what got through did so by chance. Sifting each side by the other removes it.
    targets = _sifted(targets, probes)
    (hashes, owners), (probes, sources) = targets.T, _sifted(probes, targets).T
    first = ~pd.Index(hashes).duplicated()
    at = pd.Index(hashes[first]).get_indexer(pd.Index(probes))
    pairs = pd.unique(sources[at >= 0] << 32 | owners[first][at[at >= 0]])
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


def _sifted(found: NDArray[np.int64], others: NDArray[np.int64]) -> NDArray[np.int64]:
    sieve = np.zeros(1 << _SIEVE_BITS, np.bool_)
    sieve[others[:, 0] >> 8 & len(sieve) - 1] = True
    return found.compress(sieve[found[:, 0] >> 8 & len(sieve) - 1], axis=0)


def _buffers(texts: pa.LargeStringArray) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    _, offsets, data = texts.buffers()
    return (
        np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1],
        np.frombuffer(data, np.uint8),
    )


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _shorten(data: Any, offsets: Any, which: Any, sieve: Any, marking: bool, found: Any) -> int:
    """Hash each text whole and without each letter: into `sieve`, or else through it."""
    count = 0
    for text in which:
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
                place = (shortened >> 32) & (len(sieve) - 1)
                if marking or sieve[place]:
                    sieve[place] = True
                    found[count, 0], found[count, 1] = shortened, text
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
