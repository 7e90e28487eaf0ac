"""S3-compatible storage, set up by the usual AWS_ variables."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from esqac.errors import EsqacError

if TYPE_CHECKING:
    from obstore.store import S3Store

_CREDENTIALS = (
    *("AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_SKIP_SIGNATURE"),
    *("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"),
)
_RETRIES = 10
_PIECE_BYTES = 8 << 20


class MissingObjectError(EsqacError):
    """An object is gone, or is no longer the version that was asked for."""


@dataclass(frozen=True)
class Stored:
    """One version of an object."""

    key: str
    size: int
    tag: str
    modified: datetime

    @classmethod
    def of(cls, about: Any) -> "Stored":
        return cls(about["path"], about["size"], about["e_tag"] or "", about["last_modified"])


def endpoint() -> str | None:
    return os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL") or None


def split(url: str) -> tuple[str, str]:
    """The bucket's name, and what follows it."""
    name, _, key = url.removeprefix("s3://").partition("/")
    if not re.fullmatch(r"[\w.-]+", name, re.ASCII) or {".", ".."} & set(key.split("/")):
        raise EsqacError(
            "An s3:// address needs a plain bucket name, and no '.' or '..' steps.\n"
            "Write it as s3://BUCKET/PREFIX, with credentials in the AWS_ variables."
        )
    return name, "/".join(filter(None, key.split("/")))


class Bucket:
    """Keys are relative to `prefix`. Making the object touches nothing."""

    def __init__(self, name: str, prefix: str = "") -> None:
        self.name, self.prefix = name, prefix

    def url(self, key: str = "") -> str:
        return "s3://" + "/".join(filter(None, (self.name, self.prefix, key)))

    def find(self, key: str) -> Stored | None:
        try:
            with self._explaining(key):
                return Stored.of(self._client.head(key))
        except MissingObjectError:
            return None

    def list(self, folder: str = "") -> Iterator[Stored]:
        """Everything below `folder`, at any depth."""
        with self._explaining(folder):
            for page in self._client.list(folder or None, chunk_size=1000):
                yield from map(Stored.of, page)

    def read(self, key: str) -> tuple[bytes, Stored] | None:
        try:
            with self._explaining(key):
                reply = self._client.get(key)
                stored = Stored.of(reply.meta)
                return bytes(reply.bytes()), stored
        except MissingObjectError:
            return None

    def download(self, key: str, into: Path, tag: str | None = None) -> None:
        """`into` appears whole or not at all."""
        into.parent.mkdir(parents=True, exist_ok=True)
        draft = into.with_name(f".{os.urandom(8).hex()}.part")
        try:
            with self._explaining(key), draft.open("wb") as file:
                reply = self._client.get(key, options={"if_match": tag} if tag else None)
                file.writelines(reply.stream(_PIECE_BYTES))
            draft.replace(into)
        finally:
            draft.unlink(missing_ok=True)

    def write(self, key: str, content: bytes | Path) -> None:
        with self._explaining(key):
            self._client.put(key, content)

    def exchange(self, key: str, data: bytes, tag: str | None) -> str | None:
        """Write over the version `tag`, or over nothing. The new tag; None if it was not so."""
        from obstore.exceptions import AlreadyExistsError, PreconditionError

        with self._explaining(key):
            try:
                mode: Any = {"e_tag": tag} if tag else "create"
                return self._client.put(key, data, mode=mode, use_multipart=False)["e_tag"]
            except (AlreadyExistsError, PreconditionError):
                # A write whose reply was lost is sent again, and then meets itself.
                found = self.read(key)
                return found[1].tag if found and found[0] == data else None

    def delete(self, keys: Sequence[str]) -> None:
        if keys:
            with self._explaining(keys[0]):
                self._client.delete(keys)

    @cached_property
    def _client(self) -> "S3Store":
        from obstore.store import S3Store

        # The library would ask the machine's metadata service even where that is switched off.
        no_metadata = os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() == "true"
        if no_metadata and not any(map(os.environ.get, _CREDENTIALS)):
            raise EsqacError(
                f"There are no credentials for {self.url()}.\n"
                "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            )
        address = endpoint()
        return S3Store(
            self.name,
            prefix=self.prefix or None,
            config={"endpoint": address.rstrip("/")} if address else None,
            client_options={
                "allow_http": (address or "").startswith("http://"),
                "timeout": timedelta(hours=1),
                "read_timeout": timedelta(seconds=60),
            },
            retry_config={"max_retries": _RETRIES, "retry_timeout": timedelta(minutes=2)},
        )

    @contextmanager
    def _explaining(self, key: str) -> Iterator[None]:
        """The library's own words are left out: they quote replies, which can quote credentials."""
        from obstore import exceptions

        try:
            yield
        except (exceptions.BaseError, FileNotFoundError, ValueError) as error:
            code = next(iter(re.findall(r"<Code>(\w+)</Code>", str(error))), "")
            place = self.url(key)
            if code == "NoSuchBucket":
                raise EsqacError(
                    f"There is no bucket s3://{self.name}.\nCreate it, or correct the address."
                ) from None
            if isinstance(error, FileNotFoundError | exceptions.PreconditionError):
                raise MissingObjectError(
                    f"{place} is missing, or changed while being read.\nRun this again."
                ) from None
            status = re.findall(r"status code: (\d{3}[\w ]*)", str(error))
            if isinstance(
                error, exceptions.PermissionDeniedError | exceptions.UnauthenticatedError
            ):
                code = code or "access denied"
            cause = f"was refused ({code or status[0]})" if code or status else "cannot be reached"
            raise EsqacError(
                f"{place} {cause}.\nCheck AWS_ENDPOINT_URL, AWS_REGION, the credentials in "
                "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and what they may do."
            ) from None
