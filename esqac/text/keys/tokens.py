"""Tokens: the pieces of a query, each with its spellings. Keys are these, joined up."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntFlag, auto

from esqac.text.forms import LONG_VOWELS, SOUNDS, UNSPACE


class Spelling(IntFlag):
    """A way to write a token."""

    LITERAL = auto()
    WRITTEN_KANA = auto()
    """As it stands, kanji included, in the kana form."""
    WRITTEN_LATIN = auto()
    """As it stands, in the latin form."""
    KANA = auto()
    SPOKEN = auto()
    """Kana as romaji leads people to type them: づ as ず, and the particle は as わ."""
    HEPBURN = auto()
    """Without long vowels, as on road signs: tokyo."""
    HEPBURN_LONG = auto()
    KUNREI = auto()
    """Without long vowels, too."""
    LATIN = auto()
    """Pinyin with ü as v, or a reading in Latin letters from the user's list."""
    LATIN_U = auto()
    INITIALS = auto()
    INITIALS_ZH = auto()
    """With zh, ch and sh in full."""


_STANDS_IN = {
    Spelling.SPOKEN: Spelling.KANA,
    Spelling.KANA: Spelling.WRITTEN_KANA,
    Spelling.LATIN_U: Spelling.LATIN,
    Spelling.INITIALS_ZH: Spelling.INITIALS,
    Spelling.INITIALS: Spelling.LATIN,
    Spelling.LATIN: Spelling.HEPBURN,
    Spelling.KUNREI: Spelling.HEPBURN,
    Spelling.HEPBURN_LONG: Spelling.HEPBURN,
    Spelling.HEPBURN: Spelling.WRITTEN_LATIN,
}


@dataclass(frozen=True, eq=False, slots=True)
class Token:
    """A word, or part of one, under one reading."""

    literal: str
    """Its share of the query's start key, with the space that follows it there."""
    starts_word: bool
    spellings: Mapping[Spelling, str] = field(default_factory=dict)
    needs: int = 0
    """The spellings in which a key that holds this token is worth its room."""
    is_converted: bool = False
    """Whether it is typed by its reading and then converted, as Han characters are."""

    def spelt(self, spelling: Spelling) -> str:
        while spelling not in self.spellings and spelling in _STANDS_IN:
            spelling = _STANDS_IN[spelling]
        if spelling in self.spellings:
            return self.spellings[spelling]
        if spelling is Spelling.WRITTEN_KANA:
            return sounds(self.literal)
        return self.literal if spelling is Spelling.LITERAL else UNSPACE.apply(self.literal)


Slot = tuple[Token, ...]
"""One place in a query under each of its readings, the likeliest first."""


def sounds(folded: str) -> str:
    """Folded text in the kana form, as it is when more follows."""
    return LONG_VOWELS.apply(SOUNDS.apply(folded))
