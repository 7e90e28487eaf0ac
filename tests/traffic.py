"""Simulated daily traffic, for tests of what happens from one day to the next."""

from datetime import date, timedelta
from itertools import product

import numpy as np
import pandas as pd

MONDAY = date(2021, 3, 1)
THINGS = [
    f"{quality} {thing}"
    for thing, quality in product(
        ("tent", "teapot", "lantern", "kayak", "hammock", "blanket", "compass", "stove"),
        ("red", "large", "folding", "used", "waterproof"),
    )
]
_BY_HOUR = np.array([2, 1, 1, 1, 1, 2, 3, 5, 7, 8, 8, 8, 9, 9, 8, 8, 8, 8, 9, 10, 10, 9, 7, 4])


def day(number):
    return MONDAY + timedelta(number)


def searches(number, count=600, *, until=24, queries=THINGS):
    """The raw log of day `number`, as far as it has come by the hour `until`."""
    rng = np.random.default_rng([day(number).toordinal(), count])
    hours = rng.choice(24, count, p=_BY_HOUR / _BY_HOUR.sum()) + rng.random(count)
    shares = 1 / np.arange(3, len(queries) + 3)
    log = pd.DataFrame(
        {
            "time": pd.Timestamp(day(number)) + pd.to_timedelta((hours * 3600).astype(int), "s"),
            "query": rng.choice(queries, count, p=shares / shares.sum()),
            "user": [f"u{user}" for user in rng.integers(0, 100_000, count)],
        }
    )
    return log[hours < until].sort_values("time", ignore_index=True)


def days(length, **options):
    return pd.concat([searches(number, **options) for number in range(length)], ignore_index=True)
