"""Texts that are private or mechanical, and so never shown however often they were searched."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache

from esqac.rules import addresses, numbers
from esqac.rules.lines import Expression, joined
from esqac.settings import MAX_PREFIX_LENGTH

_TRACKING = re.compile(
    r"\butm[_ ](source|medium|campaign|term|content|id)\b"
    r"|\b(utm_\w+|gclid|fbclid|msclkid|dclid|yclid|mc_[ce]id|ref|aff\w*|cmp|cid|campaign\w*)=\S"
    r"|\w=[^\s&=]*&(amp;)?\w+="
)
_TAG = re.compile(r"[^\W_][\w.&+-]*_[\w.&+-]+")
_TAG_DATE = re.compile(r"(?<!\d)(19|20)\d\d((0[1-9]|1[0-2])([0-3]\d)?)?(?!\d)")
_TAG_WORD = re.compile(
    r"(?<!whole)(?<!re)sale(?![a-z])|(?<![a-z])(promo|campaign|newsletter|banner|outlet|deals|cpc"
    r"|clearance|retargeting|remarketing|affiliate|edm|blackfriday|black_friday|cybermonday"
    r"|cyber_monday|new_?arrivals)(?![a-z])"
)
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
_DASHES = re.compile(r"[\u2010-\u2015\u2212]|(?<=\d)[ー─](?=\d)")
_DOTS = re.compile(r"(?<=[a-z0-9])。(?=[a-z0-9])")
_NOT_ASCII = re.compile(r"[^ -~]")


def reasons(texts: Sequence[str]) -> dict[int, str]:
    """The position of each unfit text, with the reason."""
    suspects = _suspicious().find(joined(texts))
    return {position: why for position in suspects if (why := _reason(texts[position]))}


@cache
def _suspicious() -> Expression:
    """Finds, in texts as they were typed, at least everything that `_reason` has a reason for."""
    # Rare characters that `_plain` may turn into any of the signs.
    disguised = (
        r"[\p{Cf}\p{No}\x00-\x1f\x7f-\x{a0}\x{2000}-\x{200a}\x{2024}\x{202f}\x{205f}\x{fe50}-\x{fe6f}"
        r"\x{ff01}-\x{ff5e}\x{24b6}-\x{24e9}\x{1d400}-\x{1d7ff}\x{fffd}]"
    )
    signs = (
        disguised,
        r"[_=<{%]|\.\./|://|script:|union\b|utm\b|[0-9a-f]{24}|[0-9a-f]{8}-[0-9a-f]{4}-",
        r"eyj|akia|(sk|pk|xox[bp])-|\bb0[a-z0-9]{8}",
        numbers.SIGNS,
        addresses.SIGNS,
    )
    return Expression("|".join(signs), ignore_case=True)


def _reason(text: str) -> str | None:
    if "\ufffd" in text:
        return "garbled text"
    # No query is this long, and the cut bounds the work.
    cased = _plain(text[:MAX_PREFIX_LENGTH])
    text = _DOTS.sub(".", cased.casefold())
    if addresses.has_email(text):
        return "email address"
    if addresses.has_url(text):
        return "URL"
    if _TOKEN.search(text):
        return "id or key"
    if private := numbers.private_number(text):
        return private
    if _is_campaign_tag(text) or _CAMEL_TAG.fullmatch(cased):
        return "campaign tag"
    if _is_list_of_ids(text):
        return "list of ids"
    return "code or markup" if _MARKUP.search(text) else None


def _plain(text: str) -> str:
    """Ordinary width and ASCII digits, with the punctuation that `fold` would drop."""
    text = unicodedata.normalize("NFKC", text)
    if not (text.isascii() and text.isprintable()):
        text = _NOT_ASCII.sub(lambda char: _plain_character(char[0]), text)
        text = _DASHES.sub("-", text)
    return " ".join(text.split())


def _plain_character(char: str) -> str:
    kind = unicodedata.category(char)
    if kind == "Nd":
        return str(int(char))
    return "" if kind in ("Cc", "Cf") and not char.isspace() else char


def _is_campaign_tag(text: str) -> bool:
    if _TRACKING.search(text) or _DASHED_TAG.fullmatch(text):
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
