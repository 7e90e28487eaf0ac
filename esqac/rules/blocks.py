"""Blocks, and finding the texts that they hide."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from esqac.errors import EsqacError
from esqac.rules.checks import check_text
from esqac.rules.lines import Expression, joined
from esqac.rules.patterns import Patterns, check_pattern
from esqac.rules.phrases import any_phrase
from esqac.text import fold_all, identity, identity_all

Match = Literal["exact", "word", "pattern"]

# Folding drops apostrophes, which would hide "acme" in "acme's" and "l'acme".
_ELISION = re.compile(r"['’＇](?=s\b)|(?<=\b[ld])['’＇]", re.IGNORECASE)


@dataclass(frozen=True)
class Block:
    """Hides one query (exact), any with a word or phrase (word), or any that fits a pattern."""

    text: str
    match: Match = "exact"

    def __post_init__(self) -> None:
        if self.match not in get_args(Match):
            raise EsqacError(
                f"A block cannot match by {self.match!r}.\nChoose exact, word or pattern."
            )
        if self.match == "pattern":
            check_pattern(self.text)
        else:
            check_text(self.text, "The text to block")

    @property
    def key(self) -> tuple[str, str]:
        """The same for two spellings of one block."""
        return self.match, self.text if self.match == "pattern" else identity(self.text)


class Blocker:
    """Blocks, compiled."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        texts: dict[str, list[str]] = {match: [] for match in get_args(Match)}
        for block in blocks:
            texts[block.match].append(block.text)
        self._exact = {identity(text) for text in texts["exact"] + texts["word"]}
        self._words = any_phrase(texts["word"]) if texts["word"] else None
        self._patterns = Patterns(texts["pattern"]) if texts["pattern"] else None

    def find(self, texts: Sequence[str]) -> set[int]:
        """The positions of the blocked texts."""
        found: set[int] = set()
        if self._exact:
            found.update(i for i, name in enumerate(identity_all(texts)) if name in self._exact)
        if self._words or self._patterns:
            folded = joined([text.strip() for text in fold_all(texts)])
            if self._words:
                found.update(self._words.find(folded))
                rows = Expression("['’＇]").find(joined(texts))
                parted = fold_all([_ELISION.sub(" ", texts[row]) for row in rows])
                found.update(rows[i] for i in self._words.find(joined(parted)))
            if self._patterns:
                found.update(self._patterns.find(texts, folded))
        return found
