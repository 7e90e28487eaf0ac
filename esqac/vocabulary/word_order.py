"""Merges queries that differ in word order, where their clicks show one meaning."""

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


def read_reorderings(db: duckdb.DuckDBPyConnection, spellings: Spellings) -> pd.DataFrame | None:
    """Clicks by day and item, for the forms whose words another form has in another order."""
    if not db.sql("SELECT 1 FROM clicks WHERE clicked IS NOT NULL LIMIT 1").fetchall():
        return None
    phrases = pa.table(
        {"query": spellings.queries, "folded": spellings.folded, "form": spellings.form}
    ).filter(pc.match_substring(spellings.folded, " "))
    undirected = pc.invert(pc.match_substring_regex(phrases["folded"], _DIRECTED))
    db.register("phrases", phrases.filter(undirected))
    clicks: pd.DataFrame = db.sql(_CLICKS).df()
    return clicks


def reordered(
    clicks: pd.DataFrame,
    newest: date,
    rank: NDArray[np.integer],
    may_merge: NDArray[np.bool_],
    may_absorb: NDArray[np.bool_],
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Forms, and the form of lower `rank` that each merges into, by the clicks up to `newest`."""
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
