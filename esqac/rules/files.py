"""Rules as files: the TOML that teams review, and the lists that a build takes."""

import os
import tomllib
from dataclasses import MISSING, asdict, fields
from pathlib import Path
from typing import Any, TypeVar

import tomli_w

from esqac.errors import EsqacError
from esqac.rules.blocks import Block
from esqac.rules.lists import File, read_adult_terms, read_curated, read_parents, read_readings
from esqac.rules.model import Pin, Rules
from esqac.rules.tables import at, read_text

__all__ = [
    "read_adult_terms",
    "read_curated",
    "read_parents",
    "read_readings",
    "read_rules",
    "write_rules",
]

FORMAT = 1

_TITLE = """\
# esqac's blocks, pins and keeps.
#   keep       queries that are never merged away or held back as unfit
#   [[block]]  text, and match: "exact" (the default), "word" or "pattern"
#   [[pin]]    prefix and text; optionally area, genre, start and end (the last day)
"""
Rule = TypeVar("Rule", Block, Pin)


def write_rules(rules: Rules, file: File) -> None:
    """Write the blocks, pins and keeps, in their order. Only a rules file is written over."""
    path = Path(file).resolve()
    if path.is_file() and (old := read_text(path)).strip() and not old.startswith(_TITLE[:20]):
        try:
            read_rules(path)
        except EsqacError:
            raise EsqacError(
                f"{file} exists, and is not a rules file that esqac can read.\n"
                "Choose another name, or delete it first."
            ) from None
    parts = [_TITLE, tomli_w.dumps({"format": FORMAT, "keep": list(rules.keep)})]
    for name, group in (("block", rules.blocks), ("pin", rules.pins)):
        for rule in group:
            stated = {key: value for key, value in asdict(rule).items() if value is not None}
            parts.append(f"[[{name}]]\n{tomli_w.dumps(stated)}")
    if path.exists() and not path.is_file():
        raise EsqacError(f"{file} is not an ordinary file.\nName one, such as rules.toml.")
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_text("\n".join(parts), encoding="utf-8")
        draft.replace(path)
    except OSError as error:
        raise EsqacError(f"Cannot write {file}: {error.strerror}.\nChoose another place.") from None


def read_rules(file: File) -> Rules:
    """The blocks, pins and keeps of a file like those that `write_rules` makes."""
    path = Path(file)
    text = read_text(path)
    try:
        filed = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise EsqacError(
            f"{path} is not TOML: {error}.\nCorrect it. A pattern with \\ goes in single quotes."
        ) from None
    if (version := filed.pop("format", FORMAT)) != FORMAT:
        raise EsqacError(
            f"{path} has format {version!r}, and this esqac reads format {FORMAT}.\nUpgrade esqac."
        )
    for name, value in filed.items():
        if name not in ("block", "pin", "keep") or not isinstance(value, list):
            raise EsqacError(
                f"{path} has {name!r}, which esqac cannot use as written.\n"
                "A rules file has keep = [...] at the top, then [[block]] and [[pin]] entries."
            )
    blocks, pins = _entries(path, text, filed, Block), _entries(path, text, filed, Pin)
    with at(path, "keep"):
        return Rules(blocks, pins, tuple(filed.get("keep", ())))


def _entries(path: Path, text: str, filed: dict[str, Any], kind: type[Rule]) -> tuple[Rule, ...]:
    name = kind.__name__.lower()
    stated = filed.get(name, [])
    starts = [i for i, line in enumerate(text.split("\n"), 1) if line.startswith(f"[[{name}]]")]
    known = {part.name: part.default is MISSING for part in fields(kind)}
    entries = []
    for position, entry in enumerate(stated):
        with at(path, starts[position] if len(starts) == len(stated) else f"{name} {position + 1}"):
            keys = entry if isinstance(entry, dict) else {}
            faults = [f"has {key!r}" for key in keys if key not in known]
            faults += [
                f"lacks {key}" for key, needed in known.items() if needed and key not in keys
            ]
            if faults:
                raise EsqacError(f"The {name} {faults[0]}.\nA {name} takes {', '.join(known)}.")
            entries.append(kind(**entry))
    return tuple(entries)
