"""Users' regular expressions, made to work on folded text."""

import re
import unicodedata
from collections.abc import Sequence

from esqac.errors import EsqacError
from esqac.rules.checks import check_length
from esqac.rules.lines import Expression, joined, literal
from esqac.rules.phrases import is_unspaced
from esqac.text import fold

MAX_PATTERN_LENGTH = 1000

_TOKEN = re.compile(
    r"""
      (?P<set> \[ \^? \]? (?: \[:\^?\w+:\] | \\. | [^\]\\] )* \] )
    | \\Q (?P<quoted> .*? ) (?: \\E | $ )
    | (?P<code> \\x\{[0-9a-fA-F]{1,5}\} | \\x[0-9a-fA-F]{2} | \\u[0-9a-fA-F]{4} )
    | (?P<syntax> \\[pP]\{[^}]*\} | \\[pP]. | \\[0-7]{2,3} | \\[a-zA-Z0-9] | \{\d+,?\d*\}
                | \(\?P?<\w+> | \(\?[a-zA-Z-]*[:)]? | [.^$|()*+?\[] | \\$ )
    | \\? (?P<char> .[\u0300-\u036f\u3099\u309a\uff9e\uff9f\u1160-\u11ff]* )
    """,
    re.VERBOSE | re.DOTALL,
)
_RANGE = re.compile(r"([^\x00-\x7f])(?:-([^\x00-\x7f]))?")
_PUNCTUATION = r"[!-/:-@\[-`{-~]"
# Texts are searched as lines, and \w in RE2 knows only ASCII.
_SYNTAX = {r"\A": "^", r"\z": "$", r"\Z": "$", r"\w": r"[\pL\pN\pM_]", r"\W": r"[^\pL\pN\pM_]"}
_SCRIPTS = {r"\p{Katakana}": "ぁ-ゖ", r"\p{Hangul}": "ㄱ-ㅣ"}
_UNLIKE = ("a", "zq", "7", "red shoes", "iphone 15 pro max case", "東京 2026")
"""A pattern that matches all of these was not meant to."""


def check_pattern(pattern: str) -> None:
    check_length(pattern, "The pattern", MAX_PATTERN_LENGTH)
    try:
        found = Patterns([pattern]).find(_UNLIKE, joined(_UNLIKE))
    except ValueError as error:
        raise EsqacError(
            f"The pattern {pattern!r} cannot be read: {str(error).split(':')[0]}.\n"
            "Write a regular expression in RE2 syntax, which has no look-around and no "
            "back-references, and put \\ before a symbol that stands for itself."
        ) from None
    if len(found) == len(_UNLIKE):
        raise EsqacError(
            f"The pattern {pattern!r} would block every suggestion.\n"
            "Narrow it: a pattern matches anywhere in a query."
        )


class Patterns:
    """Patterns, searched in folded text.

    Folding drops most punctuation, so a pattern that names some is also searched in the text
    with its letters folded and its punctuation left in.
    """

    def __init__(self, patterns: Sequence[str]) -> None:
        translated = [_translate(pattern) for pattern in patterns]
        if len(translated) == 1:
            # Alone, so that brackets around it cannot hide unbalanced ones inside.
            Expression(translated[0][0])
        self._all = _any([pattern for pattern, _ in translated])
        punctuated = [pattern for pattern, has_punctuation in translated if has_punctuation]
        self._punctuated = _any(punctuated) if punctuated else None

    def find(self, texts: Sequence[str], folded: bytes) -> set[int]:
        found = set(self._all.find(folded))
        if self._punctuated:
            rows = Expression(rf"{_PUNCTUATION}|[\pP\pS]").find(joined(texts))
            spelled = joined([_fold_letters(texts[row]) for row in rows])
            found.update(rows[i] for i in self._punctuated.find(spelled))
        return found


def _any(patterns: list[str]) -> Expression:
    return Expression("|".join(f"(?:{pattern})" for pattern in patterns), ignore_case=True)


def _fold_letters(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    return " ".join(re.sub(r"[^\W_]+", lambda run: fold(run[0]), text).split())


def _translate(pattern: str) -> tuple[str, bool]:
    """The pattern with its own letters folded, and whether it names punctuation."""
    pattern = re.sub(
        r"\\\\|\\u([0-9a-fA-F]{4})", lambda m: chr(int(m[1], 16)) if m[1] else m[0], pattern
    )
    tokens = list(_TOKEN.finditer(pattern))
    chars = ["", *(token["char"] or "" for token in tokens), ""]
    parts, has_punctuation = [], False
    for token, before, after in zip(tokens, chars, chars[2:], strict=False):
        if token[0] in (" ", "\u3000", r"\s") and is_unspaced(fold(before)):
            parts.append("(?: ?)")  # Folding drops the space after such a letter.
        elif token[0] in _SCRIPTS:
            parts.append(_fold_set(f"[{token[0]}]"))
        elif syntax := token["syntax"]:
            parts.append(_SYNTAX.get(syntax, syntax))
        elif members := token["set"]:
            parts.append(_fold_set(members))
            listed = re.sub(r"\\\w(\{\w*\})?|\w-\w|\[:\w+:\]", "", members[1:-1])
            has_punctuation |= not listed.startswith("^") and not _is_wordy(listed)
        else:
            code = token["code"] and chr(int(token["code"][2:].strip("{}"), 16))
            text = unicodedata.normalize("NFKC", code or token["char"] or token["quoted"] or "")
            folded = " " if text.isspace() else _fold_letters(text)
            # Folding puts a space where an unspaced script follows another.
            choices = [" ?" * bool(is_unspaced(folded)) + literal(folded)]
            if not _is_wordy(text):
                has_punctuation = True
                # "spider-man" is to match "spider man", but a lone "-" not every space.
                if before.isalnum() and after.isalnum() and not fold(text).strip():
                    choices.append(" ?")
            parts.append(f"(?:{'|'.join(choices)})")
    return "".join(parts), has_punctuation


def _is_wordy(text: str) -> bool:
    return not any(unicodedata.category(char)[0] in "PS" for char in text)


def _fold_set(members: str) -> str:
    """A character class that also has what its members fold to."""
    folds = set()
    for first, last in _RANGE.findall(members):
        for code in range(ord(first), min(ord(last or first), ord(first) + 600) + 1):
            if (folded := fold(chr(code))) != chr(code) and folded.isalnum():
                folds.add(folded)
    more = "".join(sorted(folded for folded in folds if len(folded) == 1))
    more += "".join(letters for script, letters in _SCRIPTS.items() if script in members)
    longer = sorted(folded for folded in folds if len(folded) > 1)
    if re.search("[가-힣]-[가-힣]", members):
        more, longer = more + _SCRIPTS[r"\p{Hangul}"], []
    if more:
        body = members[:-1]
        ends_in_dash = body.endswith("-") and not body.endswith("\\-")
        members = f"{body[:-1]}{more}-]" if ends_in_dash else f"{body}{more}]"
    if members.startswith("[^"):
        return members
    return f"(?:{' ?' * bool(is_unspaced(members))}(?:{'|'.join([members, *longer])}))"
