"""The keys of a suggestion: the ways to type it."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from esqac.settings import Language
from esqac.text.folding import fold, fold_all, words_all


def make_keys(
    texts: Sequence[str], language: Language, readings: Mapping[str, Sequence[str]] = {}
) -> pa.Table:
    """The distinct keys of each text: `text` and `field` are positions, `key` is the key."""
    rows = [(n, 0, key) for n, key in enumerate(fold_all([f"{t} " for t in texts])) if key]
    for n, parts in enumerate(words_all(texts)):
        rows += [(n, 1, fold(" ".join(parts[at:]) + " ")) for at in range(1, min(len(parts), 8))]
    types = {"text": pa.int32(), "field": pa.uint8(), "key": pa.large_string()}
    return pa.table(
        {k: pa.array([r[i] for r in rows], t) for i, (k, t) in enumerate(types.items())}
    )
