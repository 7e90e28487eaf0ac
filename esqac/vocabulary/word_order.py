"""Merges queries that differ in word order, where their clicks show one meaning."""

from dataclasses import dataclass
from datetime import date

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from esqac.vocabulary.spellings import Spellings

MIN_CLICKS = 3
MIN_SHARED = 0.6
"""The part of each query's clicks that must fall on what the other's clicks fall on."""

# A journey and its return, or a conversion and its inverse, often lead to one page.
_DIRECTED = (
    r"(^| )(to|from|into|before|after|without|nach|von|bis|vers|desde|hasta|a|al|da|до|из)( |$)"
    r"|[→⇒>]|から|まで|カラ|マデ|[発着行到至]|(^| )\pN+ (.* )?\pN+( |$)"
)

_CLICKS = """
WITH bags AS (
    SELECT *, list_sort(string_split(folded, ' ')) AS bag FROM phrases
), reordered AS (
    SELECT query, form, dense_rank() OVER (ORDER BY bag) AS bag
    FROM bags SEMI JOIN (
        SELECT bag FROM bags GROUP BY bag HAVING min(form) < max(form)
    ) USING (bag)
)
SELECT bag, form, day::TIMESTAMP AS day, hash(clicked) AS item, sum(coalesce(count, 1)) AS clicks
FROM clicks JOIN reordered USING (query) WHERE clicked IS NOT NULL GROUP BY ALL
"""


@dataclass(frozen=True)
class Reorderings:
    """Clicks by day and item, for the forms whose words another form has in another order."""

    clicks: pd.DataFrame | None


def read_reorderings(db: duckdb.DuckDBPyConnection, spellings: Spellings) -> Reorderings:
    if not db.sql("SELECT 1 FROM clicks WHERE clicked IS NOT NULL LIMIT 1").fetchall():
        return Reorderings(None)
    phrases = pa.table(
        {"query": spellings.queries, "folded": spellings.folded, "form": spellings.form}
    ).filter(pc.match_substring(spellings.folded, " "))
    undirected = pc.invert(pc.match_substring_regex(phrases["folded"], _DIRECTED))
    db.register("phrases", phrases.filter(undirected))
    return Reorderings(db.sql(_CLICKS).df())


def reordered(
    reorderings: Reorderings,
    newest: date,
    rank: NDArray[np.integer],
    may_merge: NDArray[np.bool_],
    may_absorb: NDArray[np.bool_],
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Forms, and the form of lower `rank` that each merges into, by the clicks up to `newest`."""
    if (clicks := reorderings.clicks) is None:
        return np.zeros(0, np.intp), np.zeros(0, np.intp)
    clicks = clicks[clicks["day"] <= pd.Timestamp(newest)]
    shares = clicks.groupby(["bag", "form", "item"])["clicks"].sum().reset_index()
    shares["total"] = shares.groupby(["bag", "form"])["clicks"].transform("sum")
    shares = shares.assign(share=shares["clicks"] / shares["total"], rank=rank[shares["form"]])
    shares = shares[shares["total"] >= MIN_CLICKS]

    pairs = shares[may_merge[shares["form"]]].merge(
        shares[may_absorb[shares["form"]]], on=["bag", "item"], suffixes=("", "_into")
    )
    pairs = pairs[pairs["rank_into"] < pairs["rank"]]
    pairs = pairs.assign(shared=np.minimum(pairs["share"], pairs["share_into"]))
    alike = pairs.groupby(["rank_into", "form_into", "form", "bag"])["shared"].sum().reset_index()
    alike = alike[alike["shared"] >= MIN_SHARED - 1e-9]
    alike = alike[~alike["form_into"].isin(alike["form"])].drop_duplicates("form")
    return alike["form"].to_numpy(np.intp), alike["form_into"].to_numpy(np.intp)
