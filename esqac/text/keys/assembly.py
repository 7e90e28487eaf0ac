"""Joining tokens into keys, for many queries at once.

A query of tokens 0 to n gives keys that *begin* at token 0 or at a later word and run to its end.
A mixed key changes spelling at a *cut*: 東京 + らーめん is what the box holds in mid-composition.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from esqac.text.forms import FIELDS, Form
from esqac.text.keys.strings import Bytes, Positions, buffers, ranks, substrings
from esqac.text.keys.tokens import Spelling, Token

MAX_LATER_WORDS = 8
"""Later words of one query that keys start at."""

MAX_KEY_LENGTH = 80
"""Characters in a key, unless it is the whole query, as written or in its likeliest reading."""

_MAX_CUTS = 12
_MAX_CUTS_IN_LATER_WORDS = 2

_FIELD = {(field.kind == "word", field.form): place for place, field in enumerate(FIELDS)}

Mask = npt.NDArray[np.bool_]


@dataclass(frozen=True)
class _Keys:
    form: Form
    begins: Positions
    keys: pa.Array


class _Tokens:
    """The tokens of many readings, end to end."""

    def __init__(self, readings: Sequence[Sequence[Token]]) -> None:
        tokens = list(chain.from_iterable(readings))
        self._distinct = list(dict.fromkeys(tokens))
        numbers = {token: number for number, token in enumerate(self._distinct)}
        self._numbers = np.fromiter(map(numbers.__getitem__, tokens), np.int64, len(tokens))
        self._spelt: dict[Spelling, tuple[Bytes, Positions]] = {}
        self._needs = np.array([token.needs for token in self._distinct])[self._numbers]
        lengths = np.fromiter(map(len, readings), np.int64, len(readings))

        self.reading = np.repeat(np.arange(len(readings)), lengths)
        self.end = np.cumsum(lengths)[self.reading]
        self.is_first = ranks(self.reading) == 0
        self.starts_word = np.array([t.starts_word for t in self._distinct])[self._numbers]
        self.is_converted = np.array([t.is_converted for t in self._distinct])[self._numbers]

    def need(self, spelling: Spelling, starts: Positions, ends: Positions | None = None) -> Mask:
        """Whether any token from each start to its end, or the query's, needs `spelling`."""
        so_far = np.concatenate([[0], np.cumsum(self._needs & spelling.value)])
        return np.asarray(so_far[self.end[starts] if ends is None else ends] > so_far[starts])

    def spell(
        self, spelling: Spelling, starts: Positions, ends: Positions | None = None
    ) -> pa.Array:
        """The tokens from each start to its end, or the query's, joined."""
        if not len(starts):
            return pa.array([], pa.large_string())
        if spelling not in self._spelt:
            spelt = pa.array([token.spelt(spelling) for token in self._distinct], pa.large_string())
            self._spelt[spelling] = buffers(spelt.take(self._numbers))
        data, at = self._spelt[spelling]
        return substrings(data, at[starts], at[self.end[starts] if ends is None else ends])

    def mix(self, head: Spelling, tail: Spelling, begins: Positions, cuts: Positions) -> pa.Array:
        parts = self.spell(head, begins, cuts), self.spell(tail, cuts, self.end[begins])
        return pc.binary_join_element_wise(*parts, pa.scalar("", pa.large_string()))


def assemble(readings: Sequence[Sequence[Token]], texts: Positions) -> pa.Table:
    """All keys but the start keys, with repeats. `texts` says whose each reading is."""
    tokens = _Tokens(readings)
    begins = np.flatnonzero(tokens.starts_word | tokens.is_first)
    begins = begins[ranks(tokens.reading[begins]) <= MAX_LATER_WORDS]
    is_likeliest = (ranks(texts) == 0)[tokens.reading]
    later = begins[is_likeliest[begins] & ~tokens.is_first[begins]]
    literal = _Keys("literal", later, tokens.spell(Spelling.LITERAL, later))

    tables = []
    for keys in (literal, *_whole(tokens, begins)):
        tables.append(_table(tokens, texts, keys, is_likeliest & tokens.is_first))
    for keys in _mixed(tokens, begins):
        tables.append(_table(tokens, texts, keys, np.zeros_like(is_likeliest)))
    return pa.concat_tables(tables)


def key_table(texts: Positions, fields: Positions, keys: pa.Array) -> pa.Table:
    return pa.table({"text": texts.astype(np.int32), "field": fields.astype(np.uint8), "key": keys})


def shortened(keys: pa.Array) -> pa.Array:
    if (pc.max(pc.binary_length(keys)).as_py() or 0) <= MAX_KEY_LENGTH:
        return keys
    return pc.utf8_slice_codeunits(keys, 0, MAX_KEY_LENGTH)


def _table(tokens: _Tokens, texts: Positions, made: _Keys, stays_whole: Mask) -> pa.Table:
    keys = _with_long_o(made.keys) if made.form == "kana" else made.keys
    keys = pc.if_else(stays_whole[made.begins], keys, shortened(keys))
    is_first = tokens.is_first[made.begins]
    fields = np.where(is_first, _FIELD[False, made.form], _FIELD[True, made.form])
    return key_table(texts[tokens.reading[made.begins]], fields, keys)


def _whole(tokens: _Tokens, begins: Positions) -> Iterator[_Keys]:
    """The keys in one spelling throughout."""
    at = begins[tokens.need(Spelling.KANA, begins)]
    kana = tokens.spell(Spelling.KANA, at)
    yield _Keys("kana", at, kana)

    # An input method reads the nn of "onna" and "konnyaku" as ん alone.
    spoken = pc.replace_substring(tokens.spell(Spelling.SPOKEN, at), "NniY", "Ny")
    spoken = pc.replace_substring_regex(spoken, "Nn([aiueo])", r"N\1")
    differs = _mask(pc.not_equal(spoken, kana))
    yield _Keys("kana", at[differs], spoken.filter(differs))

    # And it reads the single n of "kinen" as the start of ね, so such romaji is a key as it is.
    is_misread = _mask(pc.match_substring_regex(kana, "N[aiueoy]"))
    for spelling in (Spelling.HEPBURN, Spelling.HEPBURN_LONG, Spelling.KUNREI):
        wanted = at[tokens.need(spelling, at) | is_misread]
        romaji = tokens.spell(spelling, wanted)
        yield _Keys("latin", wanted, romaji)
        if spelling is Spelling.HEPBURN:
            has_m = _mask(pc.match_substring_regex(romaji, "n[bpm]"))
            with_m = pc.replace_substring_regex(romaji.filter(has_m), "n([bpm])", r"m\1")
            yield _Keys("latin", wanted[has_m], with_m)

    for spelling in (Spelling.LATIN, Spelling.LATIN_U, Spelling.INITIALS, Spelling.INITIALS_ZH):
        wanted = begins[tokens.need(spelling, begins)]
        yield _Keys("latin", wanted, tokens.spell(spelling, wanted))


def _mixed(tokens: _Tokens, begins: Positions) -> Iterator[_Keys]:
    """The keys that change spelling on the way."""
    at, cuts = _cuts(tokens, begins, np.flatnonzero(tokens.is_converted) + 1)
    ends = tokens.end[at]
    at_word = np.append(tokens.starts_word, False)[cuts] & tokens.is_first[at]
    # The last kanji's own kana (食べる) may still lack their marks.
    has_kana = tokens.need(Spelling.WRITTEN_KANA, cuts - 1, cuts)
    mixes: list[tuple[Form, Spelling, Spelling, Mask]] = [
        ("kana", Spelling.WRITTEN_KANA, Spelling.KANA, has_kana),
        ("latin", Spelling.WRITTEN_LATIN, Spelling.LATIN, np.zeros_like(has_kana)),
        ("latin", Spelling.WRITTEN_LATIN, Spelling.LATIN_U, np.zeros_like(has_kana)),
    ]
    for form, head, tail, anyway in mixes:
        wanted = tokens.need(tail, cuts, ends) | anyway
        yield _Keys(form, at[wanted], tokens.mix(head, tail, at[wanted], cuts[wanted]))
    wanted = tokens.need(Spelling.HEPBURN, cuts, ends) & at_word
    at, cuts = at[wanted], cuts[wanted]
    yield _Keys("latin", at, tokens.mix(Spelling.WRITTEN_LATIN, Spelling.HEPBURN, at, cuts))

    # People who write "tokyo" out of habit still spell out the long vowels of the next word.
    at, cuts = _cuts(tokens, begins[tokens.is_first[begins]], begins[~tokens.is_first[begins]])
    wanted = tokens.need(Spelling.HEPBURN, at, cuts) & tokens.need(Spelling.HEPBURN, cuts)
    at, cuts = at[wanted], cuts[wanted]
    at, cuts = at[ranks(at) == 0], cuts[ranks(at) == 0]
    yield _Keys("latin", at, tokens.mix(Spelling.HEPBURN, Spelling.HEPBURN_LONG, at, cuts))
    yield _Keys("latin", at, tokens.mix(Spelling.HEPBURN_LONG, Spelling.HEPBURN, at, cuts))


def _cuts(tokens: _Tokens, begins: Positions, places: Positions) -> tuple[Positions, Positions]:
    """Each begin, paired with the first few `places` that follow it in its query."""
    first = np.searchsorted(places, begins, side="right")
    counts = np.searchsorted(places, tokens.end[begins], side="right") - first
    limits = np.where(tokens.is_first[begins], _MAX_CUTS, _MAX_CUTS_IN_LATER_WORDS)
    owners = np.repeat(np.arange(len(begins)), np.minimum(counts, limits))
    return begins[owners], places[first[owners] + ranks(owners)]


def _with_long_o(keys: pa.Array) -> pa.Array:
    """Typed text has no token boundaries, so an う that starts a token lengthens an o before it."""
    data, offsets = buffers(keys)
    data = data.copy()
    places = np.flatnonzero(data == ord("u"))
    places = places[~np.isin(places, offsets, kind="table")]
    while len(long := places[np.isin(data[places - 1], (ord("o"), ord("O")))]):
        data[long] = ord("o")
        places = places[data[places] == ord("u")]
    return pa.LargeStringArray.from_buffers(len(keys), pa.py_buffer(offsets), pa.py_buffer(data))


def _mask(booleans: pa.Array) -> Mask:
    return np.asarray(booleans.to_numpy(zero_copy_only=False))
