"""Whole words and phrases in folded text."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

from esqac.rules.lines import Expression, literal
from esqac.text import words
from esqac.text.characters import UNSPACED

_UNSPACED = f"{UNSPACED}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
"""With Thai, Lao, Burmese and Khmer: scripts in which a word may begin and end anywhere."""
is_unspaced = re.compile(f"[{_UNSPACED}]").search

_EDGE = rf"[^\pL\pN\pM]|[{_UNSPACED}]"
# Korean folds to keystrokes. A phrase must end where a syllable does: not before a vowel, nor
# before a consonant that no vowel follows.
_SYLLABLE_END = "(?:$|[^ㄱ-ㅣ]|[ㄱ-ㅎ][ㅏ-ㅣ])"


def any_phrase(phrases: Iterable[str], *, across_spaces: bool = True) -> Expression:
    """Matches a folded text that holds one of the phrases, with or without their own spaces.

    `across_spaces` also lets a space stand inside a Japanese, Chinese or Korean word.
    """
    by_edges: dict[tuple[str, str], set[str]] = defaultdict(set)
    for phrase in phrases:
        if folded := " ".join(words(phrase)):
            by_edges[_edges(folded)].add(_body(folded, across_spaces))
    choices = [f"{left}(?:{'|'.join(sorted(b))}){right}" for (left, right), b in by_edges.items()]
    return Expression("|".join(choices) or r"[^\s\S]")


def _edges(folded: str) -> tuple[str, str]:
    first, last = (char.isalnum() and not is_unspaced(char) for char in (folded[0], folded[-1]))
    right = _SYLLABLE_END if "ㄱ" <= folded[-1] <= "ㅣ" else f"(?:$|{_EDGE})" * last
    return f"(?:^|{_EDGE})" * first, right


def _body(folded: str, across_spaces: bool) -> str:
    parts = [literal(folded[0])]
    for before, char in pairwise(folded):
        if char != " ":
            unspaced = bool(is_unspaced(before)) + bool(is_unspaced(char))
            may_part = before == " " or unspaced == 1 or (unspaced == 2 and across_spaces)
            parts.append(" ?" * may_part + literal(char))
    return "".join(parts)
