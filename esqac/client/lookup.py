"""One list of suggestions: exact matches, and where those run short, typos and endings."""

import re
import time
from typing import TYPE_CHECKING

from esqac import text
from esqac.client.replies import Call, Dialogue, Suggestion, search, suggestion
from esqac.engine.meta import content, document_path
from esqac.errors import EngineError
from esqac.index.names import TYPO_LENGTHS
from esqac.scoring.profile import prefix_length
from esqac.scoring.request import Request
from esqac.settings import MAX_QUERY_LENGTH

if TYPE_CHECKING:
    from esqac.rules import Rules

_ENDING_WORDS = 3
_RULES_SECONDS = 1.0


class Lookup:
    def __init__(self, index: str) -> None:
        self.index = index
        self._rules: tuple[float, Rules | None] = (-_RULES_SECONDS, None)

    def suggestions(
        self, request: Request, profile: str | None, fill: bool, signals: bool
    ) -> Dialogue[list[Suggestion]]:
        params = request.params() | ({"signals": True} if signals else {})
        found = list(map(suggestion, (yield from search(self.index, "suggest", profile, params))))
        if len(found) == request.size or not fill or len(request.prefix) > MAX_QUERY_LENGTH:
            return found
        unseen = not found
        if prefix_length(request.prefix) >= TYPO_LENGTHS[1]:
            found = list(map(suggestion, (yield from search(self.index, "fuzzy", profile, params))))
        if unseen and not (request.strict and (request.area or request.genre)):
            composed = yield from self._with_endings(request.prefix, found)
            listed = {text.identity(one.text) for one in composed}
            found = composed + [one for one in found if text.identity(one.text) not in listed]
        return found[: request.size]

    def _with_endings(self, prefix: str, near: list[Suggestion]) -> Dialogue[list[Suggestion]]:
        """The prefix with its last words completed from frequent query endings."""
        breaks = [gap.end() for gap in re.finditer(r"(?<=\S)\s+(?=\S)", prefix)][-_ENDING_WORDS:]
        if not breaks:
            return []
        # Near misses that all differ before the last word point to a typo there: do not echo it.
        settled = text.fold(prefix[: breaks[-1]])
        if near and not any(text.fold(one.text).startswith(settled) for one in near):
            return []

        composed: dict[str, str] = {}
        for start in breaks:
            head = text.clean(prefix[:start])
            for hit in (yield from search(self.index, "endings", None, {"prefix": prefix[start:]})):
                ending = hit["fields"]["ending"][0]
                if not set(text.words(head)) & set(text.words(ending)):
                    composed.setdefault(text.identity(f"{head} {ending}"), f"{head} {ending}")
        composed.pop(text.identity(prefix) if prefix[-1].isspace() else "", None)
        rules = (yield from self._current_rules()) if composed else None
        if rules is None:
            return []
        return [
            Suggestion(whole, 0.0)
            for whole in composed.values()
            if not rules.blocked(whole) and not rules.unfit(whole)
        ]

    def _current_rules(self) -> Dialogue["Rules | None"]:
        """The rules as of a second ago. Where they cannot be read, nothing may be composed."""
        from esqac.rules import Rules

        read_at, rules = self._rules
        if time.monotonic() - read_at > _RULES_SECONDS:
            try:
                fresh = Rules.from_dict(
                    content((yield Call("GET", document_path(self.index, "rules"))))
                )
            except EngineError as error:
                if error.status not in (403, 404):
                    raise
                fresh = None
            # Equal rules are kept for their compiled patterns.
            rules = rules if rules == fresh else fresh
            self._rules = (time.monotonic(), rules)
        return rules
