"""Texts that are private or mechanical, and so never shown however often they were searched.

Each check has signs: a loose RE2 expression that scans all texts at once. Only the few texts that
show a sign get the check itself.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache

from esqac.rules import addresses, machines, numbers
from esqac.rules.lines import Expression, joined
from esqac.settings import MAX_PREFIX_LENGTH

_PUNCTUATION = re.compile(r"[ -/:-@\[-`{-~]+")

CHECKS: tuple[tuple[str, Callable[[str], str | None]], ...] = (
    ("\ufffd", lambda text: "garbled text" if "\ufffd" in text else None),
    (r"^[\pP\pS\pZ]+$", lambda text: "no words" if _PUNCTUATION.fullmatch(text) else None),
    (addresses.SIGNS, addresses.address),
    (numbers.SIGNS, numbers.private_number),
    (machines.SIGNS, machines.made_by_machine),
)
"""The signs and the check of each family. A check takes what `plain` gives."""

_DISGUISED = (
    # Rare characters that `plain` may turn into any of the signs.
    r"[\p{Cf}\p{No}\x00-\x1f\x7f-\x{a0}\x{2000}-\x{2015}\x{2024}\x{202f}\x{205f}\x{2212}"
    r"\x{fe50}-\x{fe6f}\x{ff01}-\x{ff5e}\x{24b6}-\x{24e9}\x{1d400}-\x{1d7ff}]|[^\PN0-9]"
)
_DASHES = re.compile(r"[\u2010-\u2015\u2212]|(?<=\d)[ー─](?=\d)")
_DOTS = re.compile(r"(?<=[A-Za-z0-9])。(?=[A-Za-z0-9])")
_NOT_ASCII = re.compile(r"[^ -~]")


def reasons(texts: Sequence[str]) -> dict[int, str]:
    """The position of each unfit text, with the reason."""
    any_sign = "|".join([_DISGUISED, *(signs for signs, _ in CHECKS)])
    suspects = _scanner(any_sign).find(joined(texts))
    spelled = [plain(texts[position]) for position in suspects]
    lines = joined(spelled)
    found: dict[int, str] = {}
    for signs, check in CHECKS if suspects else ():
        for i in _scanner(signs).find(lines):
            if suspects[i] not in found and (why := check(spelled[i])):
                found[suspects[i]] = why
    return found


def plain(text: str) -> str:
    """Ordinary width and ASCII digits, with the case and punctuation that `fold` would drop."""
    # No query is this long, and the cut bounds the work.
    text = unicodedata.normalize("NFKC", text[:MAX_PREFIX_LENGTH])
    if not (text.isascii() and text.isprintable()):
        text = _NOT_ASCII.sub(lambda char: _plain_character(char[0]), text)
        text = _DOTS.sub(".", _DASHES.sub("-", text))
    return " ".join(text.split())


def _plain_character(char: str) -> str:
    kind = unicodedata.category(char)
    if kind == "Nd":
        return str(int(char))
    return "" if kind in ("Cc", "Cf") and not char.isspace() else char


@cache
def _scanner(signs: str) -> Expression:
    return Expression(signs, ignore_case=True)
