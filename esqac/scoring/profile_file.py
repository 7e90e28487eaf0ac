"""A profile as a small TOML file that a team can review."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomli_w

from esqac.errors import EsqacError
from esqac.scoring.profile import Band, Profile

FORMAT = 1
MAX_BYTES = 1 << 16

File = str | os.PathLike[str]

_TITLE = "# An esqac profile."
_KEYS = ("name", "based_on", "weights", "band")


def dumps(profile: Profile, based_on: str | None = None) -> str:
    """The text of a profile's file. `based_on` is the revision in the cluster that it copies."""
    top = {"format": FORMAT, "name": profile.name} | ({"based_on": based_on} if based_on else {})
    first, *later = profile.bands
    parts = [
        f"{_TITLE} A weight that is left out has its built-in value.\n{tomli_w.dumps(top)}",
        tomli_w.dumps({"weights": dict(first.weights)}),
    ]
    for band in later:
        weights = tomli_w.dumps(dict(band.weights))
        parts.append(f"[[band]]\nstart = {band.start}\n\n[band.weights]\n{weights}")
    return "\n".join(parts)


def write_profile(profile: Profile, path: File, based_on: str | None = None) -> None:
    """Write the file in one step. Only a profile's file is written over."""
    target = Path(path).resolve()
    if target.exists() and not _is_replaceable(target):
        raise EsqacError(
            f"{path} exists, and is not a profile that esqac can read.\n"
            "Choose another name, or delete it first."
        )
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        draft.write_text(dumps(profile, based_on), encoding="utf-8")
        draft.replace(target)
    except OSError as error:
        raise EsqacError(f"Cannot write {path}: {error.strerror}.\nChoose another place.") from None


def read_profile(path: File) -> Profile:
    """The profile in a file. Without a `name`, it is named after the file."""
    return read_with_revision(path)[0]


def read_with_revision(path: File) -> tuple[Profile, str | None]:
    """The profile in a file, and the revision in the cluster that it was pulled from."""
    with toml_file(path, FORMAT) as filed:
        check_keys(filed, _KEYS, "A profile has [weights], and may have a name and [[band]] tables")
        if "weights" not in filed and not filed.get("band"):
            raise EsqacError("There are no weights.\nWrite [weights], and below it season = 2.")
        name = text_of(filed, "name") or name_after(path)
        return Profile(name, _bands(filed)), text_of(filed, "based_on")


@contextmanager
def toml_file(path: File, version: int) -> Iterator[dict[str, Any]]:
    """The content of a small versioned file. An error in the block is put down to the file."""
    try:
        if not Path(path).is_file():
            raise EsqacError("There is no such file.\nCheck the name.")
        if Path(path).stat().st_size > MAX_BYTES:
            raise EsqacError(f"The file is over {MAX_BYTES >> 10} KB.\nCheck the name.")
        try:
            filed = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        except (ValueError, OSError, RecursionError) as error:
            raise EsqacError(f"Cannot be read as TOML in UTF-8: {error}.\nCorrect it.") from None
        if (found := filed.pop("format", version)) != version:
            raise EsqacError(
                f"The format is {found!r}, and this esqac reads format {version}.\nUpgrade esqac."
            )
        yield filed
    except EsqacError as error:
        raise EsqacError(f"{path}: {error}") from None


def name_after(path: File) -> str:
    """`Summer Sale.toml` names `summer-sale`."""
    return re.sub(r"\s+", "-", Path(path).stem.strip().lower())


def check_keys(table: Mapping[str, Any], known: Sequence[str], remedy: str) -> None:
    if unknown := [key for key in table if key not in known]:
        raise EsqacError(f"Unknown key {unknown[0]!r}.\n{remedy}.")


def text_of(table: Mapping[str, Any], key: str) -> str | None:
    value = table.get(key)
    if value is not None and not isinstance(value, str):
        raise EsqacError(f"The {key} is {value!r}, which is not text.\nPut it in quotes.")
    return value


def tables_of(table: Mapping[str, Any], key: str) -> list[dict[str, Any]]:
    tables = table.get(key, [])
    if not isinstance(tables, list) or not all(isinstance(one, dict) for one in tables):
        raise EsqacError(f"{key} is not a list of tables.\nHead each one with [[{key}]].")
    return tables


def _bands(filed: Mapping[str, Any]) -> tuple[Band, ...]:
    """A band takes the weights that it leaves out from [weights]."""
    shared = Band(0, _weights(filed))
    bands = []
    for table in tables_of(filed, "band"):
        check_keys(table, ("start", "weights"), "A [[band]] has a start, then [band.weights]")
        if type(start := table.get("start")) is not int:
            raise EsqacError(
                f"A band's start is {'missing' if start is None else repr(start)}.\n"
                "Give the shortest prefix that it is for, as in start = 4."
            )
        bands.append(Band(start, {**shared.weights, **_weights(table)}))
    return tuple(bands) if bands and bands[0].start == 0 else (shared, *bands)


def _weights(table: Mapping[str, Any]) -> dict[str, float]:
    weights = table.get("weights", {})
    if not isinstance(weights, dict):
        raise EsqacError("weights is not a table.\nWrite [weights], and below it season = 2.")
    for name, value in weights.items():
        if isinstance(value, bool):
            raise EsqacError(f"The weight {name} is not a number.\nGive 0 to turn it off.")
        if f"w_{name}" in weights:
            raise EsqacError(f"The weight {name} is given as w_{name} too.\nRemove one.")
    return weights


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        read_profile(path)
    except EsqacError:
        with path.open("rb") as file:
            top = file.read(len(_TITLE))
        return top in (b"", _TITLE.encode())
    return True
