"""Recent lists, within a budget of memory."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import NamedTuple

from esqac.client import Suggestion


class Answer(NamedTuple):
    suggestions: list[Suggestion]
    body: bytes
    """The reply to a plain request for it."""
    expires: float
    size: int
    """Roughly the bytes that it takes up, with its key."""


class Cache:
    """Drops what was used longest ago. An expired answer stays until then, for an outage."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.size = 0
        self._answers: OrderedDict[Hashable, Answer] = OrderedDict()

    def __len__(self) -> int:
        return len(self._answers)

    def get(self, key: Hashable) -> Answer | None:
        answer = self._answers.get(key)
        if answer is not None:
            self._answers.move_to_end(key)
        return answer

    def put(self, key: Hashable, answer: Answer) -> None:
        if (old := self._answers.pop(key, None)) is not None:
            self.size -= old.size
        self._answers[key] = answer
        self.size += answer.size
        while self.size > self.budget:
            self.size -= self._answers.popitem(last=False)[1].size

    def clear(self) -> None:
        self._answers.clear()
        self.size = 0
