"""The engine's list for a request, worked out from an edition by scoring every match."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from esqac import text
from esqac.scoring.profile import Profile
from esqac.scoring.request import Request
from esqac.scoring.score import score
from esqac.scoring.weights import MATCH_WEIGHTS, PINNED
from esqac.snapshot.curated import Edition, pinned_prefixes
from esqac.snapshot.model import ContextSignal, Snapshot

KINDS = (*MATCH_WEIGHTS, "pin")


@dataclass(frozen=True)
class Ranked:
    """Every suggestion that a request matches, best first."""

    ordinals: NDArray[np.intp]
    scores: NDArray[np.float32]
    kinds: NDArray[np.intp]
    """Positions in `KINDS`."""
    levels: NDArray[np.int16]
    """One column for each of `SIGNALS`."""
    counts: NDArray[np.float32]


def ranked(edition: Edition, request: Request, profile: Profile, today: date) -> Ranked:
    snapshot = edition.snapshot
    weights = {**profile.weights_for(request.prefix), **request.weights}
    kind_weights = np.array([*(weights[kind] for kind in MATCH_WEIGHTS), PINNED], np.float32)
    kinds = np.full(len(snapshot.texts), -1)
    matching = [*_matching(snapshot, request.prefix), _pinned(edition, request, today)]
    for kind in sorted(range(len(KINDS)), key=lambda kind: (kind_weights[kind], -kind)):
        kinds[matching[kind]] = kind

    rows = np.flatnonzero(kinds >= 0)
    wanted = ((snapshot.areas, request.area), (snapshot.genres, request.genre))
    context = [in_context(signal, name, len(kinds)) for signal, name in wanted]
    for (_, name), (level, _) in zip(wanted, context, strict=True):
        if request.strict and name and name.strip():
            rows = rows[(level[rows] > 0) | (kinds[rows] == KINDS.index("pin"))]

    levels = np.column_stack([snapshot.levels[rows], *(level[rows] for level, _ in context)])
    counts = np.column_stack([snapshot.counts[rows], *(count[rows] for _, count in context)])
    scores = score(levels, kind_weights[kinds[rows]], weights)
    order = np.argsort(-scores, kind="stable")
    return Ranked(rows[order], scores[order], kinds[rows][order], levels[order], counts[order])


def in_context(
    signal: ContextSignal, name: str | None, suggestions: int
) -> tuple[NDArray[np.int16], NDArray[np.float32]]:
    """Each suggestion's level and count in one area or genre; zeros for an unknown one."""
    level, count = np.zeros(suggestions, np.int16), np.zeros(suggestions, np.float32)
    known = [text.context_key(other) for other in signal.names] if name else []
    if name and text.context_key(name) in known:
        own = signal.name == known.index(text.context_key(name))
        level[signal.suggestion[own]] = signal.level[own]
        count[signal.suggestion[own]] = signal.count[own]
    return level, count


def _matching(snapshot: Snapshot, prefix: str) -> list[list[int]]:
    """The suggestions that `prefix` finds, for each kind of match."""
    found: dict[str, list[int]] = {kind: [] for kind in MATCH_WEIGHTS}
    keys = snapshot.keys
    for number, field in enumerate(text.FIELDS):
        own = keys.filter(pc.equal(keys["field"], number))
        for typed in text.typed(prefix, field.form):
            if typed or field.kind == "start":
                begins = pc.starts_with(own["key"], typed)
                found[field.kind] += own["suggestion"].filter(begins).to_pylist()
    return list(found.values())


def _pinned(edition: Edition, request: Request, today: date) -> list[int]:
    def fits(wanted: str | None, given: str | None) -> bool:
        return not wanted or text.context_key(wanted) == text.context_key(given or "")

    typed = text.fold(request.prefix)
    return [
        row
        for row, pins in edition.pins.items()
        for pin in pins
        if typed in pinned_prefixes(pin, edition.snapshot.texts[row].as_py())
        and fits(pin.area, request.area)
        and fits(pin.genre, request.genre)
        and pin.holds_on(today)
    ]
