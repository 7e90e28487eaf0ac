"""Chooses the suggestions of one as-of date: what merges, what is shown, what is held back."""

from dataclasses import dataclass
from enum import Enum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from esqac.vocabulary.floor import Floor
from esqac.vocabulary.fragments import on_ladders, typed_through
from esqac.vocabulary.history import History
from esqac.vocabulary.periods import Calendar
from esqac.vocabulary.spellings import Spellings, codes, strings
from esqac.vocabulary.tally import Measure, Sum, Tally, tally
from esqac.vocabulary.typos import misspelt
from esqac.vocabulary.word_order import reordered

NEARLY_ALL = 0.9


class Held(Enum):
    """Why a query is not suggested, besides the reasons of `Rules.unfit`."""

    FRAGMENT = "half-typed"
    NO_RESULTS = "no results"
    REPEATED = "repeated by a client or bot"
    STALE = "not searched lately"
    FEW_USERS = "too few users"


class Merged(Enum):
    VARIANT = "variant"
    WORD_ORDER = "word order"
    MISSPELLING = "misspelling"


@dataclass(frozen=True)
class Vocabulary:
    """Suggestions, numbered in the order of their texts. Arrays by spelling follow the history."""

    shown: NDArray[np.intp]
    """The spelling that each suggestion shows."""
    suggestion: NDArray[np.int32]
    """By spelling: its suggestion, or -1."""
    searchable: NDArray[np.bool_]
    """By spelling: whether its suggestion is found by it."""
    sound: NDArray[np.bool_]
    """By spelling: whether it is a proper query, though perhaps one of too few users."""
    searches: NDArray[np.float32]
    """By spelling: its searches that count."""
    unit: float
    """The smallest count usual for a day's searches of a query: 1 unless the log is cut short."""
    spellings: pa.Table
    held_back: pa.Table


def choose(history: History, calendar: Calendar, floor: Floor) -> Vocabulary:
    spellings = history.spellings
    form = spellings.form
    forms = int(form.max(initial=-1)) + 1
    plain: dict[str, Sum] = {"searches": (Measure.SEARCHES, 1), "logged": (Measure.LOGGED, 1)}
    each = tally(history.searches, np.arange(len(form)), len(form), floor, plain)
    seen = each.sums["logged"] > 0
    seen[spellings.curated] = True
    shown = _commonest(spellings, each, seen, floor)

    lately = np.maximum(0.5 ** (calendar.ages / 2), 1e-20)
    told = (Measure.PASSED, Measure.MID_WORD, Measure.ANONYMOUS, Measure.BOT)
    sums = plain | {measure.name: (measure, 1) for measure in told}
    sums |= {"lately": (Measure.SEARCHES, lately), "empty": (Measure.NOTHING_FOUND, 1)}
    sums |= {"found": (Measure.FOUND, lately), "not found": (Measure.NOTHING_FOUND, lately)}
    own = tally(history.searches, form, forms, floor, sums)
    searches = own.sums["searches"]

    present, curated = np.zeros(forms, np.bool_), np.zeros(forms, np.bool_)
    present[form[seen]] = True
    curated[form[spellings.curated]] = True
    unfit = spellings.unfit[shown]
    fragment = typed_through(own.sums["logged"], own.sums["PASSED"], own.sums["MID_WORD"])
    fragment |= on_ladders(spellings, shown, own.sums["ANONYMOUS"])
    fragment &= ~spellings.protected[shown]
    fruitless = _fruitless(own) & ~curated
    proper = present & (unfit == 0) & ~fragment

    free = proper & ~spellings.blocked[shown]
    may_merge, may_absorb = free & ~spellings.protected[shown], free & ~fruitless
    into, how = np.arange(forms), np.zeros(forms, np.int8)
    if len(calendar.dates):
        rank = np.empty(forms, np.int64)
        rank[np.lexsort((shown, -searches, ~curated))] = np.arange(forms)
        newest = calendar.dates[-1].item()
        merged, kept = reordered(history.reorderings, newest, rank, may_merge, may_absorb)
        into[merged], how[merged] = kept, list(Merged).index(Merged.WORD_ORDER)
        may_merge[merged] = may_merge[kept] = False
    # Only what is public by its own searches absorbs, so a misspelling never lifts a secret.
    public = floor.passes(own.users) | curated
    merged, kept = misspelt(
        spellings, shown, searches, own.sums["lately"], may_merge, may_absorb & public
    )
    into[merged], how[merged] = into[kept], list(Merged).index(Merged.MISSPELLING)

    users = own.users.copy()
    if (pooled := np.isin(into, into[how == list(Merged).index(Merged.WORD_ORDER)])).any():
        together = tally(history.searches, np.where(pooled, into, -1)[form], forms, floor, {})
        users[pooled] = together.users[pooled]
    root = present & (into == np.arange(forms))
    suggested = root & proper & ~fruitless & (floor.passes(users) | curated)
    roots = np.flatnonzero(suggested)
    roots = roots[np.argsort(shown[roots])]
    number = np.full(forms, -1, np.int32)
    number[roots] = np.arange(len(roots))
    suggestion = np.where(seen, number[into[form]], -1)
    typo = how == list(Merged).index(Merged.MISSPELLING)

    repeats = own.sums["logged"] - own.sums["PASSED"] >= 10 * np.maximum(searches, 1)
    reason = np.select(
        [unfit > 0, fragment, fruitless, repeats | (own.sums["BOT"] > 0), users == 0],
        [unfit, *len(spellings.faults) + np.arange(len(Held) - 1)],
        len(spellings.faults) + len(Held) - 1,
    )
    held = np.flatnonzero(present & ~suggested[into])
    held = held[np.lexsort((shown[held], -own.sums["logged"][held]))]
    reasons = strings([*spellings.faults, *(cause.value for cause in Held)])
    held_back = pa.table(
        {
            "query": spellings.cleaned.take(shown[held]),
            "reason": reasons.take(reason[into[held]]),
            "searches": own.sums["logged"][held].astype(np.float64),
            "users": users[into[held]].astype(np.int64),
            "identity": spellings.identities.take(shown[held]),
        }
    )
    daily = searches[searches > 0] / own.days[searches > 0]
    return Vocabulary(
        shown=shown[roots],
        suggestion=suggestion,
        searchable=(suggestion >= 0) & (public | ~typo)[form],
        sound=seen & (free & ~fruitless & ~typo)[form],
        searches=each.sums["searches"].copy(),
        unit=max(1.0, float(np.quantile(daily, 0.05, method="lower"))) if len(daily) else 1.0,
        spellings=_merges(spellings, shown[roots], suggestion, how[form], each.sums["logged"]),
        held_back=held_back,
    )


def _commonest(
    spellings: Spellings, each: Tally, seen: NDArray[np.bool_], floor: Floor
) -> NDArray[np.intp]:
    """The spelling to show for each form: the curated one, else the commonest of enough users."""
    shown = np.zeros(int(spellings.form.max(initial=-1)) + 1, np.intp)
    shown[spellings.form] = np.arange(len(spellings))
    shown[spellings.form[seen]] = np.flatnonzero(seen)
    rivals = np.flatnonzero(seen & (np.bincount(spellings.form, seen) > 1)[spellings.form])
    # Spellings that look the same once cleaned stand together.
    look = codes(spellings.cleaned.take(rivals))
    searches = np.bincount(look, each.sums["searches"][rivals])[look]
    shared = np.bincount(look, floor.passes(each.users[rivals]))[look] > 0
    curated = np.isin(rivals, spellings.curated)
    rivals = rivals[np.lexsort((-rivals, searches, shared, curated))]
    shown[spellings.form[rivals]] = rivals
    return shown


def _fruitless(own: Tally) -> NDArray[np.bool_]:
    """Forms whose recent searches nearly all found nothing. One such search proves little."""
    found, not_found = own.sums["found"], own.sums["not found"]
    mostly = (not_found > 0) & (not_found >= NEARLY_ALL * (found + not_found))
    return mostly & ((own.sums["empty"] >= 3) | (found == 0))


def _merges(
    spellings: Spellings,
    shown: NDArray[np.intp],
    suggestion: NDArray[np.int32],
    how: NDArray[np.int8],
    logged: NDArray[np.float32],
) -> pa.Table:
    """Each look of a query other than the one that its suggestion shows."""
    others = np.flatnonzero(suggestion >= 0)
    others = others[others != shown[suggestion[others]]]
    differs = pc.not_equal(
        spellings.cleaned.take(others), spellings.cleaned.take(shown[suggestion[others]])
    )
    others = others[np.asarray(differs, np.bool_)]
    look = codes(spellings.cleaned.take(others))
    firsts = others[np.unique(look, return_index=True)[1]]
    return pa.table(
        {
            "suggestion": suggestion[firsts],
            "query": spellings.cleaned.take(firsts),
            "searches": np.bincount(look, logged[others]).astype(np.float64),
            "reason": strings([way.value for way in Merged]).take(how[firsts]),
        }
    )
