"""What a user can say about how a log is to be read."""

import codecs
import os
import zoneinfo
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from esqac.errors import EsqacError

if TYPE_CHECKING:
    import pandas as pd

    from esqac.logs.cluster import ClusterLog

Log: TypeAlias = Union[str, "os.PathLike[str]", "pd.DataFrame", "ClusterLog"]
"""A file, a folder or a glob, here or on s3://; a DataFrame; or indexes of a cluster."""

COLUMNS = (
    *("time", "query", "count", "users", "user", "session", "search_id", "source"),
    *("area", "genre", "hits", "clicked", "rank", "title", "value", "lat", "lon"),
)
PRESETS = ("ubi", "ga4")
DATE_ORDERS = ("day-first", "month-first")
DEFAULT_MAX_BAD = 0.01

NO_ID = [
    *("-", "--", "?", "-1", "\\n", "n/a", "na", "<na>", "nan", "nil", "none", "null", "(null)"),
    *("anon", "anonymous", "guest", "undefined", "unknown", "(not set)", "(none)"),
    "00000000-0000-0000-0000-000000000000",
]
"""What logs write in place of an id, in lower case."""


@dataclass(frozen=True)
class LogOptions:
    """How to read logs. None or empty means: not given."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """esqac's name -> the log's name or nested path; an empty name leaves the column unread."""
    timezone: str | None = None
    encoding: str | None = None
    date_format: str | None = None
    """day-first, month-first or a strftime pattern."""
    preset: str | None = None
    max_bad: float | None = None
    """The share of a log's rows that may be bad; 0.01 unless given."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", dict(self.columns or {}))
        for name in ("timezone", "encoding", "date_format", "preset"):
            object.__setattr__(self, name, getattr(self, name) or None)
        for name, theirs in self.columns.items():
            if name not in COLUMNS:
                raise EsqacError(
                    f"--column {name}={theirs}: esqac has no column {name!r}.\n"
                    f"Put esqac's name first, one of: {', '.join(COLUMNS)}."
                )
        if self.timezone:
            object.__setattr__(self, "timezone", _zone_name(self.timezone))
        if self.encoding:
            object.__setattr__(self, "encoding", _codec_name(self.encoding))
        if self.date_format not in (None, *DATE_ORDERS) and "%" not in str(self.date_format):
            raise EsqacError(
                f"Unknown --date-format {self.date_format!r}.\n"
                "Give day-first, month-first or a pattern such as '%d/%m/%Y %H:%M'."
            )
        if self.preset not in (None, *PRESETS):
            raise EsqacError(f"Unknown --preset {self.preset!r}.\nChoose {' or '.join(PRESETS)}.")
        if self.max_bad is not None and not 0 <= self.max_bad <= 1:
            raise EsqacError(
                f"--max-bad is {self.max_bad}.\nGive a share from 0 to 1, such as 0.05 for 5%."
            )

    def to_dict(self) -> dict[str, Any]:
        """The options that were given, as JSON values."""
        values = {option.name: getattr(self, option.name) for option in fields(self)}
        return {name: value for name, value in values.items() if value not in (None, {})}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "LogOptions":
        return cls(**values)

    def over(self, earlier: "LogOptions") -> "LogOptions":
        """These options, with `earlier` ones wherever none is given."""
        columns = {**earlier.columns, **self.columns}
        return self.from_dict({**earlier.to_dict(), **self.to_dict(), "columns": columns})


@cache
def _zone_name(given: str) -> str:
    if given.upper() == "UTC":
        return "UTC"
    for name in zoneinfo.available_timezones() - {"localtime", "Factory"}:
        if name.lower() == given.lower():
            return name
    raise EsqacError(f"Unknown --timezone {given!r}.\nGive a name such as Asia/Tokyo or UTC.")


def _codec_name(given: str) -> str:
    try:
        "".encode(given)
    except (LookupError, ValueError):
        raise EsqacError(
            f"Unknown --encoding {given!r}.\n"
            "Give a name such as utf-8, utf-16, shift_jis, gb18030 or windows-1252."
        ) from None
    name = codecs.lookup(given).name
    # Files that go by these names are nearly always in the superset that Windows writes.
    supersets = {"shift_jis": "cp932", "gb2312": "gb18030", "gbk": "gb18030", "euc_kr": "cp949"}
    return {**supersets, "utf-8-sig": "utf-8"}.get(name, name)
