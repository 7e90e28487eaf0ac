"""Telling from a log's scripts how its Han characters are read."""

import re
from collections.abc import Sequence

from esqac.settings import Language
from esqac.text.characters import HAN
from esqac.text.hangul import has_hangul

_SAMPLE = 50_000

# Chinese logs hold a few Japanese titles; in Japanese ones about half of the queries have kana.
_KANA_SHARE = 0.05


def detect_language(texts: Sequence[str]) -> Language:
    """The language of the texts that are not in Latin letters, however few; else English."""
    others = [text for text in texts if not text.isascii()]
    sample = others[:: len(others) // _SAMPLE + 1]
    # Chinese borrows の as an ornament, so it is no evidence.
    has_kana, has_han = re.compile("[ぁ-ねは-ゖァ-ヺｦ-ﾝ]").search, re.compile(f"[{HAN}]").search
    kana = sum(1 for text in sample if has_kana(text))
    han = [text for text in sample if has_han(text) and not has_kana(text)]
    hangul = sum(has_hangul([text]) for text in sample)
    if hangul > kana + len(han):
        return "ko"
    if kana > _KANA_SHARE * len(han):
        return "ja"
    if not han:
        return "en"
    return "ja" if _lacking(han, "gb2312", "big5") > _lacking(han, "cp932") else "zh"


def _lacking(texts: Sequence[str], *character_sets: str) -> int:
    """How many Han characters are in none of the national sets: 駅 is only Japanese, 刘 Chinese."""
    characters = set(re.findall(f"[{HAN}]", "".join(texts)))
    return sum(
        not any(character.encode(name, "ignore") for name in character_sets)
        for character in characters
    )
