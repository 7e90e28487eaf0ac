"""The forms that typed text is matched in, each a chain of steps, and the fields that use them."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

from esqac.text import romaji
from esqac.text.characters import (
    BOUNDARY,
    SEPARATORS,
    UNSPACED,
    ascii_rules,
    character_rules,
    protected_ranges,
)
from esqac.text.hangul import syllable_keystrokes
from esqac.text.steps import Rewrite, Step, Table, run

Form = Literal["literal", "kana", "latin"]
Kind = Literal["start", "word", "reading"]


@dataclass(frozen=True)
class Field:
    """A set of keys: the kind of match that they make, and the form that they are written in."""

    name: str
    kind: Kind
    form: Form


FIELDS = (
    Field("start", "start", "literal"),
    Field("word", "word", "literal"),
    Field("reading_kana", "reading", "kana"),
    Field("reading_latin", "reading", "latin"),
    Field("word_kana", "word", "kana"),
    Field("word_latin", "word", "latin"),
)

# A character that a space may follow.
_SPACED = f"[^ {BOUNDARY}{UNSPACED}]"
_INNER_DOT = rf"\.(?:(?![a-z0-9])|(?<={_SPACED}\.))"

CHARACTERS = Table("characters", character_rules, ascii_rules)
HANGUL = Table("hangul", syllable_keystrokes, dict)
PUNCTUATION = Table("punctuation", lambda: dict.fromkeys(SEPARATORS, " ") | {"'": ""})
DOTS = Rewrite("dots", _INNER_DOT, " ")
GAPS = Rewrite("gaps", f"{_INNER_DOT}|(?=[{UNSPACED}])(?<={_SPACED})", " ", _INNER_DOT)
SPACES = Rewrite("spaces", f" (?:(?<!{_SPACED} )|(?= *+{BOUNDARY}))", "")
TRIM = Rewrite("trim", f" (?:(?<![^ {BOUNDARY}] )|(?= *+(?![^{BOUNDARY}])))", "")
UNSPACE = Table("unspace", lambda: dict.fromkeys(f" .'{SEPARATORS}", ""))
SOUNDS = Table("sounds", romaji.sound_rules)
LONG_VOWELS = Table("long_vowels", romaji.long_vowel_rules)


@cache
def chain(form: Form, hangul: bool) -> tuple[Step, ...]:
    """The steps that turn typed text into one to three lines, each a prefix to look up.

    Steps of the same name are the same step. The last one writes each character that a typo may
    not edit three times, which puts it beyond the reach of two edits.
    """
    own: tuple[Step, ...]
    match form:
        case "literal":
            own = (PUNCTUATION, GAPS, SPACES)
        case "kana":
            own = (Rewrite("endings", *romaji.branching()), SOUNDS, LONG_VOWELS)
        case "latin":
            own = (UNSPACE,)
    return (*_tables(hangul), *own, _protect())


def context_chain(hangul: bool) -> tuple[Step, ...]:
    """The steps that give `context_key`."""
    return (*_tables(hangul), TRIM)


def typed(text: str, form: Form) -> list[str]:
    """The prefixes that `text` stands for in `form`, to be compared with keys."""
    lines = run(chain(form, hangul=True)[:-1], text).split("\n")
    return list(dict.fromkeys(lines))


def _tables(hangul: bool) -> tuple[Step, ...]:
    return (CHARACTERS, HANGUL) if hangul else (CHARACTERS,)


@cache
def _protect() -> Rewrite:
    ranges = "".join(f"{_in_class(first)}-{_in_class(last)}" for first, last in protected_ranges())
    return Rewrite("protect", f"([{ranges}])", "$1$1$1")


def _in_class(code: int) -> str:
    # Java and Python share no escape for characters beyond the first plane.
    return f"\\u{code:04x}" if code <= 0xFFFF else chr(code)
