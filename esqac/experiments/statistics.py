"""Tests and intervals that treat the user as the unit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import ceil, sqrt

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special
from scipy.stats import qmc

ALPHA = 0.05
POWER = 0.8

MIN_USERS = 20
"""With fewer in a variant, nothing is tested."""

_DEALT_USERS = 32
_DEALS = 2048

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
    """The variant's ratio minus the control's. None with too few users.

    It is set against the differences that dealing the same users out again would give.
    Bonferroni's correction shares ALPHA among the `comparisons` with the control.
    """
    old, new = control.ratio, variant.ratio
    if old is None or new is None:
        return None
    top = np.concatenate([control.top, variant.top])
    bottom = np.concatenate([control.bottom, variant.bottom])
    smaller = min(len(control.top), len(variant.top))
    if np.count_nonzero(bottom) * smaller < MIN_USERS * len(top) or not top.any():
        return None
    centres, spreads = _redealt(top, bottom, len(variant.top) / len(top))

    def below(difference: float, sign: int = 1) -> float:
        return float(special.ndtr(sign * (difference - centres) / spreads).mean())

    def quantile(chance: float) -> float:
        ends = centres + spreads * special.ndtri(chance)
        low, high = ends.min() - spreads.max(), ends.max() + spreads.max()
        return float(
            optimize.brentq(lambda at: below(at) - chance, low, high, (), spreads.min() / 1e4)
        )

    difference, tail = new - old, ALPHA / 2 / comparisons
    least, most = quantile(tail), quantile(1 - tail)
    p_value = min(1.0, 2 * comparisons * min(below(difference), below(difference, -1)))
    resolution = (most - least) / 2 * float(1 + special.ndtri(POWER) / special.ndtri(1 - tail))
    return Contrast(difference, difference - most, difference - least, p_value, resolution)


def _redealt(top: Floats, bottom: Floats, share: float) -> tuple[Floats, Floats]:
    """The difference between two variants by chance alone, as a mixture of normal distributions.

    With each user's residual e = top - bottom * sum(top) / sum(bottom), the difference is

        sum(e in the variant) * (1 / sum(bottom in it) + 1 / sum(bottom in the control))

    The delta method takes that sum to be normal, which fails where a few users outweigh the rest.
    So the weightiest are really dealt out, and the delta method stands for the others.
    """
    ratio = top.sum() / bottom.sum()
    residuals = top - ratio * bottom
    dealt = _weightiest(residuals, bottom)
    rest = np.delete(np.arange(len(top)), dealt)
    joins = _draws()[:, : len(dealt)] < share
    inside = joins @ bottom[dealt] + share * bottom[rest].sum()
    scale = 1 / inside + 1 / (bottom.sum() - inside)
    # The floor keeps rounding from being a difference, where every user has the same ratio.
    floor = 1e-9 * np.abs(top).sum()
    spread = max(sqrt(share * (1 - share) * np.square(residuals[rest]).sum()), floor)
    return (joins @ residuals[dealt] + share * residuals[rest].sum()) * scale, spread * scale


def _weightiest(residuals: Floats, bottom: Floats) -> NDArray[np.intp]:
    count = min(_DEALT_USERS, int(np.count_nonzero(bottom)) // 2)
    sways, sizes = np.square(residuals), np.square(bottom)
    weight = sways / (sways.sum() or 1) + sizes / sizes.sum()
    near = np.flatnonzero(weight >= np.partition(weight, -count)[-count])
    # Ties are broken by value, so that the order of the users makes no difference.
    return near[np.lexsort((bottom[near], residuals[near], -weight[near]))[:count]]


@cache
def _draws() -> Floats:
    """Even draws from 0 to 1. Sobol points do the work of many more random ones."""
    draws: Floats = qmc.Sobol(_DEALT_USERS, seed=0).random(_DEALS)
    return draws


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
