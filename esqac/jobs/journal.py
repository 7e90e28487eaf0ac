"""What one run leaves in the cluster for the next run and for `status`, wherever those are."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime

from esqac.engine.connection import Json
from esqac.engine.meta import Meta
from esqac.index.builds import KEPT, Build, Origin

_DOCUMENT = "journal"


def withdraw(meta: Meta, build: Build) -> None:
    """Record that `build` is being rolled back from."""

    def add(journal: Json | None) -> Json:
        withdrawn = [*(journal or {}).get("withdrawn", []), asdict(build.origin)]
        return (journal or {}) | {"withdrawn": withdrawn[-KEPT:]}

    meta.change(_DOCUMENT, add)


def withdrawn(meta: Meta) -> list[Origin]:
    """The origins of the builds rolled back from since the last new one."""
    return list(map(Origin.of, (meta.read(_DOCUMENT) or {}).get("withdrawn", [])))


def record_refresh(meta: Meta, outcome: str, reasons: Sequence[str] = ()) -> None:
    at = datetime.now(UTC).isoformat(timespec="seconds")
    last = {"refresh": {"at": at, "outcome": outcome, "reasons": list(reasons)}}
    meta.change(
        _DOCUMENT, lambda journal: last if outcome == "published" else (journal or {}) | last
    )


def last_refresh(meta: Meta) -> Json | None:
    """`at`, `outcome` and `reasons`; None if there has been none since the last `build`."""
    last: Json | None = (meta.read(_DOCUMENT) or {}).get("refresh")
    return last


def clear(meta: Meta) -> None:
    if meta.read(_DOCUMENT):
        meta.write(_DOCUMENT, {})
