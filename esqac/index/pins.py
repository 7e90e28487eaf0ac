"""How pins are indexed.

A suggestion's pins share a slot when they share their dates. A slot is two fields: the terms that
the pins answer to, and the time during which they do.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime, time
from zoneinfo import ZoneInfo

from esqac import text
from esqac.errors import EsqacError
from esqac.index import terms
from esqac.rules import Pin, Rules
from esqac.snapshot.curated import pinned_prefixes

MAX_SLOTS = 8
"""Each slot adds clauses to every template, and the engine limits a template's size."""


def within_limit(rules: Rules) -> Rules:
    if slots(rules) > MAX_SLOTS:
        raise EsqacError(
            f"One suggestion would be pinned for more than {MAX_SLOTS} different ranges of dates.\n"
            "Remove its past pins with `esqac unpin`."
        )
    return rules


def slots(rules: Rules) -> int:
    """The most slots that any one suggestion needs."""
    dates = defaultdict(set)
    for pin in rules.pins:
        dates[text.identity(pin.text)].add((pin.start, pin.end))
    return max(map(len, dates.values()), default=0)


def fields(pins: Sequence[Pin], suggestion: str, hangul: bool, timezone: str) -> dict[str, object]:
    """The slots of one suggestion. A pin's first and last days count whole, in `timezone`."""
    zone = ZoneInfo(timezone)
    by_dates: dict[tuple[date | None, date | None], list[str]] = defaultdict(list)
    for pin in pins:
        names = [name for name in (pin.area, pin.genre) if name]
        marker = (terms.SHORTLIST, terms.AREA, terms.GENRE, terms.PAIR)[
            bool(pin.area) + 2 * bool(pin.genre)
        ]
        head = marker + "".join(terms.spelled(name, terms.LITERAL, hangul) for name in names)
        by_dates[pin.start, pin.end] += [
            head + terms.protected(prefix) for prefix in pinned_prefixes(pin, suggestion)
        ]
    filled: dict[str, object] = {}
    for slot, ((start, end), lines) in enumerate(by_dates.items()):
        filled[f"pin_{slot}"] = "\n".join(lines)
        filled[f"pin_{slot}_dates"] = {
            "gte": datetime.combine(start or date(1970, 1, 2), time.min, zone).isoformat(),
            "lte": datetime.combine(end or date(2999, 1, 1), time(23, 59, 59), zone).isoformat(),
        }
    return filled
