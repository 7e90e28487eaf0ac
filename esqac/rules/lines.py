"""Regular expressions over many texts at once, in time linear in their length."""

from collections.abc import Sequence
from typing import Any

import re2


class Expression:
    """An RE2 expression that never matches across a line. Raises ValueError if it is not one."""

    def __init__(self, pattern: str, *, ignore_case: bool = False) -> None:
        options = re2.Options()
        options.never_nl = True
        options.never_capture = True
        options.log_errors = False
        options.case_sensitive = not ignore_case
        # A ceiling, not an allocation. Short of room, RE2 falls back to a far slower method.
        options.max_mem = 256 << 20
        try:
            self._compiled: Any = re2.compile(f"(?m){pattern}".encode(), options)
        except re2.error as error:
            raise ValueError(error.args[0].decode(errors="replace").replace("(?m)", "")) from None

    def find(self, lines: bytes) -> list[int]:
        """The positions of the texts that hold a match, given what `joined` made of them."""
        found, line, start = [], 0, 0
        while start < len(lines) and (match := self._compiled.search(lines, start)):
            end = lines.find(b"\n", match.start())
            if end < 0:
                break
            line += lines.count(b"\n", start, end)
            found.append(line)
            line, start = line + 1, end + 1
        return found


def joined(texts: Sequence[str]) -> bytes:
    """The texts, one a line. One search through these is far faster than one for each text."""
    lines = "\n".join([*texts, ""])
    if lines.count("\n") > len(texts):
        lines = "".join(text.replace("\n", " ") + "\n" for text in texts)
    return lines.encode(errors="replace")


def literal(text: str) -> str:
    """An expression that matches exactly `text`."""
    return "".join(char if char.isalnum() else f"\\x{{{ord(char):x}}}" for char in text)
