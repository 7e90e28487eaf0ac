"""One list, for a script or the command line."""

from collections.abc import Mapping
from typing import Any, Unpack

from esqac.client import Suggester, Suggestion
from esqac.scoring.request import Request
from esqac.settings import DEFAULT_SIZE, Settings, Where


def suggest(
    prefix: str,
    area: str | None = None,
    genre: str | None = None,
    *,
    size: int = DEFAULT_SIZE,
    profile: str | None = None,
    weights: Mapping[str, float] | None = None,
    strict: bool = False,
    exhaustive: bool = False,
    fill: bool = True,
    **where: Unpack[Where],
) -> list[Suggestion]:
    """`Suggester.suggest` on a connection of its own. Keep a `Suggester` to ask more than once."""
    Request(prefix, area, genre, size, weights or {})
    if Settings.resolve(**where).is_local:
        _check_local(where)
    access: dict[str, Any] = dict(where)
    with Suggester(**access) as suggester:
        return suggester.suggest(
            *(prefix, area, genre),
            size=size,
            profile=profile,
            weights=weights,
            strict=strict,
            exhaustive=exhaustive,
            fill=fill,
        )


def _check_local(where: Where) -> None:
    """Neither answer from the local engine for a store that publishes elsewhere, nor install it."""
    from esqac.jobs.site import opened

    with opened(where) as site:
        site.live()
