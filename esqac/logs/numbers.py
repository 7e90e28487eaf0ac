"""Numbers as people and spreadsheets write them."""

import pyarrow as pa
import pyarrow.compute as pc

from esqac.logs.cells import as_text, for_distinct

_WHOLE = ("count", "users", "hits", "rank")
_NOTHING = r"^(?:-+|–|—|n/?a|#n/a|nan|null|none|nil|<na>|\\n|\(not set\))$"
_DECORATION = r"[\s\p{Z}'’\p{Sc}円元원]|^=|\"|^(?:usd|eur|gbp|jpy|chf)|(?:usd|eur|gbp|jpy|chf)$"
_COMMA_DECIMAL = r"^[-+]?(?:\d*,(?:\d\d?|\d{4,})|(?:0|\d{4,}),\d+|[\d.]+\.\d{3}(?:,\d+|\.\d{3}))$"
_POINT_DECIMAL = r"^[-+]?(?:\d*\.(?:\d\d?|\d{4,})|(?:0|\d{4,})\.\d+|[\d,]+,\d{3}(?:\.\d+|,\d{3}))$"
_GROUPED = r"^[-+]?[1-9]\d{0,2}(?:MARK\d\d)*(?:MARK\d{3})+(?:[.,]\d+)?$"
_NUMBER = r"^[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?$"


def read_numbers(name: str, values: pa.Array) -> pa.Array:
    """The column's numbers: null where a cell says "none", NaN where it is unreadable."""
    if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
        numbers = values.cast(pa.float64(), safe=False)
        return pc.if_else(pc.is_nan(numbers), None, numbers)
    if pa.types.is_decimal(values.type):
        return values.cast(pa.string()).cast(pa.float64())
    return for_distinct(as_text(values), lambda text: _parse(name, text))


def _parse(name: str, text: pa.Array) -> pa.Array:
    text = pc.utf8_lower(pc.utf8_normalize(text, "NFKC"))
    text = pc.if_else(pc.match_substring_regex(text, _NOTHING), None, text)
    text = pc.replace_substring(pc.replace_substring_regex(text, _DECORATION, ""), "−", "-")
    text = pc.replace_substring_regex(text, r"^\((.*)\)$|^(.*\d)-$", r"-\1\2")
    for mark in _group_marks(name, text):
        grouped = pc.match_substring_regex(text, _GROUPED.replace("MARK", f"[{mark}]"))
        text = pc.if_else(grouped, pc.replace_substring(text, mark, ""), text)
    text = pc.replace_substring(text, ",", ".")
    return pc.if_else(pc.match_substring_regex(text, _NUMBER), text, "nan").cast(pa.float64())


def _group_marks(name: str, text: pa.Array) -> str:
    """The marks that group digits in this column, going by the cells that have one meaning."""

    def some(pattern: str) -> int:
        return int(pc.match_substring_regex(text, pattern).true_count)

    if name in ("lat", "lon"):
        return ""
    comma, point = some(_COMMA_DECIMAL), some(_POINT_DECIMAL)
    if comma or point:
        return "." if comma > point else ","
    # 1.234 beside 56 in a column of counts is a thousand and more; 5.000 beside 7.000 is five.
    whole = name in _WHOLE and (some(r"^\d{1,3}$") or some(r"\.\d{3}$") > some(r"\.000$"))
    return ",." if whole else ","
