"""Where esqac works (engine, index, store) and how it builds."""

import os
import re
import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, TypedDict, get_args

from esqac.errors import EsqacError

Period = Literal["day", "week", "month"]
Language = Literal["en", "ja", "ko", "zh"]

SETTINGS_FILE = Path("esqac.toml")

MAX_QUERY_LENGTH = 200
"""Characters in the longest query that can be suggested."""

MAX_PREFIX_LENGTH = 1000
"""Characters in the longest prefix that is looked up."""

MAX_CONTEXT_LENGTH = 200
"""Characters in the longest name of an area or a genre."""

DEFAULT_SIZE = 10
MAX_SIZE = 1000


class Where(TypedDict, total=False):
    """The keyword arguments that every public function takes: see `Settings`."""

    url: str | None
    index: str | None
    store: str | os.PathLike[str] | None
    cloud_id: str | None
    api_key: str | None
    username: str | None
    password: str | None
    ca_file: str | None
    client: Any


@dataclass(frozen=True)
class Settings:
    """The engine, the index on it and the store folder. No URL means the local engine."""

    url: str | None = field(repr=False)
    """One URL, or several with commas between. It may hold a password."""
    index: str
    store: Path | str
    """A folder, or an s3:// address."""
    cloud_id: str | None = None
    api_key: str | None = field(default=None, repr=False)
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    ca_file: str | None = None
    client: Any = field(default=None, repr=False)
    """An Elasticsearch or OpenSearch client to send requests through, in place of a URL."""

    @classmethod
    def resolve(
        cls,
        url: str | None = None,
        index: str | None = None,
        store: str | os.PathLike[str] | None = None,
        **access: Any,
    ) -> "Settings":
        """Each setting from its argument, else its ESQAC_ variable, else esqac.toml."""
        client = access.pop("client", None)
        known = [setting.name for setting in fields(cls) if setting.name != "client"]
        given = {"url": url, "index": index, "store": store and os.fspath(store), **access}
        if unknown := given.keys() - known:
            raise TypeError(f"unknown settings: {', '.join(sorted(unknown))}")
        from_environment = {name: os.environ.get(f"ESQAC_{name.upper()}") for name in known}
        chosen: dict[str, Any] = {"url": None, "index": "esqac"}
        for layer in (_read_settings_file(known), from_environment, given):
            if layer.get("url") or layer.get("cloud_id"):
                chosen |= {"url": None, "cloud_id": None}
            chosen |= {name: value for name, value in layer.items() if value}
        check_name(chosen["index"], "index")
        chosen["store"] = store_place(chosen.get("store") or Path(".esqac", chosen["index"]))
        return cls(**chosen, client=client)

    @property
    def is_local(self) -> bool:
        """Whether no cluster is named, so that esqac's own engine is meant."""
        return not (self.url or self.cloud_id) and self.client is None


def bucket_url(place: str | os.PathLike[str]) -> str | None:
    """`place` as an s3:// address, if it is one. A `Path` has lost one of the two slashes."""
    text = os.fspath(place)
    if found := re.match(r"s3[an]?://?", text, re.IGNORECASE):
        return "s3://" + text[found.end() :]
    if found := re.match(r"[a-z][a-z0-9]+://", text, re.IGNORECASE):
        raise EsqacError(
            f"esqac cannot use {found[0]} addresses.\nGive a path, or s3://BUCKET/KEY."
        )
    return None


def store_place(place: str | os.PathLike[str]) -> Path | str:
    return url.rstrip("/") if (url := bucket_url(place)) else Path(place).expanduser()


def check_name(name: str, what: str) -> str:
    """`name`, if it can be part of an index name, a template id and a file name."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,99}", name):
        raise EsqacError(
            f"{name!r} cannot be the name of {'an' if what[0] in 'aeiou' else 'a'} {what}.\n"
            "Use up to 100 lower-case letters, digits, '-', '_' and '.', "
            "starting with a letter or a digit."
        )
    return name


def _read_settings_file(known: list[str]) -> dict[str, str]:
    if not SETTINGS_FILE.exists():
        return {}
    try:
        filed = tomllib.loads(SETTINGS_FILE.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise EsqacError(f"{SETTINGS_FILE} is not TOML in UTF-8: {error}") from None
    for name, value in filed.items():
        if name not in known or not isinstance(value, str):
            raise EsqacError(
                f"{SETTINGS_FILE} has a setting {name!r} that esqac cannot use.\n"
                f"The settings are {', '.join(known)}; each is text in quotes."
            )
    return filed


@dataclass(frozen=True)
class BuildSettings:
    """What shapes an index besides the log and the rules. None means: follow the log."""

    period: Period | None = None
    min_users: int | None = None
    language: Language | None = None
    depth: int = DEFAULT_SIZE
    """The longest list that shortlists serve; a longer one scores every match."""
    shards: int = 1
    replicas: int | None = None
    """None gives one replica wherever there is a second node."""

    def __post_init__(self) -> None:
        for name, choices in (("period", get_args(Period)), ("language", get_args(Language))):
            if getattr(self, name) not in (None, *choices):
                raise EsqacError(
                    f"Unknown {name} {getattr(self, name)!r}.\nChoose from {', '.join(choices)}."
                )
        for name, least in (("min_users", 1), ("shards", 1), ("replicas", 0)):
            if (number := getattr(self, name)) is not None and number < least:
                raise EsqacError(f"--{name.replace('_', '-')} is {number}.\nGive {least} or more.")
        if not DEFAULT_SIZE <= self.depth <= 100:
            raise EsqacError(f"--depth is {self.depth}.\nGive {DEFAULT_SIZE} to 100.")
