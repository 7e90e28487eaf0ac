"""Tests and intervals that treat the user as the unit."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np
from numpy.typing import NDArray
from scipy import special

ALPHA = 0.05
POWER = 0.8

MIN_USERS = 20
"""With fewer in a variant, nothing is tested."""

_MIN_CONTRIBUTORS = 5

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Sums:
    """A measure is sum(top) / sum(bottom) over the users of a variant, one entry each."""

    top: Floats
    bottom: Floats

    @property
    def ratio(self) -> float | None:
        return float(self.top.sum() / self.bottom.sum()) if self.bottom.any() else None


@dataclass(frozen=True)
class Contrast:
    """An estimate, and what chance alone allows."""

    estimate: float
    low: float
    high: float
    p_value: float
    """Corrected for the number of variants, as the interval is."""
    resolution: float
    """The smallest true difference that this many users find with probability `POWER`."""

    @property
    def significant(self) -> bool:
        return self.p_value < ALPHA

    def users_needed(self, users: int, difference: float) -> int | None:
        """How many would find `difference`, where `users` gave this contrast."""
        return ceil(users * (self.resolution / difference) ** 2) if difference else None


def compare(control: Sums, variant: Sums, comparisons: int = 1) -> Contrast | None:
    """The variant's ratio minus the control's, by the delta method. None with too few users.

    With r the ratio of both together, and n users in all:

        influence = (top - r * bottom) / (sum(bottom) - bottom)
        variance = (n - 1) * sum(influence^2) * (1/n_control + 1/n_variant)

    A user's influence is how far r moves without them. This is the jackknife's form: the plain
    one hides a busy user, who draws r towards their own ratio. The variants are pooled because a
    small one has too few big spenders to show its own spread. Both faults make chance look real.
    Bonferroni's correction shares ALPHA among the `comparisons` with the control.
    """
    old, new = control.ratio, variant.ratio
    sizes = len(control.top), len(variant.top)
    top = np.concatenate([control.top, variant.top])
    bottom = np.concatenate([control.bottom, variant.bottom])
    if old is None or new is None:
        return None
    smaller = min(sizes) / len(top)
    if (
        np.count_nonzero(bottom) * min(sizes) < MIN_USERS * len(top)
        or np.count_nonzero(top) * smaller < _MIN_CONTRIBUTORS
    ):
        return None
    influence = (top - top.sum() / bottom.sum() * bottom) / (bottom.sum() - bottom)
    variance = (len(top) - 1) * np.square(influence).sum()
    # The floor keeps rounding from being a difference, where every user has the same ratio.
    error = max(sqrt(variance * (1 / sizes[0] + 1 / sizes[1])), 1e-9 * (abs(old) or 1))
    reach = float(special.ndtri(1 - ALPHA / 2 / comparisons))
    p_value = min(1.0, 2 * comparisons * float(special.ndtr(-abs(new - old) / error)))
    resolution = (reach + float(special.ndtri(POWER))) * error
    difference = new - old
    return Contrast(
        difference, difference - reach * error, difference + reach * error, p_value, resolution
    )


def preference(for_a: int, for_b: int) -> Contrast | None:
    """The share of users who prefer b, among those who prefer either: an exact sign test."""
    users = for_a + for_b
    if users < MIN_USERS:
        return None
    p_value = min(1.0, 2 * float(special.bdtr(min(for_a, for_b), users, 0.5)))
    low = float(special.betaincinv(for_b, for_a + 1, ALPHA / 2)) if for_b else 0.0
    high = float(special.betaincinv(for_b + 1, for_a, 1 - ALPHA / 2)) if for_a else 1.0
    resolution = float(special.ndtri(1 - ALPHA / 2) + special.ndtri(POWER)) * 0.5 / sqrt(users)
    return Contrast(for_b / users, low, high, p_value, resolution)


def sample_ratio(users: Sequence[int], shares: Sequence[float]) -> float:
    """The chance of a split this far from the shares, by Pearson's chi-squared test."""
    expected = np.array(shares) * sum(users)
    # A variant that expects under one user would fail the test by having any.
    distance = (np.square(np.array(users) - expected) / np.maximum(expected, 1)).sum()
    return float(special.chdtrc(len(users) - 1, distance))
