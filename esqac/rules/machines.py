"""Text that programs make: campaign tags, ids, keys and markup."""

import re

from esqac.rules import numbers

_TRACKING = re.compile(
    r"\butm[_ ](source|medium|campaign|term|content|id)\b"
    r"|\b(utm_\w+|gclid|fbclid|msclkid|dclid|yclid|mc_[ce]id|ref|aff\w*|cmp|cid|campaign\w*)=\S"
    r"|\w=[^\s&=]*&(amp;)?\w+="
)
_TAG = re.compile(r"[^\W_][\w.&+-]*_[\w.&+-]+")
_TAG_DATE = re.compile(r"(?<!\d)(19|20)\d\d((0[1-9]|1[0-2])([0-3]\d)?)?(?!\d)")
_SALES_TALK = (
    r"promo|campaign|newsletter|banner|outlet|deals|cpc|clearance|retargeting|remarketing"
    r"|affiliate|edm|black_?friday|cyber_?monday|new_?arrivals"
)
_TAG_WORD = re.compile(rf"(?:(?<!whole)(?<!re)sale|(?<![a-z])(?:{_SALES_TALK}))(?![a-z])")
_CAMEL_TAG = re.compile(r"(?:[A-Z][a-z]+){2,}(?:_(?:[A-Z][a-z]+)+)+")
_DASHED_TAG = re.compile(r"[a-z]{3,}(-[a-z]{2,})+-20\d\d(0[1-9]|1[0-2])[0-3]\d")
_ID = r"[a-z]{0,6}[-_:]?\d{5,}[a-z]?|b0[a-z0-9]{8}"
_IDS = re.compile(rf"(?<![\w.-])(?:{_ID})(?![\w-])")
_TOKEN = re.compile(
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<![0-9a-z])(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{24,}"
    r"|\beyj[\w-]{10,}\.[\w-]{10,}|\b(sk|pk|ghp|xox[bp])[_-][\w-]{24,}|\bakia[0-9a-z]{16}\b"
)
_MARKUP = re.compile(
    r"</[a-z]+>|<(script|iframe|img|svg)\b[^>]*=|<script\b.*\(|\bjavascript:\S+\(|\$\{jndi:"
    r"|\{search_?term\w*\}|\.\./\.\./|['\"]\s*(or|and)\s+['\"]?\d+['\"]?\s*=\s*['\"]?\d"
    r"|\bunion( all)? select (null|\d)|(%[0-9a-f]{2}){2}|\w%20\w"
)

_TAG_SIGN = rf"((19|20)\d\d|sale|{_SALES_TALK})"
SIGNS = "|".join(
    [
        rf"{_TAG_SIGN}\S*_|_\S*{_TAG_SIGN}|_(friday|monday|arrivals)",
        r"(?-i:[a-z]_[A-Z])|\butm|\pL\pP20\d{6}",
        r"-\S*-\S*(19|20)\d\d|-\S*(19|20)\d\d\S*-|(19|20)\d\d\S*-\S*-",
        r"\d{5}[a-z]?[^a-z0-9].*\d{5}|\bb0[a-z0-9]{8}|[0-9a-f]{24}|[0-9a-f]{8}-[0-9a-f]{4}-",
        r"\b(eyj|akia|(sk|pk|ghp|xox[bp])[_-])|[=<{]|%[0-9a-f]{2}|\.\./|script:|union\b.*select",
    ]
)
"""An RE2 expression that finds at least every text that `made_by_machine` has a name for."""


def made_by_machine(cased: str) -> str | None:
    """What kind of machine-made text this is, if it is one."""
    text = cased.casefold()
    if _TOKEN.search(text):
        return "id or key"
    if _is_campaign_tag(text) or _CAMEL_TAG.fullmatch(cased):
        return "campaign tag"
    if _is_list_of_ids(text):
        return "list of ids"
    return "code or markup" if _MARKUP.search(text) else None


def _is_campaign_tag(text: str) -> bool:
    if _TRACKING.search(text) or _DASHED_TAG.fullmatch(text):
        return True
    if re.fullmatch(r"\w+(-\w+){2,}", text) and _TAG_WORD.search(text) and _TAG_DATE.search(text):
        return True
    # Names in code have underscores too, but no date and no sales talk.
    for word in text.split():
        if "_" in word and _TAG.fullmatch(word):
            when = _TAG_DATE.search(word)
            if _TAG_WORD.search(word) or (when and (when[2] or word == text)):
                return True
    return False


def _is_list_of_ids(text: str) -> bool:
    ids = _IDS.findall(text)
    # Round numbers are prices and capacities.
    if len(ids) < 2 or all(found.endswith("000") for found in ids):
        return False
    if len(ids) > 2:
        return True
    is_alone = not re.search(r"\w", re.sub(r"\bor\b", "", _IDS.sub("", text)))
    return is_alone and len(ids[0]) == len(ids[1]) >= 6 and not numbers.is_product_code(text)
