"""The two kinds of text step that Python and a stock engine can both run."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any


@dataclass(frozen=True)
class Table:
    """Replaces the longest match at each place, in one pass: a `mapping` character filter."""

    name: str
    rules: Callable[[], Mapping[str, str]]
    ascii_rules: Callable[[], Mapping[str, str]] | None = None
    """The rules that ASCII text can meet, where the rest take long to build."""

    def apply(self, text: str) -> str:
        return (self._replace_ascii if text.isascii() else self._replace)(text)

    def char_filter(self) -> dict[str, Any]:
        rules = [f"{_escape(old)}=>{_escape(new)}" for old, new in self.rules().items()]
        return {"type": "mapping", "mappings": rules}

    @cached_property
    def _replace(self) -> Callable[[str], str]:
        return replacer(self.rules())

    @cached_property
    def _replace_ascii(self) -> Callable[[str], str]:
        rules = (self.ascii_rules or self.rules)()
        return replacer({old: new for old, new in rules.items() if old.isascii()})


@dataclass(frozen=True)
class Rewrite:
    """Replaces each match of a pattern: a `pattern_replace` character filter.

    The pattern must mean the same in Java and Python, and take time linear in the text.
    """

    name: str
    pattern: str
    replacement: str
    """`$1` is the first group, or nothing where that group took no part."""
    ascii_pattern: str | None = None
    """A quicker pattern with the same matches in ASCII text."""

    def apply(self, text: str) -> str:
        return (self._ascii_regex if text.isascii() else self._regex).sub(self._template, text)

    def char_filter(self) -> dict[str, Any]:
        return {"type": "pattern_replace", "pattern": self.pattern, "replacement": self.replacement}

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern)

    @cached_property
    def _ascii_regex(self) -> re.Pattern[str]:
        return re.compile(self.ascii_pattern or self.pattern)

    @cached_property
    def _template(self) -> str:
        return re.sub(r"\$(\d)", r"\\g<\1>", self.replacement)


Step = Table | Rewrite


def run(steps: Iterable[Step], text: str) -> str:
    """`text` after each of the steps in turn."""
    for step in steps:
        text = step.apply(text)
    return text


def replacer(rules: Mapping[str, str]) -> Callable[[str], str]:
    """A function that applies `rules` from left to right, the longest match first."""
    singles = {ord(old): new or None for old, new in rules.items() if len(old) == 1}
    longer = [old for old in rules if len(old) > 1]
    if not longer:
        return lambda text: text.translate(singles)
    split = re.compile(f"({_any_of(longer)})").split
    last_characters = re.compile(f"[{re.escape(''.join({old[-1] for old in longer}))}]")

    def replace(text: str) -> str:
        if not last_characters.search(text):
            return text.translate(singles)
        parts = split(text)
        parts[::2] = [part and part.translate(singles) for part in parts[::2]]
        parts[1::2] = [rules[part] for part in parts[1::2]]
        return "".join(parts)

    return replace


def _any_of(strings: Iterable[str]) -> str:
    """A pattern for the longest of `strings`, as a trie: `re` tries alternatives one by one."""
    rests: dict[str, list[str]] = {}
    for string in strings:
        rests.setdefault(string[:1], []).append(string[1:])
    may_end = rests.pop("", None) is not None
    branches = "|".join(re.escape(first) + _any_of(rest) for first, rest in rests.items())
    return branches and f"(?:{branches}){'?' * may_end}"


def _escape(side: str) -> str:
    """One side of a rule. The engine trims it, and gives `#`, `=>` and `\\` a meaning."""
    return "".join(
        character
        if character.isprintable() and character not in " #=>\\,${"
        else re.sub("(....)", r"\\u\1", character.encode("utf-16-be").hex())
        for character in side
    )
