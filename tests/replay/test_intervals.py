import numpy as np
import pandas as pd
import pytest

from esqac.replay.intervals import Slices
from esqac.replay.measures import Points


@pytest.mark.parametrize("initials", [1, 20])
def test_intervals_hold_the_truth_about_95_times_in_100(initials):
    rng = np.random.default_rng(0)
    at = np.arange(300)
    weights = rng.lognormal(0, 1, len(at))
    searches = pd.DataFrame(
        {"period": at % 3, "initial": at % initials, "spelling": at, "weight": weights}
    )
    whole, held = Slices.of(searches), 0
    for _ in range(1000):
        shared = rng.normal(0, 0.3, 60)[at % 60] * (initials > 1)
        gains = (0.1 + shared + rng.normal(0, 0.3, len(at))) * weights
        found = whole.difference(Points(gains, weights), Points(0 * gains, weights))
        held += found["low"][0] < 0.1 < found["high"][0]
    assert 920 < held < 980
