"""Tuning a profile on some periods, and checking it on later ones."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from esqac import progress
from esqac.errors import EsqacError
from esqac.replay.evaluation import plain
from esqac.replay.held_out import Selection
from esqac.replay.intervals import Slices
from esqac.replay.keystrokes import Ranks, Trials
from esqac.replay.measures import FOLLOWED, MEASURES, Points
from esqac.replay.outcomes import nothing_to_replay
from esqac.replay.rounds import Replay
from esqac.replay.standings import Standings
from esqac.scoring.profile import Band, Profile
from esqac.signals.declared import SIGNALS
from esqac.training.weight_search import GENERATIONS, Weights, search_weights

GOALS = tuple(name for name in MEASURES if name != "coverage")
"""The measures that weights can change."""

_BAND_GAIN = 0.001
"""The share of the measure that a band must add to get weights of its own."""


@dataclass(frozen=True)
class Goal:
    measure: str
    longest: int
    bands: int

    @property
    def characters(self) -> int:
        return FOLLOWED if self.measure == "keystrokes_saved" else self.longest


@dataclass(frozen=True)
class Tuning:
    profile: Profile
    """The winner of the search, whether or not it held up."""
    current: Profile
    measure: str
    searched: tuple[date, ...]
    checked: tuple[date, ...]
    table: pd.DataFrame
    """For the `searched` and the `checked` periods: `current`, `tuned`, and the `difference`
    with the `low` and `high` end of its 95% interval."""
    unjudged: tuple[str, ...]
    """Signals that made no difference to any list, and so keep their weights."""
    applied: bool = False

    @property
    def better(self) -> bool:
        """Whether the gain on the checked periods is beyond chance."""
        return bool(self.table["low"]["checked"] > 0)

    def to_dict(self) -> dict[str, Any]:
        return {
            "better": self.better,
            "applied": self.applied,
            "measure": self.measure,
            "profile": self.profile.to_dict(),
            "current": self.current.to_dict(),
            "searched": [start.isoformat() for start in self.searched],
            "checked": [start.isoformat() for start in self.checked],
            "table": plain(self.table),
            "unjudged": list(self.unjudged),
        }


@dataclass(frozen=True)
class _Periods:
    """Replayed periods, ready to be ranked under any weights."""

    searches: pd.DataFrame
    parts: Sequence[tuple[Trials, Standings]]
    goal: Goal

    @classmethod
    def of(
        cls,
        replay: Replay,
        starts: Sequence[date],
        selection: Selection,
        goal: Goal,
        current: Profile,
    ) -> "_Periods":
        searches, parts = [], []
        title = f"Replaying {len(starts)} of the log's {replay.timeline.period}s, from {starts[0]}"
        with progress.step(title, len(starts)) as advance:
            for one in replay.rounds(starts, selection, goal.characters):
                searches.append(one.searches)
                parts.append((one.trials, one.standings([current])))
                advance(1)
        if not parts:
            raise nothing_to_replay(starts)
        joined = pd.concat(searches, ignore_index=True)
        if goal.measure == "value_mrr" and not joined["value"].any():
            raise EsqacError(
                f"No search from {starts[0]} to {starts[-1]} has a value.\n"
                "Map the column with --column value=Revenue, or choose another --measure."
            )
        return cls(joined, parts, goal)

    def points(self, profile: Profile) -> Points:
        ranks: Ranks = np.concatenate(
            [trials.by_keystroke(standings.ranks(profile)) for trials, standings in self.parts]
        )
        return MEASURES[self.goal.measure](ranks, self.searches, slice(0, self.goal.longest))

    def compared(self, current: Profile, tuned: Profile) -> dict[str, float]:
        old, new = self.points(current), self.points(tuned)
        change = Slices.of(self.searches).difference(new, old)
        return {"current": old.ratio, "tuned": new.ratio} | {key: change[key][0] for key in change}


def tune_profile(
    replay: Replay,
    searched: Sequence[date],
    checked: Sequence[date],
    current: Profile,
    start: Profile,
    held: Collection[str],
    selection: Selection,
    goal: Goal,
) -> Tuning:
    """Search from `start`, leaving the weights `held`, and compare the winner with `current`."""
    training = _Periods.of(replay, searched, selection, goal, current)
    judged = np.any([standings.contested() for _, standings in training.parts], axis=0)
    names = [signal.name for signal, counts in zip(SIGNALS, judged, strict=True) if counts]
    tuned = _search(training, start, [name for name in names if name not in held], selection.seed)
    rows = {"searched": training.compared(current, tuned)}
    del training
    rows["checked"] = _Periods.of(replay, checked, selection, goal, current).compared(
        current, tuned
    )
    table = pd.DataFrame(rows).T.rename_axis("periods")
    unjudged = tuple(signal.name for signal in SIGNALS if signal.name not in names)
    return Tuning(tuned, current, goal.measure, tuple(searched), tuple(checked), table, unjudged)


def _search(training: _Periods, start: Profile, free: list[str], seed: int) -> Profile:
    """One set of weights for all prefixes; then, from there, one for each band that earns it."""
    goal, rng = training.goal, np.random.default_rng(seed)
    starts = [0, *(1 + math.ceil(goal.longest * at / goal.bands) for at in range(1, goal.bands))]
    starts = sorted({min(one, goal.longest) for one in starts} - {1})

    def profile(bands: dict[int, Weights]) -> Profile:
        """Neighbours with the same weights are one band."""
        own = [Band(*band) for band in bands.items()]
        kept = (b for at, b in enumerate(own) if not at or b.weights != own[at - 1].weights)
        return Profile(start.name, tuple(kept))

    def measure(bands: dict[int, Weights]) -> float:
        return training.points(profile(bands)).ratio

    searches = 1 + len(starts) * (len(starts) > 1)
    with progress.step("Searching for weights", GENERATIONS * searches) as advance:
        first = start.weights_at(1)
        shared = search_weights(lambda one: measure({0: one}), first, free, rng, advance)
        bands = dict.fromkeys(starts, shared)
        for band in starts if len(starts) > 1 else ():

            def in_band(weights: Weights, band: int = band) -> float:
                return measure(bands | {band: weights})

            own = search_weights(in_band, shared, free, rng, advance)
            if in_band(own) > measure(bands) * (1 + _BAND_GAIN):
                bands[band] = own
    return profile(bands)
