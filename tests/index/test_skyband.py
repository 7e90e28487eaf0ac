"""The general shortlists hold exactly the keys that fewer than `depth` others dominate."""

import numpy as np
import pyarrow.compute as pc
import pytest

from esqac.index import skyband
from esqac.index.shortlists import Contest
from esqac.signals.declared import GENERAL, MAX_LEVEL
from tests.random_snapshots import random_snapshot


@pytest.mark.parametrize(("seed", "field", "depth"), [(1, 0, 10), (2, 1, 10), (3, 1, 2)])
def test_against_brute_force(seed, field, depth):
    snapshot = random_snapshot(np.random.default_rng(seed), 900)
    contest = Contest.of(snapshot.levels, snapshot.areas, snapshot.genres)
    lists = contest.shortlists(snapshot.keys.filter(pc.equal(snapshot.keys["field"], field)), depth)
    owners = np.repeat(np.arange(len(snapshot.texts)), np.diff(lists.first_key))
    spans = zip(lists.offsets, lists.offsets[1:], strict=False)
    keys = [lists.text[start:end].tobytes() for start, end in spans]

    pruned = 0
    for prefix in {key[:length] for key in keys for length in range(6)}:
        matching = np.array([key.startswith(prefix) for key in keys])
        rivals = np.unique(owners[matching])
        levels = snapshot.levels[rivals]
        dominators = np.tril((levels[None] >= levels[:, None]).all(axis=2), -1).sum(axis=1)
        kept = np.unique(owners[matching & (lists.general.length <= len(prefix))])
        assert kept.tolist() == rivals[dominators < depth].tolist(), prefix
        pruned += len(rivals) - len(kept)
    assert pruned > 100


def test_every_declared_signal_fits_a_lane():
    packed = skyband.pack(np.full((1, len(GENERAL)), MAX_LEVEL, np.int16))
    assert sum(int(word).bit_count() for word in packed[0]) == len(GENERAL) * 9
