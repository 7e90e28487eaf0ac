"""Whole words and phrases in folded text."""

import re
from collections import defaultdict
from collections.abc import Iterable

from esqac.rules.lines import Expression, literal
from esqac.text import words

# Scripts that put no space between words, or, like Korean, none before a particle.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7ff"
    "\uf900-\ufaff\U00020000-\U0003ffff"
)
_is_unspaced = re.compile(f"[{_UNSPACED}]").match
_EDGE = rf"[^\pL\pN\pM]|[{_UNSPACED}]"


def any_phrase(phrases: Iterable[str]) -> Expression:
    """Matches a folded text that holds one of the phrases, however either is spaced."""
    by_edges: dict[tuple[bool, bool], set[str]] = defaultdict(set)
    for phrase in phrases:
        if folded := " ".join(words(phrase)):
            by_edges[_needs_edge(folded[0]), _needs_edge(folded[-1])].add(_body(folded))
    choices = [
        f"(?:^|{_EDGE})" * left + f"(?:{'|'.join(sorted(bodies))})" + f"(?:$|{_EDGE})" * right
        for (left, right), bodies in by_edges.items()
    ]
    return Expression("|".join(choices) or r"[^\s\S]")


def _needs_edge(char: str) -> bool:
    return char.isalnum() and not _is_unspaced(char)


def _body(folded: str) -> str:
    parts = [literal(folded[0])]
    for before, char in zip(folded, folded[1:], strict=False):
        if char != " ":
            may_part = before == " " or _is_unspaced(before) or _is_unspaced(char)
            parts.append(" ?" * bool(may_part) + literal(char))
    return "".join(parts)
