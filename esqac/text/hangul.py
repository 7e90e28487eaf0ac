"""Hangul as the keys of the standard two-set keyboard.

While 관악 is typed, the screen shows 고, 과, 관, 관ㅇ and 관아. As keystrokes, each of them is a
prefix of the next, whichever syllable a consonant ends up in.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from itertools import product

_INITIALS = "ㄱㄲㄴㄷㄸㄹㅁㅂㅃㅅㅆㅇㅈㅉㅊㅋㅌㅍㅎ"
_VOWELS = "ㅏ ㅐ ㅑ ㅒ ㅓ ㅔ ㅕ ㅖ ㅗ ㅗㅏ ㅗㅐ ㅗㅣ ㅛ ㅜ ㅜㅓ ㅜㅔ ㅜㅣ ㅠ ㅡ ㅡㅣ ㅣ"
_FINALS = (
    "ㄱ ㄲ ㄱㅅ ㄴ ㄴㅈ ㄴㅎ ㄷ ㄹ ㄹㄱ ㄹㅁ ㄹㅂ ㄹㅅ ㄹㅌ ㄹㅍ ㄹㅎ "
    "ㅁ ㅂ ㅂㅅ ㅅ ㅆ ㅇ ㅈ ㅊ ㅋ ㅌ ㅍ ㅎ"
)
_FIRST_SYLLABLE = 0xAC00


def has_hangul(texts: Iterable[str]) -> bool:
    """Whether any text holds Hangul, so that the engine needs the rules for its syllables."""
    search = re.compile("[\u1100-\u11ff\u3131-\u318e\u3200-\u321e\u3260-\u327e가-힣ﾡ-ￜ]").search
    return any(search(text) for text in texts if not text.isascii())


@cache
def jamo_keystrokes() -> dict[str, str]:
    """The keys for each conjoining jamo, which is what decomposed Hangul is made of."""
    blocks = ((0x1100, list(_INITIALS)), (0x1161, _VOWELS.split()), (0x11A8, _FINALS.split()))
    modern = {chr(code): keys for first, block in blocks for code, keys in enumerate(block, first)}
    # Standing alone, these two clusters decompose to archaic initials.
    return modern | {unicodedata.normalize("NFKD", "ㅀ"): "ㄹㅎ", "\u1121": "ㅂㅅ"}


@cache
def syllable_keystrokes() -> dict[str, str]:
    """The keys for each of the 11,172 syllables."""
    syllables = product(_INITIALS, _VOWELS.split(), ["", *_FINALS.split()])
    return {chr(code): "".join(keys) for code, keys in enumerate(syllables, _FIRST_SYLLABLE)}


def initials(text: str) -> str:
    """`text` with each syllable cut to its first consonant: 관악구 gives ㄱㅇㄱ."""
    keystrokes = syllable_keystrokes()
    composed = unicodedata.normalize("NFC", text)
    return "".join(keystrokes.get(character, character)[0] for character in composed)
