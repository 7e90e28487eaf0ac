"""What is true of each query's text at any date."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from esqac import text
from esqac.rules import Rules
from esqac.settings import MAX_QUERY_LENGTH

_BATCH = 100_000


@dataclass(frozen=True)
class Words:
    """The words of every spelling, one after another, as parted by spaces."""

    ends: NDArray[np.int64]
    """Where each spelling's words end."""
    sizes: NDArray[np.int64]
    written: NDArray[np.int32]
    """Positions in `texts`."""
    texts: pa.LargeStringArray
    folded: pa.LargeStringArray
    """Each of `texts`, folded."""


@dataclass(frozen=True)
class Spellings:
    """Every query as logged, and every curated text, in the order of their texts."""

    queries: pa.LargeStringArray
    cleaned: pa.LargeStringArray
    folded: pa.LargeStringArray
    identities: pa.LargeStringArray
    form: NDArray[np.int32]
    """One number for the spellings that differ only in case, width, accents, kana or spacing."""
    unfit: NDArray[np.uint8]
    """A position in `faults`; 0 for a text that may be shown."""
    faults: tuple[str, ...]
    blocked: NDArray[np.bool_]
    protected: NDArray[np.bool_]
    """Kept or curated, in any spelling: never merged into another suggestion."""
    curated: NDArray[np.int32]
    """The spelling of each of the rules' curated entries."""

    def __len__(self) -> int:
        return len(self.form)

    @cached_property
    def words(self) -> Words:
        parted = pc.split_pattern(self.cleaned, " ")
        encoded = parted.flatten().dictionary_encode()
        texts = encoded.dictionary
        folded = pa.concat_arrays([strings(text.fold_all(batch)) for batch in batches(texts)])
        sizes = np.asarray(pc.list_value_length(parted), np.int64)
        written = np.asarray(encoded.indices, np.int32)
        return Words(np.cumsum(sizes), sizes, written, texts, pc.utf8_trim(folded, " "))

    @cached_property
    def shorter(self) -> NDArray[np.int32]:
        """The form that each spelling is but for its last character, or -1 if none is logged."""
        stems = pc.utf8_rtrim(pc.utf8_slice_codeunits(self.folded, 0, -1), " ")
        found = np.asarray(pc.index_in(stems, self.folded).fill_null(-1))
        return np.where(found >= 0, self.form[found], -1)


def describe(queries: pa.LargeStringArray, rules: Rules) -> Spellings:
    """`queries` are distinct and sorted, and include the curated texts."""
    faults = {"": 0}
    cleaned, folded, identities, unfit, blocked = [], [], [], [], []
    for batch in batches(queries):
        shown = text.clean_all(batch)
        cleaned.append(strings(shown))
        folded.append(strings(text.fold_all(shown)))
        identities.append(strings(text.identity_all(batch)))
        reasons = [reason or "" for reason in rules.unfit_all(shown)]
        for reason in sorted(set(reasons)):
            faults.setdefault(reason, len(faults))
        unfit.append(np.fromiter(map(faults.__getitem__, reasons), np.uint8))
        blocked.append(np.array(rules.blocked_all(shown), np.bool_))
    clean, identity = pa.concat_arrays(cleaned), pa.concat_arrays(identities)
    fault, is_blocked = np.concatenate(unfit), np.concatenate(blocked)

    fault[lengths(clean) > MAX_QUERY_LENGTH] = faults.setdefault("too long", len(faults))
    fault[lengths(identity) == 0] = faults.setdefault("no text", len(faults))
    names = [entry.text for entry in rules.curated]
    curated = pc.index_in(strings(names), queries).to_numpy()
    folds = pc.utf8_trim(pa.concat_arrays(folded), " ")
    fault[np.asarray(pc.is_in(folds, folds.take(curated)))] = 0

    # What may not be shown never pools its count with what may, however alike they are.
    apart = (_kept_apart(clean, rules) * 256 + fault) * 2 + is_blocked
    form = codes(pa.array(apart << 32 | codes(identity)))
    protected = among(identity, text.identity_all([*rules.keep, *names]))
    return Spellings(
        queries,
        clean,
        folds,
        identity,
        form,
        fault,
        tuple(faults),
        is_blocked,
        protected,
        curated,
    )


def _kept_apart(cleaned: pa.LargeStringArray, rules: Rules) -> NDArray[np.int64]:
    """Which keep rule names each text, from 1: exactly, or else but for its case."""
    if not rules.keep:
        return np.zeros(len(cleaned), np.int64)
    kept = strings(text.clean_all(list(rules.keep)))
    exact = pc.index_in(cleaned, kept)
    alike = pc.index_in(pc.utf8_lower(cleaned), pc.utf8_lower(kept))
    return np.asarray(pc.coalesce(exact, alike, -1), np.int64) + 1


def batches(texts: pa.LargeStringArray) -> Iterator[list[str]]:
    """`texts` as at least one list, few enough at a time to take little memory."""
    for start in range(0, max(len(texts), 1), _BATCH):
        yield texts.slice(start, _BATCH).to_pylist()


def strings(texts: list[str]) -> pa.LargeStringArray:
    return pa.array(texts, pa.large_string())


def codes(values: pa.Array) -> NDArray[np.int32]:
    """The same number for equal values, counted from 0 in order of first appearance."""
    return np.asarray(values.dictionary_encode().indices, np.int32)


def lengths(texts: pa.LargeStringArray) -> NDArray[np.int64]:
    return np.asarray(pc.utf8_length(texts), np.int64)


def among(texts: pa.LargeStringArray, wanted: list[str]) -> NDArray[np.bool_]:
    return np.asarray(pc.is_in(texts, strings(wanted)), np.bool_)
