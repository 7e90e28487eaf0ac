"""Which of a log's columns holds what."""

import re
import shlex
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from esqac.errors import EsqacError
from esqac.logs.options import COLUMNS, LogOptions

# In order of preference, after esqac's own name. Nothing stands for area or genre: a site has
# several candidates for each (country, region, city), and the choice is its own.
_USUAL_NAMES = {
    "time": "timestamp datetime eventtime eventtimestamp searchtime querytime searchedat createdat "
    "ts date searchdate eventdate day week month yearmonth 日時 検索日時 日付 时间 日期 datum",
    "query": "searchterm searchterms searchquery keyword keywords searchkeyword searchphrase "
    "querytext userquery queries term q search 検索キーワード キーワード 検索語 クエリ 关键词 "
    "搜索词 검색어 suchbegriff",
    "count": "searches searchcount totalsearches querycount frequency 検索回数 検索数 回数",
    "users": "uniqueusers distinctusers usercount totalusers",
    "user": "userid uid visitorid clientid userpseudoid anonid customerid ユーザーid",
    "session": "sessionid",
    "search_id": "queryid",
    "hits": "numhits hitcount totalhits numresults resultcount resultscount",
    "clicked": "clickedurl clickurl clickeditem",
    "rank": "clickrank itemrank",
    "value": "revenue",
    "lat": "latitude",
    "lon": "longitude lng",
}


@dataclass(frozen=True)
class Reading:
    """The options given now bind; remembered ones apply only where they fit the log."""

    given: LogOptions
    remembered: LogOptions

    @property
    def options(self) -> LogOptions:
        return self.given.over(self.remembered)

    def not_insisting_on(self, column: str) -> "Reading":
        columns = {name: theirs for name, theirs in self.given.columns.items() if name != column}
        return Reading(replace(self.given, columns=columns), self.remembered)


class MissingColumnError(EsqacError):
    def __init__(self, log: str, column: str, header: Sequence[str], reading: Reading) -> None:
        used = match_columns(header, reading).values()
        unused = [name for at, name in enumerate(header) if name and at not in used]
        example = shown(unused[0]) if column == "query" and unused else "NAME"
        super().__init__(
            f'{log} has no "{reading.given.columns.get(column) or column}" column '
            f"(found: {', '.join(shown(name) for name in header[:30] if name)}).\n"
            f"Name it with --column {column}={shlex.quote(example)}."
        )
        self.column = column


def match_columns(header: Sequence[str], reading: Reading) -> dict[str, int]:
    """The position in `header` of each esqac column that it has.

    `date` is added where the day stands in a column of its own, beside the time.
    """
    plain = [_plain(name) for name in header]

    def position(name: str) -> int | None:
        if name in header:
            return header.index(name)
        return plain.index(_plain(name)) if _plain(name) and _plain(name) in plain else None

    found: dict[str, int] = {}
    for name, theirs in reading.given.columns.items():
        if theirs and (at := position(theirs)) is not None:
            found[name] = at
    named = reading.options.columns
    wanted = [(name, theirs) for name, theirs in named.items() if name not in found]
    wanted += [(name, name) for name in COLUMNS]
    wanted += [(name, usual) for name, names in _USUAL_NAMES.items() for usual in names.split()]
    if "time" not in reading.given.columns or _plain(named["time"]) == "time":
        wanted += [("date", "date"), ("date", "day"), ("date", "日付")]
    for name, theirs in wanted:
        at = position(theirs)
        free = at not in found.values() or theirs == name == "query"
        if at is not None and free and named.get(name) != "":
            found.setdefault(name, at)
    return found


def missing_columns(found: Sequence[str], reading: Reading) -> list[str]:
    """The columns without which the log cannot be read."""
    only_clicks = "search_id" in found and "clicked" in found
    named = [name for name, theirs in reading.given.columns.items() if theirs]
    needed = [*([] if only_clicks else ["query"]), "time", *named]
    return [name for name in needed if name not in found]


def require_columns(log: str, header: Sequence[str], reading: Reading) -> dict[str, int]:
    """`match_columns`, or an error that says what is missing."""
    found = match_columns(header, reading)
    for name in missing_columns(list(found), reading):
        raise MissingColumnError(log, name, header, reading)
    return found


def shown(text: str, limit: int = 60) -> str:
    """A log's text, made safe and short enough for a terminal."""
    printable = "".join(letter if letter.isprintable() else "?" for letter in text[:limit])
    return printable + "..." * (len(text) > limit)


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())
