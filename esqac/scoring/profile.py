"""A profile: a named set of weights, which may differ by the length of the prefix."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from esqac.errors import EsqacError
from esqac.scoring.weights import DEFAULT_WEIGHTS, checked_weights
from esqac.settings import check_name

DEFAULT_PROFILE = "default"
MAX_BANDS = 3
MAX_BAND_START = 20

BLANKS = " \t\r\n\u3000"


def prefix_length(prefix: str) -> int:
    """Characters typed, not counting blanks at either end."""
    return len(prefix.strip(BLANKS))


@dataclass(frozen=True)
class Band:
    """The weights for prefixes of `start` characters or more. Those left out are the defaults."""

    start: int = 0
    weights: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", DEFAULT_WEIGHTS | checked_weights(self.weights))


@dataclass(frozen=True)
class Profile:
    name: str = DEFAULT_PROFILE
    bands: tuple[Band, ...] = (Band(),)

    def __post_init__(self) -> None:
        check_name(self.name, "profile")
        starts = [band.start for band in self.bands]
        rising = all(low < high for low, high in pairwise(starts))
        if (
            starts[:1] != [0]
            or len(starts) > MAX_BANDS
            or not rising
            or starts[-1] > MAX_BAND_START
        ):
            raise EsqacError(
                f"The bands of profile {self.name} start at {starts}.\nGive up to {MAX_BANDS} "
                f"bands, starting at 0 and then at rising lengths up to {MAX_BAND_START}."
            )

    def weights_for(self, prefix: str) -> Mapping[str, float]:
        length = prefix_length(prefix)
        return next(band.weights for band in reversed(self.bands) if band.start <= length)

    def to_dict(self) -> dict[str, Any]:
        bands = [{"start": band.start, "weights": dict(band.weights)} for band in self.bands]
        return {"name": self.name, "bands": bands}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Profile":
        return cls(stored["name"], tuple(Band(**band) for band in stored["bands"]))
