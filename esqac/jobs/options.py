"""The keyword arguments of `ingest` and `build`, sorted by whom they are for."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from datetime import date, datetime
from typing import Any, Literal, cast

from esqac.errors import EsqacError
from esqac.logs import Log, LogOptions
from esqac.settings import BuildSettings, Language, Period, Where

File = str | os.PathLike[str]
Auto = Literal["auto"]


class IngestOptions(Where, total=False):
    """How to read logs: see `LogOptions`. The store remembers them."""

    columns: Mapping[str, str] | None
    timezone: str | None
    encoding: str | None
    date_format: str | None
    preset: str | None
    max_bad: float | None


class BuildOptions(IngestOptions, total=False):
    """See `BuildSettings`. Each is remembered until given again; "auto" follows the log again."""

    period: Period | Auto | None
    min_users: int | Auto | None
    language: Language | Auto | None
    depth: int | None
    shards: int | None
    replicas: int | Auto | None
    curated: File | None
    readings: File | None
    area_parents: File | None
    genre_parents: File | None
    adult_terms: File | None


class RefreshOptions(BuildOptions, total=False):
    """See `Routine`. These too are remembered, and "auto" goes back to the default."""

    smoke: str | Sequence[str] | None
    keep_raw_days: int | Auto | None
    keep_days: int | Auto | None


def where(options: Mapping[str, Any], allowed: type) -> Where:
    if unknown := options.keys() - allowed.__annotations__.keys():
        raise TypeError(f"unexpected keyword arguments: {', '.join(sorted(unknown))}")
    return cast(Where, given(options, Where.__annotations__))


def log_options(options: Mapping[str, Any]) -> LogOptions:
    return LogOptions(**given(options, (field.name for field in fields(LogOptions))))


def build_settings(options: Mapping[str, Any], remembered: BuildSettings) -> BuildSettings:
    changes = given(options, (field.name for field in fields(BuildSettings)))
    changes |= {name: None for name, value in changes.items() if value == "auto"}
    return replace(remembered, **changes)


def given(options: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: options[name] for name in names if options.get(name) is not None}


def flattened(logs: Iterable[Any]) -> list[Log]:
    """Logs given one by one or in a list."""
    return [one for log in logs for one in (log if isinstance(log, list | tuple) else [log])]


def day(value: date | str | None, option: str) -> date | None:
    if isinstance(value, datetime):
        return value.date()
    if not isinstance(value, str):
        return value
    try:
        return date.fromisoformat(value)
    except ValueError:
        raise EsqacError(f"{option} is {value!r}.\nWrite a date as 2026-03-31.") from None
