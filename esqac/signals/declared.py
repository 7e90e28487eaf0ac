"""Every signal, declared once. The mapping, the templates and the scorer follow from this.

`general` and `context` compute them. The client imports this module, so it stays light.
"""

from dataclasses import dataclass

LEVEL = 1 / 256
"""What one level of a general signal is worth. A signal's value is its level times this."""

MAX_LEVEL = 511

CONTEXT_LEVEL = 1 / 64
"""What one level of the area or genre signal is worth."""

CONTEXT_BITS = 6
"""Levels of the area and genre signals run from 1 to 2**CONTEXT_BITS - 1."""

DOUBLING = 1 / 16
"""What twice the searches add to the value of any signal."""


@dataclass(frozen=True)
class Signal:
    name: str
    meaning: str
    weight: float


GENERAL = (
    Signal("popularity", "searches over the whole log", 1.0),
    Signal("recent", "searches of late", 0.5),
    Signal("latest", "searches in the last period or two", 0.75),
    Signal("steady", "searches spread over many recent dates", 0.5),
    Signal("trend", "change from the period before, beyond noise", 1.0),
    Signal("weekday", "searches on the same day of the week", 0.125),
    Signal("season", "searches at this time a year ago", 0.5),
    Signal("value", "revenue, else clicks", 0.25),
)

AREA = Signal("area", "searches in the area asked for", 4.0)
GENRE = Signal("genre", "searches in the genre asked for", 4.0)
CONTEXT = (AREA, GENRE)

SIGNALS = GENERAL + CONTEXT
