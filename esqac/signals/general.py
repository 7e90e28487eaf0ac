"""How each general signal is computed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from esqac.settings import Period
from esqac.signals.declared import GENERAL
from esqac.signals.scale import Counts, change, doublings, levels
from esqac.vocabulary.periods import Calendar
from esqac.vocabulary.tally import Measure, Sum, Tally

HALF_LIFE: dict[Period, float] = {"day": 7, "week": 4, "month": 4}
"""Of the recent signal, in periods."""

TREND_RANGE = 5
"""The most doublings that a rise or a fall counts for. No change stands at this height."""

_MAX_LIFT = 5


@dataclass(frozen=True)
class Counted:
    """Each suggestion's sums, with all that is needed to judge them."""

    calendar: Calendar
    sums: Mapping[str, Counts]
    volumes: Mapping[str, float]
    """The same sums over all suggestions together."""
    unit: float

    def ratio(self, name: str, other: str) -> float:
        return self.volumes[name] / self.volumes[other] if self.volumes[other] else 0.0

    def change(self, name: str, other: str) -> NDArray[np.floating]:
        """The doublings of each suggestion's share of sum `name` over its share of `other`."""
        if not self.volumes[other]:
            return np.zeros(len(self.sums[name]), np.float32)
        return change(self.sums[name], self.sums[other], self.ratio(name, other))


Computed = tuple[Counts, NDArray[np.floating]] | str
"""A signal's raw counts and its height in doublings; or why this log cannot give it."""


def general_sums(calendar: Calendar, searches_by_day: NDArray[np.float64]) -> dict[str, Sum]:
    """What must be summed for each suggestion, by name."""
    ages, half_life = calendar.ages, HALF_LIFE[calendar.period]
    recent = 0.5 ** (ages / half_life)
    slow = 0.5 ** (ages / (4 * half_life))
    same_weekday = calendar.since(calendar.as_of) % 7 == 0
    season = _season(calendar)

    # Periods without searches are skipped, and a newest one that has hardly begun joins the last.
    rank = np.unique(ages, return_inverse=True)[1]
    volumes = np.bincount(rank, searches_by_day)
    if len(volumes) > 2 and volumes[0] < np.median(volumes[1:8]) / 4:
        rank = np.maximum(rank - 1, 0)
    curves = {
        "all": np.ones(len(ages)),
        "recent": recent,
        "latest": (1.0 + rank) ** -3,
        "now": rank == 0,
        "before": (rank > 0) * 0.25 ** (rank - 1.0),
        "earlier": (rank > 0) * 0.5 ** (rank / 4),
        "weekday": slow * same_weekday,
        "other weekdays": slow * ~same_weekday,
        "season": season,
        "other seasons": season == 0,
    }
    sums: dict[str, Sum] = {
        name: (Measure.SEARCHES, curve.astype(np.float64)) for name, curve in curves.items()
    }
    lasting = np.maximum(slow, 1e-9)
    return sums | {
        "roots": (Measure.ROOTS, 0.5 ** (ages / 14)),
        "revenue": (Measure.VALUE, lasting),
        "clicks": (Measure.CLICKS, lasting),
    }


def general_signals(
    calendar: Calendar, sums: Mapping[str, Sum], counted: Tally, unit: float, curated: Counts
) -> tuple[NDArray[np.int16], Counts, dict[str, str]]:
    """Levels and raw counts in the order of `GENERAL`, and why any signal is off.

    `curated` is the count that the rules give each suggestion in place of searches.
    """
    volumes = {name: float((curve * counted.volumes).sum()) for name, (_, curve) in sums.items()}
    known = {**counted.sums, "all": np.maximum(counted.sums["all"], curated)}
    facts = Counted(calendar, known, volumes, unit)
    counts = np.zeros((len(curated), len(GENERAL)), np.float32)
    heights = np.zeros(counts.shape, np.int16)
    off = {}
    for column, signal in enumerate(GENERAL):
        logged = len(calendar.dates) > 0 or signal.name == "popularity"
        computed = _COMPUTE[signal.name](facts) if logged else "there is no log"
        if isinstance(computed, str):
            off[signal.name] = computed
        else:
            counts[:, column], heights[:, column] = computed[0], levels(computed[1])
    return heights, counts, off


def _season(calendar: Calendar) -> NDArray[np.float64]:
    """1 for the period served as it was a year ago, falling off more slowly ahead than behind."""
    days = calendar.since_a_year_ago()
    if calendar.period == "month":
        month = np.datetime64(calendar.as_of, "M") - 12
        months = (calendar.dates.astype("datetime64[M]") - month).astype(np.int64)
        return np.select([months == 0, months == 1], [1, 0.25], 0.0)
    start = days + (3 if calendar.grain == "week" else 0)
    return np.interp(start, [-8, 0, 7, 29], [0, 1, 1, 0])


def _plain(name: str) -> Callable[[Counted], Computed]:
    return lambda facts: (facts.sums[name], doublings(facts.sums[name], facts.unit))


def _lifted(facts: Counted, name: str, other: str) -> Computed:
    """The searches at some time, by how much they belong to it.

    What is searched as much at any other time keeps a quarter of its height. Otherwise it would
    be counted as popular once more, and hold down all that is new.
    """
    count = facts.sums[name]
    usual = facts.sums[other] * np.float32(facts.ratio(name, other))
    special = (1 - (1.25 * usual + 3 * np.sqrt(usual)) / np.maximum(count, 1e-9)).clip(0, 1)
    lift = facts.change(name, other).clip(0, _MAX_LIFT)
    return count, doublings(count, facts.unit) * (0.25 + 0.75 * special) + 2 * lift


def _trend(facts: Counted) -> Computed:
    if not facts.volumes["before"] or not facts.volumes["now"]:
        return f"the log covers only one {facts.calendar.period}"
    # A burst is still one on its second day, unless it is already falling back.
    short, long = facts.change("now", "before"), facts.change("now", "earlier")
    rise = np.where((short * long >= 0) & (abs(long) > abs(short)), long, short)
    return facts.sums["now"], TREND_RANGE + rise.clip(-TREND_RANGE, TREND_RANGE)


def _weekday(facts: Counted) -> Computed:
    calendar = facts.calendar
    if calendar.period != "day" or calendar.grain != "day":
        return "the log is not counted by day"
    if not facts.volumes["weekday"]:
        return f"the log has no {calendar.as_of:%A}"
    return _lifted(facts, "weekday", "other weekdays")


def _year_ago(facts: Counted) -> Computed:
    if not facts.volumes["season"]:
        return "the log does not cover this time a year ago"
    return _lifted(facts, "season", "other seasons")


def _value(facts: Counted) -> Computed:
    for name in ("revenue", "clicks"):
        worth = facts.sums[name]
        if (earning := worth > 0).any():
            # The unit is what a search usually earns, so the currency makes no difference.
            usual = np.median(worth[earning] / np.maximum(facts.sums["all"][earning], 1))
            return worth, doublings(worth, float(usual) * facts.unit)
    return "the log has no value or clicks"


_COMPUTE: dict[str, Callable[[Counted], Computed]] = {
    "popularity": _plain("all"),
    "recent": _plain("recent"),
    "latest": _plain("latest"),
    "steady": lambda facts: (facts.sums["roots"], doublings(facts.sums["roots"], facts.unit**0.5)),
    "trend": _trend,
    "weekday": _weekday,
    "season": _year_ago,
    "value": _value,
}
