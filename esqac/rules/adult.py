"""Adult terms."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from esqac.rules.lines import joined
from esqac.rules.phrases import any_phrase
from esqac.text import fold, fold_all


class AdultTerms:
    """Terms, matched as words. One that starts with ! is a phrase in which a term is innocent."""

    def __init__(self, terms: Sequence[str]) -> None:
        self._terms = any_phrase(term for term in terms if not term.startswith("!"))
        innocent = {fold(term[1:]).strip() for term in terms if term.startswith("!")}
        self._innocent = sorted(innocent, key=lambda phrase: (-len(phrase), phrase))

    def find(self, texts: Sequence[str]) -> list[int]:
        """The positions of the texts that hold a term."""
        folded = fold_all(texts)
        suspects = self._terms.find(joined(folded))
        rest = joined([self._without_innocent(folded[position]) for position in suspects])
        return [suspects[i] for i in self._terms.find(rest)]

    def _without_innocent(self, folded: str) -> str:
        for phrase in self._innocent:
            folded = folded.replace(phrase, " | ")
        return folded


@lru_cache(maxsize=4)
def adult_terms(terms: tuple[str, ...] | None) -> AdultTerms:
    return AdultTerms(shipped_adult_terms() if terms is None else terms)


def shipped_adult_terms() -> tuple[str, ...]:
    """The default list, to extend or trim."""
    lines = Path(__file__).with_name("adult_terms.txt").read_text(encoding="utf-8").splitlines()
    return tuple(line for line in lines if line and not line.startswith("#"))
