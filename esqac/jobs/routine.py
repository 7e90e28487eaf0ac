"""What `refresh` remembers beyond the settings of a build."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

from esqac.jobs import options
from esqac.jobs.site import Site
from esqac.scoring.request import Request
from esqac.store.ages import RAW_DAYS, Retention


@dataclass(frozen=True)
class Routine:
    smoke: list[str]
    """Each a `PREFIX` that must give a suggestion, or a `PREFIX=QUERY` that must give that one."""
    keep_raw_days: int | None = None
    keep_days: int | None = None
    """See `Store.prune`. None is its default."""

    @classmethod
    def of(cls, site: Site, given: Mapping[str, Any]) -> "Routine":
        """The remembered routine, changed by what is given."""
        # Retention is the whole store's, and smoke queries are one index's.
        known = (site.recall("retention") or {}) | (site.recall(f"smoke-{site.index}") or {})
        chosen = known | options.given(given, (field.name for field in fields(cls)))
        smoke = chosen.pop("smoke", [])
        days = {name: None if value == "auto" else value for name, value in chosen.items()}
        return cls(list(filter(None, [smoke] if isinstance(smoke, str) else smoke)), **days)

    def __post_init__(self) -> None:
        # Each raises now for what it would refuse once the index is built.
        Retention(self.raw_days, self.keep_days)
        for query in self.smoke:
            Request(query.partition("=")[0])

    @property
    def raw_days(self) -> int:
        return RAW_DAYS if self.keep_raw_days is None else self.keep_raw_days

    def remember(self, site: Site) -> None:
        retention = asdict(self)
        site.remember(f"smoke-{site.index}", {"smoke": retention.pop("smoke")})
        site.remember("retention", retention)
