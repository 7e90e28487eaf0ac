"""Tokens: the pieces of a query, each with its spellings. Keys are these, joined up."""

from collections.abc import Mapping
from enum import IntFlag, auto

from esqac.text.forms import LONG_VOWELS, SOUNDS, UNSPACE


class Spelling(IntFlag):
    """A way to write a token."""

    LITERAL = auto()
    """Its share of the query's start key, with the space that follows it there."""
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


class Token(dict[Spelling, str]):
    """A word, or part of one, under one reading: its text in each spelling.

    A spelling that was not given is worked out when first asked for.
    """

    __slots__ = ("ends_long", "is_converted", "needs", "starts_word")

    def __init__(
        self,
        literal: str,
        starts_word: bool,
        spellings: Mapping[Spelling, str] = {},
        needs: int = 0,
        is_converted: bool = False,
        ends_long: bool = False,
    ) -> None:
        super().__init__(spellings)
        self[Spelling.LITERAL] = literal
        self.starts_word = starts_word
        self.needs = needs
        """The spellings in which a key that holds this token is worth its room."""
        self.is_converted = is_converted
        """Whether it is typed by its reading and then converted, as Han characters are."""
        self.ends_long = ends_long
        """Whether its romaji is shorter without long vowels, but only at the end."""

    def __missing__(self, spelling: Spelling) -> str:
        if spelling in _STANDS_IN:
            self[spelling] = self[_STANDS_IN[spelling]]
        else:
            convert = sounds if spelling is Spelling.WRITTEN_KANA else UNSPACE.apply
            self[spelling] = convert(self[Spelling.LITERAL])
        return self[spelling]


Slot = tuple[Token, ...]
"""One place in a query under each of its readings, the likeliest first."""


def sounds(folded: str) -> str:
    """Folded text in the kana form, as it is when more follows."""
    return LONG_VOWELS.apply(SOUNDS.apply(folded))
