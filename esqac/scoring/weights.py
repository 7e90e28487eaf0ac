"""The weights that a request may set."""

from collections.abc import Mapping

from esqac.errors import EsqacError
from esqac.signals.declared import SIGNALS

MATCH_WEIGHTS = {"start": 40.0, "reading": 20.0, "word": 0.0}
"""What each kind of match adds. The gaps exceed what the default signal weights add up to."""

DEFAULT_WEIGHTS = {signal.name: signal.weight for signal in SIGNALS} | MATCH_WEIGHTS

MAX_WEIGHT = 1_000_000

PINNED = 2.0**30
"""What a pin adds: more than all the signals can at `MAX_WEIGHT`."""


def checked_weights(weights: Mapping[str, float | str]) -> dict[str, float]:
    """`weights` as numbers under their plain names: `w_season` is `season`."""
    checked = {}
    for given, value in weights.items():
        name = str(given).removeprefix("w_")
        if name not in DEFAULT_WEIGHTS:
            raise EsqacError(
                f"Unknown weight {given!r}.\nThe weights are {', '.join(DEFAULT_WEIGHTS)}."
            )
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            number = float("nan")
        if not 0 <= number <= MAX_WEIGHT:
            fault = "cannot be negative" if number < 0 else "must be a number"
            raise EsqacError(
                f"The weight {name} is {value!r}, but a weight {fault}.\n"
                f"Give 0 (which turns it off) to {MAX_WEIGHT:,}."
            )
        checked[name] = abs(number)
    return checked
