"""Made-up logs to replay, and the lists that a replay gives."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa

from esqac.replay.keystrokes import positions, trials_of
from esqac.replay.matches import matches_of
from esqac.replay.standings import Standings

FIRST_DAY = date(2026, 3, 1)


def day(number):
    return FIRST_DAY + timedelta(number)


def by_day(*days, **columns):
    """A pre-aggregated log from one {query: count} for each day."""
    rows = [(str(day(at)), *row) for at, counts in enumerate(days) for row in counts.items()]
    return pd.DataFrame(rows, columns=["time", "query", "count"]).assign(**columns)


def drawn_log(rates, seed=0, **columns):
    """Poisson counts around `rates`, which has a row for each day and a column for each query."""
    counts = np.random.default_rng(seed).poisson(rates)
    days, queries = np.nonzero(counts)
    names = [f"{'abcdefgh'[at % 8]}{'aeiou'[at % 5]} item {at}" for at in range(rates.shape[1])]
    log = {"time": [str(day(at)) for at in days.tolist()], "query": np.array(names)[queries]}
    return pd.DataFrame(log | {"count": counts[days, queries]} | columns)


def fickle_log(days=30, **columns):
    """Every query's popularity drifts fast, so only the last days tell."""
    steps = np.random.default_rng(1).normal(0, 0.6, (days, 200))
    for at in range(1, days):
        steps[at] += 0.9 * steps[at - 1]
    return drawn_log(20 * np.exp(steps), **columns)


def replayed_lists(edition, requests, profile):
    """The list of each (prefix, area, genre), found by replaying every suggestion as wanted."""
    snapshot = edition.snapshot
    texts, count = snapshot.texts.to_pylist(), len(snapshot.texts)
    prefixes, areas, genres = zip(*requests, strict=True)
    trials = trials_of(
        pa.array(np.repeat(prefixes, count).tolist(), pa.large_string()),
        positions([name or "" for name in areas], snapshot.areas).repeat(count),
        positions([name or "" for name in genres], snapshot.genres).repeat(count),
        np.tile(np.arange(count, dtype=np.int32), len(requests)),
        max(map(len, prefixes)),
    )
    matches = matches_of(snapshot.keys, trials.prefixes)
    standings = Standings.of(edition, trials, matches, [profile])
    ranks = trials.by_keystroke(standings.ranks(profile)).reshape(len(requests), count, -1)
    lists = []
    for prefix, typed in zip(prefixes, ranks, strict=True):
        listed = {rank: texts[at] for at, rank in enumerate(typed[:, len(prefix) - 1]) if rank}
        lists.append([listed[rank] for rank in range(1, len(listed) + 1)])
    return lists
