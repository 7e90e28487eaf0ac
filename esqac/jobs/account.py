"""The short account that a build ends with."""

from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow.compute as pc

from esqac.index.builds import Build
from esqac.snapshot.model import Snapshot
from esqac.store import IngestReport


@dataclass(frozen=True)
class BuildReport:
    ingested: IngestReport | None
    build: Build
    address: str
    language: str
    min_users: int
    held_back: Mapping[str, int]
    """The number of queries for each reason."""
    signals_off: Mapping[str, str]

    @classmethod
    def of(
        cls, ingested: IngestReport | None, snapshot: Snapshot, build: Build, address: str
    ) -> "BuildReport":
        reasons = held_back(snapshot)
        if (blocked := len(snapshot.texts) - build.suggestions) > 0:
            reasons["blocked"] = blocked
        about = (snapshot.language, snapshot.min_users)
        return cls(ingested, build, address, *about, reasons, snapshot.signals_off)

    @property
    def suggestions(self) -> int:
        return self.build.suggestions

    def lines(self) -> list[str]:
        build = self.build
        return [
            *(self.ingested.lines() if self.ingested else ()),
            f"Counted by {build.period} as of {build.as_of}, with a floor of {self.min_users} "
            f"user{'s' * (self.min_users != 1)} and language {self.language}.",
            *(f"The signal {name} is off: {why}." for name, why in self.signals_off.items()),
            f"Held back {describe(self.held_back)}.",
            f"Published {build.suggestions:,} suggestions as {build.alias} on {self.address}.",
        ]


def held_back(snapshot: Snapshot) -> dict[str, int]:
    counts = pc.value_counts(snapshot.held_back["reason"]).to_pylist()
    counts.sort(key=lambda one: (-one["counts"], one["values"]))
    return {one["values"]: one["counts"] for one in counts}


def describe(reasons: Mapping[str, int]) -> str:
    total = sum(reasons.values())
    each = ", ".join(f"{reason} {count:,}" for reason, count in reasons.items())
    return f"{total:,} {'query' if total == 1 else 'queries'}" + (f" ({each})" if each else "")
