"""Chinese tokens: each character with its pinyin and initials."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

from esqac.text.folding import fold
from esqac.text.keys.tokens import Slot, Spelling, Token

_LONGEST_PHRASE = 6
_MAX_READINGS = 3

# The dictionary lists every reading ever attested. One in use has this share of the phrases.
_LIVING_SHARE = 0.03

# Readings that these characters have as surnames, and so in hardly any phrase.
_SURNAMES = (
    "单shan 單shan 曾zeng 仇qiu 解xie 区ou 區ou 朴piao 查zha 盖ge 缪miao 翟zhai 尉yu "
    "乐yue 樂yue 覃qin 召shao 秘bi 繁po 折she 种chong 员yun 隗wei"
)


@dataclass(frozen=True)
class _Dictionary:
    phrases: dict[str, list[list[str]]]
    characters: dict[int, str]
    uses: dict[str, Counter[str]]
    """For each character, the number of phrases with each of its readings."""
    surnames: dict[str, str]


def read_chinese(run: str) -> list[Slot]:
    """The tokens of unspaced characters. Within a known phrase, each has one reading."""
    phrases, text = _dictionary().phrases, fold(run)
    slots: list[Slot] = []
    while (at := len(slots)) < len(text):
        ends = range(min(at + _LONGEST_PHRASE, len(text)), at + 1, -1)
        phrase = next((text[at:end] for end in ends if text[at:end] in phrases), text[at])
        for character, known in zip(phrase, phrases.get(phrase, [[]]), strict=True):
            slots.append(_slot(character, tuple(known), not slots))
    return slots


def latin_token(literal: str, syllables: Sequence[str], starts_word: bool) -> Token:
    """`literal` under a reading in folded syllables, where v stands for ü."""
    whole = "".join(syllables)
    spellings = {
        Spelling.LATIN: whole,
        Spelling.LATIN_U: whole.replace("lv", "lu").replace("nv", "nu"),
    }
    needs = Spelling.LATIN
    is_pinyin = len(syllables) == len(literal) and not literal.isascii()
    if is_pinyin:
        needs |= Spelling.INITIALS
        spellings[Spelling.INITIALS] = "".join(syllable[0] for syllable in syllables)
        spellings[Spelling.INITIALS_ZH] = "".join(
            syllable[: 2 if syllable[1:2] == "h" else 1] for syllable in syllables
        )
        if spellings[Spelling.INITIALS_ZH] != spellings[Spelling.INITIALS]:
            needs |= Spelling.INITIALS_ZH
    if spellings[Spelling.LATIN_U] != whole:
        needs |= Spelling.LATIN_U
    return Token(literal, starts_word, spellings, needs.value, is_converted=not literal.isascii())


@lru_cache(1 << 16)
def _slot(character: str, in_phrase: tuple[str, ...], is_first: bool) -> Slot:
    readings = [_toneless(reading) for reading in in_phrase] or _readings(character)
    if is_first and not in_phrase and character in _dictionary().surnames:
        readings.insert(1, _dictionary().surnames[character])
    distinct = list(dict.fromkeys(readings))[:_MAX_READINGS]
    tokens = tuple(latin_token(character, [reading], is_first) for reading in distinct)
    return tokens or (Token(character, is_first),)


def _readings(character: str) -> list[str]:
    listed = _dictionary().characters.get(ord(character))
    if not listed:
        return []
    readings = list(dict.fromkeys(map(_toneless, listed.split(","))))
    uses = _dictionary().uses.get(character)
    if not uses:
        # The phrases are in simplified characters, so they say nothing of traditional ones.
        return readings[:2]
    living = [name for name, count in uses.most_common() if count >= _LIVING_SHARE * uses.total()]
    return readings[:1] + living


@cache
def _toneless(syllable: str) -> str:
    return fold(unicodedata.normalize("NFD", syllable).replace("u\u0308", "v"))


@cache
def _dictionary() -> _Dictionary:
    from pypinyin.constants import PHRASES_DICT, PINYIN_DICT

    uses: dict[str, Counter[str]] = defaultdict(Counter)
    for phrase, readings in PHRASES_DICT.items():
        for character, (reading, *_) in zip(phrase, readings, strict=True):
            uses[character][_toneless(reading)] += 1
    surnames = {entry[0]: entry[1:] for entry in _SURNAMES.split()}
    return _Dictionary(PHRASES_DICT, PINYIN_DICT, dict(uses), surnames)
