"""What the merges, the filters and the user floor each do to all-time popularity."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from esqac.replay.baselines import popular_ranks
from esqac.replay.keystrokes import Ranks, trials_of
from esqac.replay.matches import matches_of
from esqac.replay.rounds import suggestion_of
from esqac.vocabulary.choice import Vocabulary
from esqac.vocabulary.spellings import Spellings, codes

STAGES = ("as logged", "merges", "filters and blocks", "user floor")
"""Each adds to those before it. Only the starts of queries match, in all of them."""


def stage_ranks(
    spellings: Spellings,
    vocabulary: Vocabulary,
    shown: NDArray[np.bool_],
    searches: pd.DataFrame,
    longest: int,
) -> dict[str, Ranks]:
    """The rank at each keystroke of `searches`, for each of `STAGES`. `shown` is by suggestion."""
    count = len(vocabulary.shown)
    suggestion = suggestion_of(spellings, vocabulary)
    merged = np.where(suggestion >= 0, suggestion, count + spellings.form)
    suggested = np.append(shown[:count], False)[suggestion]
    proper = np.zeros(count + len(spellings), np.bool_)
    proper[merged[suggested | (vocabulary.sound & (suggestion < 0))]] = True
    seen = vocabulary.searches > 0
    typable = seen & (vocabulary.searchable | (suggestion < 0))
    stages = (
        (codes(spellings.folded), seen),
        (merged, typable),
        (merged, typable & proper[merged]),
        (merged, typable & suggested),
    )

    # Each spelling stands for itself here, so that all stages share the keystrokes and the keys.
    wanted = searches["spelling"].to_numpy(np.int32)
    nowhere = np.full(len(wanted), -1, np.int32)
    trials = trials_of(spellings.cleaned.take(wanted), nowhere, nowhere, wanted, longest)
    owners = np.flatnonzero(seen)
    space, nothing = (pa.scalar(one, pa.large_string()) for one in (" ", ""))
    keys = pc.binary_join_element_wise(spellings.folded.take(owners), space, nothing)
    table = pa.table({"suggestion": owners, "field": np.zeros(len(owners), np.uint8), "key": keys})
    matches = matches_of(table, trials.prefixes)

    ranks = {}
    for name, (group, keyed) in zip(STAGES, stages, strict=True):
        counts = np.bincount(group, vocabulary.searches)
        by_text = np.full(len(counts), len(group))
        by_text[group[owners[::-1]]] = owners[::-1]
        own = matches.among(keyed[matches.owner])
        own = own._replace(owner=group[own.owner].astype(np.int32))
        grouped = replace(trials, target=group[trials.target].astype(np.int32))
        column = counts[:, None].astype(np.float32)
        ranks[name] = trials.by_keystroke(popular_ranks(column, by_text, grouped, own)[0])
    return ranks
