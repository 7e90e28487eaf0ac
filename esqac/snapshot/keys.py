"""The keys of each suggestion: those of all the spellings that find it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from esqac import text
from esqac.settings import Language
from esqac.text.keys import make_keys
from esqac.vocabulary.choice import Vocabulary
from esqac.vocabulary.history import History
from esqac.vocabulary.spellings import batches, codes

MAX_SPELLINGS = 16
"""The differently folded spellings, commonest first, by which one suggestion is found."""

_SCHEMA = pa.schema({"suggestion": pa.int32(), "field": pa.uint8(), "key": pa.large_string()})
NO_KEYS = _SCHEMA.empty_table()


def suggestion_keys(history: History, vocabulary: Vocabulary, language: Language) -> pa.Table:
    readings = {name: list(given) for name, given in history.rules.readings.items()}
    for entry in history.rules.curated:
        if entry.readings:
            readings.setdefault(text.clean(entry.text), []).extend(entry.readings)

    def keys_of(spellings: NDArray[np.intp]) -> pa.Table:
        suggestions = vocabulary.suggestion[spellings]
        tables, done = [], 0
        for batch in batches(history.spellings.cleaned.take(spellings)):
            keys = make_keys(batch, language, readings)
            owners = suggestions[done + keys["text"].to_numpy()]
            tables.append(pa.table([owners, keys["field"], keys["key"]], schema=_SCHEMA))
            done += len(batch)
        return pa.concat_tables(tables)

    others = _other_spellings(history, vocabulary)
    several = np.zeros(len(vocabulary.shown), np.bool_)
    several[vocabulary.suggestion[others]] = True
    pooled = keys_of(np.concatenate([vocabulary.shown[several], others]))
    distinct = pooled.group_by(_SCHEMA.names, use_threads=False).aggregate([])
    return pa.concat_tables([keys_of(vocabulary.shown[~several]), distinct])


def _other_spellings(history: History, vocabulary: Vocabulary) -> NDArray[np.intp]:
    """One spelling for each way to fold a suggestion, besides that of the text shown."""
    folded = history.spellings.folded
    others = np.flatnonzero(vocabulary.searchable)
    others = others[others != vocabulary.shown[vocabulary.suggestion[others]]]
    shown = vocabulary.shown[vocabulary.suggestion[others]]
    others = others[np.asarray(pc.not_equal(folded.take(others), folded.take(shown)), np.bool_)]
    others = others[np.lexsort((-vocabulary.searches[others], vocabulary.suggestion[others]))]
    ways = vocabulary.suggestion[others].astype(np.int64) << 32 | codes(folded.take(others))
    others = others[np.sort(np.unique(ways, return_index=True)[1])]
    owners = vocabulary.suggestion[others]
    place = np.arange(len(others)) - np.searchsorted(owners, owners)
    return np.asarray(others[place < MAX_SPELLINGS - 1], np.intp)
