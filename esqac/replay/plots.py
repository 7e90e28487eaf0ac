"""Where the marks of the report's plots go. The template draws them as SVG."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from esqac.replay.wording import verdict

WIDTH = 760
_ROW = 26
_LINES_HEIGHT = 250
_MOST_LABELS = 7
_LONGEST_LABEL = 26


@dataclass(frozen=True)
class Axis:
    """Round numbers that span some values, laid out from `start` to `end`."""

    ticks: list[float]
    decimals: int
    start: float
    end: float

    @classmethod
    def of(cls, values: Iterable[float], start: float, end: float) -> "Axis":
        known = [value for value in values if math.isfinite(value)] or [0.0]
        low, high = min(known), max(max(known), min(known) + 0.002)
        power = 10.0 ** math.floor(math.log10((high - low) / 6))
        step = next(power * times for times in (1, 2, 5, 10) if (high - low) / power / times <= 6)
        ticks = [step * at for at in range(math.floor(low / step), math.ceil(high / step) + 1)]
        return cls(ticks, max(0, -math.floor(math.log10(step) + 1e-9)), start, end)

    def at(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)

    @property
    def labels(self) -> list[tuple[float, str]]:
        return [(self.at(tick), f"{tick:.{self.decimals}f}") for tick in self.ticks]


@dataclass(frozen=True)
class Whisker:
    label: str
    y: float
    x: float
    ends: tuple[float, float] | None
    verdict: str
    text: str


@dataclass(frozen=True)
class Intervals:
    """One difference with its interval on each row."""

    axis: Axis
    rows: list[Whisker]
    height: int

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Intervals":
        """`table` has `difference`, `low` and `high`, and is indexed by the labels."""
        numbers = table[["difference", "low", "high"]].to_numpy(float)
        axis = Axis.of([0, *numbers.flat], 200, WIDTH - 80)
        rows = [
            Whisker(
                label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…",
                _ROW * (place + 0.6),
                axis.at(difference),
                (axis.at(low), axis.at(high)) if math.isfinite(low) else None,
                verdict(low, high),
                f"{difference:+.4f}",
            )
            for place, (label, (difference, low, high)) in enumerate(
                zip(map(str, table.index), numbers, strict=True)
            )
        ]
        return cls(axis, rows, _ROW * (len(rows) + 1))


@dataclass(frozen=True)
class Lines:
    axis: Axis
    labels: list[tuple[float, str]]
    lines: dict[str, list[tuple[float, float]]]
    height: int = _LINES_HEIGHT

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Lines":
        """A line for each column of `table`, along its rows."""
        axis = Axis.of(table.to_numpy(float).flat, _LINES_HEIGHT - 30, 10)
        across = np.linspace(90, WIDTH - 50, len(table)).round(1).tolist()
        labels = list(zip(across, map(str, table.index), strict=True))
        lines = {
            str(name): [(x, axis.at(y)) for x, y in zip(across, column, strict=True)]
            for name, column in table.items()
        }
        return cls(axis, labels[:: -(-len(labels) // _MOST_LABELS)], lines)
