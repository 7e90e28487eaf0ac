"""Checks that the kinds of rule share."""

from esqac.errors import EsqacError
from esqac.settings import MAX_CONTEXT_LENGTH, MAX_QUERY_LENGTH
from esqac.text import context_key, identity


def check_length(text: object, what: str, limit: int) -> None:
    if not isinstance(text, str):
        raise EsqacError(f"{what} is {text!r}, which is not text.\nPut it in quotes.")
    if len(text) > limit:
        raise EsqacError(f"{what} has {len(text):,} characters.\nThe limit is {limit:,}.")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise EsqacError(f"{what} is {text!r}, which is garbled.\nGive it in UTF-8.") from None


def check_text(text: str, what: str) -> None:
    """Refuse what could not be a query."""
    check_length(text, what, MAX_QUERY_LENGTH)
    if not identity(text):
        raise EsqacError(f"{what} is {text!r}, which has nothing to match.\nGive a word or more.")


def check_context(name: str | None, what: str) -> None:
    """Refuse what could not be the name of an area or a genre."""
    if name is not None:
        check_length(name, what, MAX_CONTEXT_LENGTH)
        if not context_key(name):
            raise EsqacError(f"{what} is blank.\nName one, or leave it out.")
