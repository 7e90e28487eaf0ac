"""An experiment: its variants, and which of them a user gets."""

import hashlib
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, get_args

from esqac.errors import EsqacError
from esqac.scoring.profile import Profile

if TYPE_CHECKING:
    from esqac.experiments.events import Event

Method = Literal["split", "interleave"]
Measure = Literal["acceptance", "rank", "keystrokes", "value"]

BUCKETS = 10_000
MAX_VARIANTS = 10

_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,44}")


def check_label(name: object, what: str) -> str:
    """The name of an experiment or a variant. Two of them make the name of a frozen profile."""
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise EsqacError(
            f"{name!r:.60} cannot be the name of {what}.\nUse up to 45 lower-case letters, digits, "
            "'-', '_' and '.', starting with a letter or a digit."
        )
    return name


def bucket(experiment: str, unit: str) -> int:
    """The first four bytes of SHA-256("<experiment>:<unit>"), big-endian, modulo 10,000.

    Applications in other languages compute this too, so it never changes.
    """
    digest = hashlib.sha256(f"{experiment}:{unit}".encode(errors="replace")).digest()
    return int.from_bytes(digest[:4]) % BUCKETS


@dataclass(frozen=True)
class Variant:
    name: str
    buckets: int
    """How many of the 10,000 buckets it has. Variants take theirs in order, from 0."""
    source: str
    """The profile that it was copied from."""
    frozen: Profile

    @property
    def profile(self) -> str:
        """What to pass as `profile=` to the client. Its weights never change."""
        return self.frozen.name

    @property
    def share(self) -> float:
        return self.buckets / BUCKETS

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"profile": self.profile, "frozen": self.frozen.to_dict()}

    @classmethod
    def from_dict(cls, value: Mapping[str, Any]) -> "Variant":
        frozen = Profile.from_dict(value["frozen"])
        return cls(value["name"], value["buckets"], value["source"], frozen)


@dataclass(frozen=True)
class Experiment:
    name: str
    variants: tuple[Variant, ...]
    """The first is the control. In interleaving, the first is team "a" and the second team "b"."""
    method: Method = "split"
    measure: Measure = "acceptance"
    """What decides a split. It is fixed at the start, so that nobody picks it by the result."""
    started_at: str | None = None
    stopped_at: str | None = None

    def __post_init__(self) -> None:
        check_label(self.name, "an experiment")
        for what, choices in (("method", get_args(Method)), ("measure", get_args(Measure))):
            if getattr(self, what) not in choices:
                raise EsqacError(
                    f"Unknown {what} {getattr(self, what)!r}.\nChoose from {', '.join(choices)}."
                )
        names = [check_label(variant.name, "a variant") for variant in self.variants]
        if len(set(names)) < len(names):
            raise EsqacError(f"The variants are {', '.join(names)}.\nGive each a name of its own.")
        if self.method == "interleave" and [one.share for one in self.variants] != [0.5, 0.5]:
            raise EsqacError(
                "Interleaving shows every user a blend of two variants.\n"
                "Give exactly two, with no shares."
            )
        if self.method == "interleave" and self.measure != "acceptance":
            raise EsqacError(
                f"Interleaving counts whose suggestions are taken, not {self.measure}.\n"
                "Leave the measure out, or split the traffic instead."
            )

    @property
    def running(self) -> bool:
        return self.started_at is not None and self.stopped_at is None

    def assign(self, unit: str) -> Variant:
        """The variant of a user, which depends only on the id and the experiment's definition."""
        left = bucket(self.name, unit)
        for variant in self.variants[:-1]:
            if left < variant.buckets:
                return variant
            left -= variant.buckets
        return self.variants[-1]

    def admit(self, event: "Event") -> "Event":
        """A posted event as it may be spooled: its variant and time are not the sender's to say."""
        if not self.running or event.experiment != self.name:
            raise EsqacError(
                f"The experiment {event.experiment} is not running.\nSend no more events for it."
            )
        if self.method == "interleave":
            return replace(event, variant=None, time=time.time())
        return replace(event, variant=self.assign(event.unit).name, team=None, time=time.time())

    def to_dict(self) -> dict[str, Any]:
        variants = [variant.to_dict() for variant in self.variants]
        return vars(self) | {"running": self.running, "variants": variants}

    @classmethod
    def from_dict(cls, value: Mapping[str, Any]) -> "Experiment":
        """From the `value` of the document `experiment` in `<index>-meta`."""
        return cls(
            value["name"],
            tuple(map(Variant.from_dict, value["variants"])),
            *(value[key] for key in ("method", "measure", "started_at", "stopped_at")),
        )
