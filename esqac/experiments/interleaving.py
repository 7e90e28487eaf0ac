"""Team-draft interleaving: one list that two rankings fill by turns."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Literal, Protocol, TypeVar

Team = Literal["a", "b"]


class _HasText(Protocol):
    @property
    def text(self) -> str: ...


T = TypeVar("T", bound=_HasText)


def interleave(
    a: Sequence[T], b: Sequence[T], seed: str, size: int = 10
) -> list[tuple[T, Team | None]]:
    """Up to `size` suggestions, each with the team that earns the credit if it is taken.

    In each round a coin says who picks first, and each team picks its best suggestion that is not
    yet listed. The team is None where a choice says nothing: at the top while the two lists
    agree, and at the end once one has run out. `seed` should name the user and the prefix.
    """
    listed: dict[str, tuple[T, Team | None]] = {}
    for ours, theirs in zip(a, b, strict=False):
        if ours.text != theirs.text:
            break
        listed[ours.text] = (ours, None)

    def unlisted(items: Sequence[T]) -> Iterator[T]:
        return (item for item in items if item.text not in listed)

    lists: dict[Team, Sequence[T]] = {"a": a, "b": b}
    for order in _orders(seed):
        if len(listed) >= size or any(next(unlisted(one), None) is None for one in (a, b)):
            break
        for team in order:
            if (pick := next(unlisted(lists[team]), None)) is not None:
                listed[pick.text] = (pick, team)
    for item in unlisted([*a, *b]):
        listed[item.text] = (item, None)
    return list(listed.values())[:size]


def _orders(seed: str) -> Iterator[tuple[Team, Team]]:
    for turn in count():
        coin = hashlib.sha256(f"{seed}:{turn}".encode(errors="replace")).digest()[0] % 2
        yield ("b", "a") if coin else ("a", "b")
