"""The character table: what each character is, once case, width and accents are set aside."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, product

from esqac.text.hangul import jamo_keystrokes

BOUNDARY = "\x1f"
"""Parts texts that are folded together. It passes every step, and no rule reaches across it."""

SEPARATORS = '-_,;:/\\|~!?"()[]{}¡¿·•、。・〈〉《》「」『』【】〔〕〖〗〘〙〚〛،؛؟।'
"""Punctuation that only parts words. The dot has a rule of its own."""

HAN = "々-〇\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
KANA = "ぁ-ゖゝゞァ-ヺー-ヾ"
HANGUL_LETTERS = "\u1100-\u115e\u1161-\u11ffㄱ-ㅣㅥ-ㆎ가-힣"
UNSPACED = HAN + KANA + HANGUL_LETTERS
"""Scripts in which a space between words is optional, as the inside of a character class."""

# The blocks that hold cased letters, accents or compatibility forms in living use.
_BLOCKS = (
    (0x0000, 0x33FF),
    (0xA640, 0xA7FF),
    (0xF900, 0xFFFF),
    (0x1D400, 0x1D7FF),
    (0x1F100, 0x1F2FF),
    (0x2F800, 0x2FA1F),
    (0xE0000, 0xE01EF),
)

# Marks that writers may leave out. The vowel signs of Indic scripts and Thai are not among them.
_OPTIONAL_MARKS = (
    (0x0300, 0x036F),
    (0x0591, 0x05C7),
    (0x064B, 0x065F),
    (0x180B, 0x180F),
    (0x1AB0, 0x1AFF),
    (0x1DC0, 0x1DFF),
    (0x20D0, 0x20FF),
    (0x3099, 0x309A),
    (0xFE00, 0xFE2F),
    (0xE0100, 0xE01EF),
)

_VOICING_MARKS = {"\u3099": "\u3099゛ﾞ", "\u309a": "\u309a゜ﾟ"}

_BY_HAND = {
    character: folded
    for characters, folded in (
        (BOUNDARY, BOUNDARY),
        ("™®©℠゛゜\u0640\u115f\u1160", ""),
        ("`´‘’‚‛′ʹʻʼ", "'"),
        ("“”„‟″«»‹›〝〞〟", '"'),
        ("‐‒–—―−゠", "-"),
        ("〜〰", "~"),
        ("⁄∕", "/"),
        ("æ", "ae"),
        ("œ", "oe"),
        ("þ", "th"),
        ("đð", "d"),
        ("ħ", "h"),
        ("ı", "i"),
        ("ł", "l"),
        ("ø", "o"),
        ("ŧ", "t"),
        ("й", "й"),
        ("ゕ", "か"),
        ("ゖ", "け"),
    )
    for character in characters
}


@cache
def character_rules() -> dict[str, str]:
    """Every rule of the table. Applying it twice changes nothing more."""
    codes = chain.from_iterable(range(first, last + 1) for first, last in _BLOCKS)
    rules = _rules_for(codes)
    kana = [chr(code) for code in chain(range(0x3041, 0x30FB), range(0xFF66, 0xFF9E))]
    for base, (mark, spellings) in product(kana, _VOICING_MARKS.items()):
        voiced = unicodedata.normalize("NFC", rules.get(base, base) + mark)
        if len(voiced) == 1 and voiced != mark:
            rules |= {base + spelling: voiced for spelling in spellings}
    return rules | {"и\u0306": "й", "И\u0306": "й"}


def ascii_rules() -> dict[str, str]:
    return _rules_for(range(128))


def protected_ranges() -> Sequence[tuple[int, int]]:
    """The code points that a typo may not edit, as inclusive ranges: digits, Han and symbols."""
    return (
        (0x21, 0x40),
        (0x5B, 0x60),
        (0x7B, 0xBF),
        (0xD7, 0xD7),
        (0xF7, 0xF7),
        (0x2000, 0x3040),
        (0x3190, 0xABFF),
        (0xE000, 0x10FFFF),
    )


def _rules_for(codes: Iterable[int]) -> dict[str, str]:
    return {old: new for old in map(chr, codes) if (new := _fold(old)) != old}


def _fold(character: str) -> str:
    if character in _BY_HAND:
        return _BY_HAND[character]
    code, category = ord(character), unicodedata.category(character)
    if category == "Cc" or category[0] == "Z":
        return " "
    if category == "Cf" or (
        category[0] == "M" and any(first <= code <= last for first, last in _OPTIONAL_MARKS)
    ):
        return ""
    if category == "Nd":
        return str(unicodedata.digit(character))
    if "ァ" <= character <= "ヶ" or character in "ヽヾ":
        return _fold(chr(code - 0x60))
    if "ぁ" <= character <= "ゞ":
        return character
    if (lower := character.casefold()) != character:
        return "".join(map(_fold, lower))
    if character in jamo_keystrokes():
        return jamo_keystrokes()[character]
    # A negated symbol such as ≠ decomposes too, but its stroke is no accent.
    for form in ("NFKC", "NFD") if category[0] == "L" else ("NFKC",):
        if (parts := unicodedata.normalize(form, character)) != character:
            return "".join(map(_fold, parts))
    return character
