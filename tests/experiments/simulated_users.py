"""Simulated users: most search a few times, and a few search thousands of times."""

from collections import Counter

import numpy as np
import pandas as pd

from esqac.experiments.plan import Plan, wishes
from esqac.experiments.report import report
from esqac.experiments.tally import Tally
from esqac.scoring.profile import Profile


def experiment(*variants, name="trial", **options):
    return Plan(name, wishes(variants or ("default", "summer")), **options).experiment(Profile)


def activity(rng, users, tail=1.5):
    """Exposures for each user. With a Pareto tail below 2, their variance is infinite."""
    return np.minimum(rng.pareto(tail, users) * 2 + 1, 20_000).astype(int)


def split_report(rng, trial, users, lifts=None, tail=1.5):
    """Each user has their own taste for suggestions, their own ranks and their own spending."""
    which = rng.choice(len(trial.variants), users, p=[one.share for one in trial.variants])
    shown = activity(rng, users, tail)
    taste = rng.beta(2, 4, users) * (1 + np.array(lifts or [0] * len(trial.variants))[which])
    taken = rng.binomial(shown, np.minimum(taste, 1))
    sums = {
        "variant": pd.Categorical.from_codes(which, [one.name for one in trial.variants]),
        "exposures": shown,
        "selections": taken,
        "ranked": taken,
        "ranks": taken + rng.poisson(taken * rng.gamma(2, 0.7, users)),
        "typed": shown,
        "keystrokes": rng.poisson((shown * 9 - taken * 5) * rng.gamma(9, 1 / 9, users)),
        "value": rng.binomial(taken, 0.1) * rng.lognormal(3, 1.2, users),
        "arrived": np.nan,
    }
    return report(trial, Tally(pd.DataFrame(sums), Counter()), 0.05)


def interleaved_report(rng, users, lean=0.0):
    """Users have leanings of their own, which average `lean` towards the second variant."""
    shown = activity(rng, users)
    taken = rng.binomial(shown, rng.beta(2, 4, users))
    for_b = rng.binomial(taken, np.clip(rng.beta(4, 4, users) + lean, 0, 1))
    sums = {"exposures": shown, "selections": taken, "a": taken - for_b, "b": for_b}
    tally = Tally(pd.DataFrame(sums | {"arrived": np.nan}), Counter())
    return report(experiment(method="interleave"), tally, 0.05)
