"""A search for weights by the cross-entropy method, in their logarithms.

A measure of ranks is a staircase, whose single highest step is mostly luck. Moving to the mean of
the best few of many draws finds a high plateau instead, which holds up better on later periods.
"""

import math
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from esqac.replay.standings import most_points
from esqac.scoring.weights import DEFAULT_WEIGHTS, MATCH_WEIGHTS, MAX_WEIGHT
from esqac.signals.declared import GENERAL

Weights = Mapping[str, float]

GENERATIONS = 12
_DRAWS = 36
_KEPT = 9
_SPREAD = 1.5
"""Of the first draws, in natural logarithms."""

_CAUTION = 2e-5
"""The share of the measure that a weight must earn to move by a factor of e."""

_GENERAL = [signal.name for signal in GENERAL]


def search_weights(
    measure: Callable[[Weights], float],
    start: Weights,
    free: Collection[str],
    rng: np.random.Generator,
    advance: Callable[[int], None],
) -> Weights:
    """`start` with better weights for the signals `free`.

    The free general weights keep their sum, so that those left alone keep their say.
    """
    names = list(free)
    # A weight of zero has no logarithm, and may be worth turning on.
    first = np.array([start[name] or DEFAULT_WEIGHTS[name] / 8 for name in names])
    general = np.isin(names, _GENERAL)

    def weights_of(steps: NDArray[np.float64]) -> Weights:
        values = first * np.exp(steps)
        if general.any():
            values *= first[general].sum() / values[general].sum()
        rounded = (float(f"{min(value, MAX_WEIGHT / 100):.3g}") for value in values)
        return with_tiers({**start, **dict(zip(names, rounded, strict=True))})

    def worth(steps: NDArray[np.float64]) -> float:
        return measure(weights_of(steps)) * (1 - _CAUTION * float(steps @ steps))

    mean, covariance = np.zeros(len(names)), np.eye(len(names)) * _SPREAD**2
    with ThreadPoolExecutor(4) as pool:
        for _ in range(GENERATIONS):
            # Mirrored draws cancel in a weight that makes no difference, so that it stays put.
            half = rng.standard_normal((_DRAWS // 2, len(names))) @ np.linalg.cholesky(covariance).T
            moves = np.concatenate([half, -half])
            worths = np.array(list(pool.map(worth, mean + moves)))
            best = moves[np.argsort(-worths, kind="stable")[:_KEPT]]
            mean = mean + best.mean(axis=0)
            covariance = 0.7 * covariance + 0.3 * best.T @ best / _KEPT
            advance(1)

    for at in np.argsort(np.abs(mean)):
        unmoved = np.where(np.arange(len(names)) == at, 0, mean)
        if worth(unmoved) >= worth(mean):
            mean = unmoved
    return weights_of(mean)


def with_tiers(weights: Weights) -> Weights:
    """`weights` with the kinds of match so far apart that no signal can lift one above another."""
    gap = 10 * (math.floor(most_points(weights) * 1.01 / 10) + 1)
    tiers = {kind: float(gap * tier) for tier, kind in enumerate(reversed(MATCH_WEIGHTS))}
    return {**weights, **tiers}
