"""One line of an experiment's log. Anyone can post one, so every field is checked and bounded."""

import time as clock
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args

from esqac.errors import EsqacError
from esqac.experiments.experiment import check_label
from esqac.experiments.interleaving import Team
from esqac.settings import MAX_PREFIX_LENGTH, MAX_SIZE
from esqac.store.users import is_nobody

Kind = Literal["exposure", "selection", "outcome"]

WHOLE_NUMBERS = {
    "prefix_length": (0, MAX_PREFIX_LENGTH),
    "rank": (1, MAX_SIZE),
    "keystrokes": (0, 10 * MAX_PREFIX_LENGTH),
}
MAX_VALUE = 10**9
MAX_UNIT_LENGTH = 200
_YEAR_2100 = 4_102_444_800


@dataclass(frozen=True, slots=True)
class Event:
    kind: Kind
    """A list was shown; a suggestion was taken; or anything later, such as a purchase."""
    experiment: str
    unit: str = field(repr=False)
    """The user's id, as the search log has it."""
    variant: str | None = None
    time: float = field(default_factory=clock.time)
    """Seconds since 1970."""
    prefix_length: int | None = None
    rank: int | None = None
    """Of the suggestion taken, from 1."""
    keystrokes: int | None = None
    """Keys pressed for this search, whether or not a suggestion ended it."""
    value: float | None = None
    team: Team | None = None
    """In interleaving, the team of the suggestion taken."""

    def __post_init__(self) -> None:
        _check_choice("kind", self.kind, get_args(Kind))
        check_label(self.experiment, "an experiment")
        check_unit(self.unit)
        if self.variant is not None:
            check_label(self.variant, "a variant")
        if self.team is not None:
            _check_choice("team", self.team, get_args(Team))
        _check_number("time", self.time, 0, _YEAR_2100, whole=False)
        if self.value is not None:
            _check_number("value", self.value, -MAX_VALUE, MAX_VALUE, whole=False)
        for name, (least, most) in WHOLE_NUMBERS.items():
            if (number := getattr(self, name)) is not None:
                _check_number(name, number, least, most, whole=True)

    @classmethod
    def from_dict(cls, posted: object) -> "Event":
        """From parsed JSON. A null is a field left out."""
        if not isinstance(posted, Mapping):
            raise EsqacError("An event is not a JSON object.\nSend one with kind and unit.")
        given: dict[str, Any] = {key: value for key, value in posted.items() if value is not None}
        faults = [f"has {key!r:.60}" for key in given if key not in FIELDS]
        faults += [f"lacks {key}" for key in FIELDS[:3] if key not in given]
        if faults:
            raise EsqacError(f"The event {faults[0]}.\nAn event takes {', '.join(FIELDS)}.")
        if type(given["unit"]) is int:
            given["unit"] = str(given["unit"])
        return cls(**given)


FIELDS = tuple(one.name for one in fields(Event))


def check_unit(unit: object) -> None:
    if not isinstance(unit, str) or len(unit) > MAX_UNIT_LENGTH or not unit.isprintable():
        raise EsqacError(
            f"The unit is not a user's id.\nGive printable text of up to {MAX_UNIT_LENGTH} "
            "characters."
        )
    if is_nobody(unit):
        raise EsqacError(
            f"The unit {unit!r} stands for no user.\nGive each visitor an id, such as a cookie's."
        )


def _check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise EsqacError(f"The event's {name} is {value!r:.60}.\nGive {' or '.join(choices)}.")


def _check_number(name: str, value: object, least: int, most: int, *, whole: bool) -> None:
    if (
        isinstance(value, bool)
        or not isinstance(value, int | float)
        or not least <= value <= most
        or (whole and value % 1)
    ):
        raise EsqacError(
            f"The event's {name} is {value!r:.60}.\n"
            f"Give a {'whole ' * whole}number from {least:,} to {most:,}."
        )
